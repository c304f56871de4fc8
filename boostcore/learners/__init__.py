"""The algorithms. Each turns typed settings and training data into a model."""
