"""A small table with a numeric target, classes and offsets, and settings for a quick fit."""

import pickle

import numpy as np
import pandas as pd

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 30, (500, 4)) / 4
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 20 + RANDOM.normal(size=500) / 3
CLASSES = np.digitize(Y, [0.3, 1.2])
KINDS = np.array(["low", "mid", "top"])[CLASSES]
OFFSETS = RANDOM.normal(size=500)
FRAME = pd.DataFrame(X, columns=list("abcd"))
SMALL = {"n_estimators": 6, "max_depth": 3}


def same(first, second):
    return pickle.dumps(first.model_) == pickle.dumps(second.model_)
