"""Default against default: the Boost estimators and their peers, with nothing tuned."""
