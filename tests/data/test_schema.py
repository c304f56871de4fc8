"""The choice of levels, rows as dicts, and the saved form of a schema."""

import collections
import contextlib
import copy
import datetime as dt
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

import boostcore
from boostcore.common.limits import MAX_LEVELS
from boostcore.data.schema import Schema
from tests.data.one_column import numeric_schema

TABLE = pd.DataFrame(
    {
        "size": [1.5, -1, 3],
        "city": ["Oslo", "Bern", None],
        7: pd.Categorical([2, 0.5, 2]),
        "day": pd.to_datetime(["2024-01-01", None, "2024-01-03"]),
        "note": [None] * 3,
    }
)
SCHEMA = Schema.infer(TABLE, missing=-1)[0]
ROW = {"size": 2, "city": "Oslo", 7: 0.5, "day": dt.date(1970, 1, 2), "note": "any"}


def test_unused_rows_leave_no_trace(cells):
    X = pd.DataFrame({"a": ["z", "b", "c"], "b": ["z", None, None], "c": [1, nan, nan]})
    schema, matrix = Schema.infer(X, used_rows=np.array([False, True, True]))
    assert schema == Schema.infer(X[1:])[0]
    assert_array_equal(cells(matrix), [[nan, nan, nan], [0, nan, nan], [1, nan, nan]])


def test_past_the_limit_the_most_frequent_levels_stay(cells):
    top = MAX_LEVELS + 9
    column = np.array([top, *range(top, -1, -1)])
    with pytest.warns(UserWarning, match="column 0 has 65,545 levels"):
        schema, matrix = Schema.infer(column[:, None], categorical=[0])
    assert schema.levels(0) == (*range(MAX_LEVELS - 1), top)
    assert np.isnan(cells(matrix)).sum() == 10


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_not_a_level(value):
    with pytest.raises(ValueError, match="column 0 is categorical but holds infinity"):
        Schema.infer([[value], [1]], categorical=[0])


def test_a_dict_is_one_row(cells):
    assert_array_equal(cells(SCHEMA.encode(ROW | {"extra": []})), [[2, 1, 0, 86400, nan]])
    unknown = ROW | {"size": -1, "city": "Rome", 7: None, "day": pd.NaT}
    assert np.isnan(cells(SCHEMA.encode(unknown))).all()
    assert_array_equal(cells(SCHEMA.encode(TABLE.to_dict("records"))), cells(SCHEMA.encode(TABLE)))


def test_bad_dicts_are_refused():
    short = collections.defaultdict(float, {k: v for k, v in ROW.items() if k != "size"})
    with pytest.raises(ValueError, match=r"row 1 of X lacks columns .*'size'"):
        SCHEMA.encode([ROW, short])
    assert "size" not in short
    with pytest.raises(ValueError, match="row 1 of X lacks 'size'"):
        Schema.infer([ROW, short])
    with pytest.raises(TypeError, match=r"column 'size' holds \[1, 2\]"):
        SCHEMA.encode(ROW | {"size": [1, 2]})
    with pytest.raises(TypeError, match="row 1 is a list"):
        SCHEMA.encode([ROW, [1]])
    with pytest.raises(TypeError, match="without column names"):
        numeric_schema(5).encode(ROW)


def test_a_schema_cannot_be_changed():
    with pytest.raises(AttributeError):
        SCHEMA.names = ()
    SCHEMA.category_counts[:] = 9
    assert SCHEMA.category_counts.tolist() == [0, 2, 2, 0, 0]


def test_the_state_survives_json_and_pickle(cells):
    text = json.dumps(SCHEMA.to_state(), allow_nan=False)
    for restored in (Schema.from_state(json.loads(text)), pickle.loads(pickle.dumps(SCHEMA))):
        assert json.dumps(restored.to_state()) == text
        assert_array_equal(cells(restored.encode(TABLE)), cells(SCHEMA.encode(TABLE)))


def altered(path, value):
    state = part = copy.deepcopy(SCHEMA.to_state())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    return state


BAD_FIELDS = [
    (("n_features",), 10**12),
    (("n_features",), 5.0),
    (("names",), ["a"]),
    (("names", 0), "city"),
    (("names", 0), True),
    (("missing",), "none"),
    (("surplus",), 1),
    (("features",), {}),
    (("features", 0), None),
    (("features", 0, "position"), -1),
    (("features", 0, "position"), 2),
    (("features", 3, "position"), 5),
    (("features", 0, "kind"), "colour"),
    (("features", 0, "levels"), []),
    (("features", 0, "levels"), ["b", "a"]),
    (("features", 0, "levels", 0), 1),
    (("features", 1, "levels"), list(range(MAX_LEVELS + 1))),
    (("features", 1, "levels", 0), nan),
    (("features", 1, "levels", 1), np.inf),
    (("features", 3, "levels"), [1]),
]


@pytest.mark.parametrize(("path", "value"), BAD_FIELDS)
def test_a_bad_state_is_refused(path, value):
    with pytest.raises(ValueError, match="invalid schema"):
        Schema.from_state(altered(path, value))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(path=st.sampled_from([path for path, _ in BAD_FIELDS]), value=JSON)
def test_any_state_is_refused_or_restored_exactly(path, value):
    state = altered(path, value)
    with contextlib.suppress(ValueError):
        assert Schema.from_state(state).to_state() == state


def test_serving_imports_no_other_library():
    program = f"""
import sys, numpy
from boostcore.data.schema import Schema
from boostcore.data.targets.classes import classes_from_state
classes_from_state({{"dtype": "str", "values": ["a", "b"]}})
schema = Schema.from_state({SCHEMA.to_state()})
schema.encode({ROW | {"day": None}})
schema.encode([[1, "Oslo", 2, None, None]])
Schema(2, None, {{}}, numpy.nan).encode(numpy.ones((1, 2), int))
assert not {{"narwhals", "pandas", "polars", "pyarrow", "scipy", "sklearn"}} & set(sys.modules)
"""
    subprocess.run(
        [sys.executable, "-c", program], check=True, cwd=Path(boostcore.__path__[0]).parent
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("missing", [np.nan, 0.1, 2, 1e300])
def test_one_row_of_floats_is_read_as_it_is_in_a_batch(dtype, missing):
    cells = np.array([0.1, 2, 0.3, 7, np.nan, -0.0, 2**24, 5, 0.7, np.inf], dtype)
    X = np.column_stack([cells, cells])
    schema, _ = Schema.infer(X[:7], missing=missing, categorical=[1])
    alone = np.vstack([schema.encode(row[None]).source for row in X])
    np.testing.assert_array_equal(alone, np.column_stack(schema.encode(X).source))
