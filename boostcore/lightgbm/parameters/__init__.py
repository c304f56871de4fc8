"""LightGBM's parameters: their declarations, aliases, text forms and translation."""
