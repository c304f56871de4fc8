"""The metrics that score a model on validation data."""
