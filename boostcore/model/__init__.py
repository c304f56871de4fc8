"""The trained model, its file format and its validation."""
