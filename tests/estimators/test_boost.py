import pickle
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, roc_auc_score

from boostcore import BoostClassifier, BoostRegressor, XGBClassifier, XGBRegressor
from boostcore.common.handle import record_of
from boostcore.interop import to_xgboost
from tests.records import to_bytes

QUICK = {"n_estimators": 10, "n_jobs": 1}


def shop(rows=1200, seed=0):
    """A ratio and a pairing of two categories make the target; `order` is an identifier."""
    rng = np.random.default_rng(seed)
    price, cost = rng.uniform(1, 9, (2, rows))
    store, item = rng.integers(0, 6, rows), rng.integers(0, 40, rows)
    effects = np.random.default_rng(0).normal(size=(6, 40))
    X = pd.DataFrame(
        {
            "price": np.where(rng.random(rows) < 0.03, np.nan, price),
            "cost": cost,
            "store": [f"s{it}" for it in store],
            "item": [f"i{it}" for it in item],
        }
    )
    return X, 4 * np.log(price / cost) + 2 * effects[store, item] + rng.normal(0, 0.5, rows)


def labels(y, n_classes):
    return np.digitize(y, [0] if n_classes == 2 else np.linspace(-3, 3, n_classes - 1))


@pytest.fixture(scope="module")
def regressor():
    return BoostRegressor(n_estimators=60, n_jobs=1).fit(*shop(2500))


@pytest.fixture(scope="module")
def classifier():
    X, y = shop()
    return BoostClassifier(n_estimators=30, n_jobs=1).fit(X, labels(y, 4))


@pytest.fixture(params=["regressor", "classifier"])
def model(request):
    return request.getfixturevalue(request.param).model_


def test_it_finds_the_combinations_that_make_the_target(regressor, classifier):
    assert "mean(store, item)" in regressor.chosen_["derived_features"]
    X = np.random.default_rng(0).uniform(1, 9, (1000, 3))
    fitted = BoostRegressor(**QUICK).fit(X, X[:, 0] / X[:, 2] > 1.3)
    assert "f0 / f2" in fitted.chosen_["derived_features"]
    X, y = shop(seed=1)
    peer = XGBRegressor(n_jobs=1).fit(*shop(2500))
    assert 1 - regressor.score(X, y) < 0.9 * (1 - peer.score(X, y))
    peer = XGBClassifier(n_jobs=1).fit(shop()[0], labels(shop()[1], 4))
    ours, theirs = (log_loss(labels(y, 4), it.predict_proba(X)) for it in (classifier, peer))
    assert ours < theirs


def test_what_was_chosen_describes_the_model(regressor):
    shapes = regressor.chosen_["shapes"]
    assert sum(it["weight"] for it in shapes) == pytest.approx(1)
    assert sum(it["n_estimators"] for it in shapes) == regressor.model_.n_trees
    assert regressor.chosen_["training_rows"] == 2500
    assert regressor.chosen_["held_out_rows"] == 2500 and regressor.chosen_["n_folds"] == 5
    assert f"{regressor.model_.n_trees:,} trees" in regressor.chosen_["summary"]


def test_noise_stops_it_early():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    fitted = BoostRegressor(n_jobs=1).fit(X, rng.normal(size=1500))
    assert fitted.model_.n_trees < 400 and fitted.predict(X).std() < 0.25


def test_batches_single_rows_stages_and_copies_agree(model, monkeypatch):
    X = shop(50, seed=1)[0].replace({"item": {"i3": "unseen"}})
    expected = model.predict(X, raw=True)
    singles = [model.predict(row, raw=True)[0] for row in X.to_dict("records")]
    assert_array_equal(singles, expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X, raw=True), expected)
    monkeypatch.setattr("boostcore.model.derived.CHUNK_CELLS", 500)
    assert_array_equal(model.predict(X, raw=True), expected)
    *_, last = record_of(model).staged_scores(record_of(model).schema.encode(X), 1)
    assert_array_equal(last.reshape(expected.shape), expected)
    values = record_of(model).trees.values[model.apply(X) + record_of(model).trees.starts[:-1]]
    assert_allclose(values.sum(axis=1) + record_of(model).base_score, last)


def test_explanations_speak_of_the_original_columns(model):
    X = shop(20, seed=1)[0]
    values, pairs = model.shap_values(X), model.shap_interaction_values(X)
    assert values.shape[:2] == X.shape
    assert_allclose(values.sum(axis=1) + model.expected_value, model.predict(X, raw=True))
    assert_allclose(pairs.sum(axis=2), values, atol=1e-10)
    assert_allclose(pairs, pairs.swapaxes(1, 2), atol=1e-10)
    nodes = model.trees_to_dataframe()
    assert "mean" in " ".join(nodes["feature"].dropna())
    assert model.feature_importances("total_gain").shape == (4,)
    assert model.feature_importances("total_gain").sum() == pytest.approx(nodes["gain"].sum())


