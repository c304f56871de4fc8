"""The losses that the learners minimise."""
