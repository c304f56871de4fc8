"""Boosting that chooses its own settings. ``fitting.py`` tells the way of the data."""