def test_onnx_gives_the_same_and_xgboost_is_refused_by_name(model):
    from tests.interop.test_onnx import assert_same

    X = shop(200, seed=1)[0].replace({"item": {"i3": "unseen", "i4": None}})
    X.loc[:3, "cost"] = [0.0, -0.0, np.inf, np.nan]
    assert_same(model, X)
    with pytest.raises(ValueError, match="derived features, such as"):
        to_xgboost(model)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_threads_and_the_scale_of_weights_leave_the_bytes_alone(n_classes):
    X, y = shop(1500)
    kind, y = (BoostClassifier, labels(y, n_classes)) if n_classes else (BoostRegressor, y)
    weights = np.random.default_rng(0).uniform(size=len(y))
    files = {
        to_bytes(kind(n_estimators=8, n_jobs=threads).fit(X, y, weights * scale).model_)
        for threads, scale in ((1, 1), (2, 1e-7), (8, 3e30))
    }
    assert len(files) == 1


def test_a_weight_of_zero_removes_the_row():
    X, y = shop(300)
    kept = np.arange(300) % 5 > 0
    weighted = BoostRegressor(**QUICK).fit(X, np.where(kept, y, 1e9), kept * 2.0)
    assert to_bytes(weighted.model_) == to_bytes(
        BoostRegressor(**QUICK).fit(X[kept], y[kept]).model_
    )


@pytest.mark.parametrize(
    "change",
    [
        {"n_estimators": 11},
        {"learning_rate": 0.011},
        {"max_depth": 2},
        {"min_leaf_size": 40},
        {"l2": 50},
        {"row_share": 0.5},
        {"column_share": 1.0},
        {"n_shapes": 1},
        {"combine_columns": False},
        {"category_statistics": False},
        {"validation_share": 0.4},
        {"time_ordered": True},
        {"refit": False},
        {"calibrate": False},
        {"class_weight": "balanced"},
        {"categorical_features": ["cost"]},
        {"random_state": 1},
    ],
    ids=str,
)
def test_each_parameter_changes_the_model(change):
    X, y = shop(500)
    X["cost"] = X["cost"].round()
    fits = [BoostClassifier(**QUICK | it).fit(X, y > 1) for it in ({}, change)]
    assert to_bytes(fits[0].model_) != to_bytes(fits[1].model_)
    shape = fits[1].chosen_["shapes"][0]
    assert all(shape[name] == change[name] for name in change.keys() & shape.keys())


def test_validation_rows_are_judged_by_and_never_trained_on():
    (X, y), (X_val, y_val) = shop(400), shop(200, seed=1)
    fitted = BoostRegressor(**QUICK).fit(X, y, X_val=X_val, y_val=y_val)
    assert fitted.chosen_["training_rows"] == 400
    errors = fitted.predict(X_val) - y_val
    assert fitted.chosen_["held_out_loss"] == pytest.approx(np.mean(errors**2))
    with pytest.raises(ValueError, match="leave out validation_share"):
        BoostRegressor(time_ordered=True).fit(X, y, X_val=X_val, y_val=y_val)


def test_groups_keep_it_from_trusting_what_it_memorised():
    rng = np.random.default_rng(0)
    groups = np.arange(900) // 10
    X, y = rng.normal(size=(90, 3))[groups], rng.normal(size=90)[groups]
    X += rng.normal(0, 1e-6, X.shape)  # equal rows would be held out together without groups
    options = {"n_estimators": 30, "learning_rate": 0.3, "n_jobs": 1}
    fits = [BoostRegressor(**options).fit(X, y, groups=it) for it in (None, groups.astype(str))]
    assert fits[0].chosen_["held_out_loss"] < 0.2 and fits[1].chosen_["held_out_loss"] > 0.5


def test_constraints_hold_with_derived_features():
    X, y = shop(800)
    options = {"monotone_constraints": {"price": -1}, "n_estimators": 20, "n_jobs": 1}
    model = BoostRegressor(**options).fit(X, y - 2 * X["price"].fillna(5)).model_
    curves = [model.predict(X[:40].assign(price=it)) for it in np.linspace(0, 10, 30)]
    assert np.diff(curves, axis=0).max() <= 0 > np.diff(curves, axis=0).min()
    allowed = [["price", "store"], ["cost", "item"]]
    model = BoostRegressor(interaction_constraints=allowed, **QUICK).fit(X, y).model_
    pairs = np.abs(model.shap_interaction_values(X[:40])).max(axis=0)
    assert pairs[np.ix_([0, 2], [1, 3])].max() < 1e-12 < pairs[0, 2]
    with pytest.raises(ValueError, match="needs two classes"):
        BoostClassifier(**options).fit(X, labels(y, 3))


