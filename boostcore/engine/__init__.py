"""The compiled tree engine. It knows nothing of losses, frames or scikit-learn."""
