"""What scikit-learn's tools take on trust: the tags, and the meaning of decision_function."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.utils import get_tags

from boostcore import XGBClassifier
from tests.pitfalls.subjects import CLASSIFIERS, KINDS, each, fit, problem, without_warnings


@each(KINDS)
def test_the_tags_say_which_input_is_taken(kind):
    def takes(X, y):
        try:
            return fit(kind, X, y).predict(X).shape == y.shape
        except ValueError:
            return False

    (X, y), tags = problem(), get_tags(kind())
    assert takes(np.where(X == 3, np.nan, X), y) == tags.input_tags.allow_nan
    assert takes(sparse.csr_array(X), y) == tags.input_tags.sparse
    assert takes(X, np.column_stack([y, y + (X[:, 3] > 0)])) == tags.target_tags.multi_output
    if kind in CLASSIFIERS:
        assert takes(X, np.column_stack([y, X[:, 3] > 0])) == tags.classifier_tags.multi_label


@each([kind for kind in CLASSIFIERS if hasattr(kind(), "decision_function")])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_decisions_are_the_logits_of_the_probabilities(kind, n_classes):
    X, y = problem()
    fitted = fit(kind, X, (y + (X[:, 3] > 4)) % n_classes)
    logits = fitted.decision_function(X)
    if n_classes == 2:
        logits = np.column_stack([np.zeros(len(X)), logits])
    assert_allclose(special.softmax(logits, axis=1), fitted.predict_proba(X))


@without_warnings
@pytest.mark.parametrize("objective", ["binary:logitraw", "reg:logistic", "multi:softmax"])
def test_two_classes_have_real_probabilities_and_logits(objective):
    X, y = problem()
    classifier = XGBClassifier(n_estimators=5, objective=objective, num_class=2).fit(X, y)
    probabilities = classifier.predict_proba(X)
    assert_allclose(probabilities[:, 1], 1 / (1 + np.exp(-classifier.decision_function(X))))
    assert_array_equal(classifier.predict(X), probabilities.argmax(axis=1))
