"""What users store besides plain estimators: how each object is made, and what it must give."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

import boostcore
from boostcore import callback
from tests.released.subjects import AMOUNTS, ARRAY, ESTIMATORS, GRADES, ROWS, TABLE

# A pickled Dataset holds its table. A frame would tie the fixture to one release of pandas.
CODED = np.column_stack([ARRAY, np.where(ROWS % 17 == 0, -1, ROWS % 5)])
READING = {"missing": -1, "feature_types": ["q", "q", "q", "c"]}
WEIGHTS = 1.0 + ROWS % 3


class Stored(NamedTuple):
    """A function that makes an object, and one that draws an array from it."""

    make: Callable[[], Any]
    use: Callable[[Any], np.ndarray]


class NearestMean(ClassifierMixin, BaseEstimator):
    """A base estimator from outside boostcore, whose pickle suits any release of scikit-learn."""

    def fit(self, X, y, sample_weight):
        self.classes_, codes = np.unique(y, return_inverse=True)
        totals = np.bincount(codes, sample_weight * (X[:, 0] - X[:, 1]))
        self.means_ = totals / np.bincount(codes, sample_weight)
        return self

    def predict(self, X):
        return self.classes_[np.abs(X[:, :1] - X[:, 1:2] - self.means_).argmin(axis=1)]


def fitted(name):
    kind, parameters, table, y, arguments = ESTIMATORS[name]
    return getattr(boostcore, kind)(**parameters).fit(table, y, **arguments)


def make_dataset():
    return boostcore.Dataset(CODED, AMOUNTS, weight=WEIGHTS, base_margin=ARRAY[:, 2], **READING)


def make_batches():
    parts = np.array_split(ROWS, 3)
    batches = [(CODED[rows], AMOUNTS[rows], WEIGHTS[rows]) for rows in parts]
    return boostcore.Dataset.from_batches(batches, **READING)


def train_on(dataset):
    return boostcore.train({"max_depth": 3}, dataset, 4).predict(CODED)


def use_model(model):
    return np.column_stack([model.predict(TABLE), model.apply(TABLE), model.shap_values(TABLE)])


def use_tree(tree):
    sizes = [tree.get_depth(), tree.get_n_leaves()]
    method = getattr(tree, "predict_proba", tree.predict)
    return np.r_[method(TABLE).ravel(), tree.apply(TABLE), sizes]


def use_trees(trees):
    return np.stack([use_tree(tree) for tree in trees])


def make_with_callbacks():
    callbacks = [
        callback.EarlyStopping(2),
        callback.EvaluationMonitor(period=10),
        callback.LearningRateScheduler([0.9, 0.8, 0.7, 0.6, 0.5, 0.4]),
        callback.TimeBudget(3600),
        callback.StopOnInterrupt(),
        callback.TrainingCheckPoint("checkpoints", interval=3, resume=False),
    ]
    return fit_with_validation(boostcore.XGBRegressor(n_estimators=6, callbacks=callbacks))


def fit_with_validation(regressor):
    return regressor.fit(ARRAY[50:], AMOUNTS[50:], X_val=ARRAY[:50], y_val=AMOUNTS[:50])


def use_with_callbacks(regressor):
    """Predict, and then fit again, so that the stored callbacks run."""
    scores = regressor.evals_result()["validation_0"]["rmse"]
    stored = np.r_[regressor.predict(ARRAY), scores, regressor.best_iteration]
    return np.r_[stored, fit_with_validation(regressor).predict(ARRAY)]


# By file name. Making or using an object may write into the working directory.
OBJECTS = {
    "dataset.pkl": Stored(make_dataset, train_on),
    "batches.pkl": Stored(make_batches, train_on),
    "model.pkl": Stored(lambda: fitted("xgb-regressor").model_, use_model),
    "forest-trees.pkl": Stored(lambda: fitted("forest-classifier").estimators_, use_trees),
    "forest-tree.pkl": Stored(lambda: fitted("forest-regressor").estimators_[1], use_tree),
    "ada-trees.pkl": Stored(lambda: fitted("ada-regressor").estimators_, use_trees),
    "ada-tree.pkl": Stored(lambda: fitted("ada-classifier").estimators_[1], use_tree),
    "gradient-trees.pkl": Stored(
        lambda: fitted("gradient-classifier").estimators_,
        lambda trees: np.array([[tree.predict(TABLE) for tree in row] for row in trees]),
    ),
    "ada-foreign.pkl": Stored(
        lambda: boostcore.AdaBoostClassifier(NearestMean(), n_estimators=4).fit(ARRAY, GRADES),
        lambda classifier: np.stack(list(classifier.staged_decision_function(ARRAY))),
    ),
    "xgb-callbacks.pkl": Stored(make_with_callbacks, use_with_callbacks),
    "gradient-classifier.joblib": Stored(
        lambda: fitted("gradient-classifier"), lambda classifier: classifier.predict_proba(TABLE)
    ),
}
