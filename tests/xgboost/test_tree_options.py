"""Options that shape each tree: constraints, dropout, vector leaves and sampling by gradient."""

import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore import Dataset, XGBRegressor, train
from boostcore.learners.newton import gradient_sampling
from boostcore.objectives.catalogue import OBJECTIVES
from tests.records import without_card
from tests.xgboost.small_table import CLASSES, FRAME, KINDS, SMALL, X, Y


@pytest.mark.parametrize(
    "params",
    [
        {"monotone_constraints": "(1,-1,0,0)"},
        {"interaction_constraints": "[[0,1],[2,3]]"},
        {"booster": "dart", "rate_drop": 1.0},
        {"booster": "dart", "rate_drop": 1.0, "normalize_type": "forest"},
    ],
)
@pytest.mark.filterwarnings("ignore:.*dart")
def test_trees_equal_xgboosts(params):
    ours, theirs = (
        kind(**SMALL, **params).fit(X, Y) for kind in (XGBRegressor, xgboost.XGBRegressor)
    )
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


@pytest.mark.parametrize(
    "spelling", ["(1,-1)", [1, -1, 0, 0], np.array([1, -1]), {"b": -1, "a": 1}, {0: 1, 1: -1}]
)
def test_spellings_of_monotone_constraints(spelling):
    expected = XGBRegressor(**SMALL, monotone_constraints=(1, -1, 0, 0)).fit(FRAME, Y)
    fitted = XGBRegressor(**SMALL, monotone_constraints=spelling).fit(FRAME, Y)
    assert without_card(fitted.model_) == without_card(expected.model_)


@pytest.mark.parametrize("extra", [{}, {"tree_method": "exact"}, {"rate_drop": 0.3}])
@pytest.mark.parametrize("name", [it for it in OBJECTIVES if it.startswith(("reg:", "count:"))])
def test_monotone_under_every_regression_loss(name, extra):
    levels = {f"{it}_alpha": 0.7 for it in ("quantile", "expectile") if it in name}
    params = {"objective": name, "monotone_constraints": {"a": -1}, **levels, **extra}
    model = train(params, Dataset(FRAME, (Y + 3) / 9), 12)
    grid = X[:20].repeat(40, axis=0)
    grid[:, 0] = np.tile(np.linspace(-1, 8, 40), 20)
    steps = np.diff(model.predict(grid, raw=True).reshape(20, 40))
    assert steps.max() <= 0 and steps.min() < 0


def test_features_of_different_groups_never_interact():
    model = train({"interaction_constraints": [["a", "b"], ["c", "d"]]}, Dataset(FRAME, Y))
    pairs = np.abs(model.shap_interaction_values(FRAME[:30])).max(axis=0)
    assert pairs[:2, 2:].max() < 1e-12 < pairs[0, 1]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotone_constraints": {"kind": 1}}, "categories have no order"),
        ({"monotone_constraints": {"kinds": 1}}, "Did you mean 'kind'"),
        ({"monotone_constraints": [1] * 6}, "6 entries"),
        ({"monotone_constraints": "(2,)"}, "must be"),
        ({"interaction_constraints": [[0, 9]]}, "position 9"),
        ({"sampling_method": "gradient_based"}, "subsample"),
        ({"skip_drop": 0.5}, "rate_drop"),
        ({"booster": "gblinear", "rate_drop": 0.5}, "no effect"),
    ],
)
def test_senseless_settings_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        train(params, Dataset(FRAME.assign(kind=KINDS), Y))


def test_a_vector_leaf_takes_each_classs_own_newton_step():
    params = {"objective": "multi:softprob", "multi_strategy": "multi_output_tree", "alpha": 0.5}
    model = train(params | {"max_depth": 2}, Dataset(X, CLASSES), 2)
    chances, leaves = model.predict(X, rounds=(0, 1)), model.apply(X)[:, 1]
    steps = model.predict(X, raw=True) - model.predict(X, raw=True, rounds=(0, 1))
    assert model.n_trees == 2
    for rows in (leaves == leaf for leaf in set(leaves)):
        slope = (chances - np.eye(3)[CLASSES])[rows].sum(axis=0)
        curvature = (2 * chances * (1 - chances))[rows].sum(axis=0)
        expected = -0.3 * (slope - slope.clip(-0.5, 0.5)) / (curvature + 1)
        np.testing.assert_allclose(steps[rows][0], expected, atol=1e-9)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.floats(0.01, 0.99), st.sampled_from([1e-200, 1.0, 1e200]))
def test_chances_follow_the_gradients_and_sum_to_the_sample_size(seed, share, scale):
    random = np.random.default_rng(seed)
    gradients, hessians = random.standard_cauchy((2, 300)), random.random((1, 300))
    sizes = gradient_sampling.row_sizes(gradients * scale, hessians * scale)
    expected = np.sqrt((gradients**2 + 0.1 * hessians**2).sum(axis=0))
    np.testing.assert_allclose(sizes / sizes.max(), expected / expected.max())
    threshold = gradient_sampling.sure_size(sizes, share * 300)
    chances = np.minimum(sizes / threshold, 1)
    assert chances.sum() == pytest.approx(share * 300)
    factors = np.array(
        [gradient_sampling.draw_factors(sizes, threshold, key) for key in range(200)]
    )
    assert np.abs((factors > 0).mean(axis=0) - chances).max() < 0.2
    np.testing.assert_allclose(factors, (factors > 0) / chances)
