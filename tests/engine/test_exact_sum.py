from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.engine.base.exact_sum import class_shares, exact_sum, weighted_mean


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=20))
def test_a_sum_is_within_its_grid_of_the_true_one(terms):
    error = abs(exact_sum(np.array(terms, dtype=float)) - sum(map(Fraction, terms)))
    assert error <= len(terms) * Fraction(max(map(abs, terms), default=0)) / 2**72


def test_the_order_of_the_rows_does_not_matter():
    rng = np.random.default_rng(0)
    values, weights = rng.lognormal(sigma=8, size=(2, 50_005))
    orders = [rng.permutation(len(values)) for _ in range(4)]
    assert len({weighted_mean(values[order], weights[order]) for order in orders}) == 1
    assert weighted_mean(values, weights) == pytest.approx(np.average(values, weights=weights))


def test_terms_may_be_strided_read_only_or_unaligned():
    unaligned = np.frombuffer(b"\0" + np.arange(9.0).tobytes(), np.float64, offset=1)
    assert exact_sum(unaligned) == 36
    assert exact_sum(unaligned[::2]) == 20


def test_the_mean_of_a_constant_is_that_constant():
    assert weighted_mean(np.full(1001, 0.1), None) == 0.1


def test_a_row_of_weight_zero_has_no_part_in_a_mean():
    assert weighted_mean(np.array([1.0, np.inf, 4.0]), np.array([2.0, 0.0, 1.0])) == 2


@pytest.mark.parametrize("weights", [None, np.array([1.0, 2.0, 3.0, 4.0])])
def test_class_shares_include_absent_classes(weights):
    codes = np.array([2, 0, 2, 0], dtype=np.int32)
    sums = np.bincount(codes, weights, minlength=4)
    np.testing.assert_array_equal(class_shares(codes, weights, 4), sums / sums.sum())
