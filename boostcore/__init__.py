"""Fast gradient boosting that gives the same bits on any thread count."""

__version__ = "0.1.0"
