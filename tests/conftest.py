"""Settings and fixtures for all tests."""

import os

import numpy as np
import pytest

# Importing onnxruntime would start a thread that uploads usage data, and the tests send nothing
# anywhere. A child that is forked while such a thread allocates also hangs under AddressSanitizer.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def problem():
    """Make a table whose distinct values fit in the bins, with a noisy target for it."""

    def make(n_classes=0, rows=600, seed=0, missing=0.0):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, 16, (rows, 5)).astype(np.float32)
        y = X[:, 0] / 4 - np.abs(X[:, 1] - 8) / 3 + X[:, 2] % 3 + rng.normal(size=rows)
        X[rng.random(X.shape) < missing] = np.nan
        if n_classes:
            y = np.digitize(y, np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1] ** 0.7))
        return X, y

    return make
