"""`Booster`: its state, its rounds, its predictions, and its forms as text and as files."""
