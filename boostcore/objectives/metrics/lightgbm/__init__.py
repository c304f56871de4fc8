"""The metrics of LightGBM, under its names and with its values."""
