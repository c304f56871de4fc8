import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from boostcore import AdaBoostClassifier, AdaBoostRegressor
from boostcore.common.handle import record_of
from boostcore.interop import to_xgboost

ALGORITHMS = ["SAMME", "SAMME.R", "classic"]


class GivenClassifier(DecisionTreeClassifier):
    """Being a subclass, it is fitted by scikit-learn."""


class GivenRegressor(DecisionTreeRegressor):
    """Being a subclass, it is fitted by scikit-learn."""


def classes_problem(n_classes=2, rows=400):
    X, y = make_classification(
        rows, 6, n_informative=4, n_redundant=0, n_classes=n_classes, flip_y=0.1, random_state=1
    )
    return X.astype(np.float32), y, np.random.default_rng(0).uniform(0.5, 2, rows)


@pytest.mark.parametrize(
    ("algorithm", "scores"), [("SAMME.R", (0.973, 0.92)), ("SAMME", (0.927, 0.9))]
)
def test_two_moons(algorithm, scores):
    X, y = make_moons(n_samples=200, noise=0.25, random_state=3)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=4)
    fitted = AdaBoostClassifier(n_estimators=10, algorithm=algorithm).fit(X_train, y_train)
    found = fitted.score(X_train, y_train), fitted.score(X_test, y_test)
    assert found == pytest.approx(scores, abs=5e-4)


def test_the_textbook_example():
    X, y = np.arange(10)[:, None], np.array([1, 1, 1, -1, -1, -1, 1, 1, 1, -1])
    fitted = AdaBoostClassifier(n_estimators=3, algorithm="classic").fit(X, y)
    assert np.float32(record_of(fitted.model_).trees.nodes["threshold"][::3]).tolist() == [
        2.5,
        8.5,
        5.5,
    ]
    assert fitted.estimator_errors_ == pytest.approx([0.3, 0.2143, 0.1818], abs=5e-5)
    assert fitted.estimator_weights_ == pytest.approx([0.4236, 0.6496, 0.7520], abs=5e-5)
    assert fitted.normalizers_ == pytest.approx([0.9165, 0.8207, 0.7714], abs=5e-5)
    assert (fitted.predict(X) == y).all()
    total = fitted.estimator_weights_ @ [stump.predict(X) for stump in fitted.estimators_]
    assert fitted.decision_function(X) == pytest.approx(total)
    assert fitted.predict_proba(X)[:, 1] == pytest.approx(1 / (1 + np.exp(-2 * total)))
    assert np.exp(-y * total).mean() == pytest.approx(fitted.normalizers_.prod())


def test_classic_stumps_have_the_least_error():
    X, y, weights = classes_problem(rows=60)
    fitted = AdaBoostClassifier(n_estimators=8, algorithm="classic").fit(X, y, weights)
    wrong = (X[:, None, :] <= X[None]).reshape(60, -1) != y[:, None]
    for scores, error in zip(
        [0, *fitted.staged_decision_function(X)], fitted.estimator_errors_, strict=False
    ):
        current = weights * np.exp((1 - 2 * y) * scores)
        errors = current @ wrong / current.sum()
        assert error == pytest.approx(min(errors.min(), 1 - errors.max()))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "learner",
    [
        None,
        DecisionTreeClassifier(max_depth=2, criterion="entropy", min_samples_leaf=15),
        DecisionTreeClassifier(max_leaf_nodes=4, min_weight_fraction_leaf=0.1),
        DecisionTreeClassifier(max_depth=2, min_samples_leaf=0.05, class_weight={0: 1.5}),
        DecisionTreeClassifier(max_depth=2, min_samples_leaf=15, class_weight="balanced"),
        GaussianNB(),
    ],
    ids=str,
)
def test_samme_equals_scikit_learn(learner, n_classes):
    X, y, weights = classes_problem(n_classes)
    ours, theirs = (
        kind(learner, n_estimators=12, learning_rate=0.7).fit(X, y, weights)
        for kind in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    assert hasattr(ours, "model_") != isinstance(learner, GaussianNB)
    assert ours.estimator_errors_ == pytest.approx(theirs.estimator_errors_, rel=1e-6)
    assert ours.estimator_weights_ == pytest.approx(theirs.estimator_weights_, rel=1e-5)
    assert np.array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))
    assert list(ours.staged_score(X, y, weights)) == list(theirs.staged_score(X, y, weights))
    if hasattr(ours, "model_"):
        assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, GivenClassifier])
