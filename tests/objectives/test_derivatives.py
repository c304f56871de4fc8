"""Each compiled derivative against finite differences of a loss written from its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from scipy.special import huber

from boostcore.data.targets.queries import read_queries
from boostcore.objectives.base import Targets
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.objectives.metrics.catalogue import get_metric

N = 40
RANDOM = np.random.default_rng(0)
Y = RANDOM.gamma(2, size=N)
WEIGHTS = RANDOM.uniform(0.5, 2, N)
SCORES = RANDOM.uniform(-0.5, 1, (1, N))
NOISES = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}
# Exact, right-censored, left-censored and interval-censored rows in turn.
BOUNDS = np.column_stack([Y * np.resize([1, 1, 0, 1], N), Y * np.resize([1, np.inf, 1, 1.7], N)])


def make(name, values, weights=None, queries=None, **options):
    return OBJECTIVES[name](name, Targets(values, weights, None, queries), **options)


def differences(total, scores, step=1e-3):
    """The first and second derivatives of a total loss by each score."""
    moves = step * np.eye(scores.size).reshape(-1, *scores.shape)
    up, down = (np.array([total(scores + sign * move) for move in moves]) for sign in (1, -1))
    first, second = (up - down) / (2 * step), (up + down - 2 * total(scores)) / step**2
    return first.reshape(scores.shape), second.reshape(scores.shape)


def assert_derivatives(objective, total, scores=SCORES, factor=1.0):
    gradients, hessians = objective.derivatives(scores, 2)
    first, second = differences(total, scores)
    np.testing.assert_allclose(gradients, first, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(hessians, np.maximum(factor * second, 0), rtol=1e-4, atol=1e-5)


SMOOTH = [
    ("count:poisson", {"max_delta_step": 0}, lambda s, y: np.exp(s) - y * s),
    ("reg:gamma", {}, lambda s, y: y * np.exp(-s) + s),
    (
        "reg:tweedie",
        {"tweedie_variance_power": 1.3},
        lambda s, y: y * np.exp(-0.3 * s) / 0.3 + np.exp(0.7 * s) / 0.7,
    ),
    ("reg:pseudohubererror", {"huber_slope": 2}, lambda s, y: 2 * np.hypot(2, s - y)),
    ("reg:squaredlogerror", {}, lambda s, y: (np.log1p(s) - np.log1p(y)) ** 2 / 2),
]


@pytest.mark.parametrize("n_columns", [1, 3])
@pytest.mark.parametrize(("name", "options", "loss"), SMOOTH)
def test_smooth_losses(name, options, loss, n_columns):
    columns = np.array([np.roll(Y, shift) for shift in range(n_columns)])
    objective = make(name, columns.T.squeeze(), WEIGHTS, **options)
    scores = SCORES.repeat(n_columns, axis=0)
    assert_derivatives(objective, lambda s: (loss(s, columns) * WEIGHTS).sum(), scores)


def test_poisson_inflates_its_hessian_by_the_largest_step():
    assert_derivatives(
        make("count:poisson", Y), lambda s: (np.exp(s) - Y * s).sum(), factor=np.exp(0.7)
    )


def test_several_labels_with_scaled_positives():
    labels = (RANDOM.random((2, N)) < 0.3) * 1.0
    objective = make("binary:logistic", labels.T, WEIGHTS, scale_pos_weight=3.0)

    def total(s):
        return ((np.logaddexp(0, s) - labels * s) * (1 + 2 * labels) * WEIGHTS).sum()

    assert_derivatives(objective, total, SCORES.repeat(2, axis=0))


@pytest.mark.parametrize(
    ("name", "options", "slopes"),
    [
        ("reg:quantileerror", {"quantile_alpha": (0.5,)}, [[0.5, 0.5]]),
        ("reg:quantileerror", {"quantile_alpha": (0.2, 0.9)}, [[0.2, 0.8], [0.9, 0.1]]),
    ],
)
def test_piecewise_linear_losses(name, options, slopes):
    under, over = np.array(slopes).T[:, :, None]
    scores = SCORES.repeat(len(slopes), axis=0)
    expected, _ = differences(
        lambda s: (np.maximum(under * (Y - s), over * (s - Y)) * WEIGHTS).sum(), scores, 1e-6
    )
    gradients, _ = make(name, Y, WEIGHTS, **options).derivatives(scores, 1)
    np.testing.assert_allclose(gradients, expected, rtol=1e-6)


def test_the_absolute_error_is_rounded_off_up_to_the_median_error():
    errors = np.abs(SCORES[0] - Y)
    order = errors.argsort()
    width = errors[order][np.searchsorted(WEIGHTS[order].cumsum(), WEIGHTS.sum() / 2)]
    expected, _ = differences(lambda s: (huber(width, s - Y) * WEIGHTS).sum() / width, SCORES, 1e-7)
    gradients, _ = make("reg:absoluteerror", Y, WEIGHTS).derivatives(SCORES, 1)
    np.testing.assert_allclose(gradients, expected, atol=1e-5)


def test_cox_with_ties_and_censoring():
    labels = np.ceil(Y) * np.resize([1, 1, -1], N)
    at_risk = np.abs(labels) >= np.abs(labels)[:, None]

    def total(s):
        return (np.log(at_risk @ np.exp(s[0])) - s[0])[labels > 0].sum()

    assert_derivatives(make("survival:cox", labels), total)
    metric = get_metric("cox-nloglik")(labels, np.exp(SCORES[0]))
    assert metric == pytest.approx(total(SCORES) / (labels > 0).sum())


def test_cox_weights_count_as_copies():
    labels, copies = np.ceil(Y) * np.resize([1, 1, -1], N), RANDOM.integers(0, 4, N)
    weighted = make("survival:cox", labels, copies * 1.0).derivatives(SCORES, 1)
    repeated = make("survival:cox", labels.repeat(copies)).derivatives(SCORES.repeat(copies, 1), 1)
    for ours, each in zip(weighted, repeated, strict=True):
        sums = np.bincount(np.arange(N).repeat(copies), each[0], N)
        np.testing.assert_allclose(ours[0], sums, atol=1e-12)


@pytest.mark.parametrize("noise", NOISES)
def test_failure_times_under_every_kind_of_censoring(noise):
    options = {"aft_loss_distribution": noise, "aft_loss_distribution_scale": 1.3}

    def losses(s):
        with np.errstate(divide="ignore"):
            lower, upper = np.log(BOUNDS.T)
            law = NOISES[noise](s[0], 1.3)
            mass = law.cdf(upper) - law.cdf(lower)
        return -np.log(np.where(lower == upper, law.pdf(np.log(Y)) / Y, mass))

    objective = make("survival:aft", BOUNDS, WEIGHTS, **options)
    assert_derivatives(objective, lambda s: (losses(s) * WEIGHTS).sum())
    metric = get_metric("aft-nloglik", options)(BOUNDS, np.exp(SCORES[0]), WEIGHTS)
    assert metric == pytest.approx(np.average(losses(SCORES), weights=WEIGHTS), rel=1e-11)


def test_the_normal_tail_keeps_its_digits_far_out():
    scores = np.linspace(-14, 14, 57)[None]
    gradients, _ = make("survival:aft", np.tile([1, np.inf], (57, 1))).derivatives(scores, 1)
    hazards = np.exp(stats.norm.logpdf(scores) - special.log_ndtr(scores))
    np.testing.assert_allclose(gradients, -hazards, rtol=1e-11)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("distance", [-1e6, -800, -40, 40, 800, 1e6])
def test_a_wild_score_is_pulled_back_to_its_interval(noise, distance):
    objective = make("survival:aft", BOUNDS, aft_loss_distribution=noise)
    gradients, hessians = objective.derivatives(SCORES + distance, 1)
    outside = BOUNDS[:, 0] > 0 if distance < 0 else BOUNDS[:, 1] < np.inf
    assert (np.sign(distance) * gradients[0, outside] > 0.5).all()
    assert (np.abs(gradients[0, ~outside]) < 1e-9).all()
    assert ((hessians > 0) & (hessians <= 15)).all()


def measure_of(name, labels):
    """The measure of one query, whose labels are in ranked order."""
    positions = np.arange(1, len(labels) + 1)
    if name == "rank:map":
        return (labels * labels.cumsum() / positions).sum() / labels.sum()
    found, best = (
        ((2**order - 1) / np.log2(positions + 1)).sum() for order in (labels, -np.sort(-labels))
    )
    return found / best


@pytest.mark.parametrize("name", ["rank:ndcg", "rank:map", "rank:pairwise"])
@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), n_queries=st.integers(1, 25))
def test_ranking_is_a_logistic_loss_weighted_by_the_cost_of_each_swap(name, seed, n_queries):
    random = np.random.default_rng(seed)
    qid, labels = (
        random.integers(n_queries, size=N),
        random.integers(2 if name == "rank:map" else 4, size=N) * 1.0,
    )
    costs = np.zeros((N, N))
    for query in set(qid):
        rows = np.flatnonzero(qid == query)
        rows = rows[np.argsort(-SCORES[0, rows])]
        for better, worse in np.argwhere(labels[rows, None] > labels[rows]):
            swapped = labels[rows]
            swapped[[better, worse]] = swapped[[worse, better]]
            change = abs(measure_of(name, swapped) - measure_of(name, labels[rows]))
            costs[rows[better], rows[worse]] = 1 if name == "rank:pairwise" else change
    objective = make(
        name,
        labels,
        queries=read_queries(qid, None, N),
        lambdarank_num_pair_per_sample=N,
        lambdarank_normalization=False,
        lambdarank_score_normalization=False,
    )
    # XGBoost doubles the hessians.
    assert_derivatives(objective, lambda s: (costs * np.logaddexp(0, s - s.T)).sum(), factor=2)


def test_drawn_pairs_are_uniform_among_the_rows_of_another_label():
    labels = np.resize([0.0, 0.0, 1.0, 2.0], N)
    options = {"lambdarank_pair_method": "mean", "lambdarank_score_normalization": False}
    queries = read_queries(None, [N], N)
    objective = make(
        "rank:pairwise", labels, None, queries, lambdarank_num_pair_per_sample=20_000, **options
    )
    chances = (labels != labels[:, None]) / (labels != labels[:, None]).sum(axis=1)
    costs = (chances + chances.T) * (labels[:, None] > labels)
    expected, _ = differences(lambda s: (costs * np.logaddexp(0, s - s.T)).sum(), SCORES)
    np.testing.assert_allclose(objective.derivatives(SCORES, 1)[0], expected, atol=0.03)
