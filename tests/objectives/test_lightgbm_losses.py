"""LightGBM's objectives and metrics against LightGBM, where distinct values fit in the bins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import boostcore.lightgbm as ours
from boostcore.data.targets.queries import read_queries
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.lightgbm.objectives import make_metrics, make_objective, metric_names, objective_name
from boostcore.objectives.base import Targets
from boostcore.objectives.losses.lightgbm import catalogue as losses
from boostcore.objectives.losses.lightgbm.percentiles import interpolated_percentiles
from boostcore.objectives.metrics.lightgbm import catalogue as metrics

lightgbm = pytest.importorskip("lightgbm")

N = 600
RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 20, (N, 4)).astype(np.float64)
SIGNAL = X[:, 0] / 5 - X[:, 1] / 9 + RANDOM.normal(size=N)
GROUPS = [20] * 29 + [19, 1]


def rounded(values):
    """LightGBM keeps labels and weights in float32."""
    return np.asarray(values, np.float32).astype(np.float64)


WEIGHTS = rounded(RANDOM.uniform(0.2, 3, N))
LABELS = {
    "numbers": rounded(3 * SIGNAL),
    "amounts": rounded(np.exp(SIGNAL / 2)),
    "signs": np.where(SIGNAL > 1.5, 1.0, -1.0),
    "grades": np.digitize(SIGNAL, [0, 1, 2]).astype(np.float64),
    "chances": rounded(1 / (1 + np.exp(-SIGNAL))),
}
ANY_LABELS = "l2,rmse,l1,quantile,huber,fair,mape,poisson,tweedie,r2,binary_logloss,binary_error"
ANY_LABELS += ",auc,average_precision"
OF_CLASSES = "multi_logloss,multi_error,auc_mu"
METRICS = {
    "numbers": ANY_LABELS,
    "amounts": ANY_LABELS + ",gamma,gamma_deviance",
    "signs": ANY_LABELS + ",map",
    "grades": "ndcg,map,l2,auc",
    "chances": ANY_LABELS + ",cross_entropy,cross_entropy_lambda,kullback_leibler",
}
COSTS = [0, 1, 2, 3, 1, 0, 1, 2, 5, 1, 0, 1, 3, 2, 1, 0]
CASES = [
    ("regression", "numbers", {}),
    ("regression", "numbers", {"reg_sqrt": True, "boost_from_average": False}),
    ("regression_l1", "numbers", {}),
    ("regression_l1", "amounts", {"reg_sqrt": True}),
    ("huber", "numbers", {"alpha": 2.5}),
    ("fair", "numbers", {"fair_c": 2}),
    ("quantile", "numbers", {"alpha": 0.3}),
    ("mape", "numbers", {}),
    ("poisson", "amounts", {"poisson_max_delta_step": 0.3}),
    ("gamma", "amounts", {}),
    ("tweedie", "amounts", {"tweedie_variance_power": 1.1}),
    ("binary", "signs", {"scale_pos_weight": 3}),
    ("binary", "signs", {"sigmoid": 0.7, "is_unbalance": True}),
    ("multiclass", "grades", {"num_class": 4, "multi_error_top_k": 2, "auc_mu_weights": COSTS}),
    ("multiclass", "grades", {"num_class": 5, "metric": "multi_logloss"}),
    ("multiclassova", "grades", {"num_class": 4, "is_unbalance": True, "sigmoid": 2}),
    ("cross_entropy", "chances", {}),
    ("cross_entropy_lambda", "chances", {}),
    ("lambdarank", "grades", {"eval_at": [30, 1, 4]}),
    ("lambdarank", "grades", {"lambdarank_norm": False, "lambdarank_truncation_level": 3}),
    ("lambdarank", "grades", {"sigmoid": 2, "label_gain": [0, 1, 5, 6]}),
    ("rank_xendcg", "grades", {"objective_seed": 11}),
]


def trained(library, params, labels, rounds=4, **fields):
    """Return the predictions and the scores of each round."""
    history = {}
    rows = library.Dataset(X, labels, group=GROUPS, **fields)
    params = {"num_leaves": 6, "verbose": -1, "num_threads": 1, **params}
    callbacks = [library.record_evaluation(history)]
    booster = library.train(params, rows, rounds, valid_sets=[rows], callbacks=callbacks)
    return booster.predict(X), history["training"]


def assert_like_lightgbm(params, labels, **fields):
    found, expected = (trained(it, params, labels, **fields) for it in (ours, lightgbm))
    # For lambdarank, LightGBM looks the logistic function up in a table.
    tolerance = 1e-4 if params["objective"] == "lambdarank" else 2e-6
    assert_allclose(found[0], expected[0], rtol=tolerance, atol=tolerance)
    assert list(found[1]) == list(expected[1])
    for name, scores in expected[1].items():
        assert_allclose(found[1][name], scores, rtol=10 * tolerance, err_msg=name)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("objective", "kind", "options"), CASES)
def test_predictions_and_scores_are_lightgbms(objective, kind, options, weights):
    if objective == "mape" and weights is not None:
        weights = np.full(N, 2.0)  # LightGBM gives every row the hessian of the first.
    metric = OF_CLASSES if "num_class" in options else METRICS[kind]
    params = {"objective": objective, "metric": metric, **options}
    assert_like_lightgbm(params, LABELS[kind], weight=weights)


def test_the_cases_hold_every_objective_and_metric():
    assert {case[0] for case in CASES} == losses.OBJECTIVES.keys() - {"custom"}
    assert set(",".join([*METRICS.values(), OF_CLASSES]).split(",")) == set(metrics.NAMES)


def test_the_biases_of_positions_are_lightgbms():
    params = {"objective": "lambdarank", "lambdarank_position_bias_regularization": 0.1}
    positions = (X[:, 0] // 4 * 10).astype(np.int32)
    assert_like_lightgbm(params, LABELS["grades"], position=positions)


def test_metrics_read_the_raw_scores_of_a_custom_objective():
    def squared_error(scores, rows):
        return scores - rows.get_label(), np.ones(N)

    params = {"objective": squared_error, "metric": METRICS["chances"]}
    assert_like_lightgbm(params, LABELS["chances"])


@pytest.mark.parametrize("alias", sorted({*losses.ALIASES, *metrics.ALIASES}))
def test_aliases_are_lightgbms(alias):
    def stated(**params):
        rows = lightgbm.Dataset(X[:40], LABELS["signs"][:40] > 0, group=[40])
        classes = {"num_class": 2} if "multi" in metrics.ALIASES.get(alias, "") else {}
        text = lightgbm.Booster({"verbose": -1} | classes | params, rows).model_to_string()
        return {name: text.partition(f"[{name}: ")[2].partition("]")[0] for name in params}

    if alias in losses.ALIASES:
        assert objective_name(alias.upper()) == stated(objective=alias)["objective"]
    if alias in metrics.ALIASES:
        name = stated(objective="none", metric=alias)["metric"]
        assert metric_names(alias, "custom") == (() if name == "custom" else (name,))


def by_weight(values, weights, share):
    """LightGBM's weighted percentile, from the sorted rows."""
    order = np.argsort(values, kind="stable")
    values, weights = values[order], weights[order]
    passed = np.cumsum(weights)
    row = min(np.searchsorted(passed, share * passed[-1], "right"), len(values) - 1)
    if row in (0, len(values) - 1):
        return values[row]
    part = (share * passed[-1] - passed[row - 1]) / weights[row] if weights[row] >= 1 else 0
    return values[row - 1] + part * (values[row] - values[row - 1])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from([1, 2, 3, 9, 40, 40_000]),
    st.sampled_from([2, 6, 10**6]),
    st.sampled_from([0.015625, 0.25, 0.5, 0.875]),
    st.integers(0, 99),
)
def test_the_percentiles_of_leaves_equal_those_of_their_sorted_rows(n_rows, n_values, share, seed):
    random = np.random.default_rng(seed)
    values = random.integers(n_values, size=n_rows) - 1.0
    weights = random.choice([0, 0.25, 1, 2.5], n_rows)
    leaves, active = random.integers(3, size=n_rows, dtype=np.int32), random.random(n_rows) < 0.8
    search = LineSearch(n_rows, 2)
    search.assign(leaves, 4, active)
    plain, weighted = (
        interpolated_percentiles(search, values, it, leaves, active, share, 2)
        for it in (None, weights)
    )
    for leaf in range(4):
        rows = active & (leaves == leaf)
        assert plain[leaf] == pytest.approx(np.quantile(values[rows], share) if rows.any() else 0)
        rows &= weights > 0
        expected = by_weight(values[rows], weights[rows], share) if rows.any() else 0
        assert weighted[leaf] == pytest.approx(expected)


