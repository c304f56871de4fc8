"""scikit-learn's estimator checks, run from this one list for every exported estimator."""

import os

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.utils.estimator_checks import estimator_checks_generator

from boostcore import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BoostClassifier,
    BoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    LGBMClassifier,
    LGBMRanker,
    LGBMRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    XGBClassifier,
    XGBRanker,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)
from tests.pitfalls.subjects import KINDS


class RankerOfOneQuery(XGBRanker):
    """The checks give no queries, so this ranker takes all rows for one."""

    def fit(self, X, y):
        return super().fit(X, y, group=[count_rows(X)])

    def score(self, X, y):
        return super().score(X, y, group=[count_rows(X)])


class LightRankerOfOneQuery(LGBMRanker):
    """The same for LightGBM's ranker."""

    def fit(self, X, y):
        return super().fit(X, y, group=[count_rows(X)])


def count_rows(X):
    return X.shape[0] if sparse.issparse(X) else len(np.asarray(X))


# The checks' tables are too small for LightGBM's default leaves and bins.
SMALL_LEAVES = {"min_child_samples": 1, "min_data_in_bin": 1, "verbose": -1}
ESTIMATORS = [
    *(
        AdaBoostClassifier(n_estimators=8, algorithm=algorithm, random_state=0)
        for algorithm in ("SAMME", "SAMME.R", "classic")
    ),
    AdaBoostRegressor(n_estimators=8, random_state=0),
    BoostClassifier(n_estimators=10, n_shapes=2, n_jobs=1),
    BoostRegressor(n_estimators=10, n_shapes=2, n_jobs=1),
    GradientBoostingClassifier(n_estimators=10),
    GradientBoostingRegressor(n_estimators=20),
    HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=1),
    HistGradientBoostingRegressor(max_iter=20, min_samples_leaf=1),
    LGBMClassifier(n_estimators=10, **SMALL_LEAVES),
    LGBMRegressor(n_estimators=20, **SMALL_LEAVES),
    LightRankerOfOneQuery(n_estimators=10, **SMALL_LEAVES),
    RandomForestClassifier(n_estimators=8, random_state=0),
    RandomForestRegressor(n_estimators=8, random_state=0),
    XGBClassifier(n_estimators=10, verbosity=0),
    XGBRegressor(n_estimators=10, verbosity=0),
    XGBRFClassifier(n_estimators=8, verbosity=0),
    XGBRFRegressor(n_estimators=8, verbosity=0),
    XGBClassifier(booster="gblinear"),
    XGBRegressor(booster="gblinear"),
    RankerOfOneQuery(n_estimators=10, objective="rank:pairwise", verbosity=0),
]


def expected_failures(estimator):
    """Name the checks that cannot hold, which are mostly of weights against repeated rows."""
    is_classic = getattr(estimator, "algorithm", None) == "classic"
    if isinstance(estimator, AdaBoostRegressor | RandomForestClassifier | RandomForestRegressor):
        reason = "as in scikit-learn, a bootstrap of repeated, shuffled rows is another sample"
    elif isinstance(estimator, XGBRFClassifier | XGBRFRegressor):
        reason = "as in XGBoost, a sample of repeated, shuffled rows is another sample"
    elif isinstance(estimator, BoostClassifier | BoostRegressor):
        reason = "only the ratios of weights matter, and held-out rows are drawn by row"
    elif is_classic and sklearn.__version__.startswith("1.6."):
        reason = "this release's check gives a two-class estimator other labels in each fit"
    else:
        return {}
    return {f"check_sample_weight_equivalence_on_{it}_data": reason for it in ("dense", "sparse")}


def would_skip(estimator, name):
    """Tell whether a check would only skip itself."""
    if name == "check_classifiers_multilabel_output_format_decision_function":
        return not hasattr(estimator, "decision_function")
    return name == "check_array_api_input" and "SCIPY_ARRAY_API" not in os.environ


def cases():
    for listed in ESTIMATORS:
        for estimator, check in estimator_checks_generator(listed):
            name = check.func.__name__
            if would_skip(estimator, name):
                continue
            reason = expected_failures(estimator).get(name)
            marks = [pytest.mark.xfail(reason=reason)] if reason else []
            label = "".join(f"{estimator}-{name}".split())
            yield pytest.param(estimator, check, id=label, marks=marks)


def test_the_list_has_every_exported_estimator():
    assert [kind for kind in KINDS if not any(isinstance(it, kind) for it in ESTIMATORS)] == []


@pytest.mark.parametrize(("estimator", "check"), list(cases()))
@pytest.mark.filterwarnings("ignore:alpha=0.01 has no effect")
def test_estimator_checks(estimator, check):
    check(estimator)
