"""Edges of tables that are too long to sort whole: heavy rows and thin columns must be seen."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from boostcore import Dataset, RandomForestClassifier, XGBClassifier, train
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import sample_rows
from boostcore.engine.edges import edge_sample, thin_columns
from boostcore.engine.edges.bin_edges import find_edges

N_ROWS = 300_000


def edges_of(X, weights=None, max_bin=256, threads=1):
    counts = np.zeros(X.shape[1], np.int32)
    edges, starts, _ = find_edges(Matrix(X), weights, counts, max_bin, "below_upper", threads)
    return np.split(edges, starts[1:-1])


def thin_column(rng, n_cells, filler):
    column = np.full(N_ROWS, filler)
    column[rng.choice(N_ROWS, n_cells, replace=False)] = rng.normal(size=n_cells)
    return column


def rare_events(seed, n_rows=N_ROWS, n_events=60):
    x = np.random.default_rng(seed).normal(size=(n_rows, 1))
    return x, x[:, 0] > np.sort(x[:, 0])[-n_events - 1]


@pytest.fixture(scope="module")
def mixed():
    """Full, thin and nearly thin columns, with weights of many sizes and some of 0."""
    rng = np.random.default_rng(0)
    columns = [thin_column(rng, n_cells, 0.0) for n_cells in (N_ROWS, 300, 2500, 30_000)]
    columns += [thin_column(rng, 700, np.nan), thin_column(rng, 700, -999.0)]
    return np.column_stack(columns), rng.lognormal(0, 4, N_ROWS) * (rng.random(N_ROWS) < 0.9)


def test_an_unweighted_column_is_cut_at_the_quantiles_of_the_hashed_rows():
    X = np.random.default_rng(0).normal(size=(N_ROWS, 1))
    sample = X[sample_rows(N_ROWS, 2**17 / N_ROWS, 0xED6E5)]
    counts = np.bincount(np.searchsorted(edges_of(X)[0], sample[:, 0]))
    assert len(counts) == 255
    assert counts.max() - counts.min() <= 1


@pytest.mark.parametrize("n_values", [300, 5_000, 8_192, 8_193, 50_000])
@pytest.mark.parametrize("filler", [0.0, np.nan, 7.0])
@pytest.mark.parametrize("n_cells", [1_000, 20_000, N_ROWS])
def test_counted_values_get_the_edges_of_sorted_cells(n_values, filler, n_cells):
    rng = np.random.default_rng(n_values)
    X = np.full((N_ROWS, 1), filler)
    X[rng.choice(N_ROWS, n_cells, replace=False), 0] = rng.integers(-99, n_values - 99, n_cells)
    # A sparse column's cells are always sorted.
    np.testing.assert_array_equal(edges_of(X)[0], edges_of(sparse.csc_array(X))[0])


@pytest.mark.parametrize("weight", [1.0, 0.3, 1e-200])
def test_equal_weights_are_no_weights(mixed, weight):
    X = mixed[0]
    np.testing.assert_equal(edges_of(X, np.full(N_ROWS, weight)), edges_of(X))


@pytest.mark.parametrize("spread", [0.5, 3, 6])
def test_bins_share_the_weight_however_skewed_it_is(spread):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=N_ROWS), rng.lognormal(0, spread, N_ROWS)
    bins = np.searchsorted(edges_of(x[:, None], weights)[0], x)
    heaviest = np.zeros(bins.max() + 1)
    np.maximum.at(heaviest, bins, weights)
    assert (np.bincount(bins, weights) - heaviest).max() < 2 * weights.sum() / 255
    assert np.bincount(bins)[bins[weights > weights.sum() / 100]].max(initial=0) < N_ROWS / 2000


@pytest.mark.parametrize("giant", [1e9, 1e30, 1e300])
def test_one_giant_weight_leaves_the_other_rows_their_bins(giant):
    x, weights = np.random.default_rng(0).normal(size=N_ROWS), np.ones(N_ROWS)
    weights[5] = giant
    counts = np.bincount(np.searchsorted(edges_of(x[:, None], weights)[0], x))
    assert counts.max() < 2.5 * N_ROWS / 255


@pytest.mark.parametrize(
    ("n_rows", "n_events"), [(N_ROWS, 20), (N_ROWS, 170), (N_ROWS, 3000), (100_000, 170)]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_an_edge_parts_heavy_rows_from_light_ones(n_rows, n_events, sign):
    x, y = rare_events(0, n_rows, n_events)
    weights = np.where(y, n_rows / n_events, 1.0)
    bins = np.searchsorted(edges_of(sign * x, weights)[0], sign * x[:, 0])
    assert np.isin(bins[~y], bins[y]).sum() < 30


def test_class_weights_and_scale_pos_weight_reach_the_edges():
    x, y = rare_events(1)
    factor = 1 / y.mean()
    weighted = XGBClassifier(n_estimators=5).fit(x, y, sample_weight=np.where(y, factor, 1))
    scaled = XGBClassifier(n_estimators=5, scale_pos_weight=factor).fit(x, y)
    forests = [
        RandomForestClassifier(3, max_depth=3, tree_method="hist", class_weight=rule).fit(x, y)
        for rule in ("balanced", "balanced_subsample")
    ]
    for model in (weighted, scaled, *forests):
        assert (model.predict(x) != y).sum() < 30


def test_a_dataset_is_binned_again_for_another_scale_pos_weight():
    x, y = rare_events(2)
    rows, params = Dataset(x, y), {"objective": "binary:logistic"}
    train(params, rows, 1)
    model = train(params | {"scale_pos_weight": 5000}, rows, 5)
    assert ((model.predict(x) > 0.5) != y).sum() < 30


@pytest.mark.parametrize("filler", [0.0, np.nan, -999.0])
@pytest.mark.parametrize("n_cells", [300, 3000])
def test_a_thin_column_is_cut_as_its_rare_cells_alone_would_be(filler, n_cells):
    x = thin_column(np.random.default_rng(0), n_cells, filler)
    (edges,) = edges_of(x[:, None])
    rare = x[np.isfinite(x) & (x != filler)]
    assert len(edges) >= 252
    assert np.bincount(np.searchsorted(edges, rare)).max() <= n_cells // 252 + 2


def test_a_thin_column_beside_several_common_values():
    rng = np.random.default_rng(0)
    x = thin_column(rng, 300, np.nan)
    common = np.isnan(x)
    x[common] = rng.choice([0, 10, 20, np.nan], common.sum())
    assert np.bincount(np.searchsorted(edges_of(x[:, None])[0], x[~common])).max() <= 2


def test_a_column_that_only_light_rows_fill_gets_its_bins():
    rng = np.random.default_rng(0)
    is_light = rng.random(N_ROWS) < 0.3
    x = np.where(is_light, rng.normal(size=N_ROWS), np.nan)
    (edges,) = edges_of(x[:, None], np.where(is_light, 1e-6, 1.0))
    assert np.bincount(np.searchsorted(edges, x[is_light])).max() < 2 * is_light.sum() / 255


@pytest.mark.parametrize("is_weighted", [False, True])
def test_edges_depend_on_neither_layout_nor_threads(mixed, is_weighted):
    X, weights = mixed[0], mixed[1] if is_weighted else None
    expected = edges_of(X, weights)
    for layout in (sparse.csc_array, sparse.csr_array, np.asfortranarray):
        np.testing.assert_equal(edges_of(layout(X), weights, threads=3), expected)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_batches_get_the_model_of_the_whole_table(mixed, is_weighted, layout, monkeypatch):
    monkeypatch.setattr(thin_columns, "KEPT_CELLS", 64)  # so that the samples overflow
    X, weights = mixed
    y = np.sin(5 * np.nan_to_num(X)).sum(axis=1)
    columns = [layout(X), y, weights][: 2 + is_weighted]
    spans = [slice(0, 7), slice(7, 200_001), slice(200_001, None)]
    batched = Dataset.from_batches([tuple(it[span] for it in columns) for span in spans])
    whole = Dataset(*columns[:2], weight=weights if is_weighted else None)
    first, second = (train({"max_bin": 16}, rows, 3) for rows in (batched, whole))
    assert pickle.dumps(first) == pickle.dumps(second)


def test_thin_samples_merge_into_a_priority_sample_of_the_whole():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60_000, 1)), rng.lognormal(0, 2, 60_000)
    plan = edge_sample.Plan(weights.max(), 1.0, False)
    thin = thin_columns.Thin(np.zeros(1, np.int64), np.zeros((1, 9)), np.zeros((1, 9)))

    def kept(spans):
        whole = thin_columns.ThinSample(thin, plan, 256)
        for start, stop in spans:
            part = thin_columns.ThinSample(thin, plan, 256)
            part.add(Matrix(X[start:stop]), weights[start:stop], start, 1)
            whole.absorb(part.export())
        ((floor, cells),) = whole.export()
        return floor, np.sort(np.frombuffer(cells, np.float64)[::2])

    floor, values = kept([(0, 60_000)])
    np.testing.assert_equal(kept([(50_000, 60_000), (0, 5), (5, 50_000)]), (floor, values))
    rows, _ = edge_sample.draw_rows(plan._replace(top=1 / floor), weights, 60_000)
    np.testing.assert_array_equal(values, np.sort(X[rows, 0]))
    assert 4000 < len(values) <= thin_columns.KEPT_CELLS
