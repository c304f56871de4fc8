"""`from_sklearn`: a `Model` that predicts what a fitted scikit-learn estimator does."""

import math
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.engine.base.trees import Trees
from boostcore.interop.sklearn.histogram import read_codings, read_predictor
from boostcore.interop.sklearn.trees import class_shares, read_structure
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model, find_ensemble

# The fields of an `Ensemble` that depend on the kind of estimator.
Parts = dict[str, Any]

# Our links, by the class of scikit-learn's.
LINKS = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "HalfLogitLink": "half_logit",
    "MultinomialLogit": "softmax",
}


def from_sklearn(estimator: Any) -> Model:
    """Convert a fitted scikit-learn tree, forest or booster.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor of the kind ``DecisionTree``, ``ExtraTree``, ``RandomForest``,
        ``ExtraTrees``, ``GradientBoosting``, ``HistGradientBoosting``, or ``AdaBoost`` on decision
        trees. It is left as it is.

    Returns
    -------
    Model
        It predicts what the estimator's ``predict`` or ``predict_proba`` does; of two classes, the
        second's probability.

    Raises
    ------
    TypeError
        If the estimator is of another kind.
    ValueError
        If it is not fitted, or has a part that a `Model` cannot hold.
    """
    if (own := find_ensemble(estimator)) is not None:
        return Model(own)
    families = _families(estimator)
    read = next((READERS[it] for it in families if it in READERS), None)
    if read is None:
        raise TypeError(
            f"from_sklearn cannot convert a {type(estimator).__name__}. It takes scikit-learn's "
            f"classifiers and regressors of these kinds: {', '.join(READERS)}. Of a pipeline or a "
            "search, pass the last step or best_estimator_."
        )
    if not vars(estimator).keys() & {"tree_", "estimators_", "_predictors"}:
        raise ValueError(f"this {type(estimator).__name__} is not fitted; call fit first")
    if "HistGradientBoosting" not in families and _has_categories(estimator):
        raise ValueError(
            f"this {type(estimator).__name__} has categorical_features, which from_sklearn reads "
            "only from HistGradientBoosting. Train boostcore's estimator on the same table."
        )
    names = getattr(estimator, "feature_names_in_", None)
    names = None if names is None else tuple(map(str, names))
    schema = Schema(int(estimator.n_features_in_), names, {}, math.nan)
    parts = {"schema": schema, "classes": _read_classes(estimator), "trees_per_round": 1}
    return Model(Ensemble(**parts | read(estimator, schema)))


def _families(estimator: Any) -> list[str]:
    """Return the names of scikit-learn's classes among the estimator's, without their task."""
    names = (it.__name__ for it in type(estimator).__mro__ if it.__module__.startswith("sklearn."))
    return [name.removesuffix("Classifier").removesuffix("Regressor") for name in names]


def _has_categories(estimator: Any) -> bool:
    members = [estimator, *np.ravel(getattr(estimator, "estimators_", []))]
    return any(np.any(getattr(it, "is_categorical_", None)) for it in members)


def _read_classes(estimator: Any) -> Any:
    classes = getattr(estimator, "classes_", None)
    if classes is None or isinstance(classes, list):  # Several outputs are plain shares.
        return None
    if len(classes) < 2:
        raise ValueError("the estimator has seen only one class; a Model needs at least two")
    return classes_from_state(classes_to_state(np.asarray(classes)))


def _read_forest(estimator: Any, schema: Schema) -> Parts:
    members = getattr(estimator, "estimators_", [estimator])
    trees = []
    for member in members:
        values = member.tree_.value[:, :, 0]
        if hasattr(estimator, "classes_"):
            shares = class_shares(member.tree_)
            is_binary = [own.shape[1] for own in shares] == [2]
            values = shares[0][:, 1:] if is_binary else np.hstack(shares)
        trees.append(read_structure(member.tree_).with_values(values / len(members)))
    criterion = estimator.criterion if isinstance(estimator.criterion, str) else "custom"
    return _sum_of(trees, np.zeros(trees[0].leaf_width), "identity", f"forest:{criterion}")


