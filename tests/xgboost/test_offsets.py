"""Offsets, which XGBoost calls base_margin, in training, validation and prediction."""

import numpy as np
import pytest
import xgboost

from boostcore import Dataset, XGBClassifier, XGBRegressor
from tests.xgboost.small_table import CLASSES, OFFSETS, SMALL, X, Y


@pytest.mark.parametrize("params", [{"one_drop": True}, {"booster": "gblinear"}, {}])
def test_the_best_score_is_that_of_the_returned_model(params):
    held_out = {"X_val": X[60:], "y_val": Y[60:], "base_margin_val": OFFSETS[60:]}
    fitted = XGBRegressor(early_stopping_rounds=4, learning_rate=0.9, **params)
    fitted.fit(X[:60], Y[:60], base_margin=OFFSETS[:60], **held_out)
    errors = fitted.predict(X[60:], base_margin=OFFSETS[60:]) - Y[60:]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(fitted.best_score, rel=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_offsets_equal_xgboosts(n_classes):
    y = CLASSES % n_classes
    margin = OFFSETS if n_classes == 2 else np.outer(OFFSETS, [1, 0, -1])
    arguments = {"base_margin": margin, "eval_set": [(X, y)], "base_margin_eval_set": [margin / 2]}
    ours, theirs = (
        kind(**SMALL).fit(X, y, **arguments, verbose=False)
        for kind in (XGBClassifier, xgboost.XGBClassifier)
    )
    for offsets in (margin, None):
        expected = theirs.predict_proba(X, base_margin=offsets)
        np.testing.assert_allclose(ours.predict_proba(X, base_margin=offsets), expected, atol=1e-4)
    for name, scores in theirs.evals_result()["validation_0"].items():
        np.testing.assert_allclose(ours.evals_result()["validation_0"][name], scores, atol=1e-4)
    own = ours.model_.predict(Dataset(X, base_margin=margin))
    assert (own == ours.model_.predict(X, base_margin=margin)).all()


def test_offsets_that_do_not_fit_are_reported():
    with pytest.raises(ValueError, match="base_margin has 1 column"):
        XGBClassifier().fit(X, CLASSES, base_margin=OFFSETS)
    with pytest.raises(ValueError, match="only one has a base_margin"):
        XGBRegressor(**SMALL).fit(X, Y, base_margin=OFFSETS, eval_set=[(X, Y)])
    fitted = XGBRegressor(**SMALL).fit(X, Y, base_margin=OFFSETS)
    with pytest.raises(ValueError, match="base_margin"):
        fitted.predict(X, base_margin=OFFSETS[1:])
