"""Inputs that change in place give the results of the data as it was given, or an error."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from boostcore import Dataset, GradientBoostingRegressor, XGBRegressor, cv, train
from boostcore.callback import EarlyStopping, LearningRateScheduler, TrainingCallback
from boostcore.data import snapshots
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.checksum import checksum_values
from boostcore.engine.base.matrix import Matrix

METHODS = [
    {"tree_method": "hist"},
    {"tree_method": "exact"},
    {"tree_method": "approx"},
    {"booster": "dart", "rate_drop": 0.5},
    {"booster": "gblinear"},
]
NAMES = ["a", "b", "c"]
# Each of these reads a Fortran-ordered array in place.
CONTAINERS = {
    "array": lambda X: X,
    "strided": lambda X: X[::-1],
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES, copy=False),
    "polars": lambda X: pl.DataFrame([pl.Series(*pair) for pair in zip(NAMES, X.T, strict=True)]),
    "arrow": lambda X: pa.table(dict(zip(NAMES, X.T, strict=True))),
}


def sample(seed=0):
    rng = np.random.default_rng(seed)
    X = np.asfortranarray(rng.normal(size=(300, 3)) * (rng.random((300, 3)) < 0.6))
    return X, X[:, 0] - X[:, 1] ** 2 + rng.normal(size=300)


def trained(rows, params=(), **arguments):
    return pickle.dumps(train(dict(params), rows, 4, **arguments))


class Meddler(TrainingCallback):
    def __init__(self, change):
        self.change = change

    def before_training(self, model):
        self.change()
        return model

    def after_iteration(self, model, epoch, evals_log):
        self.change()
        return False


def reference_checksum(X):
    bits = np.ascontiguousarray(X).view(f"u{X.itemsize}").ravel().astype(np.uint64)
    bits += np.arange(X.size, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return int((bits ^ bits >> np.uint64(29)).sum())


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.sampled_from([(1, 1), (1, 40), (700, 1), (300, 17), (70_000, 16)]),
    st.sampled_from([np.float32, np.float64]),
    st.integers(1, 3),
)
def test_the_checksum_is_the_same_in_every_layout(shape, dtype, threads):
    wide = np.random.default_rng(0).random((shape[0], 2 * shape[1]), dtype)
    X = wide[::-1, ::2]
    layouts = [X, X.copy(), np.asfortranarray(X), list(X.T), list(X.T.copy())]
    assert {checksum_values(Matrix(it), threads) for it in layouts} == {reference_checksum(X)}


@pytest.mark.parametrize("container", CONTAINERS)
def test_one_changed_cell_is_noticed_by_every_use(container):
    X, y = sample()
    rows, other = Dataset(CONTAINERS[container](X), y), Dataset(*sample(1))
    model, before = train({}, rows, 2), X[171, 2]
    X[171, 2] = np.nextafter(before, 9)
    uses = [
        *(lambda params=params: train(params, rows, 1) for params in METHODS),
        lambda: train({}, other, 1, [(rows, "rows")]),
        lambda: cv({}, rows, 1),
        lambda: model.predict(rows),
        lambda: model.shap_values(rows),
        lambda: pickle.dumps(rows),
    ]
    for use in uses:
        with pytest.raises(ValueError, match="changed in place"):
            use()
    X[171, 2] = before
    assert pickle.dumps(train({}, rows, 2)) == pickle.dumps(model)


@pytest.mark.parametrize("params", METHODS)
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix])
def test_a_sparse_matrix_keeps_its_indices_and_is_refused_for_other_values(layout, params):
    X, y = sample()
    matrix, expected = layout(X), trained(Dataset(layout(X), y), params)
    rows = Dataset(matrix, y)
    matrix.indices[:] = 2**30
    matrix.indptr[1:] = -5
    assert trained(rows, params) == expected
    assert trained(pickle.loads(pickle.dumps(rows)), params) == expected

    rows = Dataset(matrix := layout(X), y)
    matrix.data[matrix.data < 0] = 0
    matrix.eliminate_zeros()
    with pytest.raises(ValueError, match="changed in place"):
        train(params, rows)


def test_an_array_that_is_reshaped_or_resized():
    X, y = sample()
    X = X.copy()
    rows, expected = Dataset(X, y), trained(Dataset(X, y), METHODS[2])
    X.resize(3, 300, refcheck=False)
    assert trained(rows, METHODS[2]) == expected
    X.resize(1, 1, refcheck=False)
    with pytest.raises(ValueError, match="changed in place"):
        train({}, rows)


@pytest.mark.parametrize(
    "container", [np.asarray, lambda it: pd.Series(it, copy=False), pl.Series, pa.array]
)
def test_the_values_of_each_row_stay_as_given(container):
    X, y = sample()
    columns = {"label": np.digitize(y, [-1, 0, 1]) * 1.0, "base_margin": y / 9}
    columns |= {"qid": np.arange(300) // 10, "weight": np.arange(300) // 10 + 1.0}
    params = {"objective": "rank:pairwise"}
    rows = Dataset(X, **{name: container(it) for name, it in columns.items()})
    expected = trained(Dataset(X, **columns), params)
    for values in columns.values():
        values[:] = values[::-1]
    assert trained(rows, params) == expected
    assert trained(pickle.loads(pickle.dumps(rows)), params) == expected


def test_lists_and_edited_frames_stay_as_given():
    X, y = sample()
    records = [{"size": it, "kind": "ab"[int(it > 0)]} for it in X[:, 0]]
    frame, labels = pd.DataFrame(records).astype({"kind": object}), list(y)
    datasets = [Dataset(table, labels) for table in (records, frame)]
    model = train({}, Dataset(frame.replace("a", "c")[:200], y[:200]))
    expected, predictions = trained(datasets[0]), model.predict(frame)
    records[0].update(kind="c", more=1)
    frame.loc[:50, "kind"] = "c"
    frame["more"] = labels[0] = 1e6
    for rows in datasets:
        assert trained(rows) == trained(pickle.loads(pickle.dumps(rows))) == expected
        np.testing.assert_array_equal(model.predict(rows), predictions)


def test_a_converted_table_trains_as_given_and_is_not_read_again_once_changed():
    X, y = (10 * sample()[0]).astype(int), sample()[1]
    rows, expected = Dataset(X, y), trained(Dataset(X, y))
    model = train({}, Dataset(X, y, feature_types=["c", "q", "q"]))
    X[3, 1] += 1
    assert trained(rows) == expected
    for use in (pickle.dumps, model.predict):
        with pytest.raises(ValueError, match="changed in place"):
            use(rows)


@pytest.mark.parametrize("is_binned", [False, True])
@pytest.mark.parametrize("container", ["array", "pandas"])
def test_one_changed_cell_of_a_batch_is_noticed(container, is_binned):
    X, y = sample()
    rows = Dataset.from_batches([(CONTAINERS[container](X), y)])
    if is_binned:
        train({}, rows, 1)
    X[171, 2] += 1
    with pytest.raises(ValueError, match="batches differ"):
        train({"max_bin": 9}, rows, 1)


@pytest.mark.parametrize("params", METHODS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("way", ["estimator", "train", "cv"])
def test_a_callback_cannot_disturb_its_fit(way, layout, params):
    def fit(meddles):
        (X, y), (X_val, y_val) = sample(), sample(1)
        X, X_val, weight, margin = layout(X), layout(X_val), np.abs(y), y / 9

        def change():
            for values in (y, y_val, weight, margin):
                values[:] = values[::-1]
            for table in (X, X_val):
                if sparse.issparse(table):
                    table.data *= -3
                    table.indices[:] = 2**30
                else:
                    table *= -3

        callbacks = [Meddler(change)] if meddles else []
        if way == "estimator":
            estimator = XGBRegressor(n_estimators=4, callbacks=callbacks, **params)
            estimator.fit(
                X,
                y,
                sample_weight=weight,
                base_margin=margin,
                eval_set=[(X, y), (X_val, y_val)],
                sample_weight_eval_set=[weight, weight],
                base_margin_eval_set=[margin, margin],
            )
            return pickle.dumps(estimator.model_), estimator.evals_result()
        rows, history = Dataset(X, y, weight=weight), {}
        if way == "cv":
            return cv(params, rows, 4, callbacks=callbacks, as_pandas=False)
        evals = [(rows, "own"), (Dataset(X_val, y_val), "new")]
        return trained(
            rows, params, evals=evals, evals_result=history, callbacks=callbacks
        ), history

    assert fit(meddles=True) == fit(meddles=False)


@pytest.mark.parametrize("door", ["objective", "schedule", "monitor"])
def test_no_other_function_can_disturb_its_fit(door):
    def fit(factor):
        X, y = sample()

        def meddle(result):
            X[:] *= factor
            y[:] *= factor
            return result

        if door == "monitor":
            estimator = GradientBoostingRegressor(n_estimators=4, random_state=0)
            return pickle.dumps(estimator.fit(X, y, monitor=lambda *_: meddle(False)).model_)
        estimator = XGBRegressor(n_estimators=4, tree_method="exact")
        if door == "objective":
            estimator.set_params(objective=lambda y, raw: meddle((raw - y, np.ones(len(y)))))
        else:
            estimator.set_params(callbacks=[LearningRateScheduler(lambda _: meddle(0.3))])
        return pickle.dumps(estimator.fit(X, y).model_)

    assert fit(-2) == fit(1)


def test_a_plain_fit_neither_copies_nor_checks_its_table(monkeypatch):
    def refuse(*arguments, **options):
        raise AssertionError("a plain fit paid for a guard")

    monkeypatch.setattr(snapshots, "checksum_values", refuse)
    monkeypatch.setattr(TrainingData, "detach", refuse)
    X, y = sample()
    estimator = XGBRegressor(n_estimators=2, callbacks=[EarlyStopping(5)])
    assert estimator.fit(X, y, eval_set=[sample(1)]).score(X, y) > 0
    assert GradientBoostingRegressor(n_estimators=2).fit(X, y).score(X, y) > 0