def test_samme_r_follows_the_paper(kind, n_classes):
    X, y, start = classes_problem(n_classes)
    learner = kind(max_depth=2, min_samples_leaf=60)
    fitted = AdaBoostClassifier(learner, n_estimators=6, learning_rate=0.5, algorithm="SAMME.R")
    coding = np.where(y[:, None] == np.arange(n_classes), 1, -1 / (n_classes - 1))
    weights, total = start.copy(), 0
    for found in fitted.fit(X, y, start).staged_predict_proba(X):
        logs = np.log(learner.fit(X, y, weights).predict_proba(X).clip(2.0**-52))
        weights *= np.exp(-0.5 * (n_classes - 1) / n_classes * (coding * logs).sum(axis=1))
        total = total + 0.5 * logs
        assert found == pytest.approx(np.exp(total) / np.exp(total).sum(axis=1, keepdims=True))
    assert np.array_equal(found, fitted.predict_proba(X))


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_follows_the_paper_with_either_kind_of_tree(loss):
    X, y = make_friedman1(300, noise=1, random_state=0)
    X = X.astype(np.float32)
    ours, given = (
        AdaBoostRegressor(
            kind(max_depth=2), n_estimators=8, learning_rate=0.6, loss=loss, random_state=0
        ).fit(X, y)
        for kind in (DecisionTreeRegressor, GivenRegressor)
    )
    assert np.allclose(list(ours.staged_predict(X)), list(given.staged_predict(X)))
    assert np.array_equal(given.predict(X), list(given.staged_predict(X))[-1])
    weights = np.full(len(y), 1 / len(y))
    for number, tree in enumerate(ours.estimators_):
        losses = np.abs(tree.predict(X) - y)
        losses /= losses.max()
        losses = {"linear": losses, "square": losses**2, "exponential": 1 - np.exp(-losses)}[loss]
        error = weights @ losses
        assert ours.estimator_errors_[number] == pytest.approx(error)
        assert ours.estimator_weights_[number] == pytest.approx(0.6 * np.log((1 - error) / error))
        weights *= (error / (1 - error)) ** (0.6 * (1 - losses))
        weights /= weights.sum()


def test_r2_predicts_as_well_as_scikit_learn():
    X, y = make_friedman1(2000, noise=1, random_state=0)
    ours, theirs = (
        kind(random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for kind in (AdaBoostRegressor, ensemble.AdaBoostRegressor)
    )
    assert ours == pytest.approx(theirs, abs=0.03)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_perfect_learner_ends_the_rounds(algorithm):
    X, y = np.arange(6)[:, None], list("aaabbb")
    fitted = AdaBoostClassifier(algorithm=algorithm).fit(X, y)
    assert len(fitted.estimators_) == 1 and fitted.estimator_errors_[0] == 0
    assert fitted.predict(X).tolist() == y and np.isfinite(fitted.decision_function(X)).all()


def test_a_perfect_regressor_ends_the_rounds():
    X = np.arange(300)[:, None] % 3
    fitted = AdaBoostRegressor(random_state=0).fit(X, np.array([-0.1, 0.7, 1e-3])[X[:, 0]])
    assert len(fitted.estimators_) == 1 and fitted.estimator_errors_[0] == 0


@pytest.mark.parametrize("learner", [None, GivenClassifier(max_depth=1)])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_xor_gives_the_prior_and_a_warning(algorithm, learner):
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    with pytest.warns(UserWarning, match="class prior"):
        fitted = AdaBoostClassifier(learner, algorithm=algorithm).fit(X, [0, 1, 1, 0])
    assert (fitted.predict_proba(X) == 0.5).all() and not fitted.feature_importances_.any()
    assert list(fitted.staged_predict(X)) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("rate", "rounds", "depth"), [(5, 50, 1), (1e4, 50, 1), (1, 2000, 4)])
def test_extreme_settings_stay_finite(algorithm, rate, rounds, depth):
    X, y, _ = classes_problem(rows=150)
    fitted = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=depth, min_samples_leaf=5),
        n_estimators=rounds,
        learning_rate=rate,
        algorithm=algorithm,
    ).fit(X, y)
    figures = [fitted.estimator_weights_, fitted.estimator_errors_, fitted.normalizers_]
    assert np.isfinite(figures).all() and np.isfinite(fitted.decision_function(X)).all()
    assert (fitted.predict(X) == fitted.predict_proba(X).argmax(axis=1)).all()


def test_a_given_estimator_sees_the_frame_and_leaves_no_model():
    X, y, _ = classes_problem()
    table, labels = pd.DataFrame(X, columns=list("abcdef")), np.array(["no", "yes"])[y]
    fitted = AdaBoostClassifier(n_estimators=3).fit(X, y)
    fitted.set_params(estimator=LogisticRegression(), estimator__max_iter=50).fit(table, labels)
    assert not hasattr(fitted, "model_") and not hasattr(fitted, "feature_importances_")
    assert fitted.estimators_[0].max_iter == 50
    assert list(fitted.estimators_[0].feature_names_in_) == list(fitted.feature_names_in_)
    assert (pickle.loads(pickle.dumps(fitted)).predict(table) == fitted.predict(table)).all()
    with pytest.raises(ValueError, match="as given"):
        fitted.apply(table)
    with pytest.raises(AttributeError, match=r"boosted LogisticRegression.* as given"):
        to_xgboost(fitted)
    with pytest.raises(NotFittedError):
        to_xgboost(AdaBoostClassifier())
    assert fitted.set_params(estimator=None).fit(X, y).apply(X).shape == (len(X), 3)
    assert AdaBoostRegressor(LinearRegression()).fit(table, X[:, 0]).score(table, X[:, 0]) > 0.99


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"algorithm": "classic"}, "3 classes"),
        ({"algorithm": "samme"}, "must be one of"),
        ({"estimator": KNeighborsClassifier()}, "sample_weight"),
        ({"estimator": LinearSVC(), "algorithm": "SAMME.R"}, "predict_proba"),
        ({"estimator": GaussianNB(), "tree_method": "hist"}, "as given"),
        ({"estimator": DecisionTreeClassifier}, "an estimator with"),
        ({"estimator": DecisionTreeClassifier(max_depth=0)}, "max_depth is 0"),
        ({"learning_rate": 0}, "learning_rate is 0"),
        ({"max_bin": 8}, "no effect"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        AdaBoostClassifier(**parameters).fit(*classes_problem(3))
