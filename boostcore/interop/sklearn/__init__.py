"""scikit-learn's fitted trees, forests and boosters, read by their attributes alone."""
