"""Every estimator has ``explain``."""

import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from tests.pitfalls.subjects import KINDS, each, fit, problem

pytest.importorskip("shap")


@each(KINDS)
def test_an_explanation_adds_up_to_the_raw_scores(kind):
    X, y = problem()
    with pytest.raises(NotFittedError):
        kind().explain(X)
    fitted = fit(kind, X, y)
    explanation = fitted.explain(X[:5], background=X[5:15])
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, fitted.model_.predict(X[:5], raw=True), atol=1e-9)
