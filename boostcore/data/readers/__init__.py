"""Arrays, frames and sparse matrices, read as columns."""
