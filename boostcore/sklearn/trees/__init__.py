"""The single trees of an ensemble, in the forms that scikit-learn's tools read."""
