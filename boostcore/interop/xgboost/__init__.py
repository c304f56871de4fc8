"""Reading and writing XGBoost's model files."""
