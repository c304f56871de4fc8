"""The parts of the XGB estimators that tie them to the rest of XGBoost's interface."""
