import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from boostcore import load
from boostcore.data.schema import Schema
from boostcore.engine.matrix import Matrix
from boostcore.model.derived import ARRAYS
from boostcore.model.storage import from_bytes
from tests.model.files import DERIVED, describe, put_together, take_apart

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
    assert DERIVED.labels(Schema.numeric(2))[::2] == [
        "f0 - 2 * f1",
        "f0 / f1",
        "mean(f1)",
        "mean(f0, f1)",
    ]
    assert_array_equal(DERIVED.credit_columns(np.arange(9.0), 0), [12, 24])


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("pairs", 0, 3),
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
