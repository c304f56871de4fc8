"""A noisy regression problem of few distinct values, which XGBoost bins alike."""

import numpy as np

from boostcore import Dataset

RANDOM = np.random.default_rng(1)
X = RANDOM.integers(0, 8, (600, 4)).astype(float)
Y = np.sin(X[:, 0]) + X[:, 1] / 4 + RANDOM.normal(size=600)
ROWS, HELD_OUT = Dataset(X[:300], Y[:300]), [(Dataset(X[300:], Y[300:]), "held-out")]
