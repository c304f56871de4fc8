"""Validation rows are read as training rows are, and bad ones are refused before training."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from boostcore import XGBClassifier, XGBRegressor
from tests.pitfalls.subjects import fit, make, without_warnings

pytestmark = without_warnings


def assert_scores(fitted, predictions, y):
    score = fitted.evals_result()["validation_0"]["rmse"][-1]
    assert score == pytest.approx(np.sqrt(np.mean((predictions - y) ** 2)))


def test_fewer_or_reordered_levels_match_by_value(towns):
    table, y = towns
    rows = table["town"].isin(["Rome", "Oslo"])
    fewer = table[rows].astype({"town": pd.CategoricalDtype(["Rome", "Oslo"])})
    fitted = make(XGBRegressor).fit(
        table.astype({"town": "category"}), y, X_val=fewer, y_val=y[rows]
    )
    assert_scores(fitted, fit(XGBRegressor, table, y).predict(table)[rows], y[rows])


def test_every_container_gives_one_score(problem):
    X, y = problem()
    X[:, 1:3] *= X[:, 3:5] < 2
    frozen = X.copy()
    frozen.flags.writeable = False
    containers = [
        *(layout(X) for layout in (sparse.csr_array, sparse.csc_matrix, sparse.coo_array)),
        *(X.astype(dtype) for dtype in (">f8", "i2", "f2")),
        *(np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], frozen, X.tolist()),
    ]
    expected = fit(XGBRegressor, X, y).predict(X)
    for rows in containers:
        before = pickle.dumps(rows)
        fitted = make(XGBRegressor).fit(rows, y, eval_set=[(rows, y)])
        assert_array_equal(fitted.predict(rows), expected)
        assert_scores(fitted, expected, y)
        assert pickle.dumps(rows) == before


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [-1, 1], [False, True], [0, 2, 5], [1.0, 2.0]], ids=str
)
def test_labels_of_any_type_score_as_their_codes_do(problem, labels):
    X, codes = problem(len(labels))
    first, second = (
        make(XGBClassifier).fit(X, y, eval_set=[(X[:9], y[:9])]).evals_result()
        for y in (np.array(labels)[codes], codes)
    )
    assert first == second


@pytest.mark.parametrize("kind", [XGBClassifier, XGBRegressor])
@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, 1, np.nan], None, "NaN"),
        ([0, 1, np.inf], None, "infinity"),
        ([0, 1], None, "inconsistent"),
        ([0, 1, 1], [1, np.nan, 1], "NaN"),
        ([0, 1, 1], [1, -1, 1], "negative"),
        ([0, 1, 1], [0, 0, 0], "zero"),
    ],
)
def test_bad_labels_and_weights_are_refused_before_the_first_round(kind, y, weights, message):
    X, estimator = [[1], [2], [3]], kind(n_estimators=0)
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y, weights)
    with pytest.raises(ValueError, match=f"validation_0.*{message}"):
        estimator.fit(X, [0, 1, 1], X_val=X, y_val=y, sample_weight_val=weights)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"eval_set": ([[1], [2], [3]], [0, 1, 1])}, "list of .X, y. pairs"),
        ({"eval_set": [([[1]], [0])], "sample_weight_eval_set": []}, "an entry for each"),
        ({"eval_set": [([[1]], [7])]}, "label 7"),
        ({"eval_set": [([[1, 2]], [0])]}, "validation_0.*2 features"),
        ({"X_val": [[1]]}, "together"),
        ({"X_val": [[1]], "y_val": [0]}, "'mlogloss' cannot score binary:logistic"),
    ],
)
def test_bad_validation_data_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        XGBClassifier(eval_metric="mlogloss").fit([[1], [2], [3]], [0, 1, 1], **arguments)


def test_early_stopping_gives_the_model_of_a_fit_that_ends_at_the_best_round(problem, predictors):
    (X, y), held_out = problem(3), problem(3, seed=1)
    stopped = XGBClassifier(early_stopping_rounds=4).fit(X, y, eval_set=[held_out])
    rounds = stopped.best_iteration + 1
    assert len(stopped.evals_result()["validation_0"]["mlogloss"]) == rounds + 4
    expected = XGBClassifier(n_estimators=rounds).fit(X, y).predict_proba(X)
    restored, model = predictors(pickle.loads(pickle.dumps(stopped)))
    assert_array_equal(restored.predict_proba(X), expected)
    assert_array_equal(model.predict(X), expected)
    # As in XGBoost, the surplus rounds are there for those who ask for them.
    longer = XGBClassifier(n_estimators=rounds + 4).fit(X, y).predict_proba(X)
    assert_array_equal(restored.predict_proba(X, iteration_range=(0, rounds + 4)), longer)
    with pytest.raises(ValueError, match="rounds"):
        stopped.predict(X, iteration_range=(0, rounds + 5))
