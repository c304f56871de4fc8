"""Finding copies, time order, breaks and outliers, each against a plain reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from boostcore.engine.base.matrix import Matrix
from boostcore.learners.auto import losses, repeats, time_order
from boostcore.learners.auto.folds import Fold, Judge, weights_of
from boostcore.learners.auto.preparation import cap_outliers
from boostcore.objectives.base import Targets

QUICK = settings(max_examples=40, deadline=None, derandomize=True)
CELLS = st.sampled_from([0.0, -0.0, 1.0, 2.5, np.nan, -np.nan, np.inf])
TABLES = arrays(np.float64, st.tuples(st.integers(1, 300), st.integers(1, 3)), elements=CELLS)


def rows_of(X, y):
    return Fold.of(Matrix(X), np.zeros(X.shape[1], np.int32), Targets(y))


@QUICK
@given(TABLES, st.sampled_from([np.array, np.float32, sparse.csr_array, sparse.csc_array]))
def test_equal_rows_are_numbered_as_a_dict_numbers_them(X, form):
    seen, keys = {}, [str((row + 0.0).tolist()) for row in X]
    sets = repeats.EqualRows.of_matrix(Matrix(form(X)))
    assert sets.numbers.tolist() == [seen.setdefault(key, len(seen)) for key in keys]
    assert sets.places.tolist() == [keys[:row].count(key) for row, key in enumerate(keys)]


@QUICK
@given(st.integers(0, 999), st.sampled_from([2, 5, 1000]), st.integers(1, 3))
def test_merging_keeps_the_weight_of_every_distinct_row(seed, n_values, times):
    rng = np.random.default_rng(seed)
    table = rng.integers(n_values, size=(80, 5)).astype(float)[rng.integers(80, size=120)]
    table = np.tile(table, (times, 1))
    merged = repeats.merge_copies(rows_of(table[:, 1:].copy(), table[:, 0]))
    assert_array_equal(merged.matrix.source, table[merged.origins, 1:])
    counts = weights_of(merged.targets).astype(int)
    spelt_out = np.c_[merged.targets.values, merged.matrix.source].repeat(counts, axis=0)
    assert sorted(spelt_out.tolist()) == sorted(table.tolist())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_chance_repeats_a_row_by_the_product_of_its_values_shares(form):
    X = np.random.default_rng(0).integers([0, 0, 1], [2, 5, 4], (500, 3)).astype(float)
    rows = rows_of(form(X), X[:, 0])
    twins = repeats.EqualRows.of_matrix(rows.matrix)
    shares = (X[twins.firsts, None] == X).mean(axis=1)
    assert_allclose(repeats._expected_repeats(rows, twins), 500 * shares.prod(axis=1))


def test_rows_of_one_date_have_one_age_unless_they_are_too_many():
    ages = time_order.ages_of(np.array([3.0, 1, 2, 2, 5, 5, 4, 0, 0, 1]))
    assert_allclose(ages * 10 - 0.5, [3, 6, 4, 4, 0, 0, 2, 8, 8, 6], atol=1e-12)
    assert_allclose(time_order.ages_of(np.array([0.0, 1, 1, 1])) * 4 - 0.5, [3, 2, 1, 0])


@pytest.mark.parametrize("n_rows", [15, 200, 5000])
def test_shuffled_dates_are_in_no_order(n_rows):
    for seed in range(30):
        days = np.random.default_rng(seed).integers(3 + seed**2, size=n_rows).astype(float)
        assert time_order.find_order([("day", days)]) is None


@pytest.mark.parametrize("memory", [1, 30])
def test_a_step_is_a_break_and_a_passing_spell_is_none(memory):
    rows = np.arange(3000)
    for seed in range(10):
        noise = np.random.default_rng(seed).normal(size=3000 + memory - 1)
        errors = np.convolve(noise, np.ones(memory) / memory**0.5, "valid")

        def found(line):
            return time_order._rows_since_break(np.array([line, np.abs(line)]))

        assert found(errors) == found(errors + 8 * (rows // 100 == 26)) == 0
        assert found(errors + 8 * (rows >= 2700)) == pytest.approx(300, abs=3)


def test_the_last_bin_is_narrow_under_a_trend_and_wide_under_noise():
    noise = np.random.default_rng(0).normal(size=(1, 2000))
    assert time_order._best_width(noise) >= 0.1
    assert time_order._best_width(noise + np.arange(2000) / 20) == 0


@pytest.mark.parametrize("n_rows", [40, 3000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.lognormal(0, 3, n),
        lambda rng, n: rng.pareto(1.2, n),
        lambda rng, n: rng.poisson(0.05, n).astype(float),
        lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.05),
    ],
)
def test_the_tail_of_a_skewed_target_is_left_alone(draw, n_rows):
    samples = [draw(np.random.default_rng(seed), n_rows) for seed in range(100)]
    X = np.zeros((n_rows, 1))
    assert sum((cap_outliers(rows_of(X, y)) != y).any() for y in samples) <= 1


def test_an_outlier_becomes_the_most_extreme_of_the_others():
    y = np.r_[1e300, -1e9, np.linspace(-5, 7, 200)]
    assert_array_equal(cap_outliers(rows_of(np.zeros((202, 1)), y)), np.r_[7, -5, y[2:]])


def test_the_judge_is_the_mean_loss_until_one_row_would_decide_it():
    y, scores = np.linspace(1, 2, 100), np.zeros((1, 100))
    loss = losses.regression_loss("squared_error", Targets(y), 0.5, 1.5)
    assert Judge(loss, Targets(y))(scores) == pytest.approx(np.mean(y**2))
    judged = [Judge(loss, Targets(np.r_[it, y[1:]]))(scores) for it in (1e3, 1e6)]
    assert judged[0] == judged[1] < 1.1 * np.mean(y**2)