@pytest.mark.parametrize(("objective", "kind", "options"), CASES)
def test_derivatives_have_the_same_bits_on_any_thread_count(objective, kind, options):
    labels, weights = np.tile(LABELS[kind], 30), np.tile(WEIGHTS, 30)
    targets = Targets(labels, weights, None, read_queries(None, GROUPS * 30, len(labels)))
    first, second = (make_objective({"objective": objective, **options}, targets) for _ in "ab")
    scores = np.random.default_rng(0).normal(size=(first.n_outputs, len(labels)))
    for one, other in zip(first.derivatives(scores, 1), second.derivatives(scores, 3), strict=True):
        assert_array_equal(one, other)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([-np.inf, -0.0, 0.0, 1, 2])), min_size=1))
def test_the_roc_area_is_the_share_of_pairs_in_order(rows):
    labels, scores = np.array(rows, np.float64).T
    positives, negatives = scores[labels > 0, None], scores[labels == 0]
    pairs = (positives > negatives) + (positives == negatives) / 2
    for weights in (None, np.ones(len(rows))):
        found = metrics.METRICS["auc"](labels, scores, weights)
        assert found == pytest.approx(pairs.mean() if pairs.size else 1)


@pytest.mark.parametrize(("objective", "kind", "options"), CASES[:18])
def test_rows_of_weight_zero_are_absent(objective, kind, options):
    params, labels = {"objective": objective, "verbose": -1, **options}, LABELS[kind]
    used = (X[:, 3] > 4) | (SIGNAL > 2)
    weighted = ours.train(params, ours.Dataset(X, labels, weight=WEIGHTS * used), 3)
    expected = ours.train(params, ours.Dataset(X[used], labels[used], weight=WEIGHTS[used]), 3)
    assert_allclose(weighted.predict(X[used]), expected.predict(X[used]), atol=1e-7)


