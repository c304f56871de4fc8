"""Split candidates from weighted quantile sketches."""
