"""A cluster checks labels, and finds the direction of a metric, as one machine does."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import r2_score

import boostcore
from boostcore import dask
from tests.xgboost.samples import X, Y


def lazy(values):
    return da.from_array(values, chunks=200)


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:gamma", "reg:squaredlogerror"])
def test_early_stopping_raises_a_score_as_on_one_machine(client, objective):
    y = 100 * np.exp(Y / 4)
    parameters = {"objective": objective, "early_stopping_rounds": 2, "max_depth": 2}
    parameters |= {"n_estimators": 6, "eval_metric": lambda y, p: r2_score(y, p)}
    alone = boostcore.XGBRegressor(**parameters).fit(X, y, eval_set=[(X, y)])
    spread = dask.XGBRegressor(**parameters).fit(lazy(X), lazy(y), eval_set=[(lazy(X), lazy(y))])
    assert spread.best_iteration == alone.best_iteration == 5
    assert_array_equal(spread.predict(X), alone.predict(X))


def test_labels_are_checked_across_partitions(client):
    labels, estimator = np.where(Y > 2.5, "churn", "stay"), dask.XGBClassifier(n_estimators=1)
    respelt = np.where(np.arange(600) < 400, labels, np.char.upper(labels))
    with pytest.raises(ValueError, match="'CHURN' and 'churn'"):
        estimator.fit(lazy(X), lazy(respelt))
    with pytest.raises(ValueError, match="classes seen in training"):
        estimator.fit(lazy(X), lazy(labels)).score(lazy(X), lazy(respelt))
    with pytest.warns(UserWarning, match="25 distinct labels in 600 rows"):
        estimator.fit(lazy(X), lazy(1000 + np.arange(600) % 25))
    with pytest.raises(ValueError, match="would weigh 'stay'"):
        estimator.set_params(scale_pos_weight=9).fit(lazy(X), lazy(labels))


def test_an_index_in_another_order_gets_a_warning(client):
    table, y = (dd.from_pandas(it, 1, sort=False) for it in (pd.DataFrame(X), pd.Series(Y)[::-1]))
    with pytest.warns(UserWarning, match="y has the index of X in another order"):
        dask.XGBRegressor(n_estimators=1).fit(table, y)
