"""Every container and column type gives the clean table, at any length and in modest memory."""

import datetime
import decimal
import io
import tracemalloc
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from boostcore import Dataset, XGBClassifier, XGBRanker, XGBRegressor, train
from boostcore.common.handle import record_of
from boostcore.common.limits import MAX_FEATURES, MAX_ROWS
from boostcore.data.schema import Schema

TEXTS, WHOLE, FRACTIONS = ["b", "a", "c"], [3, 1, 2], [0.5, 1.25, 2.75]
UUIDS = [uuid.UUID(int=977**9 * it) for it in WHOLE]
TIMES = [datetime.datetime(2020, 1, day, 3, 4, 5, 6000) for day in WHOLE]
DECIMALS = [decimal.Decimal(it) for it in ("0.10", "1.15", "2.70")]
INTERVALS = [pd.Interval(float(it), it + 1.0) for it in WHOLE]


def typed(name, *arguments):
    def make(cells):
        if not hasattr(pa, name):
            pytest.skip(f"this Arrow has no {name}")
        if name == "uuid":
            return pa.array([it and it.bytes for it in cells], pa.binary(16)).cast(pa.uuid())
        return pa.array(cells, getattr(pa, name)(*arguments))

    return make


def own_dictionaries(make, nulls="mask"):
    return lambda cells: pa.chunked_array(
        [make(part).dictionary_encode(nulls) for part in (cells[:5], cells[5:])]
    )


# Each type's values, how an Arrow column of them is made, and whether they are categories.
TYPES = {
    **{name: (TEXTS, typed(name), False) for name in ("string", "large_string", "string_view")},
    **{name: (TEXTS, typed(name), False) for name in ("binary", "binary_view")},
    **{name: (WHOLE, typed(name), False) for name in ("int8", "uint64")},
    "float32": (FRACTIONS, typed("float32"), False),
    "bool": ([True, False], pa.array, False),
    "decimal": (DECIMALS, typed("decimal128", 5, 2), False),
    "date": ([it.date() for it in TIMES], typed("date64"), False),
    "timestamp": (
        [it.replace(tzinfo=datetime.UTC) for it in TIMES],
        typed("timestamp", "ns", "Europe/Oslo"),
        False,
    ),
    "time": ([it.time() for it in TIMES], typed("time64", "us"), False),
    "duration": ([it - TIMES[1] for it in TIMES], pa.array, False),
    "uuid": (UUIDS, typed("uuid"), False),
    "interval": (INTERVALS, lambda cells: pa.array(pd.arrays.IntervalArray(cells)), False),
    "runs of text": (TEXTS, lambda cells: pc.run_end_encode(pa.array(cells)), False),
    "runs of numbers": (WHOLE, lambda cells: pc.run_end_encode(pa.array(cells)), False),
    "dictionaries of text": (TEXTS, own_dictionaries(pa.array), True),
    "dictionaries with nulls": (TEXTS, own_dictionaries(pa.array, "encode"), True),
    "dictionaries of views": (TEXTS, own_dictionaries(typed("string_view")), True),
    "dictionaries of numbers": (WHOLE, own_dictionaries(pa.array), True),
}
CONTAINERS = {
    "arrow": lambda table: table,
    "chunks": lambda table: pa.concat_tables([table[:3], table[3:3], table[3:]]),
    "pandas": lambda table: pd.DataFrame(
        {name: pd.arrays.ArrowExtensionArray(table[name]) for name in table.column_names}
    ),
    "polars": pl.from_arrow,
}
# Polars has no such types, or turns them into others.
NOT_IN_POLARS = ("uuid", "interval", "runs", "dictionaries")


def peak_megabytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "container"),
    [
        (name, container)
        for name in TYPES
        for container in CONTAINERS
        if not (container == "polars" and name.startswith(NOT_IN_POLARS))
    ],
)
def test_a_column_reads_as_its_python_values_at_any_length(name, container):
    values, make, is_category = TYPES[name]
    cells = [None if row in (1, 13) else values[row % len(values)] for row in range(30)]
    table = pa.table({"c": make(cells), "x": np.arange(30.0)})
    records = [{"c": cell, "x": row} for row, cell in enumerate(cells)]
    for width in (2, 1):
        X = CONTAINERS[container](table.select(range(width)))
        clean = [dict(list(row.items())[:width]) for row in records]
        truth, expected = Schema.infer(clean, categorical=[0] if is_category else None)
        schema, matrix = Schema.infer(X)
        assert schema.levels(0) == truth.levels(0)
        np.testing.assert_array_equal(matrix.to_dense(), expected.to_dense())
        for rows in (slice(0, 1), slice(1, 2), slice(3, 8), slice(0, 8), slice(0, 9)):
            np.testing.assert_array_equal(
                schema.encode(X[rows]).to_dense(), expected.to_dense()[rows]
            )


