"""The conventions of scikit-learn that its own checks leave out: aliases, subclasses and refits."""

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from boostcore import XGBClassifier, XGBRegressor


def test_a_search_may_use_aliases(problem):
    search = GridSearchCV(XGBRegressor(n_estimators=10), {"eta": [0.001, 0.3]}, cv=2)
    assert search.fit(*problem()).best_estimator_.learning_rate == 0.3


def test_a_subclass_may_add_parameters(problem):
    class Tagged(XGBRegressor):
        def __init__(self, tag=None, **parameters):
            super().__init__(**parameters)
            self.tag = tag

    copy = clone(Tagged(tag="a", n_estimators=3).set_params(tag="b", eta=0.5))
    assert (copy.tag, copy.learning_rate) == ("b", 0.5)
    assert copy.fit(*problem()).model_.n_rounds == 3


@pytest.mark.parametrize(
    "name", ["classes_", "feature_importances_", "n_features_in_", "best_iteration", "best_score"]
)
def test_attributes_need_a_fit(name):
    with pytest.raises(NotFittedError):
        getattr(XGBClassifier(), name)


def test_a_new_fit_leaves_nothing_of_the_old(problem):
    X, y = problem(rows=50)
    table = pd.DataFrame(X, columns=list("abcde"))
    regressor = XGBRegressor(early_stopping_rounds=1).fit(table, y, X_val=table, y_val=y)
    assert regressor.feature_names_in_.tolist() == list("abcde")
    assert "XGBRegressor" in regressor._repr_html_()
    regressor.set_params(early_stopping_rounds=None).fit(X[:, :2], y)
    assert (regressor.n_features_in_, regressor.evals_result()) == (2, {})
    assert not hasattr(regressor, "feature_names_in_") and not hasattr(regressor, "best_iteration")


def test_a_failed_fit_changes_nothing(problem):
    X, y = problem(2, rows=50)
    fitted, fresh = XGBClassifier(n_estimators=2).fit(X, y), XGBClassifier()

    def interrupt(*arguments):
        raise KeyboardInterrupt

    for classifier in (fitted, fresh):
        before = dict(vars(classifier.set_params(eval_metric=interrupt)))
        with pytest.raises(KeyboardInterrupt):
            classifier.fit(X[:, :2], y + 5, X_val=X[:, :2], y_val=y + 5)
        assert vars(classifier).keys() == before.keys()
        assert all(vars(classifier)[name] is value for name, value in before.items())