@pytest.mark.parametrize(
    "loss", ["absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"]
)
def test_each_loss_aims_at_its_own_summary(loss):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (3000, 1))
    y = rng.exponential(1 + 3 * X[:, 0])
    options = {"quantile": 0.9} if loss == "quantile" else {}
    huber = np.array([0.81, 0.71])  # nearer the median where the errors dwarf its threshold
    factor = {"absolute_error": np.log(2), "huber": huber, "quantile": np.log(10)}.get(loss, 1)
    fitted = BoostRegressor(loss=loss, n_shapes=1, n_jobs=1, **options).fit(X, y)
    assert_allclose(fitted.predict([[0], [1]]), factor * np.array([1, 4]), rtol=0.13)


def test_an_option_of_another_loss_is_refused():
    with pytest.raises(ValueError, match="needs loss='quantile'"):
        BoostRegressor(quantile=0.9).fit(*shop(50))


def test_intervals_cover_and_follow_the_spread():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (12_000, 2))
    y = X[:, 0] * (1 + rng.normal(0, 0.2, len(X)))
    fitted = BoostRegressor(n_estimators=40, n_jobs=1).fit(X[:6000], y[:6000])
    for coverage in (0.5, 0.9):
        low, high = fitted.predict_interval(X[6000:], coverage).T
        inside = (low <= y[6000:]) & (y[6000:] <= high)
        assert inside.mean() == pytest.approx(coverage, abs=0.035)
    narrow, wide = np.diff(fitted.predict_interval([[2, 5], [9, 5]])).ravel()
    assert wide > 2.5 * narrow
    assert np.isinf(fitted.predict_interval(X[:1], 0.99999)).all()
    with pytest.raises(ValueError, match="coverage"):
        fitted.predict_interval(X, 90)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_time_limit_keeps_what_there_is(threads, monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 100)
    X, y = make_friedman1(2000, random_state=0)
    fitted = BoostRegressor(time_limit=2, n_jobs=threads).fit(X, y)
    assert time.monotonic() < 3 and fitted.model_.n_trees < 200
    assert fitted.score(X, y) > 0.3 and fitted.chosen_["training_rows"] < 2000


def test_progress_is_shown_on_request(capsys):
    BoostRegressor(**QUICK).fit(*shop(100))
    assert capsys.readouterr().err == ""
    BoostRegressor(verbose=True, n_shapes=1, **QUICK).fit(*shop(100))
    assert "10/10" in capsys.readouterr().err


def test_sparse_rows_train_and_predict():
    X, y = make_friedman1(400, random_state=0)
    X[X < 0.5] = 0
    table = sparse.csr_matrix(X)
    assert BoostRegressor(**QUICK).fit(table, y, X_val=X, y_val=y).score(table, y) > 0.5
    model = BoostRegressor(**QUICK).fit(X, X[:, 0] - X[:, 1]).model_
    assert record_of(model).derived is not None
    assert_array_equal(model.predict(table.tocsc()), model.predict(X))


@pytest.mark.parametrize("rows", [1, 2, 5, 20])
def test_tiny_tables(rows):
    X = np.arange(rows, dtype=float)[:, None]
    predictions = BoostRegressor(n_jobs=1).fit(X, X[:, 0]).predict(X)
    assert np.abs(predictions - X[:, 0]).mean() <= (1 if rows == 20 else X.std())
    if rows == 20:
        assert BoostClassifier(n_jobs=1).fit(X, X[:, 0] > 9).score(X, X[:, 0] > 9) == 1


def test_a_constant_target_and_a_class_with_one_member():
    X, y = shop(300)
    constant = BoostRegressor(n_jobs=1).fit(X, np.full(300, 7.5))
    assert_array_equal(constant.predict_interval(X), 7.5)
    classes = np.where(np.arange(300) == 17, "rare", np.where(y > 0, "high", "low"))
    fitted = BoostClassifier(**QUICK).fit(X, classes)
    assert fitted.classes_.tolist() == ["high", "low", "rare"] and fitted.score(X, classes) > 0.8


