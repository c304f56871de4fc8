"""The compiled metrics against plain NumPy, on enough rows for buckets and threads."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score, roc_auc_score

from boostcore.data.targets.queries import Queries
from boostcore.model import links
from boostcore.objectives.kernels import curves, metric_terms, query_curves
from boostcore.objectives.kernels.curves import Area
from boostcore.objectives.kernels.metric_terms import Link
from boostcore.objectives.metrics.catalogue import get_metric
from boostcore.objectives.metrics.curves import area_under

ROWS = 40_000
SHAPES = {
    "spread": lambda scores: scores,
    "tied": lambda scores: scores.round(1),
    "constant": np.zeros_like,
    "mostly_one_value": lambda scores: np.maximum(scores, 1.0),
    "many_scales": lambda scores: np.sign(scores) * np.exp(100 * scores.clip(-7, 7)),
    "last_bits": lambda scores: 1 + (1000 * scores).round() * 2.0**-52,
    "sorted": np.sort,
    # The sample meets only every so many rows, which here are unlike the rest.
    "periodic": lambda scores: np.where(np.arange(len(scores)) * 256 % ROWS < 256, 9.0, scores),
}


def sample(rows=ROWS):
    random = np.random.default_rng(0)
    scores = random.normal(size=rows)
    labels = (scores + random.logistic(size=rows) > 0).astype(float)
    return labels, scores, random.exponential(size=rows)


def interpolated_precision(labels, scores, sample_weight=None):
    weights = np.ones(len(labels)) if sample_weight is None else sample_weight
    ranks = np.unique(-scores, return_inverse=True)[1]
    gained, grown = np.bincount(ranks, labels * weights), np.bincount(ranks, weights)
    hits, totals, slopes = gained.cumsum()[:-1], grown.cumsum()[:-1], gained / grown
    bends = (hits - slopes[1:] * totals) * np.log1p(grown[1:] / totals)
    return (slopes @ gained + slopes[1:] @ bends) / gained.sum()


REFERENCES = {
    Area.ROC: roc_auc_score,
    Area.PRECISION_STEPS: average_precision_score,
    Area.PRECISION_RECALL: interpolated_precision,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("area", REFERENCES)
def test_areas_equal_a_reference_and_have_the_same_bits_on_any_threads(area, shape):
    labels, scores, given = sample()
    scores = SHAPES[shape](scores)
    for weights in (None, given):
        (found,) = {area_under(area, labels, scores, weights, threads) for threads in (1, 3, 64)}
        expected = REFERENCES[area](labels, scores, sample_weight=weights)
        assert found == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("area", REFERENCES)
def test_areas_bear_infinite_scores_and_any_scale_of_weights_but_no_nan(area):
    labels, scores, weights = sample(5000)
    scores = scores.clip(-2, 2)
    expected = area_under(area, labels, scores, weights)
    scores[np.abs(scores) == 2] *= np.inf
    for scale in (1e-300, 1e300):
        assert area_under(area, labels, scores, weights * scale) == pytest.approx(expected)
    scores[-1] = np.nan
    assert np.isnan(area_under(area, labels, scores, weights))


@pytest.mark.parametrize("rows", [3000, 20_000])
def test_classes_give_the_same_areas_side_by_side_as_in_turn(rows):
    random = np.random.default_rng(0)
    labels, scores = random.integers(6, size=rows) * 1.0, random.normal(size=(rows, 6))
    alone, together = (curves.measure(Area.ROC, labels, scores, None, it)[0] for it in (1, 8))
    assert_array_equal(alone, together)
    assert_allclose(alone[:, 0], [roc_auc_score(labels == it, scores[:, it]) for it in range(6)])


def test_areas_by_query_equal_those_of_each_query_alone():
    random = np.random.default_rng(0)
    numbers = np.unique(random.geometric(0.01, 9000), return_inverse=True)[1]
    queries = Queries.of(numbers.astype(np.int32))
    labels, scores = random.integers(4, size=9000) * 1.0, random.normal(size=9000).round(1)
    ordered, areas = (
        query_curves.measure_queries(area, queries, labels, scores, 2)
        for area in (Area.ORDERED_PAIRS, Area.PRECISION_RECALL)
    )
    for query in range(len(queries)):
        own, given = labels[numbers == query], scores[numbers == query]
        signs = np.sign(given[:, None] - given)[own[:, None] > own]
        assert_allclose(ordered[query], (signs.mean() + 1) / 2 if len(signs) else np.nan)
        is_defined = own.any() and not own.all()
        assert_allclose(
            areas[query], interpolated_precision(own > 0, given) if is_defined else np.nan
        )


@pytest.mark.parametrize("name", ["rmse", "mae", "logloss", "error", "mlogloss", "merror"])
def test_means_have_the_same_bits_on_any_threads(name):
    labels, scores, weights = sample()
    chances = links.respond("logistic", scores)
    if name in ("mlogloss", "merror"):
        chances = np.column_stack([1 - chances, chances])
    assert len({get_metric(name)(labels, chances, weights, None, it) for it in (1, 2, 64)}) == 1


@pytest.mark.parametrize("name", ["rmse", "mae", "logloss"])
def test_a_nan_prediction_makes_a_mean_nan(name):
    assert np.isnan(get_metric(name)(np.array([0.0, 1.0]), np.array([0.5, np.nan])))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("name", "link", "scale"),
    [
        ("identity", Link.IDENTITY, 1.0),
        ("logistic:0.7", Link.LOGISTIC, 0.7),
        ("exp", Link.EXPONENTIAL, 1.0),
        ("softmax", Link.SOFTMAX, 1.0),
    ],
)
def test_metrics_read_the_very_predictions_that_a_model_gives(name, link, scale, order):
    scores = np.random.default_rng(0).standard_cauchy((5000, 3))
    scores[:3, 0] = np.inf, -np.inf, np.nan
    expected, rows = links.respond(name, scores), np.arange(1, 5000, 3)
    scores = np.asarray(scores, order=order)
    assert_array_equal(metric_terms.respond(link, scale, scores, None, 3), expected)
    assert_array_equal(metric_terms.respond(link, scale, scores, rows, 3), expected[rows])
