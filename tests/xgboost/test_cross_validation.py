import re

import numpy as np
import pytest
import xgboost
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from boostcore import Dataset, cv, train
from boostcore.common.handle import record_of
from tests.xgboost.samples import ROWS, X, Y


def test_cv_equals_xgboosts():
    def bias(predictions, rows):
        return "bias", np.mean(predictions - rows.get_label())

    folds, params = list(KFold(4).split(X)), {"max_depth": 2, "min_child_weight": 30}
    shared = {"folds": folds, "metrics": ["mae", "rmse"]}
    for extra in ({"early_stopping_rounds": 2}, {"custom_metric": bias}):
        ours = cv(params, Dataset(X, Y), 25, **shared, **extra)
        theirs = xgboost.cv(params, xgboost.DMatrix(X, Y), 25, **shared, **extra)
        assert list(ours) == list(theirs)
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("params", [{"max_depth": 2}, {"booster": "gblinear", "lambda": 0.1}])
@pytest.mark.parametrize("splitter", [TimeSeriesSplit(2), GroupKFold(3)])
def test_cv_equals_a_fit_on_each_fold(splitter, params):
    groups = np.arange(600) % 7 if isinstance(splitter, GroupKFold) else None
    weights, scores = 1.0 + np.arange(600) % 3, []
    for parts in splitter.split(X, Y, groups):
        inside, outside = (Dataset(X[rows], Y[rows], weight=weights[rows]) for rows in parts)
        train(params, inside, 4, [(outside, "test")], evals_result=(log := {}))
        scores.append(log["test"]["rmse"])
    rows = Dataset(X, Y, weight=weights)
    result = cv(params, rows, 4, folds=splitter, groups=groups, as_pandas=False)
    np.testing.assert_allclose(result["test-rmse-mean"], np.mean(scores, axis=0), atol=1e-6)
    assert len(record_of(rows).kept_blocks) == 1


def test_cv_stratifies_text_labels_and_prints(capsys):
    rows = Dataset(X, np.array(["a", "b", "c"])[np.digitize(Y, [0, 2])])
    assert (
        cv({"objective": "multi:softprob"}, rows, 2, stratified=True, verbose_eval=True).size == 8
    )
    assert re.match(r"\[0\]\ttrain-mlogloss:[\d.]+\+[\d.]+\ttest", capsys.readouterr().out)


@pytest.mark.parametrize("folds", [[([0, 1], [300])], [([], [1])], 5, [[0, 1, 2]]])
def test_cv_refuses_faulty_folds(folds):
    with pytest.raises((TypeError, ValueError), match="fold"):
        cv({}, ROWS, folds=folds)
