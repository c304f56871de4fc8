"""What a model predicts and reports."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse, special

from boostcore.common.handle import record_of
from boostcore.engine.base.trees import Trees
from boostcore.model import median
from tests.data.one_column import numeric_schema
from tests.model.reference import add_leaves, coded_schema, random_model, rows_for, walk


def raw_scores(model, X, start=0, stop=None):
    trees = record_of(model).trees.slice(start, model.n_trees if stop is None else stop)
    return add_leaves(trees, walk(trees, X), record_of(model).base_score)


@pytest.mark.parametrize(
    ("link", "n_outputs", "inverse"),
    [
        ("identity", 1, lambda scores: scores),
        ("identity", 3, lambda scores: scores),
        ("logistic", 1, special.expit),
        ("logistic", 3, special.expit),
        ("half_logit", 1, lambda scores: special.expit(2 * scores)),
        ("softmax", 3, lambda scores: special.softmax(scores, axis=1)),
        ("exp", 1, np.exp),
    ],
)
def test_predict_applies_the_link_unless_raw(link, n_outputs, inverse):
    model = random_model(link=link, n_outputs=n_outputs)
    X = rows_for(model)
    scores = raw_scores(model, X).squeeze()
    np.testing.assert_array_equal(model.predict(X, raw=True), scores, strict=True)
    np.testing.assert_allclose(model.predict(X), inverse(scores), rtol=1e-14)
    one_by_one = np.concatenate([model.predict(row[None]) for row in X])
    np.testing.assert_array_equal(one_by_one, model.predict(X), strict=True)


@pytest.mark.parametrize(
    ("link", "n_outputs"), [("logistic", 1), ("half_logit", 1), ("identity", 1), ("softmax", 4)]
)
def test_probabilities_have_a_column_per_class(link, n_outputs):
    model = random_model(link=link, n_outputs=n_outputs)
    probabilities = record_of(model).probabilities(raw_scores(model, rows_for(model)))
    assert probabilities.shape == (300, max(n_outputs, 2))
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_rounds_and_stages_select_whole_rounds():
    model = random_model(sizes=[9] * 12, n_outputs=3, trees_per_round=3)
    X = rows_for(model)
    for start, stop in [(0, 4), (0, 0), (1, 3), (1, 3), (3, 4), (4, 4)]:
        expected = raw_scores(model, X, 3 * start, 3 * stop)
        np.testing.assert_array_equal(model.predict(X, rounds=(start, stop)), expected)
    stages = list(record_of(model).staged_scores(record_of(model).schema.encode(X), 2))
    np.testing.assert_array_equal(stages, [raw_scores(model, X, 0, stop) for stop in (3, 6, 9, 12)])


@pytest.mark.parametrize(
    ("rounds", "error"),
    [((-1, 2), ValueError), ((3, 2), ValueError), ((0, 7), ValueError)]
    + [(rounds, TypeError) for rounds in (3, (1,), (0, 2.0), "ab")],
)
def test_bad_rounds_are_refused(rounds, error):
    with pytest.raises(error, match="rounds is"):
        random_model().predict(np.zeros((1, 4)), rounds=rounds)


def test_apply_gives_node_numbers():
    model = random_model()
    X = rows_for(model)
    np.testing.assert_array_equal(
        model.apply(X, n_jobs=2), walk(record_of(model).trees, X), strict=True
    )


def test_an_unseen_level_is_missing():
    model = random_model(counts=[5], sizes=[3] * 10)
    unseen = model.predict(np.array([[5.0], [-1.0], [0.5], [1e9]]))
    assert (unseen == model.predict(np.array([[np.nan]]))).all()


@pytest.mark.parametrize("missing", [np.nan, 0.0, 1.0])
def test_sparse_and_dense_rows_agree(missing):
    model = random_model(counts=[0] * 4, schema=coded_schema([0] * 4, missing))
    X = rows_for(model)
    expected = raw_scores(model, np.where(missing == X, np.nan, X)).ravel()
    for form in (np.asarray, np.ndarray.tolist, sparse.csr_array, sparse.coo_array):
        np.testing.assert_array_equal(model.predict(form(X)), expected)


def test_a_model_without_trees_predicts_its_base_score():
    model = random_model(sizes=[], base_score=np.array([2.5]))
    X = np.zeros((40, 4))
    assert model.predict(X).tolist() == [2.5] * 40
    assert model.apply(X).shape == (40, 0)
    assert model.feature_importances().tolist() == [0.0] * 4
    assert list(record_of(model).staged_scores(record_of(model).schema.encode(X), 1)) == []


def test_the_linear_term_comes_before_the_trees():
    coefficients = np.array([[1.0], [-2.0]])
    model = random_model(counts=[0, 0], coefficients=coefficients)
    X = np.random.default_rng(0).normal(size=(50, 2))
    np.testing.assert_allclose(model.predict(X), (raw_scores(model, X) + X @ coefficients).ravel())


def test_tree_weights_give_the_lower_weighted_median(monkeypatch):
    monkeypatch.setattr(median, "VALUES_PER_CHUNK", 100)
    repeats = np.array([1, 1, 3, 0, 2, 1])
    model = random_model(tree_weights=repeats.astype(float), base_score=np.zeros(1))
    X, trees = rows_for(model), record_of(model).trees
    values = trees.values[walk(trees, X) + trees.starts[:-1], 0]

    def expected(start, stop):
        votes = np.repeat(values[:, start:stop], repeats[start:stop], axis=1)
        return np.quantile(votes, 0.5, axis=1, method="lower")

    np.testing.assert_array_equal(model.predict(X), expected(0, 6))
    np.testing.assert_array_equal(model.predict(X, rounds=(2, 5)), expected(2, 5))
    assert not model.predict(X, rounds=(2, 2)).any()
    stages = np.hstack(list(record_of(model).staged_scores(record_of(model).schema.encode(X), 1))).T
    np.testing.assert_array_equal(stages, [expected(0, stop) for stop in range(1, 7)])


def test_importances_summarise_each_features_splits():
    model = random_model(counts=[0] * 4, schema=numeric_schema(5))
    nodes = record_of(model).trees.nodes
    splits = [nodes[nodes["feature"] == feature] for feature in range(4)]
    assert model.feature_importances("weight").tolist() == [*map(len, splits), 0]
    for field in ("gain", "cover"):
        for kind, summary in ((field, np.mean), (f"total_{field}", np.sum)):
            expected = [*(summary(own[field]) for own in splits), 0]
            np.testing.assert_allclose(model.feature_importances(kind), expected)
    with pytest.raises(ValueError, match="use one of weight"):
        model.feature_importances("split")


def test_python_threads_share_a_new_model():
    model = random_model(sizes=[30] * 20)
    X = rows_for(model, 1500)
    calls = [(n_rows, stop) for n_rows in (1500, 1, 40) for stop in (20, 5, 11)] * 5

    def predict(n_rows, stop):
        return model.predict(X[:n_rows], rounds=None if stop == 20 else (0, stop))

    expected = {stop: raw_scores(model, X, 0, stop).ravel() for stop in (20, 5, 11)}
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(predict, *zip(*calls, strict=True))
    for (n_rows, stop), result in zip(calls, results, strict=True):
        np.testing.assert_array_equal(result, expected[stop][:n_rows])


def test_a_model_describes_itself_and_cannot_be_changed():
    model = random_model(n_outputs=3, trees_per_round=3, link="softmax", classes=["a", "b", "c"])
    assert (model.n_features, model.n_outputs, model.n_rounds, model.n_trees) == (4, 3, 2, 6)
    assert "n_classes=3, n_rounds=2, n_trees=6" in repr(model)
    with pytest.raises(ValueError, match="read-only"):
        model.classes[0] = "z"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"base_score": np.empty(0)}, "at least one output"),
        ({"base_score": np.array([np.nan])}, "base score must be finite"),
        ({"trees": Trees.empty(2)}, "a leaf holds 2 values"),
        ({"trees_per_round": 4}, "whole rounds"),
        ({"trees_per_round": True}, "an integer"),
        ({"link": "probit"}, "'probit' is not one of"),
        ({"classes": [0, 1, 2]}, "3 classes do not suit"),
        ({"classes": [0], "link": "softmax"}, "1 classes do not suit"),
        ({"classes": [0, 1], "link": "exp"}, "has no classes"),
        ({"coefficients": np.ones((4, 1))}, r"not \(8, 1\)"),
        ({"tree_weights": -np.ones(6)}, "negative"),
        ({"tree_weights": np.full(6, 1e308)}, "too large"),
        ({"tree_weights": np.ones(6), "n_outputs": 2}, "one output"),
    ],
)
def test_parts_that_do_not_fit_are_refused(parts, message):
    with pytest.raises(ValueError, match=message):
        random_model(**parts)