@pytest.mark.parametrize("container", ["arrow", "pandas"])
def test_small_dictionaries_may_outgrow_their_indices_together(container):
    shops = [[f"{side}{it}" for it in range(100)] * 3 for side in "abc"]
    table = pa.concat_tables([pa.table({"shop": pd.Categorical(it)}) for it in shops])
    assert table["shop"].type.index_type == pa.int8()
    X, flat = CONTAINERS[container](table), [it for part in shops for it in part]
    schema, matrix = Schema.infer(X)
    assert [schema.levels(0)[int(code)] for code in matrix.source[0]] == flat
    np.testing.assert_array_equal(schema.encode(X[298:302]).to_dense(), matrix.to_dense()[298:302])
    assert len(record_of(Dataset(X, qid=table["shop"])).queries) == 300


@pytest.mark.parametrize("names", [[None], ["id"], ["id", None]])
def test_an_index_that_arrow_kept_is_neither_a_feature_nor_a_target(names):
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_arrays([rng.permutation(40) for _ in names], names=names)
    index = index if len(names) > 1 else index.get_level_values(0)
    frame = pd.DataFrame(rng.normal(size=(40, 2)), index, ["a", "b"])
    y = frame[["a"]] ** 2
    pq.write_table(pa.Table.from_pandas(frame), file := io.BytesIO())
    tables = [pq.read_table(file), pa.RecordBatch.from_pandas(frame)]
    if names == [None]:
        tables.append(pl.from_arrow(tables[0]))
    expected = XGBRegressor(n_estimators=3).fit(frame, y["a"]).predict(frame)
    unnamed = XGBRegressor(n_estimators=3).fit(frame.to_numpy(), y["a"])
    for X in tables:
        estimator = XGBRegressor(n_estimators=3).fit(X, y["a"].to_numpy())
        assert estimator.feature_names_in_.tolist() == ["a", "b"]
        np.testing.assert_array_equal(estimator.predict(frame), expected)
        np.testing.assert_array_equal(unnamed.predict(X), expected)
    several = train({}, Dataset(frame, pa.Table.from_pandas(frame)))
    assert several.n_outputs == 2


def test_a_model_that_names_an_index_still_finds_it():
    frame = pd.DataFrame({"id": [5, 3, 9, 1] * 5, "x": 0.0})
    estimator = XGBRegressor(n_estimators=3).fit(frame, frame["id"])
    table = pa.Table.from_pandas(frame.set_index("id"))
    np.testing.assert_array_equal(estimator.predict(table), estimator.predict(frame))


@pytest.mark.parametrize("row", [list, tuple, np.array])
def test_one_long_text_does_not_widen_every_cell(row):
    words = ["red", "tan"] * 1000
    words[:2] = ["x" * 20_000] * 2
    rows, y = [row([word, "a", "b"]) for word in words], np.arange(2000) % 2
    estimator = XGBRegressor(n_estimators=1).fit(rows[2:], y[2:])
    uses = [
        lambda: estimator.predict(rows),
        lambda: XGBRegressor(n_estimators=1).fit(rows, y),
        lambda: XGBClassifier(n_estimators=1).fit(y[:, None], words).predict(y[:, None]),
        lambda: XGBRanker(n_estimators=1, verbosity=0).fit(y[:, None], y, qid=words),
        lambda: train({}, Dataset.from_batches([(rows, y)]), 1),
    ]
    assert max(map(peak_megabytes, uses)) < 20  # one column at full width takes 160 MB


def test_an_array_of_wide_text_is_not_copied():
    X = np.array([["red"], ["tan"]] * 500, dtype="U5000")
    assert peak_megabytes(lambda: Dataset(X, np.arange(1000))) < X.nbytes / 1e7


HUGE = MAX_ROWS + 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"data": sparse.coo_array((HUGE, 2)), "weight": 1.0},
        {"data": sparse.csc_array((HUGE, 2)), "weight": np.broadcast_to(np.int8(1), HUGE)},
        {"data": sparse.csc_array((HUGE, 2)), "group": [HUGE]},
        {"data": np.broadcast_to(np.int8(1), (HUGE, 2)), "weight": 1.0},
        {"data": np.broadcast_to(np.array(None), (HUGE, 2))},
        {"data": np.ma.MaskedArray(np.broadcast_to(np.int8(1), (HUGE, 2)))},
        {"data": [np.broadcast_to(np.int8(1), MAX_FEATURES + 1)] * 40},
        {"data": [range(MAX_FEATURES + 1)]},
        {"data": range(HUGE)},
        {"data": np.eye(2), "weight": range(HUGE)},
        {"data": np.eye(2), "label": np.broadcast_to(np.int8(1), (2, MAX_FEATURES + 1))},
    ],
)
def test_too_much_is_refused_before_any_memory_is_taken(arguments):
    def refuse():
        with pytest.raises(ValueError, match="at most"):
            train({}, Dataset(**arguments))

    assert peak_megabytes(refuse) < 1
