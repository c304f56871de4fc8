"""Ranking metrics are their mean over all orders of the rows that tie."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from boostcore import XGBRanker
from boostcore.data.targets.queries import read_queries
from boostcore.objectives.metrics.catalogue import get_metric


def in_order(kind, labels, depth):
    """Measure one query whose rows are listed from the top."""
    top, positions = labels[:depth], np.arange(1, len(labels[:depth]) + 1)
    if kind == "pre":
        return np.mean(top > 0)
    if not labels.any():
        return np.nan
    if kind == "map":
        return np.sum((top > 0) * np.cumsum(top > 0) / positions) / min(np.sum(labels > 0), depth)
    found, best = (
        (2.0**it - 1) / np.log2(positions + 1) for it in (top, np.sort(labels)[::-1][:depth])
    )
    return found.sum() / best.sum()


ROW = st.tuples(st.integers(0, 3), st.sampled_from([-1.0, -0.0, 0.0, 2.5]))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(ROW, min_size=1, max_size=5), min_size=1, max_size=3), st.integers(1, 6))
def test_metrics_equal_their_mean_over_every_order(queries, depth):
    labels, scores = np.concatenate(queries).T
    grouping = read_queries(None, list(map(len, queries)), len(labels))
    orders = [
        [
            np.array([row[0] for row in sorted(it, key=lambda row: -row[1])])
            for it in permutations(rows)
        ]
        for rows in queries
    ]
    for kind in ("ndcg", "map", "pre"):
        means = [np.mean([in_order(kind, it, depth) for it in own]) for own in orders]
        for sign, if_irrelevant in (("", 1.0), ("-", 0.0)):
            found = get_metric(f"{kind}@{depth}{sign}")(labels, scores, None, grouping)
            assert found == pytest.approx(np.nan_to_num(means, nan=if_irrelevant).mean())


def test_ndcg_equals_scikit_learns_on_long_queries_with_many_ties():
    labels, scores = np.random.default_rng(0).integers(0, 4, (2, 6, 300)).astype(float)
    queries = read_queries(None, [300] * 6, 1800)
    found = get_metric("ndcg@100")(labels.ravel(), scores.ravel(), None, queries)
    assert found == pytest.approx(ndcg_score(2**labels - 1, scores, k=100))


def test_validation_rows_sorted_best_first_choose_the_same_round():
    random, qid = np.random.default_rng(0), np.arange(1200) // 20
    X = random.normal(size=(2, 1200, 4))
    y = np.digitize(X.sum(axis=2) + random.normal(size=(2, 1200)), [1, 2.5])
    histories = []
    for order in (np.arange(1200), np.lexsort((-y[1], qid)), np.lexsort((y[1], qid))):
        ranker = XGBRanker(n_estimators=15, max_depth=1, early_stopping_rounds=5)
        ranker.set_params(eval_metric=["map", "pre@3", "ndcg@10"])
        ranker.fit(X[0], y[0], qid=qid, eval_set=[(X[1, order], y[1, order])], eval_qid=[qid])
        assert ranker.best_iteration > 5
        histories.append(ranker.evals_result()["validation_0"])
    for history in histories[1:]:
        assert history == {name: pytest.approx(line) for name, line in histories[0].items()}


def test_a_metric_function_is_not_flattered_by_the_order_of_tied_rows():
    def first_grade(labels, scores):
        return labels[scores.argmax()]

    random, qid = np.random.default_rng(0), np.arange(4000) // 10
    X = random.integers(2, size=(4000, 1))
    y = X[:, 0] + random.integers(3, size=4000)
    ranker = XGBRanker(n_estimators=2, eval_metric=first_grade).fit(X, y, qid=qid)
    orders = np.arange(4000), np.lexsort((-y, qid)), np.lexsort((y, qid))
    scores = [ranker.score(X[order], y[order], qid=qid) for order in orders]
    assert scores == pytest.approx([2, 2, 2], abs=0.1)
    assert scores[1] == scores[2]
