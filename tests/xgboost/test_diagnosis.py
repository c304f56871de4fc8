"""A fit that learns nothing, or diverges, says which parameter is the cause."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from boostcore import XGBRegressor
from tests.pitfalls.subjects import without_warnings

pytestmark = without_warnings


def regress(X, y, sample_weight=None, **parameters):
    return XGBRegressor(**{"n_estimators": 8, **parameters}).fit(X, y, sample_weight)


@pytest.mark.parametrize(
    ("weight", "parameters", "message"),
    [
        (1e-6, {}, "min_child_weight=1 blocked every split"),
        (1e-6, {"min_child_weight": 0}, "reg_lambda=1 dwarfs"),
        (None, {"gamma": 1e9}, "^gamma=1e.09 blocked"),
        (None, {"reg_alpha": 1e9}, "^reg_alpha=1e.09 blocked"),
        (None, {"max_leaves": 1}, "^max_leaves=1 blocked"),
        (None, {"subsample": 1e-9}, "^subsample=1e-09 blocked"),
        (None, {"gamma": 1e9, "min_child_weight": 999}, "^gamma=1e.09 and min_child_weight=999 "),
    ],
)
def test_a_warning_names_the_parameter_that_prevented_learning(
    problem, weight, parameters, message
):
    with pytest.warns(UserWarning, match=message) as caught:
        regress(*problem(), weight, **parameters)
    assert caught[-1].filename == __file__
    regress(*problem(), weight, **parameters, verbosity=0)


def test_data_that_cannot_be_split_gives_the_mean_without_a_warning(problem):
    X, y = problem()
    assert_array_equal(regress(X, np.full(len(X), 0.1)).predict(X), 0.1)
    assert_array_equal(regress(X[:1], y[:1]).predict(X), y[0])
    for regressor in (regress(X * 0, y), regress(X, y, n_estimators=0)):
        assert_allclose(regressor.predict(X), y.mean())
        assert not regressor.feature_importances_.any()


def test_a_fit_that_diverges_says_so(problem):
    with pytest.raises(ValueError, match="diverged"):
        regress(*problem(), learning_rate=1e6, n_estimators=200)
