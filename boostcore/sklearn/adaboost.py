"""AdaBoost behind the names and defaults of scikit-learn's classes."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from boostcore.common.handle import record_of
from boostcore.common.messages import Refusal
from boostcore.common.types import Floats
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import is_frame, open_table
from boostcore.data.schema import Schema
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.vectors import check_targets, check_weights, encode_labels
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.base.trees import Trees
from boostcore.estimators.base import Classifier, Regressor, Rounds, declare, read_data
from boostcore.estimators.prediction import log_of
from boostcore.learners import adaboost
from boostcore.learners.cart import number_goal
from boostcore.model.ensemble import Ensemble
from boostcore.model.median import staged_medians
from boostcore.model.model import Model
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import POSITIVE, Choice, Integer, OrNone, Trainable
from boostcore.sklearn import adaboost_base_estimators, tree_parameters
from boostcore.sklearn.ensemble import Tree, TreeEnsemble, impurity_importances

ESTIMATOR = Parameter(
    "estimator",
    OrNone(Trainable()),
    None,
    "What each round fits; by default a stump for classes and a tree of depth 3 for numbers. A "
    "scikit-learn decision tree is grown by boostcore with its parameters, and anything else is "
    "cloned and fitted as given.",
)
ROUNDS = (
    Parameter(
        "n_estimators",
        Integer(1),
        50,
        "The most rounds. A learner that is perfect, or no better than guessing, ends them sooner.",
    ),
    Parameter("learning_rate", POSITIVE, 1.0, "The factor on each learner's vote."),
)
ALGORITHM = Parameter(
    "algorithm",
    Choice("SAMME", "SAMME.R", "classic"),
    "SAMME",
    "Whether learners vote with a label (SAMME) or with log probabilities (SAMME.R). classic is "
    "for two classes, with half of SAMME's vote and by default the stump of least weighted error.",
)
LOSS = Parameter(
    "loss",
    Choice("linear", "square", "exponential"),
    "linear",
    "How a row's residual, as a share of the largest, becomes its loss.",
)
REFUSALS = (Refusal(("base_estimator",), "Use estimator.", ("deprecated",)),)


class AdaBoost(TreeEnsemble):
    """What `AdaBoostClassifier` and `AdaBoostRegressor` share.

    Estimators that are boosted as given are kept in ``_learners``. There is then no ``model_``, and
    ``_outline``, a model without trees, holds the columns, the classes and the link.
    """

    estimator: Any
    estimator_: Any
    estimator_weights_: Floats
    _learners: list[Any] | None
    _outline: Model | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of dicts
            The features. Text and category columns are categorical.
        y : array-like of shape (rows,)
            Numbers for a regressor; labels of any type for a classifier.
        sample_weight : array-like of shape (rows,), optional
            The weights of the first round. Only their proportions matter.

        Returns
        -------
        self
        """
        options = self._read_parameters()
        default = self._default_tree()
        template = default if options.estimator is None else clone(options.estimator)
        on_engine = adaboost_base_estimators.runs_on_engine(template, type(default))
        if on_engine:
            categorical = getattr(template, "categorical_features", None)
            data = read_data(X, y, sample_weight, categorical)
            model, committee = self._boost_trees(options, template, data)
        else:
            _refuse_tree_options(options)
            warn_if_reordered(X, y=y, sample_weight=sample_weight)
            X = _indexable(X)
            weights = check_weights(sample_weight, X.shape[0])
            model, committee = self._boost_given(options, X, y, weights)
        self._commit(
            model,
            estimator_=template,
            _learners=None if on_engine else committee.learners,
            _outline=None if on_engine else Model(model),
            **self._figures(options, committee),
        )
        if not on_engine:
            del self.model_
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict a classifier's most probable label, or a regressor's weighted median.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._predict_from(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield what `predict` would return after each round."""
        yield from map(self._predict_from, self._stages(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield what ``score`` would return after each round."""
        warn_if_reordered(X, y=y, sample_weight=sample_weight)
        for predictions in self.staged_predict(X):
            yield self._measure(y, predictions, sample_weight)

    @property
    def estimators_(self) -> Sequence[Any]:
        """The learners that were kept, each of which can predict alone."""
        self._ensemble()
        return super().estimators_ if self._learners is None else self._learners

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the learners' importances, weighted by their votes."""
        model = self._ensemble()
        votes = self.estimator_weights_[: len(self.estimators_)]
        votes = votes if votes.any() else np.ones(len(votes))
        if not self._learners:
            return impurity_importances(model, votes)
        importances = [learner.feature_importances_ for learner in self._learners]
        return np.asarray(np.average(importances, axis=0, weights=votes))

    def __sklearn_is_fitted__(self) -> bool:
        return "_learners" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            theirs = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = theirs.allow_nan, theirs.sparse
        return tags

    @abstractmethod
    def _default_tree(self) -> Any: ...

    @abstractmethod
    def _boost_trees(
        self, options: SimpleNamespace, tree: Any, data: TrainingData
    ) -> tuple[Ensemble, adaboost.Committee]: ...

    @abstractmethod
    def _boost_given(
        self, options: SimpleNamespace, X: Any, y: Any, weights: Floats | None
    ) -> tuple[Ensemble, adaboost.Committee]: ...

    @abstractmethod
    def _given_stages(self, learners: list[Any], X: Any, first: int) -> Iterator[Floats]:
        """Yield the scores of the first ``first`` learners, then with one more at a time."""

    @abstractmethod
    def _predict_from(self, scores: Floats) -> NDArray[Any]: ...

    def _figures(self, options: SimpleNamespace, committee: adaboost.Committee) -> dict[str, Any]:
        """Return the fitted attributes, padded as scikit-learn's are for rounds not run."""
        unused = options.n_estimators - len(committee.learners)
        return {
            "estimator_weights_": np.array(committee.votes + [0.0] * unused),
            "estimator_errors_": np.array(committee.errors + [1.0] * unused),
            "normalizers_": np.array(committee.normalizers + [1.0] * unused),
        }

    def _ensemble(self) -> Ensemble:
        return record_of(vars(self).get("_outline") or self.model_)

    def _scores(self, X: Any, rounds: Rounds = None) -> Floats:
        self._ensemble()
        if self._learners is None:
            return super()._scores(X, rounds)
        return next(self._given_stages(self._learners, _indexable(X), len(self._learners)))

    def _stages(self, X: Any) -> Iterator[Floats]:
        model = self._ensemble()
        if self._learners is None:
            return model.staged_scores(model.schema.encode(X), self.n_jobs)
        return self._given_stages(self._learners, _indexable(X), 1)

    def _leaves(self, X: Any, rounds: Rounds = None) -> NDArray[np.int32]:
        if vars(self).get("_learners") is not None:
            raise ValueError(
                "apply needs boostcore's trees, but the estimator was boosted as given"
            )
        return super()._leaves(X, rounds)

    def _member(self, number: int) -> Tree:
        return Tree(self._alone(self._ensemble().trees.slice(number, number + 1)))


@declare(ParameterTable((ESTIMATOR, *ROUNDS, ALGORITHM, *tree_parameters.RUNNING), REFUSALS), 1)
class AdaBoostClassifier(Classifier, AdaBoost):
    """An AdaBoost classifier, with scikit-learn's parameter names and defaults.

    Probabilities come from the sum of the votes, which scikit-learn divides by their total first.

    Attributes
    ----------
    model_ : Model
        The trained model. There is none if the estimator was boosted as given.
    classes_ : ndarray
        The labels, ascending and in their own type.
    estimator_weights_, estimator_errors_, normalizers_ : ndarray of shape (n_estimators,)
        Each round's vote, its weighted error, and the total Z by which it divided the new weights.
        Rounds that were not run have 0, 1 and 1.

    Examples
    --------
    >>> from boostcore import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> classifier = AdaBoostClassifier(n_estimators=3, algorithm="classic").fit(X, y)
    >>> classifier.estimator_weights_.round(4).tolist()
    [0.4236, 0.6496, 0.752]
    """

    _algorithm: str
    _rate: float

    def predict_proba(self, X: Any) -> Floats:
        """Predict the probability of each class.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of ``classes_``.
        """
        return self._ensemble().probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of `predict_proba`."""
        return log_of(self.predict_proba(X))

    def decision_function(self, X: Any) -> Floats:
        """Predict the sum of the votes.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            With two classes, the log odds of the second, or half of them under the classic
            algorithm. With more, a logit for each.
        """
        return self._decisions(self._scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict_proba` would return after each round."""
        yield from map(self._ensemble().probabilities, self._stages(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield what `decision_function` would return after each round."""
        yield from map(self._decisions, self._stages(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = vars(self).get("algorithm") != "classic"
        return tags

    def _default_tree(self) -> Any:
        return DecisionTreeClassifier(max_depth=1)

    def _boost_trees(
        self, options: SimpleNamespace, tree: Any, data: TrainingData
    ) -> tuple[Ensemble, adaboost.Committee]:
        weights, algorithm = data.weights, options.algorithm
        classes, codes = read_label_column(algorithm, data.label, data.n_rows, weights)
        learn = adaboost_base_estimators.class_trees(options, tree, data, classes, codes)
        committee = adaboost.boost_classes(options, learn, codes, len(classes), weights)
        voters = [
            replace(grown, values=_voted(algorithm, options.learning_rate, vote, shares))
            for (grown, shares), vote in zip(committee.learners, committee.votes, strict=True)
        ]
        prior = None if voters else adaboost.prior_logits(codes, len(classes), weights)
        return _class_model(algorithm, data.schema, voters, classes, prior), committee

    def _boost_given(
        self, options: SimpleNamespace, X: Any, y: Any, weights: Floats | None
    ) -> tuple[Ensemble, adaboost.Committee]:
        name = type(options.estimator).__name__
        if not has_fit_parameter(options.estimator, "sample_weight"):
            raise ValueError(f"{name} doesn't support sample_weight, which AdaBoost needs in fit")
        if options.algorithm == "SAMME.R" and not hasattr(options.estimator, "predict_proba"):
            raise TypeError(f"{name} has no predict_proba, which SAMME.R needs. Use SAMME.")
        classes, codes = read_label_column(options.algorithm, y, X.shape[0], weights)
        learn = adaboost_base_estimators.given_classifiers(options, X, classes, codes)
        committee = adaboost.boost_classes(options, learn, codes, len(classes), weights)
        prior = None if committee.learners else adaboost.prior_logits(codes, len(classes), weights)
        return _class_model(options.algorithm, _columns_of(X), [], classes, prior), committee

    def _figures(self, options: SimpleNamespace, committee: adaboost.Committee) -> dict[str, Any]:
        figures = super()._figures(options, committee)
        return {**figures, "_algorithm": options.algorithm, "_rate": options.learning_rate}

    def _given_stages(self, learners: list[Any], X: Any, first: int) -> Iterator[Floats]:
        scores = self._ensemble().base_score[None].repeat(X.shape[0], axis=0)
        if first == 0:
            yield scores
        for number, learner in enumerate(learners):
            shares, groups = adaboost_base_estimators.ask_classifier(
                learner, self._algorithm, X, self.classes_
            )
            vote = self.estimator_weights_[number]
            scores = scores + _voted(self._algorithm, self._rate, vote, shares)[groups]
            if number + 1 >= first:
                yield scores.copy()

    def _predict_from(self, scores: Floats) -> NDArray[Any]:
        return self._labels(scores)


@declare(ParameterTable((ESTIMATOR, *ROUNDS, LOSS, *tree_parameters.RUNNING), REFUSALS), 1)
class AdaBoostRegressor(Regressor, AdaBoost):
    """AdaBoost.R2, with scikit-learn's parameter names and defaults.

    Each learner is fitted to a sample drawn by weight, and the prediction is their weighted median.

    Attributes
    ----------
    model_ : Model
        The trained model. There is none if the estimator was boosted as given.
    estimator_weights_, estimator_errors_, normalizers_ : ndarray of shape (n_estimators,)
        Each round's vote, its mean loss, and the total by which it divided the new weights. Rounds
        that were not run have 0, 1 and 1.

    Examples
    --------
    >>> from boostcore import AdaBoostRegressor
    >>> X, y = [[x] for x in range(20)], [1.0] * 10 + [5.0] * 10
    >>> AdaBoostRegressor(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    [1.0, 5.0]
    """

    def _default_tree(self) -> Any:
        return DecisionTreeRegressor(max_depth=3)

    def _boost_trees(
        self, options: SimpleNamespace, tree: Any, data: TrainingData
    ) -> tuple[Ensemble, adaboost.Committee]:
        targets = check_targets(data.label, data.n_rows)
        goal = number_goal(tree.criterion, targets[None], data.used_rows)
        assert goal.targets is not None
        shifted = goal.targets[0]
        # A leaf is as exact as a float, and as the engine's fixed-point sums of all the rows.
        sizes = np.abs(shifted)
        resolution = sizes.max() * 2.0**-50 + float(exact_sum(sizes) / 2**58)
        learn = adaboost_base_estimators.number_trees(options, tree, data, goal)
        committee = adaboost.boost_numbers(options, learn, shifted, data.weights, resolution)
        trees, votes = Trees.join(committee.learners), np.array(committee.votes)
        return _median_model(data.schema, trees, goal.origin, votes), committee

    def _boost_given(
        self, options: SimpleNamespace, X: Any, y: Any, weights: Floats | None
    ) -> tuple[Ensemble, adaboost.Committee]:
        targets = check_targets(y, X.shape[0])
        learn = adaboost_base_estimators.given_regressors(options, X, targets)
        committee = adaboost.boost_numbers(options, learn, targets, weights)
        return _median_model(_columns_of(X), Trees.empty(), np.zeros(1), np.empty(0)), committee

    def _given_stages(self, learners: list[Any], X: Any, first: int) -> Iterator[Floats]:
        # To the median, each learner is a tree with a leaf for every row.
        values = np.concatenate([adaboost_base_estimators.ask_regressor(it, X) for it in learners])
        n_rows, count = len(values) // len(learners), len(learners)
        trees = replace(Trees.empty(), values=values[:, None], starts=np.arange(count + 1) * n_rows)
        leaves = np.arange(n_rows, dtype=np.int32)[:, None].repeat(count, axis=1)
        return staged_medians(trees, self.estimator_weights_, leaves, range(first, count + 1))

    def _predict_from(self, scores: Floats) -> NDArray[Any]:
        return self._predictions(scores)


def read_label_column(
    algorithm: str, y: Any, n_rows: int, weights: Floats | None
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    used_rows = None if weights is None or weights.all() else weights > 0
    classes, codes = encode_labels(y, n_rows, used_rows)
    if algorithm == "classic" and len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported by algorithm='classic', but y has "
            f"{len(classes)} classes. Use 'SAMME'."
        )
    return classes, codes


def _voted(algorithm: str, rate: float, vote: float, shares: Floats) -> Floats:
    return adaboost.as_scores(algorithm, adaboost.class_logits(algorithm, rate, vote, shares))


def _class_model(
    algorithm: str, schema: Schema, trees: list[Trees], classes: NDArray[Any], prior: Floats | None
) -> Ensemble:
    start = adaboost.as_scores(algorithm, np.zeros((1, len(classes))) if prior is None else prior)
    binary_link = "half_logit" if algorithm == "classic" else "logistic"
    return Ensemble(
        schema=schema,
        trees=Trees.join(trees) if trees else Trees.empty(),
        base_score=start[0],
        link=binary_link if len(classes) == 2 else "softmax",
        objective=f"adaboost:{algorithm}",
        trees_per_round=1,
        classes=classes,
    )


def _median_model(schema: Schema, trees: Trees, origin: Floats, votes: Floats) -> Ensemble:
    return Ensemble(
        schema=schema,
        trees=trees,
        base_score=origin,
        link="identity",
        objective="adaboost:R2",
        trees_per_round=1,
        tree_weights=votes,
    )


def _refuse_tree_options(options: SimpleNamespace) -> None:
    for parameter in (tree_parameters.TREE_METHOD, tree_parameters.MAX_BIN):
        if (value := getattr(options, parameter.name)) != parameter.default:
            raise ValueError(
                f"{parameter.name}={value!r} is for boostcore's own trees, but "
                f"{options.estimator!r} is boosted as given. Leave it out."
            )


def _indexable(X: Any) -> Any:
    """Return the table as it is, unless it lacks a shape or rows cannot be taken from it."""
    if is_sparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    X = X if is_frame(X) else to_array(X)
    if not X.shape:
        raise ValueError("X is a single value; give a table of rows")
    return X


def _columns_of(X: Any) -> Schema:
    if is_frame(X):
        table = open_table(X, exact=False)
        return Schema(table.n_columns, table.names, {}, math.nan)
    return Schema(X.shape[1] if len(X.shape) > 1 else 1, None, {}, math.nan)