def _read_gradient_boosting(estimator: Any, schema: Schema) -> Parts:
    trees = [
        read_structure(it.tree_).with_values(it.tree_.value[:, 0] * estimator.learning_rate, output)
        for members in estimator.estimators_
        for output, it in enumerate(members)
    ]
    init = estimator.init_
    is_constant = "Dummy" in _families(init) and init.strategy != "stratified"
    if not (is_constant or isinstance(init, str)):
        raise ValueError(
            f"the estimator starts from init={type(init).__name__}(), but only a constant start "
            "can be converted"
        )
    # Only this private method gives the start to the last bit.
    predict_start = attrgetter("_raw_predict_init")(estimator)
    start = predict_start(np.zeros((1, schema.n_features)))[0]
    return _boosted(estimator, trees, start)


def _read_histogram_boosting(estimator: Any, schema: Schema) -> Parts:
    state = vars(estimator)
    codings = read_codings(state, schema.names)
    trees = [
        read_predictor(it, codings, schema.n_features).with_values(
            it.nodes["value"][:, None], output
        )
        for predictors in state["_predictors"]
        for output, it in enumerate(predictors)
    ]
    schema = replace(schema, features={position: it.feature for position, it in codings.items()})
    return _boosted(estimator, trees, np.ravel(state["_baseline_prediction"])) | {"schema": schema}


def _read_adaboost(estimator: Any, schema: Schema) -> Parts:
    members, votes = estimator.estimators_, estimator.estimator_weights_
    if not all("DecisionTree" in _families(it) for it in members):
        raise ValueError(
            f"the estimator boosts a {type(members[0]).__name__}, but only decision trees can be "
            "converted"
        )
    if not hasattr(estimator, "classes_"):
        trees = [read_structure(it.tree_).with_values(it.tree_.value[:, 0]) for it in members]
        weights = np.array(votes[: len(trees)], np.float64)
        return _sum_of(trees, np.zeros(1), "identity", "adaboost:R2") | {"tree_weights": weights}
    if getattr(estimator, "algorithm", None) == "SAMME.R":
        raise ValueError("an estimator with algorithm='SAMME.R' cannot be converted")
    n_classes, trees = len(estimator.classes_), []
    for member, share in zip(members, votes / votes.sum(), strict=False):
        # These logits give scikit-learn's probabilities, which come from the mean of the votes.
        is_chosen = class_shares(member.tree_)[0].argmax(axis=1)[:, None] == np.arange(n_classes)
        logits = np.where(is_chosen, share, -share / (n_classes - 1)) / (n_classes - 1)
        values = 2 * logits[:, 1:] if n_classes == 2 else logits
        trees.append(read_structure(member.tree_).with_values(values))
    link = "logistic" if n_classes == 2 else "softmax"
    return _sum_of(trees, np.zeros(trees[0].leaf_width), link, "adaboost:SAMME")


def _boosted(estimator: Any, trees: list[Trees], start: Floats) -> Parts:
    link = type(vars(estimator)["_loss"].link).__name__
    if link not in LINKS:
        raise ValueError(f"the estimator's loss has the link {link}, which a Model lacks")
    name = estimator.loss if isinstance(estimator.loss, str) else "custom"
    parts = _sum_of(trees, np.array(start, np.float64), LINKS[link], name)
    return parts | {"trees_per_round": len(start)}


def _sum_of(trees: list[Trees], start: Floats, link: str, objective: str) -> Parts:
    return {"trees": Trees.join(trees), "base_score": start, "link": link, "objective": objective}


# `ExtraTree` estimators derive from the decision trees.
READERS: dict[str, Callable[[Any, Schema], Parts]] = {
    "DecisionTree": _read_forest,
    "RandomForest": _read_forest,
    "ExtraTrees": _read_forest,
    "GradientBoosting": _read_gradient_boosting,
    "HistGradientBoosting": _read_histogram_boosting,
    "AdaBoost": _read_adaboost,
}
