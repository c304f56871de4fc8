"""Histogram boosting behind the names and defaults of scikit-learn's classes."""
