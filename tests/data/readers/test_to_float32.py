"""The compiled conversion of long integer arrays, against NumPy's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.data.readers.arrays import to_floats
from boostcore.data.readers.to_float32 import LONG_ARRAY, to_float32
from boostcore.data.schema import Schema

TYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">i4", "?"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    dtype=st.sampled_from(TYPES),
    extreme=st.sampled_from([0, 2**24 - 1, 2**24, 2**24 + 1, -(2**24) - 1, 2**32 + 1, -(2**63)]),
    place=st.integers(0, 3 * LONG_ARRAY),
    layout=st.sampled_from([np.asarray, np.transpose, np.flipud, lambda X: X[:, 1]]),
    threads=st.sampled_from([1, 2, 7]),
)
def test_no_integer_is_rounded(dtype, extreme, place, layout, threads):
    cells = np.random.default_rng(place).integers(-(2**15), 2**15, (LONG_ARRAY + 1, 3))
    cells.flat[place] = extreme
    integers = layout(cells.astype(dtype))
    expected = integers.astype(np.float64)
    floats = to_floats(integers, threads)
    np.testing.assert_array_equal(floats, expected)
    assert floats.dtype == (np.float32 if np.abs(expected).max() < 2**24 else np.float64)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8"])
def test_a_table_is_read_from_minus_one_on_and_never_past_its_ends(dtype):
    table, slots = np.float32([np.nan, 5, 6]), np.int64([-1, 1, 0] * 9_000).astype(dtype)
    np.testing.assert_array_equal(to_float32(slots, 2, table), [np.nan, 6, 5] * 9_000)
    for stray in (-2, 2, np.iinfo(dtype).min, np.iinfo(dtype).max):
        slots[-1] = stray
        assert to_float32(slots, 2, table) is None


@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_category_column_gets_the_ranks_of_its_used_levels(threads):
    codes = np.random.default_rng(0).choice([-1, 0, 2, 3], 2 * LONG_ARRAY)
    frame = pd.DataFrame({"a": pd.Categorical.from_codes(codes, ["z", "unused", "b", "m"])})
    _, matrix = Schema.infer(frame, threads=threads)
    np.testing.assert_array_equal(matrix.to_dense()[:, 0], np.array([2, 0, 0, 1, np.nan])[codes])
