"""The profile of a model's training rows, and the comparison of later batches with it."""
