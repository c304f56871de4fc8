"""`boostcore.train` and `boostcore.cv`: XGBoost's parameters on a Dataset, giving a Model."""
