import pytest

import boostcore


@pytest.fixture
def predictors(tmp_path):
    """Give a fitted estimator, and its Model after a trip through a file."""

    def both(estimator):
        estimator.model_.save(tmp_path / "model")
        return estimator, boostcore.load(tmp_path / "model")

    return both
