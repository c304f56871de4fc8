"""skforecast, which knows estimators by name and takes short cuts past their ``predict``."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from skforecast.direct import ForecasterDirect
from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster
from skforecast.recursive import ForecasterRecursive, ForecasterRecursiveClassifier

from tests.dropin.programs import succeeds
from tests.dropin.subjects import FAMILIES, estimator

DAYS = pd.date_range("2024-01-01", periods=210)
NOISE = np.random.default_rng(0).normal(size=len(DAYS))
SERIES = pd.Series(np.sin(np.arange(210) / 3) + DAYS.dayofweek % 3 + NOISE / 5, DAYS, name="y")
WEEKDAYS = pd.DataFrame({"weekday": pd.Categorical(DAYS.day_name())}, DAYS)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_recursive_forecast_is_that_of_predict_step_by_step(family):
    forecaster = ForecasterRecursive(estimator(family, "numbers"), lags=4)
    forecaster.fit(SERIES, store_in_sample_residuals=True)
    history = list(SERIES)
    for _ in range(5):
        history.append(forecaster.estimator.predict(np.array([history[:-5:-1]]))[0])
    assert_allclose(forecaster.predict(5), history[-5:], rtol=1e-5)
    assert forecaster.predict_interval(3, n_boot=10).shape == (3, 3)
    if family != "HistGradientBoosting":
        assert len(forecaster.get_feature_importances()) == 4


@pytest.mark.parametrize("family", ["XGB", "LGBM", "HistGradientBoosting"])
def test_categorical_features_are_declared_to_the_estimator(family):
    model = estimator(family, "numbers")
    if family == "LGBM":
        model.set_params(min_data_per_group=5)
    forecaster = ForecasterRecursive(model, lags=4)
    forecaster.fit(SERIES[:200], exog=WEEKDAYS[:200])
    assert forecaster.estimator.model_.trees_to_dataframe()["categories"].notna().any()
    rows = forecaster.create_predict_X(10, exog=WEEKDAYS[200:]).to_numpy(float)
    forecast = forecaster.predict(10, exog=WEEKDAYS[200:])
    assert_allclose(forecast, forecaster.estimator.predict(rows), rtol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_direct_forecasts_are_backtested(family):
    forecaster = ForecasterDirect(estimator=estimator(family, "numbers"), steps=3, lags=7)
    folds = TimeSeriesFold(steps=3, initial_train_size=198, refit=True)
    errors, forecasts = backtesting_forecaster(
        forecaster, SERIES, folds, "mean_absolute_error", n_jobs=2, show_progress=False
    )
    assert len(forecasts) == 12 and errors.iloc[0, 0] < 1.5


@pytest.mark.parametrize("family", ["XGB", "LGBM", "HistGradientBoosting"])
def test_classes_are_forecast_from_native_categories(family):
    forecaster = ForecasterRecursiveClassifier(estimator(family, "three"), lags=3)
    forecaster.fit(pd.Series(np.array(["a", "b", "c"])[np.arange(210) % 3], DAYS, name="y"))
    assert forecaster.use_native_categoricals
    assert list(forecaster.predict(3)) == ["a", "b", "c"]


def test_our_estimators_forecast_without_the_alias_too(tmp_path):
    program = """
import boostcore, numpy as np, pandas as pd
from skforecast.recursive import ForecasterRecursive
series = pd.Series(np.sin(np.arange(200) / 3), name="y")
for name in [name for name in boostcore.__all__ if name.endswith("Regressor")]:
    forecaster = ForecasterRecursive(getattr(boostcore, name)(), lags=3)
    forecaster.fit(series)
    assert type(forecaster.estimator).__module__.startswith("boostcore.")
    expected = forecaster.estimator.predict(series.to_numpy()[None, :-4:-1])[0]
    assert np.isclose(forecaster.predict(2).iloc[0], expected), name
"""
    succeeds("-c", program, cwd=tmp_path, BOOSTCORE_ALIAS="")
