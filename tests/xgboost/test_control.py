"""Constraints, sampling, dropout, offsets, custom functions and continued training."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mean_absolute_error

from boostcore import Dataset, XGBClassifier, XGBRegressor, load, train
from boostcore.common.handle import record_of
from boostcore.learners.newton import gradient_sampling
from boostcore.objectives.catalogue import OBJECTIVES

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 30, (500, 4)) / 4
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 20 + RANDOM.normal(size=500) / 3
CLASSES = np.digitize(Y, [0.3, 1.2])
KINDS = np.array(["low", "mid", "top"])[CLASSES]
OFFSETS = RANDOM.normal(size=500)
FRAME = pd.DataFrame(X, columns=list("abcd"))
SMALL = {"n_estimators": 6, "max_depth": 3}


def same(first, second):
    return pickle.dumps(first.model_) == pickle.dumps(second.model_)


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
    assert same(XGBRegressor(**SMALL, monotone_constraints=spelling).fit(FRAME, Y), expected)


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


@pytest.mark.parametrize(
    "params",
    [
        {"subsample": 0.6, "colsample_bynode": 0.5, "num_parallel_tree": 2},
        {"subsample": 0.4, "sampling_method": "gradient_based"},
        {"multi_strategy": "multi_output_tree", "tree_method": "approx"},
    ],
)
def test_continued_training_equals_one_long_fit(params, tmp_path):
    whole = XGBClassifier(n_estimators=7, n_jobs=3, **params).fit(X, KINDS)
    first = XGBClassifier(n_estimators=3, n_jobs=1, **params).fit(X, KINDS)
    first.model_.save(tmp_path / "first")
    for source in (first, first.model_, tmp_path / "first"):
        assert same(XGBClassifier(n_estimators=4, **params).fit(X, KINDS, xgb_model=source), whole)


@pytest.mark.parametrize(
    "params", [{"rate_drop": 0.3, "sample_type": "weighted"}, {"booster": "gblinear"}]
)
def test_dropout_and_linear_models_continue_to_within_rounding(params):
    rows = Dataset(X, Y)
    continued = train(params, rows, 5, xgb_model=train(params, rows, 5))
    np.testing.assert_allclose(continued.predict(X), train(params, rows, 10).predict(X), atol=1e-7)


def test_a_later_batch_may_lack_classes_and_levels():
    table = FRAME.assign(kind=KINDS)
    first, later = XGBClassifier(**SMALL).fit(table, CLASSES), CLASSES == 2
    second = XGBClassifier(**SMALL).fit(table[later].iloc[:, ::-1], CLASSES[later], xgb_model=first)
    old_rounds = second.predict_proba(table, iteration_range=(0, 6))
    assert second.model_.n_rounds == 12 and (old_rounds == first.predict_proba(table)).all()
    with pytest.raises(ValueError, match="cannot go on"):
        XGBRegressor().fit(table, Y, xgb_model=first)


def test_a_model_of_xgboosts_can_be_continued():
    theirs = xgboost.XGBRegressor(**SMALL).fit(X, Y)
    ours = XGBRegressor(**SMALL).fit(X, Y, xgb_model=theirs.get_booster())
    expected = xgboost.XGBRegressor(n_estimators=12, max_depth=3).fit(X, Y).predict(X)
    np.testing.assert_allclose(ours.predict(X), expected, atol=1e-4)


@pytest.mark.parametrize("params", [{"one_drop": True}, {"booster": "gblinear"}, {}])
def test_the_best_score_is_that_of_the_returned_model(params):
    held_out = {"X_val": X[60:], "y_val": Y[60:], "base_margin_val": OFFSETS[60:]}
    fitted = XGBRegressor(early_stopping_rounds=4, learning_rate=0.9, **params)
    fitted.fit(X[:60], Y[:60], base_margin=OFFSETS[:60], **held_out)
    errors = fitted.predict(X[60:], base_margin=OFFSETS[60:]) - Y[60:]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(fitted.best_score, rel=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_offsets_equal_xgboosts(n_classes):
    y = CLASSES % n_classes
    margin = OFFSETS if n_classes == 2 else np.outer(OFFSETS, [1, 0, -1])
    arguments = {"base_margin": margin, "eval_set": [(X, y)], "base_margin_eval_set": [margin / 2]}
    ours, theirs = (
        kind(**SMALL).fit(X, y, **arguments, verbose=False)
        for kind in (XGBClassifier, xgboost.XGBClassifier)
    )
    for offsets in (margin, None):
        expected = theirs.predict_proba(X, base_margin=offsets)
        np.testing.assert_allclose(ours.predict_proba(X, base_margin=offsets), expected, atol=1e-4)
    for name, scores in theirs.evals_result()["validation_0"].items():
        np.testing.assert_allclose(ours.evals_result()["validation_0"][name], scores, atol=1e-4)
    own = ours.model_.predict(Dataset(X, base_margin=margin))
    assert (own == ours.model_.predict(X, base_margin=margin)).all()


def test_offsets_that_do_not_fit_are_reported():
    with pytest.raises(ValueError, match="base_margin has 1 column"):
        XGBClassifier().fit(X, CLASSES, base_margin=OFFSETS)
    with pytest.raises(ValueError, match="only one has a base_margin"):
        XGBRegressor(**SMALL).fit(X, Y, base_margin=OFFSETS, eval_set=[(X, Y)])
    fitted = XGBRegressor(**SMALL).fit(X, Y, base_margin=OFFSETS)
    with pytest.raises(ValueError, match="base_margin"):
        fitted.predict(X, base_margin=OFFSETS[1:])


@pytest.mark.parametrize("weights", [None, np.abs(OFFSETS)])
def test_a_custom_loss_gives_the_built_in_model(weights):
    def squared(y_true, y_pred):
        return y_pred - y_true, np.ones(len(y_true))

    def softmax(y_true, y_pred):
        chances = np.exp(y_pred) / np.exp(y_pred).sum(axis=1, keepdims=True)
        return chances - np.eye(3)[y_true.astype(int)], 2 * chances * (1 - chances)

    for kind, loss, y in ((XGBRegressor, squared, Y), (XGBClassifier, softmax, CLASSES)):
        custom, own = (kind(objective=it, **SMALL).fit(X, y, weights) for it in (loss, None))
        np.testing.assert_allclose(custom.model_.predict(X), own.model_.predict(X), atol=1e-7)


def test_functions_written_for_xgboost_work_in_train():
    def loss(scores, rows):
        return (scores - rows.get_label()) * rows.get_weight(), rows.get_weight()

    def worst(scores, rows):
        return "worst", np.abs(scores - rows.get_label()).max()

    logs = {}, {}
    for log, run, kind in zip(
        logs, (train, xgboost.train), (Dataset, xgboost.DMatrix), strict=True
    ):
        rows = kind(X, Y, weight=np.abs(OFFSETS))
        extra = {"obj": loss, "custom_metric": worst, "evals_result": log, "verbose_eval": False}
        run({"base_score": 0.5, "max_depth": 3}, rows, 4, evals=[(rows, "all")], **extra)
    assert list(logs[0]["all"]) == ["rmse", "worst"]
    np.testing.assert_allclose(logs[0]["all"]["worst"], logs[1]["all"]["worst"], atol=1e-4)


def test_a_custom_metric_decides_early_stopping():
    fitted = XGBRegressor(eval_metric=mean_absolute_error, early_stopping_rounds=3)
    fitted.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])])
    assert fitted.best_score == mean_absolute_error(Y[200:], fitted.predict(X[200:]))


@pytest.mark.parametrize(
    ("result", "message"),
    [(Y, "return .gradient, hessian"), ((Y[1:], Y), "shape"), ((Y, Y * np.inf), "not finite")],
)
def test_faulty_derivatives_are_named(result, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train({}, Dataset(X, Y), obj=lambda scores, rows: result)


def test_a_model_with_derived_features_is_not_continued():
    model = load(Path(__file__).parents[1] / "model" / "fixtures" / "version-1-derived.boost")
    assert record_of(model).derived is not None
    with pytest.raises(ValueError, match="derived features"):
        XGBRegressor().fit(X, Y, xgb_model=model)
