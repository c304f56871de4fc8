"""scikit-learn's face: AdaBoost, gradient boosting and random forests."""
