"""A model with derived features knows its columns' distributions, and none of their rows."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from boostcore import BoostClassifier, BoostRegressor, load
from boostcore.common.handle import record_of
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.model.derived import Derived
from boostcore.model.marginals.distribution import ARRAYS
from boostcore.model.marginals.from_rows import summarise
from boostcore.model.marginals.hypercube import independent_orders
from tests.model.files import MARGINALS, describe, put_together, sample_models, take_apart
from tests.model.reference import random_model
from tests.model.test_derived import FIXTURE
from tests.model.test_shap import conjunction
from tests.records import from_bytes, to_bytes


def marginals_of(X, weights=None, counts=None, derived=None):
    n_rows, n = X.shape
    weights = np.ones(n_rows) if weights is None else weights
    counts = np.int32(counts or [0] * n)
    found = summarise(
        Matrix(X), weights, counts, record_of(conjunction(n, n)).trees, derived or Derived(n)
    )
    return found.checked(counts)


def background_of(X, *arguments, **options):
    n = X.shape[1]
    return marginals_of(X, *arguments, **options).background(n, list(range(n))).to_dense()


def without(model, names):
    header, arrays = take_apart(to_bytes(model))
    arrays = {name: array for name, array in arrays.items() if name not in names}
    return from_bytes(put_together(header | {"arrays": describe(arrays)}, arrays))


@pytest.fixture(scope="module")
def ledger():
    """Return a model of profit, which is sales less costs and a bonus by region."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sales": rng.normal(20, 2, 3000), "costs": rng.normal(12, 2, 3000)})
    X["region"] = pd.Categorical(rng.choice(list("nesw"), 3000, p=[0.5, 0.25, 0.125, 0.125]))
    terms = np.column_stack([X.sales, -X.costs, 2.0 * (X.region == "n")])
    y = terms.sum(axis=1) + rng.normal(size=3000) / 10
    model = BoostRegressor(n_estimators=100, n_shapes=2, n_jobs=1).fit(X, y).model_
    assert any(
        len(record_of(model).derived.columns_of(it)) == 2
        for it in record_of(model).trees.nodes["feature"]
    )
    return model, X, terms - terms.mean(axis=0)


def test_each_term_of_a_difference_gets_its_own_sign_and_size(ledger):
    model, X, terms = ledger
    values = model.shap_values(X[:300])
    assert np.abs(values - terms[:300]).mean(axis=0).max() < 0.1
    assert_allclose(values.sum(axis=1) + model.expected_value, model.predict(X[:300]))
    assert_allclose(model.expected_value, model.predict(X).mean(), atol=0.05)
    assert_array_equal(from_bytes(to_bytes(model)).shap_values(X[:300]), values)
    pairs = model.shap_interaction_values(X[:100])
    assert np.abs(pairs[:, 0, 1]).mean() < 0.1


def test_a_file_without_marginals_recovers_them_from_its_trees(ledger):
    model, X, terms = ledger
    bare = without(model, ARRAYS)
    data = to_bytes(bare)
    values = bare.shap_values(X[:300])
    assert np.abs(values - terms[:300]).mean(axis=0).max() < 0.25
    assert_allclose(values.sum(axis=1) + bare.expected_value, model.predict(X[:300]))
    assert to_bytes(bare) == data


def test_a_released_file_with_derived_features_is_explained():
    model = load(FIXTURE)
    rows = json.loads(FIXTURE.with_suffix(".json").read_text(encoding="utf-8"))["rows"]
    totals = model.shap_values(rows).sum(axis=1) + model.expected_value
    assert_allclose(totals, model.predict(rows, raw=True), atol=1e-12)
    assert to_bytes(model) == FIXTURE.read_bytes()


def test_recovery_finds_missing_values_and_the_shares_of_two_levels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"])
    X["flag"] = pd.Categorical(rng.random(3000) < 0.25)
    X["gappy"] = np.where(rng.random(3000) < 0.2, np.nan, rng.normal(size=3000))
    y = X.a - X.b + X.flag.cat.codes + X.gappy.fillna(4)
    model = BoostRegressor(n_estimators=60, n_shapes=2, n_jobs=1).fit(X, y).model_
    cells = record_of(without(model, ARRAYS)).own_background.to_dense()
    assert_allclose(np.isnan(cells).mean(axis=0), [0, 0, 0, 0.2], atol=0.07)
    assert_allclose(cells[:, 2].mean(), 0.25, atol=0.07)


@pytest.mark.parametrize("operation", range(3))
def test_columns_that_only_a_pair_reads_are_recovered_to_suit_it(operation):
    trees = Trees.join([record_of(conjunction(1, 1)).trees] * 3)
    trees.nodes["feature"][::3], trees.nodes["threshold"][::3] = 2, [4, 5, 6]
    trees.nodes["cover"] = [4, 1, 3, 4, 2, 2, 4, 3, 1]
    derived = Derived(2, np.int32([[operation, 0, 1]]), np.ones(1))
    model = random_model(counts=[0, 0], trees=trees, derived=derived, base_score=np.zeros(1))
    assert_allclose(model.expected_value, 0.75 + 0.5 + 0.25, atol=0.05)


def test_a_column_that_barely_moves_a_ratio_gets_little_of_its_importance():
    trees = record_of(conjunction(2, 2)).trees
    nodes = trees.nodes.copy()
    nodes["feature"][[0, 2]], nodes["gain"][[0, 2]] = [3, 4], [10, 4]
    derived = Derived(3, np.int32([[2, 0, 1], [0, 0, 2]]), np.array([1.0, -1]))
    X = np.random.default_rng(0).normal([5, 100, 5], 1, (2000, 3))
    parts = {"trees": replace(trees, nodes=nodes), "derived": derived, "marginals": marginals_of(X)}
    model = random_model(counts=[0] * 3, **parts)
    assert_allclose(model.feature_importances("total_gain"), [12, 0, 2], atol=0.3)
    assert_allclose(model.feature_importances("gain"), [6, 0, 2], atol=0.3)
    assert_allclose(model.feature_importances("weight").sum(), 2)


