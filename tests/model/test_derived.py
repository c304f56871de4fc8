import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from boostcore import load
from boostcore.engine.base.matrix import Matrix
from boostcore.model.derived import ARRAYS, Derived
from tests.data.one_column import numeric_schema
from tests.model.files import DERIVED, describe, put_together, take_apart
from tests.model.reference import random_model, with_derived
from tests.records import from_bytes

FIXTURE = Path(__file__).with_name("fixtures") / "version-1-derived.boost"


def test_a_worked_example():
    rows = np.array([[3, 2], [0, 2], [3, 0], [3, np.nan], [3, 2.5]])
    expected = [
        [-1, 6, 1.5, 1, 10, 4, 40],
        [-4, 0, 0, 1, 10, 3, 30],
        [3, 0, np.nan, 0, -1, 0, -1],
        [np.nan, np.nan, np.nan, 2, 20, 0, -1],
        [-2, 7.5, 1.2, 2, 20, 0, -1],
    ]
    assert_array_equal(DERIVED.checked(2).extend(Matrix(rows)), np.hstack([rows, expected]))
    assert DERIVED.labels(numeric_schema(2))[::2] == [
        "f0 - 2 * f1",
        "f0 / f1",
        "mean(f1)",
        "mean(f0, f1)",
    ]


def test_a_bounded_ratio_and_a_table_of_many_levels():
    derived = Derived(
        2,
        pairs=np.array([[3, 0, 1]], np.int32),
        pair_factors=np.array([0.5]),
        table_columns=np.array([[0, -1, -1]], np.int32),
        table_starts=np.array([0, 3]),
        table_keys=np.array([65534, 65535, 65536]),
        table_values=np.array([[1.0], [2], [3]]),
        table_defaults=np.zeros(1),
    ).checked(2)
    rows = np.array([[65534, 0], [65535, -5], [np.nan, 1], [65536, 0.25], [3, np.nan]])
    expected = [[131068, 1], [13107, 3], [np.nan, 2], [131072, 0], [np.nan, 0]]
    assert_array_equal(derived.extend(Matrix(rows))[:, 2:], expected)
    assert_array_equal(with_derived(derived, rows)[:, 2:], expected)


def test_only_a_table_may_read_a_column_of_so_many_levels():
    for parts in ({}, {"sizes": [], "coefficients": np.zeros((65536, 1))}):
        with pytest.raises(ValueError, match="only a table"):
            random_model(counts=[65536], **parts)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("pairs", 0, 4),
        ("pairs", 1, 2),
        ("pairs", 2, -1),
        ("pair_factors", 0, np.nan),
        ("table_columns", 0, -1),
        ("table_columns", 1, -2),
        ("table_columns", 4, 2),
        ("table_starts", 1, 0),
        ("table_starts", 2, 5),
        ("table_keys", 1, 2),
        ("table_keys", 0, -1),
        ("table_keys", 3, 1 << 48),
        ("table_values", 0, np.inf),
    ],
)
def test_unsound_arrays_are_refused(name, place, value):
    array = getattr(DERIVED, name).copy()
    array.flat[place] = value
    with pytest.raises(ValueError, match=name.split("_")[0].rstrip("s")):
        replace(DERIVED, **{name: array}).checked(2)


@pytest.mark.parametrize("least", [0.0, -1.0])
def test_a_bounded_ratio_needs_a_positive_bound(least):
    pairs, factors = DERIVED.pairs.copy(), DERIVED.pair_factors.copy()
    pairs[0, 0], factors[0] = 3, least
    with pytest.raises(ValueError, match="least denominator"):
        replace(DERIVED, pairs=pairs, pair_factors=factors).checked(2)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from(ARRAYS), st.sampled_from(["drop", "cut", "flatten", "widen", "retype"]))
def test_a_file_whose_arrays_do_not_fit_is_refused(name, damage):
    header, arrays = take_apart(FIXTURE.read_bytes())
    array = arrays.pop(name)
    if damage != "drop":
        arrays[name] = {
            "cut": array[1:],
            "flatten": array.ravel() if array.ndim == 2 else array[None],
            "widen": np.concatenate([array, array], axis=-1),
            "retype": np.zeros(array.shape, np.uint8),
        }[damage]
    with pytest.raises(ValueError, match="cannot load"):
        from_bytes(put_together(header | {"arrays": describe(arrays)}, arrays))


def test_the_file_of_format_version_1_predicts_as_it_always_did():
    """This file is part of the compatibility promise. Never write it again."""
    expected = json.loads(FIXTURE.with_suffix(".json").read_text(encoding="utf-8"))
    assert load(FIXTURE).predict(expected["rows"], raw=True).tolist() == expected["raw"]