@pytest.mark.filterwarnings("ignore:column 'order'")
def test_an_identifier_is_not_learnt_from_and_rare_positives_are():
    (X, y), (X_new, y_new) = shop(3000), shop(3000, seed=1)
    X["order"], X_new["order"] = np.char.add("o", np.arange(6000).astype(str)).reshape(2, -1)
    limit = np.quantile(y, 0.99)
    fitted = BoostClassifier(n_jobs=1).fit(X, y > limit)
    chances = fitted.predict_proba(X_new)[:, 1]
    assert fitted.feature_importances_[-1] == 0
    assert roc_auc_score(y_new > limit, chances) > 0.95 and 0.005 < chances.mean() < 0.02


@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_a_quantile_has_its_share_of_new_targets_below_it(quantile):
    X, y = make_friedman1(6000, noise=0.5, random_state=0)
    regressor = BoostRegressor(loss="quantile", quantile=quantile, n_shapes=1, n_jobs=1)
    predictions = regressor.fit(X[:2000], y[:2000]).predict(X[2000:])
    assert np.mean(y[2000:] < predictions) == pytest.approx(quantile, abs=0.03)


@pytest.mark.parametrize(("noise", "least"), [(0.5, 0.97), (3, 0.85)])
def test_a_low_rate_gets_the_rounds_that_it_needs(noise, least):
    x, errors = np.random.default_rng(0).normal(size=(2, 2000))
    regressor = BoostRegressor(learning_rate=0.001, max_depth=2, n_shapes=1, n_jobs=1)
    assert regressor.fit(x[:, None], x + noise * errors).score(x[:, None], x) > least


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
@pytest.mark.parametrize("sign", [1, -1])
def test_targets_are_fitted_at_any_scale_whose_squares_exist(loss, sign):
    X, y = make_friedman1(150, random_state=0)
    regressor, scale = BoostRegressor(loss=loss, n_shapes=1, n_jobs=1), 2.0 ** (450 * sign)
    expected = regressor.fit(X, y).predict(X)
    assert_allclose(regressor.fit(X, y * scale).predict(X) / scale, expected)
    with pytest.raises(ValueError, match="Rescale y"):
        regressor.fit(X, y * 1e200**sign)


def test_held_out_rows_of_one_class_do_not_judge():
    X = np.arange(600.0)[:, None]
    fitted = BoostClassifier(time_ordered=True, n_shapes=1, n_jobs=1).fit(X, X[:, 0] >= 530)
    assert fitted.chosen_["held_out_rows"] == 0 and fitted.score(X, X[:, 0] >= 530) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_a_group_with_most_of_the_rows_is_never_held_out(seed):
    X, y = make_friedman1(200, random_state=0)
    groups = np.maximum(np.arange(200) // 5, 30)
    fitted = BoostRegressor(random_state=seed, **QUICK).fit(X, y, groups=groups)
    assert fitted.chosen_["held_out_rows"] == 45


def test_a_small_validation_share_does_not_make_hundreds_of_folds():
    X, y = make_friedman1(200, random_state=0)
    assert BoostRegressor(validation_share=0.005, **QUICK).fit(X, y).chosen_["held_out_rows"] < 15


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("subsample", "row_share"),
        ("validation_fraction", "validation_share"),
        ("reg_lambda", "'l2'"),
        ("min_samples_leaf", "min_leaf_size"),
        ("max_iter", "n_estimators"),
        ("iterations", "n_estimators"),
        ("colsample_bytree", "column_share"),
        ("feature_fraction", "column_share"),
        ("num_leaves", "max_depth"),
        ("early_stopping_rounds", "EarlyStopping"),
        ("scale_pos_weight", "class_weight"),
        ("auto_class_weights", "class_weight"),
        ("has_time", "time_ordered"),
        ("eval_fraction", "validation_share"),
        ("enable_categorical", "categorical_features"),
        ("min_samples_split", "min_leaf_size"),
        ("loss_function", "'loss'|log loss"),
    ],
)
@pytest.mark.parametrize("kind", [BoostClassifier, BoostRegressor])
def test_a_peers_name_for_a_parameter_is_answered_with_ours(kind, name, advice):
    for attempt in (kind, kind().set_params):
        with pytest.raises(ValueError, match=advice):
            attempt(**{name: 1})


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("eval_set", "X_val and y_val"),
        ("eval_sample_weight", "sample_weight_val"),
        ("early_stopping_rounds", "EarlyStopping"),
        ("callbacks", "constructor"),
        ("cat_features", "Give categorical_features to the constructor"),
        ("subsample", "Give row_share to the constructor"),
        ("eval_metric", "the loss of the fit"),
        ("group", "XGBRanker"),
    ],
)
def test_a_peers_argument_of_fit_is_answered_with_what_to_do(name, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        BoostRegressor().fit(*shop(20), **{name: [1]})