def test_a_query_without_relevant_rows_counts_by_its_weight():
    labels, weights = np.array([0.0, 0, 0, 1]), np.array([0.1, 0.1, 0.3, 0.3])
    targets = Targets(labels, weights, None, read_queries(None, [2, 2], 4))
    params = {"objective": "lambdarank", "eval_at": [1]}
    (ndcg,) = make_metrics(params, make_objective(params, targets))
    # Tied rows keep their order, so the second query scores 0. LightGBM reports 2.5.
    assert ndcg(labels, np.zeros(4), weights, targets.queries) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("params", "labels", "message"),
    [
        ({"objective": "hinge"}, [0, 1], "Unknown objective type name: hinge"),
        ({"objective": "poisson"}, [1, -1], "at least one target label is negative"),
        ({"objective": "tweedie"}, [0, 0], "sum of labels is zero"),
        ({"objective": "gamma"}, [0, 1], "needs labels above 0"),
        ({"objective": "quantile", "alpha": 1}, [0, 1], "alpha is 1"),
        ({"objective": "xentropy"}, [0, 2], r"outside \[0, 1\]"),
        ({"objective": "binary", "num_class": 2}, [0, 1], "must be 1 for non-multiclass"),
        ({"objective": "binary", "is_unbalance": True, "scale_pos_weight": 2}, [0, 1], "same time"),
        ({"objective": "binary", "metric": "multi_error"}, [0, 1], "metrics don't match"),
        ({"objective": "multiclass"}, [0, 1], "should be specified and greater than 1"),
        ({"objective": "ova", "num_class": 2}, [0, 2], r"must be in \[0, 2\), but found 2"),
        ({"objective": "softmax", "num_class": 2}, [0, 0.5], "but found 0.5"),
        ({"objective": "lambdarank"}, [0, 0.5], "should be int type"),
        ({"objective": "lambdarank"}, [0, -1], "should be non-negative"),
        ({"objective": "lambdarank"}, [0, 31], "not less than the number of label mappings"),
        (
            {"objective": "none", "num_class": 2, "metric": "auc_mu", "auc_mu_weights": [0]},
            [0, 1],
            "4 el",
        ),
    ],
)
def test_labels_and_parameters_that_do_not_suit_are_refused(params, labels, message):
    with pytest.raises(ValueError, match=message):
        make_objective(
            params, Targets(np.array(labels, float), None, None, read_queries(None, [2], 2))
        )


@pytest.mark.parametrize("params", [{"objective": "xendcg"}, {"metric": "map"}])
def test_rankings_need_queries(params):
    with pytest.raises(ValueError, match="query information"):
        make_objective(params, Targets(np.array([0.0, 1.0])))
