"""LightGBM's Booster: a model, its predictions, and the training that it may still do."""
