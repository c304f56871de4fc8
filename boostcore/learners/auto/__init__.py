"""Boosting that chooses its own settings. ``learner.py`` shows the steps of a fit."""
