"""The algorithms. Each turns typed settings and training data into a model."""

# The independent streams of draws that a seed gives. A learner numbers its own streams from 2.
ROW_DRAWS, FEATURE_DRAWS = 0, 1
