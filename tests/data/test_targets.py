"""Targets, weights and class labels."""

import contextlib
import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import inf, nan
from numpy.testing import assert_array_equal
from sklearn.exceptions import DataConversionWarning

from boostcore.common.limits import MAX_CLASSES
from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.data.targets.vectors import (
    check_targets,
    check_weights,
    encode_labels,
    match_labels,
)

pytestmark = pytest.mark.usefixtures("no_warnings")

CONTAINERS = [
    list,
    lambda values: np.array(values, dtype=object),
    lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    lambda values: pd.Series(values).convert_dtypes(),
    lambda values: pd.Series(values, dtype="category"),
    pl.Series,
    pa.array,
    lambda values: pa.chunked_array([values]),
]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("check", [check_targets, check_weights])
def test_numbers_become_contiguous_float64(check, container):
    values = check(container([2**40 + 1, 0, 3]), 3)
    assert values.dtype == np.float64
    assert values.flags.c_contiguous
    assert values.tolist() == [2**40 + 1, 0, 3]
    with pytest.raises(ValueError, match="extra contains NaN or a missing value in row 1"):
        check(container([1, None, 3]), 3, "extra")


@pytest.mark.parametrize("check", [check_targets, check_weights])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, inf], "infinity in row 1"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing value in row 1"),
        ([1, 2, 3], "X has 2 rows but .* has 3"),
        (np.ones((2, 2)), r"1d array .* shape \(2, 2\)"),
        (pd.DataFrame(np.ones((2, 2))), "1d array"),
        (["1", "n/a"], "text, such as 'n/a'"),
        (np.array([1, 2], "m8[s]"), "durations"),
        ([1j, 2], "Complex data not supported"),
    ],
)
def test_bad_numbers_are_refused(check, values, message):
    with pytest.raises(ValueError, match=message):
        check(values, 2)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -2], "negative weight -2.0 in row 1"), ([0, 0], "weight.*zero"), ([1e308] * 2, "scale")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        check_weights(weights, 2)


def test_weights_may_be_absent_or_one_number():
    assert check_weights(None, 2) is None
    assert check_weights(3, 2).tolist() == [3, 3]


@pytest.mark.parametrize("read", [check_targets, lambda y, n_rows: encode_labels(y, n_rows)[1]])
def test_a_column_vector_is_flattened_and_none_is_refused(read):
    for y in (np.array([[1], [0]]), pl.DataFrame({"y": [1, 0]})):
        with pytest.warns(DataConversionWarning, match="^A column-vector y was passed when a 1d"):
            assert read(y, 2).tolist() == [1, 0]
    with pytest.raises(ValueError, match="requires y to be passed, but the target y is None"):
        read(None, 2)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("pair", [(-1, 1), (False, True), ("no", "yes"), (2**60, 2**60 + 1)])
def test_labels_keep_their_type(container, pair):
    low, high = pair
    classes, codes = encode_labels(container([high, low, high]), 3)
    assert [(type(label), label) for label in classes.tolist()] == [(type(v), v) for v in pair]
    assert codes.dtype == np.int32
    assert codes.tolist() == [1, 0, 1]
    assert match_labels(container([high, high]), classes, 2, "y_val").tolist() == [1, 1]
    with pytest.raises(ValueError, match="missing label in row 1"):
        encode_labels(container([high, None, low]), 3)


@pytest.mark.parametrize(
    "labels",
    [
        *(np.array([0, 2, 5], dtype) for dtype in ("i1", "u8", "f2", "f4", "U9", "S2", "m8[s]")),
        np.array([-128, 127], "i1"),
        np.array([0, 2**64 - 1], "u8"),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
        np.array([b"a", b"b"], object),
        np.array([1, 2**70], object),
        np.array([Decimal(1), Decimal(2)]),
        np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
    ],
)
def test_the_state_restores_labels_and_dtype(labels):
    classes, _ = encode_labels(labels[::-1], len(labels))
    restored = classes_from_state(json.loads(json.dumps(classes_to_state(classes))))
    assert_array_equal(restored, labels, strict=True)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    pool=st.lists(st.integers(-(2**40), 2**40), min_size=2, max_size=8, unique=True),
    dtype=st.sampled_from(["i8", "f8", "U20", "O"]),
    repeats=st.sampled_from([0, 5000]),
)
def test_codes_equal_numpys(pool, dtype, repeats):
    y = np.array(pool + pool[:1] * repeats).astype(dtype)
    expected_classes, expected_codes = np.unique(y, return_inverse=True)
    classes, codes = encode_labels(y, len(y))
    assert_array_equal(classes, expected_classes)
    assert_array_equal(codes, expected_codes)


def test_labels_of_unused_rows_are_not_classes():
    classes, codes = encode_labels([9, 0.5, 3, 7], 4, np.array([True, False, True, False]))
    assert classes.tolist() == [3, 9]
    assert codes.tolist() == [1, 0, 0, 0]
    with pytest.raises(ValueError, match="only one class, 9 among the rows of positive weight"):
        encode_labels([9, 3], 2, np.array([True, False]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "a"], "only one class, 'a'"),
        ([0.5, 1], "Unknown label type: continuous. y holds 0.5"),
        ([0, 1, nan], "missing label in row 2"),
        (["a", "b", nan], "missing label in row 2"),
        (["a", "b", ""], "missing label in row 2"),
        ([0, 1, inf], "infinity"),
        ([1, "a"], "mixes the number 1 and the text 'a'"),
        ([{1}, {2}], "Unknown label type"),
        (pd.cut([1, 9], 2), "Unknown label type.*Interval"),
        (np.arange(MAX_CLASSES + 1), "at most 65,535"),
    ],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y, len(y))


def test_validation_labels_match_by_value():
    classes = np.array([0, 2, 5])
    assert match_labels([5.0, 0.0], classes, 2, "y_val").tolist() == [2, 0]
    for y in ([0, 3], ["0", "2"]):
        with pytest.raises(ValueError, match=r"y_val holds the label (3|'0'), .*\[0, 2, 5\]"):
            match_labels(y, classes, 2, "y_val")


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("i8", [1]),
        ("i8", [2, 1]),
        ("i8", [0.5, 1]),
        ("i8", [[1], [2]]),
        ("i1", [1, 300]),
        ("f8", [0.0, inf]),
        ("U1", ["aa", "bb"]),
        ("U99999999", ["a", "b"]),
        ("O", ["a", "b"]),
        ("M8[x]", [1, 2]),
        ("decimal", ["NaN", "1"]),
        ("datetime", ["2020-01-01T00:00:00", "2021-01-01T00:00:00+00:00"]),
        ([], [1, 2]),
    ],
)
def test_a_bad_state_is_refused(dtype, values):
    with pytest.raises(ValueError, match="invalid class labels"):
        classes_from_state({"dtype": dtype, "values": values})


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    dtype=st.sampled_from(["b1", "u1", "i8", "f2", "U2", "S1", "M8[D]", "str", "int", "date"]),
    values=st.lists(st.integers()) | st.lists(st.floats()) | st.lists(st.text("01a-", max_size=3)),
)
def test_any_state_is_refused_or_restored_exactly(dtype, values):
    state = {"dtype": dtype, "values": values}
    with contextlib.suppress(ValueError):
        assert classes_to_state(classes_from_state(state)) == state