@pytest.mark.parametrize("n_rows", [2000, 100_000])
def test_few_rows_show_the_means_and_the_missing_shares(n_rows):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [
            rng.normal(size=n_rows),
            rng.lognormal(size=n_rows),
            np.arange(n_rows) % 4 == 0,
            np.linspace(0, 1, n_rows),
            np.where(rng.random(n_rows) < 0.3, np.nan, rng.normal(size=n_rows)),
        ]
    )
    cells = background_of(X)
    assert (np.abs(np.nanmean(cells, 0) - np.nanmean(X, 0)) < 0.03 * np.nanstd(X, 0)).all()
    assert_allclose(np.isnan(cells).mean(axis=0), np.isnan(X).mean(axis=0), atol=1 / 64)
    assert set(cells[:, 2]) == {0, 1}


@pytest.mark.parametrize("n_rows", [1000, 50_000])
def test_weights_count(n_rows):
    X = np.column_stack([np.arange(n_rows) % 2, np.linspace(0, 1, n_rows)])
    weights = (1 + 6 * X[:, 0]) * (X[:, 1] + 1e-9)
    assert_allclose(background_of(X, 1e-200 * weights).mean(axis=0), [7 / 8, 2 / 3], atol=0.01)


def test_the_levels_that_stand_for_many_have_their_mean_target():
    rng = np.random.default_rng(0)
    means = rng.normal(size=1000)
    derived = Derived(
        1,
        table_columns=np.int32([[0, -1, -1]]),
        table_starts=np.array([0, 1000]),
        table_keys=np.arange(1000),
        table_values=np.column_stack([np.full(1000, 3), means]),
        table_defaults=np.zeros(2),
    )
    cells = background_of(np.arange(3000.0)[:, None] % 1000, counts=[1000], derived=derived)
    assert_allclose(means[cells.astype(int)].mean(), means.mean(), atol=0.02)


def test_correlated_columns_stay_so_and_the_others_are_balanced():
    wanted = np.eye(4)
    wanted[0, 1] = wanted[1, 0] = -0.9
    wanted[2, 3] = wanted[3, 2] = 0.5
    X = np.random.default_rng(0).multivariate_normal(np.zeros(4), wanted, 3000)
    assert_allclose(np.corrcoef(background_of(X).T), wanted, atol=0.15)
    for group in np.split(independent_orders(18) // 8, 2):
        for first in range(9):
            assert all(len(set(8 * group[first] + other)) == 64 for other in group[:first])


@pytest.mark.parametrize("n_rows", [4, 30, 300, 3000])
def test_no_rare_number_is_stored_and_no_outlier_shows(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    X[0], weights = [1e9, -np.inf, 77], np.ones(n_rows)
    weights[:2] = n_rows  # two rows fill most of the strata
    stored = marginals_of(X, weights).marginal_values
    assert not np.isin(stored, X).any()
    assert np.abs(stored).max() < 5


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats() | st.sampled_from([0.0, 1.0, np.inf]), min_size=1, max_size=40))
def test_any_numbers_give_sound_marginals_in_any_layout(cells):
    X = np.column_stack([cells, cells[::-1]])
    dense = marginals_of(X)
    finite = np.nan_to_num(X[~np.isnan(X)])
    assert all(finite.min() <= it <= finite.max() for it in dense.marginal_values)
    for other in (marginals_of(sparse.csr_array(X)), marginals_of(X[::-1])):
        for name in ARRAYS:
            assert_array_equal(getattr(other, name), getattr(dense, name))


def test_only_the_columns_that_are_read_are_stored():
    X = sparse.random(300, 2**20, density=1e-6, format="csr", random_state=np.random.default_rng(0))
    counts, trees = np.zeros(2**20, np.int32), record_of(conjunction(3, 3)).trees
    found = summarise(Matrix(X), np.ones(300), counts, trees, Derived(2**20))
    assert_array_equal([found.marginal_columns, found.marginal_counts], [[0, 1, 2], [64] * 3])


def test_a_model_without_derived_features_stores_none():
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = BoostClassifier(n_estimators=3, combine_columns=False).fit(X, X[:, 0] > 0).model_
    assert not take_apart(to_bytes(model))[1].keys() & set(ARRAYS)
    with pytest.raises(ValueError, match="only a model with derived"):
        random_model(counts=[0, 5], marginals=MARGINALS)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("marginal_columns", 0, -1),
        ("marginal_columns", 0, 1),
        ("marginal_columns", -1, 2),
        ("marginal_values", 0, np.nan),
        ("marginal_values", -1, 5),
        ("marginal_values", -1, 0.5),
        ("marginal_counts", 0, 0),
        ("marginal_counts", 0, 6),
        ("correlated_columns", 0, 2),
        ("correlations", 0, 1.5),
    ],
)
def test_unsound_arrays_are_refused(name, place, value):
    array = getattr(MARGINALS, name).copy()
    array.flat[place] = value
    with pytest.raises(ValueError, match=name.replace("_", " ")):
        replace(MARGINALS, **{name: array}).checked(np.int32([0, 5]))


@pytest.mark.parametrize("name", ARRAYS)
def test_a_file_that_lacks_one_of_the_arrays_is_refused(name):
    with pytest.raises(ValueError, match=f"lacks '{name}'"):
        without(sample_models()["marginals"], [name])
