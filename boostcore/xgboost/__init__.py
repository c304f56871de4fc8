"""XGBoost's face: its parameters, its estimators, `train` and `cv`."""
