"""The distribution of each training column, for the SHAP values of derived features."""
