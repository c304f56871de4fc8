"""Ranking metrics. Where scores are tied, a query gets the mean over all orders of those rows."""

from collections.abc import Callable

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries
from boostcore.objectives.kernels import gradients
from boostcore.objectives.kernels.lambdarank import arrange

LOG_2 = 0.6931471805599453

# From the queries, labels, scores, depth and threads to a score per query, NaN if none is relevant.
PerQuery = Callable[..., Floats]


def mean_over_queries(
    per_query: PerQuery,
    depth: int,
    if_irrelevant: float,
    labels: Floats,
    scores: Floats,
    weights: Floats | None,
    queries: Queries,
    threads: int = 1,
    **options: bool,
) -> float:
    """Average a measure of the top ``depth`` rows of each query."""
    labels, scores = np.ascontiguousarray(labels, np.float64), np.ascontiguousarray(scores)
    values = per_query(queries, labels, scores, depth, threads, **options)
    values[np.isnan(values)] = if_irrelevant
    return float(np.average(values, weights=None if weights is None else queries.firsts(weights)))


def gains_of(labels: Floats, exponential: bool) -> Floats:
    """Return 2**label - 1, exactly for whole labels, or else the labels themselves."""
    if not exponential:
        return labels
    fractions, wholes = np.modf(labels)
    powers = gradients.exp(fractions * LOG_2) if fractions.any() else 1.0
    return np.ldexp(powers, wholes.astype(np.int32)) - 1


def discounts_for(queries: Queries) -> Floats:
    """Return the DCG discount of each position in the longest query."""
    return LOG_2 / gradients.log(np.arange(np.diff(queries.starts).max()) + 2.0)


def discounted_gain(
    queries: Queries, gains: Floats, scores: Floats, depth: int, threads: int = 1
) -> Floats:
    """Return each query's DCG."""
    numbers, positions, top = _top_rows(queries, gains, scores, depth, threads)
    return _totals(numbers, top * discounts_for(queries)[positions])


def ndcg(
    queries: Queries,
    labels: Floats,
    scores: Floats,
    depth: int,
    threads: int,
    ndcg_exp_gain: bool = True,
) -> Floats:
    """Return each query's DCG over that of its best order."""
    gains = gains_of(labels, ndcg_exp_gain)
    found, best = (
        discounted_gain(queries, gains, order, depth, threads) for order in (scores, gains)
    )
    return found / best


def average_precision(
    queries: Queries, labels: Floats, scores: Floats, depth: int, threads: int
) -> Floats:
    """Return each query's mean precision at its relevant rows."""
    relevant = (labels > 0).astype(np.float64)
    numbers, positions, hits = _top_rows(
        queries, relevant, scores, depth, threads, counts_hits=True
    )
    reachable = np.minimum(_totals(queries.numbers, relevant), depth)
    return _totals(numbers, hits / (positions + 1)) / reachable


def precision(queries: Queries, labels: Floats, scores: Floats, depth: int, threads: int) -> Floats:
    """Return the share of each query's top rows that are relevant."""
    numbers, _, top = _top_rows(queries, (labels > 0).astype(np.float64), scores, depth, threads)
    return _totals(numbers, top) / np.bincount(numbers)


def _top_rows(
    queries: Queries,
    values: Floats,
    scores: Floats,
    depth: int,
    threads: int,
    counts_hits: bool = False,
) -> tuple[np.ndarray, np.ndarray, Floats]:
    """Return the query, position and expected value of the best rows, query after query."""
    sizes = np.minimum(np.diff(queries.starts), depth)
    numbers = np.arange(len(sizes)).repeat(sizes)
    positions = np.arange(len(numbers)) - (sizes.cumsum() - sizes)[numbers]
    arranged = arrange(queries, scores, values, threads, counts_hits)
    return numbers, positions, arranged[queries.starts[numbers] + positions]


def _totals(numbers: np.ndarray, terms: np.ndarray) -> Floats:
    return np.bincount(numbers, terms).astype(np.float64, copy=False)
