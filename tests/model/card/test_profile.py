"""A profile counts the training rows rightly, holds none of them, and ignores how they came."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import boostcore
from boostcore.common.handle import record_of
from boostcore.data.row_sample import spread_rows
from boostcore.model.monitoring.profiling import profile_of
from tests.model.card.tables import fitted, loans
from tests.model.files import take_apart


def trained(data):
    return boostcore.train({"max_depth": 2}, data, 2)


def profile_arrays(model):
    arrays = take_apart(model.to_bytes())[1]
    return {name: it.tolist() for name, it in arrays.items() if name.startswith("profile.")}


def test_the_counts_and_correlations_are_those_of_the_rows():
    (X, _), model = loans(3000), fitted().model_
    profile = profile_of(record_of(model))
    rate, _, town, *_ = profile.summaries
    assert_array_equal(np.cumsum(rate.counts)[:-1], [(X["rate"] <= it).sum() for it in rate.cuts])
    assert_array_equal(town.counts, [*X["town"].value_counts().sort_index(), 0])
    at = [profile.related.tolist().index(it) for it in (0, 3)]
    expected = stats.spearmanr(X["rate"], X["children"]).statistic
    assert_allclose(profile.correlations[at[0], at[1]], expected, atol=1 / 500)
    predictions = model.predict(X)
    assert_allclose(profile.predictions[0, 2:], [predictions.mean(), predictions.std()], rtol=0.05)


@pytest.mark.parametrize("n_rows", [700, 9000])
def test_batches_and_rows_of_weight_zero_give_the_same_profile(n_rows):
    X, y = loans(n_rows)
    weights = (np.arange(n_rows) % 5 > 0) * 1.0
    weights[100:300] = 0
    whole = trained(boostcore.Dataset(X, y, weight=weights))
    cuts = [0, 1, 100, 300, 301, n_rows // 2, n_rows]
    batches = [(X[a:b], y[a:b], weights[a:b]) for a, b in pairwise(cuts)]
    assert trained(boostcore.Dataset.from_batches(batches)).to_bytes() == whole.to_bytes()
    removed = trained(boostcore.Dataset(X[weights > 0], y[weights > 0]))
    assert profile_arrays(removed) == profile_arrays(whole)


def test_the_sample_of_batches_takes_no_pass_of_its_own():
    X, y = loans(300)
    passes = []

    def batches():
        passes.append(1)
        return [(X, y)]

    trained(boostcore.Dataset.from_batches(batches))
    assert len(passes) == 3  # for the schema, the edges and the bins


def test_the_layout_of_a_table_does_not_show():
    X = sparse.random(6000, 8, density=0.2, random_state=0).astype(np.float32)
    y, dense = X.toarray().sum(axis=1), X.toarray()
    expected = profile_arrays(trained(boostcore.Dataset(dense, y)))
    for table in (X.tocsr(), X.tocsc(), np.asfortranarray(dense, float), pd.DataFrame(dense)):
        assert profile_arrays(trained(boostcore.Dataset(table, y))) == expected


def test_a_table_that_changes_after_the_fit_leaves_the_profile_alone():
    X = np.random.default_rng(0).normal(size=(500, 2))
    models = [
        boostcore.XGBRegressor(n_estimators=2).fit(it, X[:, 0]).model_ for it in (X.copy(), X)
    ]
    X[:] = 0
    assert models[0].to_bytes() == models[1].to_bytes()


def test_no_rare_number_or_text_is_in_the_file():
    random = np.random.default_rng(0)
    amounts = random.lognormal(3, 2, 400) * (random.random(400) < 0.5)
    notes = [
        f"{'good' if it > 20 else 'poor'} customer secret{at}" for at, it in enumerate(amounts)
    ]
    X = pd.DataFrame({"amount": amounts, "note": notes, "few": [123.456] + [None] * 399})
    model = boostcore.BoostRegressor(n_shapes=1).fit(X, amounts + random.normal(size=400)).model_
    assert b"secret" not in model.to_bytes()
    cuts = np.array(profile_arrays(model)["profile.cuts"])
    rare = np.append(amounts[amounts > 0], 123.456)
    assert not np.isclose(np.append(cuts, 2 * cuts)[:, None], rare, rtol=1e-6, atol=0).any()
    assert model.columns[0].high < np.sort(amounts)[-1]


def test_a_very_wide_table_is_profiled_in_its_most_important_columns():
    X = sparse.random(300, 50_000, density=0.001, random_state=0, format="lil")
    X[:, [49_999]] = (y := np.arange(300.0))[:, None]
    model = trained(boostcore.Dataset(X.tocsr(), y))
    assert len(model.to_bytes()) < 100_000
    assert model.check(X.tocsr()).ok
    X[:, [49_999]] = -y[:, None]
    assert model.check(X.tocsr()).changed == ["f49999"]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.floats() | st.sampled_from([0.0, -0.0, 1.0, 5e-324]), min_size=1, max_size=80),
    st.integers(1, 6),
)
def test_any_numbers_give_a_profile_that_loads_and_accepts_its_own_rows(values, copies):
    X = np.tile(values, copies)[:, None]
    model = boostcore.load(trained(boostcore.Dataset(X, np.arange(len(X)) % 3)).to_bytes())
    assert model.check(X).ok


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 2**40), st.integers(1, 4096))
def test_a_sample_has_one_row_from_each_stretch(n_rows, size):
    rows, size = spread_rows(n_rows, size), min(size, n_rows)
    ends = np.arange(size + 1) * n_rows // size
    assert ((ends[:-1] <= rows) & (rows < ends[1:])).all()
