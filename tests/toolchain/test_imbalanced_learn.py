"""imbalanced-learn, whose ensembles are subclasses that need scikit-learn's own classes."""

import pytest
from imblearn import ensemble, over_sampling, pipeline

from tests.dropin.subjects import FAMILIES, TARGETS, X, estimator

Y = TARGETS["two"]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_sampler_comes_before_our_estimator(family):
    steps = pipeline.make_pipeline(over_sampling.SMOTE(random_state=0), estimator(family, "two"))
    assert steps.fit(X, Y).score(X, Y) > 0.7 and steps[-1].model_.n_trees


@pytest.mark.parametrize("name", ["BalancedRandomForest", "EasyEnsemble", "RUSBoost"])
def test_its_own_ensembles_go_on_working(name):
    model = getattr(ensemble, f"{name}Classifier")(n_estimators=3, random_state=0)
    assert model.fit(X, Y).score(X, Y) > 0.7
