"""How a parameter is declared and checked."""
