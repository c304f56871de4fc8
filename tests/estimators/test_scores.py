"""What a regressor's ``score`` measures where R² has no meaning."""

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss, r2_score
from sklearn.model_selection import GridSearchCV

from boostcore import XGBRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 2))
TIMES = np.exp(X[:, 0] + RANDOM.normal(size=300) / 3)
IS_CENSORED = RANDOM.random(300) < 0.3
WEIGHTS = RANDOM.uniform(0.5, 2, 300)
CASES = {
    "cox": ({"objective": "survival:cox"}, np.where(IS_CENSORED, -TIMES, TIMES)),
    "aft": (
        {"objective": "survival:aft", "aft_loss_distribution": "logistic"},
        np.column_stack([TIMES, np.where(IS_CENSORED, np.inf, TIMES)]),
    ),
    "quantiles": ({"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.9]}, TIMES),
}


@pytest.mark.parametrize("case", CASES)
def test_the_score_is_the_negated_default_metric(case):
    parameters, y = CASES[case]
    fitted = XGBRegressor(n_estimators=5, **parameters)
    fitted.fit(X, y, X_val=X, y_val=y, sample_weight_val=WEIGHTS)
    (losses,) = fitted.evals_result()["validation_0"].values()
    assert fitted.score(X, y, WEIGHTS) == pytest.approx(-losses[-1])


@pytest.mark.parametrize("case", CASES)
def test_a_search_prefers_the_model_that_learns(case):
    parameters, y = CASES[case]
    estimator = XGBRegressor(n_estimators=10, max_depth=2, **parameters)
    search = GridSearchCV(estimator, {"learning_rate": [1e-4, 0.3]}, cv=2, error_score="raise")
    assert search.fit(X, y).best_params_ == {"learning_rate": 0.3}


def test_loaded_quantiles_are_scored_only_at_their_own_levels(tmp_path):
    parameters, y = CASES["quantiles"]
    XGBRegressor(n_estimators=3, **parameters).fit(X, y).save_model(tmp_path / "model.json")
    loaded = XGBRegressor(quantile_alpha=0.5)
    loaded.load_model(tmp_path / "model.json")
    with pytest.raises(ValueError, match="has 2 quantiles"):
        loaded.score(X, y)
    pairs = zip(loaded.predict(X).T, parameters["quantile_alpha"], strict=True)
    loss = np.mean([mean_pinball_loss(y, column, alpha=alpha) for column, alpha in pairs])
    assert loaded.set_params(**parameters).score(X, y) == pytest.approx(-loss)


def test_one_quantile_keeps_r2():
    fitted = XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.5, n_estimators=3)
    assert fitted.fit(X, TIMES).score(X, TIMES) == r2_score(TIMES, fitted.predict(X))
