"""FLAML's search, and its estimators with learned defaults."""

import pickle

import flaml
import flaml.default
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.dropin.subjects import TARGETS, X

TABLE = X.where(X < 2).assign(kind=pd.qcut(X["a"], 4, labels=list("wxyz")).astype(str))
LABELS = np.array(["low", "mid", "high"])[TARGETS["three"]]
TASKS = {
    "numbers": ("regression", TARGETS["numbers"]),
    "two": ("classification", TARGETS["two"]),
    "three": ("classification", LABELS),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("learner", ["lgbm", "xgboost", "xgb_limitdepth", "rf", "histgb"])
def test_a_search_trains_our_models(learner, task):
    kind, y = TASKS[task]
    search = flaml.AutoML(estimator_list=[learner], max_iter=12, n_splits=2, verbose=0, seed=0)
    search.fit(TABLE, y, task=kind)
    assert search.model.estimator.model_.n_trees
    assert search.score(TABLE, y) > 0.4
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(TABLE), search.predict(TABLE))


def test_a_search_with_the_default_learners_stops_at_its_deadline():
    search = flaml.AutoML(time_budget=3, verbose=0)
    search.fit(TABLE, TARGETS["two"], task="classification")
    assert search.predict_proba(TABLE).shape == (len(X), 2)


@pytest.mark.parametrize("learner", ["lgbm", "xgboost"])
def test_a_search_ranks(learner):
    search = flaml.AutoML(estimator_list=[learner], max_iter=4, n_splits=2, verbose=0)
    search.fit(X, TARGETS["three"], task="rank", groups=[30] * 10)
    assert np.corrcoef(search.predict(X), TARGETS["three"])[0, 1] > 0.3


@pytest.mark.parametrize("family", ["LGBM", "XGB", "RandomForest"])
def test_subclasses_with_learned_defaults_fit_and_predict_labels(family):
    model = getattr(flaml.default, f"{family}Classifier")(n_estimators=20).fit(TABLE, LABELS)
    assert model.model_.n_trees and set(model.predict(TABLE)) <= set(LABELS)
