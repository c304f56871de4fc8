"""shap.TreeExplainer on every kind of model."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose

from tests.dropin.subjects import BOOSTERS, FAMILIES, TARGETS, X, fitted, raw_scores

shap = pytest.importorskip("shap")
pytestmark = pytest.mark.filterwarnings("ignore:LightGBM binary classifier")

# shap itself refuses scikit-learn's gradient boosting on three classes.
CASES = [
    case
    for case in itertools.product((*FAMILIES, *BOOSTERS), TARGETS)
    if case != ("GradientBoosting", "three")
]
ROWS, BACKGROUND = X[:6], X[100:120]


def shapley_values(model, rows, background):
    """Return interventional values by their definition, from the model's predictions alone."""
    count = rows.shape[1]

    def worth(known):
        hybrids = np.where(known, rows.to_numpy()[:, None], background.to_numpy())
        scores = raw_scores(model, pd.DataFrame(hybrids.reshape(-1, count), columns=rows.columns))
        return scores.reshape(len(rows), len(background), *scores.shape[1:]).mean(axis=1)

    worths = {known: worth(known) for known in itertools.product([False, True], repeat=count)}
    values = [
        sum(
            (worths[*known[:i], True, *known[i + 1 :]] - worths[known])
            / (count * math.comb(count - 1, sum(known)))
            for known in worths
            if not known[i]
        )
        for i in range(count)
    ]
    return np.stack(values, axis=1)


@pytest.mark.parametrize(("family", "task"), CASES)
def test_values_against_a_background_are_exact(family, task):
    if (family, task) == ("lightgbm", "three"):
        pytest.skip("shap adds up the classes of any LightGBM Booster here")
    model = fitted(family, task)
    values = shap.TreeExplainer(model, BACKGROUND).shap_values(ROWS)
    assert_allclose(values, shapley_values(model, ROWS, BACKGROUND), atol=1e-5)


@pytest.mark.parametrize(("family", "task"), CASES)
def test_values_without_a_background_are_exact(family, task):
    model = fitted(family, task)
    explainer = shap.TreeExplainer(model)
    explanation = explainer(ROWS)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, raw_scores(model, ROWS), atol=1e-5)
    if family in FAMILIES:
        own = model.explain(ROWS).values
        # For two classes, shap explains both of a forest's probabilities.
        theirs = (
            explanation.values[..., 1] if own.ndim < len(explanation.shape) else explanation.values
        )
        assert_allclose(own, theirs, atol=1e-5)
    if task != "three":
        # shap asks XGBoost and LightGBM for these values. This makes it walk the trees itself.
        explainer.model.model_type = "internal"
        assert_allclose(
            explainer.shap_values(ROWS, check_additivity=False), explanation.values, atol=1e-5
        )


@pytest.mark.parametrize("family", ["XGB", "LGBM", "RandomForest", "HistGradientBoosting"])
@pytest.mark.parametrize("in_training", [True, False])
def test_missing_values_are_explained_as_they_are_predicted(family, in_training):
    holes = X.where(X < 1)
    model = fitted(family, "numbers", holes if in_training else X)
    values = shap.TreeExplainer(model, holes[100:120]).shap_values(holes[:6])
    assert_allclose(values, shapley_values(model, holes[:6], holes[100:120]), atol=1e-5)


@pytest.mark.parametrize("family", BOOSTERS)
def test_categories_are_explained_without_a_background(family):
    rows = X.assign(a=pd.qcut(X["a"], 5, labels=list("vzxyw")).cat.as_unordered())
    model = fitted(family, "two", rows)
    explainer = shap.TreeExplainer(model)
    given = xgboost.DMatrix(rows, enable_categorical=True) if family == "xgboost" else rows
    totals = explainer.shap_values(given).sum(axis=1) + explainer.expected_value
    assert_allclose(totals, raw_scores(model, rows), atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_general_explainer_finds_the_trees_and_gives_interactions(family):
    explainer = shap.Explainer(fitted(family, "numbers"))
    assert isinstance(explainer, shap.TreeExplainer)
    pairs = explainer.shap_interaction_values(ROWS)
    assert_allclose(pairs.sum(axis=2), explainer.shap_values(ROWS), atol=1e-5)


@pytest.mark.parametrize("family", ["XGB", "LGBM"])
def test_probabilities_are_explained(family):
    model = fitted(family, "two")
    explanation = shap.TreeExplainer(model, BACKGROUND, model_output="probability")(ROWS)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.predict_proba(ROWS)[:, 1], atol=1e-5)
