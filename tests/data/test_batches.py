"""A table that is read in batches must give the model of the table in memory."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import boostcore
from boostcore import Dataset, callback, train
from tests.data.partitioned_tables import awkward_table, cut, same_bytes, without_form

SHARES = (0.001, 0.3, 0.3, 0.35, 0.9)  # one batch is tiny and one is empty
SAMPLING = {"subsample": 0.7, "colsample_bynode": 0.7, "seed": 3}


def batches_of(*columns, shares=SHARES):
    return list(zip(*(cut(column, shares) for column in columns), strict=True))


def assert_same_model(batched, whole, params=SAMPLING, rounds=4):
    model = train(params, batched, rounds)
    assert same_bytes(model, train(params, whole, rounds))
    assert model.feature_importances("weight").sum() > rounds


@pytest.mark.parametrize("n_rows", [3000, 180_000])  # the edges come from all rows, or a sample
@pytest.mark.parametrize("weighted", [False, True])
def test_a_frame_gives_the_same_model(n_rows, weighted, tmp_path):
    X, y, weights = awkward_table(n_rows)
    weights = weights if weighted else None
    batches = batches_of(X, y, weights) if weighted else batches_of(X, y)
    batched = Dataset.from_batches(batches, directory=tmp_path if weighted else None)
    assert (batched.n_rows, batched.feature_names) == (n_rows, tuple(X))
    for max_bin in (256, 700):
        assert_same_model(batched, Dataset(X, y, weight=weights), SAMPLING | {"max_bin": max_bin})
    assert not list(tmp_path.iterdir())


def test_parquet_row_groups_with_sorted_text_labels(tmp_path):
    X, y, _ = awkward_table(3000)
    frame = X.assign(label=pd.qcut(y, 3, labels=["a", "b", "c"]).astype(str)).sort_values("label")
    frame.to_parquet(tmp_path / "rows.parquet", row_group_size=700, index=False)

    def read():
        for batch in pq.ParquetFile(tmp_path / "rows.parquet").iter_batches(700):
            yield batch.select(list(X)), batch["label"]

    table = pq.read_table(tmp_path / "rows.parquet")
    whole = Dataset(table.drop_columns("label"), table["label"])
    assert_same_model(Dataset.from_batches(read), whole, {"objective": "multi:softprob"})


def test_batches_may_differ_in_library_and_column_order():
    X, y, _ = awkward_table(3000)
    X = X.drop(columns="shop")
    parts = cut(X, (0.3, 0.6))
    tables = [
        parts[0],
        pl.from_pandas(parts[1]),
        pa.Table.from_pandas(parts[2][X.columns[::-1]], preserve_index=False),
    ]
    batched = Dataset.from_batches(list(zip(tables, cut(y, (0.3, 0.6)), strict=True)))
    assert_same_model(batched, Dataset(X, y))


@pytest.mark.parametrize("missing", [np.nan, 0.0, 0.1])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_arrays_and_sparse_matrices(layout, missing):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(2000, 6)) * (rng.random((2000, 6)) < 0.4)).astype(np.float32)
    X[::7, 0] = 0.1
    y = X.sum(axis=1)
    batches = [(layout(part), labels) for part, labels in batches_of(X, y)]
    batched = Dataset.from_batches(batches, missing=missing)
    assert_same_model(batched, Dataset(layout(X), y, missing=missing))
    dense = train(SAMPLING, Dataset(X, y, missing=missing), 4)
    assert without_form(train(SAMPLING, batched, 4)) == without_form(dense)


def test_declared_categories_and_offsets():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.sort(rng.integers(0, 30, 2000)) * 7, rng.normal(size=2000)])
    y, offsets = X[:, 0] % 5 + X[:, 1], rng.normal(size=2000)
    keys = "data", "label", "base_margin"
    batches = [dict(zip(keys, batch, strict=True)) for batch in batches_of(X, y, offsets)]
    batched = Dataset.from_batches(batches, feature_types=["c", "q"])
    assert_same_model(batched, Dataset(X, y, base_margin=offsets, feature_types=["c", "q"]))
    assert_same_model(pickle.loads(pickle.dumps(batched)), batched)


def test_validation_prediction_dropout_continuation_and_cv(tmp_path):
    X, y, _ = awkward_table(2000)
    other = awkward_table(500, seed=1)[:2]
    other = other[0][:300], other[1][:300]
    results = []
    for make in (Dataset, lambda *columns: Dataset.from_batches(batches_of(*columns))):
        rows, held_out, log = make(X, y), make(*other), {}
        saver = callback.TrainingCheckPoint(tmp_path / str(len(results)))
        evals = [(rows, "train"), (held_out, "held-out")]
        first = train({"rate_drop": 0.3}, rows, 5, evals, evals_result=log, callbacks=[saver])
        longer = train({}, held_out, 2, xgb_model=first)
        folds = boostcore.cv({}, rows, 2, as_pandas=False)
        results.append((log, longer.predict(rows).tolist(), folds))
    assert results[0] == results[1]


def test_the_raw_values_are_never_held(tmp_path):
    n_batches, shape = 80, (10_000, 60)

    def read():
        for seed in range(n_batches):
            X = np.random.default_rng(seed).integers(0, 200, shape, np.uint8).astype(np.float32)
            yield X, X[:, 0]

    tracemalloc.start()
    try:
        rows = Dataset.from_batches(read, directory=tmp_path)
        train({}, rows, 1, [(rows, "train")])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n_batches * shape[0] * shape[1] * 4 / 2


@pytest.mark.parametrize(
    "change",
    [
        lambda batches: batches.reverse(),
        lambda batches: batches.pop(),
        lambda batches: batches.append(batches[0]),
        lambda batches: batches[1][1].sort(),
    ],
)
def test_a_source_that_changes_is_refused(change):
    X = np.random.default_rng(0).normal(size=(400, 3))
    batches = batches_of(X, X[:, 0].copy(), shares=(0.5,))
    rows = Dataset.from_batches(batches)
    change(batches)
    with pytest.raises(ValueError, match="differ from those of an earlier pass"):
        train({}, rows, 1)


def test_features_that_are_drawn_afresh_are_refused():
    rng = np.random.default_rng(0)
    rows = Dataset.from_batches(lambda: [(rng.normal(size=(99, 2)), np.arange(99))])
    with pytest.raises(ValueError, match="differ from those of an earlier pass"):
        train({}, rows, 1)


ONE = pd.DataFrame({"a": [1.0, 2.0]})


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        (iter([(ONE, [0, 1])]), "can be read only once"),
        ([], "0 rows"),
        ([ONE], "in batch 0: it is a DataFrame"),
        ([{"data": ONE, "labels": [0, 1]}], "in batch 0: it is a dict"),
        ([(ONE, [0, 1]), (ONE, [0])], "in batch 1: .* 2 rows but label has 1"),
        ([(ONE, [0, 1]), (ONE[:0], [0])], "in batch 1: .* 0 rows but label has 1"),
        ([(ONE, [0, 1]), (ONE, [0, 1], [1, 1])], "in batch 1: it has .*weight"),
        ([(ONE, [0, 1], [1, -1])], "negative weight"),
        ([(ONE, [0, 1], [0, 0])], "every weight"),
        ([(ONE, [0, 1]), (ONE.add_prefix("x"), [0, 1])], "in batch 1: X has the columns 'xa'"),
        ([(ONE, [0, 1]), (ONE.astype("m8[s]"), [0, 1])], "'a' holds duration values in some"),
        ([(ONE, [0, 1]), (ONE.astype("category"), [0, 1])], "'a' holds number categories"),
        ([(ONE, np.array([0, 1])), (ONE, np.array(["0", "1"]))], "mixes"),
    ],
)
def test_bad_batches_are_refused(batches, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train({"objective": "binary:logistic"}, Dataset.from_batches(batches), 1)


@pytest.mark.parametrize("params", [{"tree_method": "exact"}, {"booster": "gblinear"}])
def test_methods_that_need_the_values_are_refused_by_name(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))}=.* needs the whole table"):
        train(params, Dataset.from_batches([(ONE, [0, 1])]), 1)


def test_the_directory_must_exist(tmp_path):
    with pytest.raises(NotADirectoryError):
        Dataset.from_batches([(ONE, [0, 1])], directory=tmp_path / "absent")


@pytest.mark.parametrize(
    ("objective", "relabel"),
    [
        ("binary:logistic", lambda y: (y > 0.5).astype(np.int32)),
        ("binary:logistic", lambda y: np.where(y > 0.5, "yes", "no")),
        ("multi:softprob", lambda y: np.array(["a", "b", "c"], object)[(3 * y).astype(int)]),
        ("reg:squarederror", lambda y: np.column_stack([y, y * y]).astype(np.float32)),
    ],
)
def test_labels_in_the_directory_give_the_same_model(objective, relabel, tmp_path):
    X = np.random.default_rng(0).random((2000, 3))
    y = relabel(X[:, 0] * 0.6 + X[:, 1] * 0.4)
    batched = Dataset.from_batches(batches_of(X, y), directory=tmp_path)
    assert_same_model(batched, Dataset(X, y), {"objective": objective})
