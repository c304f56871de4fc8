"""Second-order boosting, of trees or of a linear model."""
