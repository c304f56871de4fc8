"""LightGBM's text model files, in both directions."""
