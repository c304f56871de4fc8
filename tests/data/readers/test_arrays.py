"""Arrays and nested lists, alone and against models trained on frames."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from boostcore.common.limits import MAX_FEATURES, MAX_ROWS
from boostcore.data.schema import Schema
from tests.data.one_column import numeric_schema

pytestmark = pytest.mark.usefixtures("no_warnings")

BASE = np.array([[0, 1, 1], [1, 0, 1]], dtype=np.float64)


def unaligned(array):
    buffer = np.frombuffer(b"\0" + array.tobytes(), dtype=array.dtype, offset=1)
    return buffer.reshape(array.shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_are_read_in_place(dtype):
    array = np.arange(24, dtype=dtype).reshape(4, 6)
    array.flags.writeable = False
    for X in (array, array.T, array[::-1, ::2]):
        schema, matrix = Schema.infer(X)
        assert matrix.source is X
        assert schema.encode(X).source is X
        assert schema == numeric_schema(X.shape[1])


@pytest.mark.parametrize(
    "X",
    [
        *(BASE.astype(dtype) for dtype in (">f8", ">i4", "u1", "?", "f2", "g", "i8", "O")),
        BASE.tolist(),
        list(BASE),
        BASE.view(np.matrix),
        np.ma.array(BASE),
        unaligned(BASE),
    ],
)
def test_other_arrays_read_as_floats(cells, X):
    assert_array_equal(cells(Schema.infer(X)[1]), BASE)
    assert_array_equal(cells(numeric_schema(3).encode(X)), BASE)


@pytest.mark.parametrize("value", [2**24 + 1, -(2**24) - 1, 2**53])
def test_large_integers_are_not_rounded(cells, value):
    assert cells(Schema.infer(np.array([[value], [0]]))[1])[0, 0] == value


@pytest.mark.parametrize("dtype", ["f4", "i8", "O"])
def test_masked_cells_are_missing(cells, dtype):
    X = np.ma.array([[5, 6], [7, 8]], mask=[[0, 1], [0, 0]], dtype=dtype)
    assert_array_equal(cells(Schema.infer(X)[1]), [[5, nan], [7, 8]])
    assert_array_equal(cells(Schema.infer(X, categorical=[1])[1]), [[5, nan], [7, 0]])
    assert X.data[0, 1] == 6


def test_a_mixed_list_keeps_its_numbers_and_nans(cells):
    schema, matrix = Schema.infer([[1.5, "b"], [None, nan], [10, "a"]])
    assert schema.levels(1) == ("a", "b")
    assert_array_equal(cells(matrix), [[1.5, 1], [nan, nan], [10, 0]])
    assert_array_equal(cells(schema.encode([[nan, "a"]])), [[nan, 0]])


def test_a_structured_array_has_names(cells):
    X = np.array([(1, "b"), (2, "a")], dtype=[("n", "i4"), ("t", "U1")])
    schema, matrix = Schema.infer(X)
    assert schema.names == ("n", "t")
    assert_array_equal(cells(matrix), [[1, 1], [2, 0]])


@pytest.mark.parametrize("unit", ["M8[M]", "M8[D]", "M8[s]", ">M8[us]", "M8[10ms]", "M8[ns]"])
def test_dates_do_not_depend_on_their_unit(cells, unit):
    X = np.array([["1970-02-01"], ["NaT"]], dtype="M8[D]").astype(unit)
    assert_array_equal(cells(Schema.infer(X)[1]), [[31 * 86400], [nan]])


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    pool=st.lists(
        st.just(nan) | st.integers(-9, 9) | st.floats(allow_infinity=False), min_size=1, max_size=9
    ),
    repeats=st.sampled_from([1, 5000]),
)
def test_declared_columns_match_by_value(cells, pool, repeats):
    column = np.array(pool[:1] * repeats + pool, dtype=float)
    levels = np.unique(column[~np.isnan(column)])
    X = np.column_stack([column, column])
    schema, matrix = Schema.infer(X, categorical=[False, True])
    assert schema.levels(1) == tuple(levels.tolist())
    codes = np.where(np.isnan(column), nan, np.searchsorted(levels, column))
    assert_array_equal(cells(matrix), np.column_stack([column, codes]))
    assert_array_equal(cells(schema.encode(X[-1:])), cells(matrix)[-1:])


def test_few_rows_read_as_many_do(cells):
    rows = [[1.5, "a", 4], [-1, "", 4.0], [None, "b", -1], [np.float32(2), pd.NA, True]]
    X = np.array(rows * 10, dtype=object)
    schema, matrix = Schema.infer(X, missing=-1, categorical=[2])
    assert_array_equal(cells(schema.encode(X)), cells(matrix))
    assert_array_equal(cells(schema.encode(X[:4])), cells(matrix)[:4])


def test_the_marker_is_compared_in_the_columns_precision(cells):
    X = np.array([[-9.9, -9.9], [1, 1]], dtype=np.float32)
    _, matrix = Schema.infer(X, missing=-9.9, categorical=[1])
    assert_array_equal(cells(matrix), [[nan, nan], [1, 0]])
    assert X[0, 0] == np.float32(-9.9)


def test_arrays_and_frames_meet_by_position(cells):
    X = pd.DataFrame({"a": [1.5, 2], "b": pd.Categorical([20, 10]), "c": ["y", "x"]})
    schema, matrix = Schema.infer(X)
    assert_array_equal(cells(schema.encode(X.to_numpy())), cells(matrix))
    with pytest.raises(ValueError, match="column 'c' held text in training but now holds numbers"):
        schema.encode(cells(matrix))
    assert_array_equal(cells(numeric_schema(2).encode(X[["b", "a"]])), [[20, 1.5], [10, 2]])


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.zeros(3), ValueError, "Reshape your data"),
        (pd.Series([1, 2, 3]), ValueError, "Reshape your data"),
        (np.zeros((2, 3, 1)), ValueError, "Expected a 2D"),
        (None, ValueError, "got NoneType"),
        (np.zeros((0, 3)), ValueError, r"0 sample\(s\)"),
        (pd.DataFrame({"a": []}), ValueError, r"0 sample\(s\)"),
        (np.zeros((2, 0)), ValueError, r"0 feature\(s\) \(shape=\(2, 0\)\) while a minimum of 1"),
        (BASE * 1j, ValueError, "Complex data not supported"),
        ([[{"a": 1}, 1, 2]], TypeError, "argument must be .* string.* number"),
        (np.broadcast_to(0.0, (MAX_ROWS + 1, 3)), ValueError, "at most 2,147,483,647"),
        (np.broadcast_to(0, (1, MAX_FEATURES + 1)), ValueError, "features; boostcore takes at"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_is_refused(X, error, message):
    for read in (Schema.infer, numeric_schema(3).encode):
        with pytest.raises(error, match=message):
            read(X)


def test_the_number_of_columns_must_match():
    with pytest.raises(ValueError, match=r"X has 3 features, but \w+ is expecting 4 features as"):
        numeric_schema(4).encode(BASE)


@pytest.mark.parametrize("categorical", [[3], [-1], ["a"], [0.5], [True, False]])
def test_a_declaration_must_point_at_columns(categorical):
    with pytest.raises(ValueError, match="categorical column"):
        Schema.infer(BASE, categorical=categorical)
