import numpy as np
import pandas as pd
import pytest

import boostcore


@pytest.fixture
def predictors(tmp_path):
    """Give a fitted estimator, and its Model after a trip through a file."""

    def both(estimator):
        estimator.model_.save(tmp_path / "model")
        return estimator, boostcore.load(tmp_path / "model")

    return both


@pytest.fixture(scope="module")
def towns():
    """Give a frame with a text column that has gaps, and a target of 0 and 1."""
    rng = np.random.default_rng(0)
    codes, sizes = rng.integers(0, 6, 300), rng.integers(0, 9, 300)
    names = np.array(["Oslo", "Bern", "Rome", "Lima", "Kyiv", None], dtype=object)[codes]
    y = (codes % 2 * 6 + sizes + rng.normal(size=300) > 7).astype(np.int64)
    return pd.DataFrame({"town": pd.Series(names, dtype=object), "size": sizes}), y
