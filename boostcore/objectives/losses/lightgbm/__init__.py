"""The losses of LightGBM, with its starting scores, its hessians and its leaf values."""
