"""A cluster must find one machine's edges for heavy rows and thin columns."""

import numpy as np
import pytest

import boostcore
from boostcore.dask import XGBClassifier
from tests.dask.clusters import spread
from tests.data.partitioned_tables import same_bytes


@pytest.mark.parametrize("weighting", ["sample_weight", "scale_pos_weight"])
def test_heavy_rows_and_thin_columns(client, weighting):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 3))
    X[rng.random(len(X)) > 0.002, 1] = 0
    is_light = rng.random(len(X)) < 0.2  # the only rows of the last column, too many to keep
    X[~is_light, 2] = np.nan
    y = (X[:, 0] > 3.4) | (X[:, 1] > 1) | (X[:, 2] > 1)
    columns, parameters = [X, y], {"n_estimators": 3, "min_child_weight": 0, "reg_lambda": 0}
    if weighting == "sample_weight":
        columns.append(np.where(y, 500, 1) * np.where(is_light, 1e-3, 1))
    else:
        parameters[weighting] = 30
    expected = boostcore.XGBClassifier(**parameters).fit(*columns)
    fitted = XGBClassifier(**parameters).fit(*spread(client, columns, (0.001, 0.3, 0.3, 0.8), 3))
    assert same_bytes(fitted.model_, expected.model_)
    assert expected.feature_importances_.all()
