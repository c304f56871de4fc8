"""Losses and metrics, and their compiled kernels."""
