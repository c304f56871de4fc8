"""AdaBoost behind the names and defaults of scikit-learn's classes."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from boostcore.common.handle import record_of
from boostcore.common.lazy import cached_property
from boostcore.common.messages import Refusal, rewording, warn
from boostcore.common.types import Floats
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import is_frame, open_table
from boostcore.data.schema import Schema
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.vectors import check_targets, check_weights, encode_labels
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.trees import Trees
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators.base import Rounds, declare, read_data
from boostcore.estimators.prediction import StagedClasses, StagedNumbers
from boostcore.learners import adaboost
from boostcore.learners.adaboost import AdaBoostLearner, AdaBoostSettings, R2Learner, SammeLearner
from boostcore.learners.cart import CartSettings, class_target, number_target
from boostcore.learners.class_weights import weigh_classes
from boostcore.learners.leaf_tallies import LeafTallies
from boostcore.model.ensemble import Ensemble
from boostcore.model.median import staged_medians
from boostcore.model.model import Model
from boostcore.objectives.base import Targets
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import POSITIVE, Choice, Integer, OrNone, Trainable
from boostcore.parameters.shared import CLASS_WEIGHT
from boostcore.sklearn import adaboost_base_estimators as base_estimators
from boostcore.sklearn import tree_parameters
from boostcore.sklearn.ensemble import TreeEnsemble
from boostcore.sklearn.trees.growth import record_fit
from boostcore.sklearn.trees.members import VotingTree
from boostcore.sklearn.trees.node_arrays import impurity_importances
from boostcore.training.loop import Run, run_rounds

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
    _default_tree: ClassVar[Any]
    _learners: list[Any] | None = None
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
        default = self._default_tree
        template = copy.copy(default) if options.estimator is None else clone(options.estimator)
        if on_engine := base_estimators.runs_on_engine(template, type(default)):
            categorical = getattr(template, "categorical_features", None)
            table = self._training_table(X, categorical)
            data = read_data(table, y, sample_weight, options.n_jobs, categorical)
            settings = _translate(options, base_estimators.translate_tree(options, template, data))
            tallies = LeafTallies(resolve_threads(options.n_jobs))
            learner = self._tree_learner(settings, template, data, tallies)
        else:
            _refuse_tree_options(options)
            warn_if_reordered(X, y=y, sample_weight=sample_weight)
            X = _indexable(X)
            weights = check_weights(sample_weight, X.shape[0])
            learner = self._given_learner(_translate(options, None), template, X, y, weights)
        run = run_rounds(Run([learner], options.n_estimators, options.learning_rate), [])
        if not run.n_rounds:
            warn(
                "The first learner is no better than guessing, so the model predicts the class "
                "prior. Use a stronger estimator, such as DecisionTreeClassifier(max_depth=2)."
            )
        model, rounds = learner.latest(), learner.rounds
        fits = []
        if on_engine:
            model = model.with_card(self._card(options, data.sample()))
            shares = np.concatenate(rounds.shares) if rounds.shares else np.empty((0, 0))
            facts = vars(template), tallies, data.matrix
            fits.append(record_fit(0, *facts, shares=shares, seed=settings.seed))
        unused = options.n_estimators - run.n_rounds  # scikit-learn pads its arrays for these.
        self._commit(
            model,
            estimator_=template,
            _fits=fits,
            _learners=None if on_engine else rounds.learners,
            _outline=None if on_engine else Model(model),
            estimator_weights_=np.array(rounds.votes + [0.0] * unused),
            estimator_errors_=np.array(rounds.errors + [1.0] * unused),
            normalizers_=np.array(rounds.normalizers + [1.0] * unused),
            **self._voting_rule(options),
        )
        if not on_engine:
            del self.model_
        return self

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield what ``score`` would return after each round."""
        warn_if_reordered(X, y=y, sample_weight=sample_weight)
        for predictions in self.staged_predict(X):
            yield self._measure(y, predictions, sample_weight)

    @cached_property
    def model_(self) -> Model:
        """The trained model, unless the estimator was boosted as given."""
        if self.__sklearn_is_fitted__():
            raise AttributeError(
                f"this {type(self).__name__} boosted {self.estimator_!r} as given, so it has no "
                "model_ to export, plot or go on from. Only decision trees become a Model."
            )
        return super().model_

    @property
    def estimators_(self) -> Sequence[Any]:
        """The weak learners that were kept, each of which can predict alone."""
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
    def _tree_learner(
        self, settings: AdaBoostSettings, tree: Any, data: TrainingData, tallies: LeafTallies
    ) -> AdaBoostLearner: ...

    @abstractmethod
    def _given_learner(
        self, settings: AdaBoostSettings, estimator: Any, X: Any, y: Any, weights: Floats | None
    ) -> AdaBoostLearner: ...

    @abstractmethod
    def _given_stages(self, learners: list[Any], X: Any, first: int) -> Iterator[Floats]:
        """Yield the scores of the first ``first`` learners, then with one more at a time."""

    def _voting_rule(self, options: SimpleNamespace) -> dict[str, Any]:
        """Return the attributes that `_given_stages` needs besides the votes."""
        return {}

    def _tree_parameters(self) -> dict[str, Any]:
        return dict(vars(self.estimator_))

    def _ensemble(self) -> Ensemble:
        return record_of(vars(self).get("_outline") or self.model_)

    def _scores(self, model: Ensemble, X: Any) -> Floats:
        if self._learners is None:
            return super()._scores(model, X)
        return next(self._given_stages(self._learners, _indexable(X), len(self._learners)))

    def _stages(self, X: Any) -> Iterator[Floats]:
        if self._learners is None:
            yield from super()._stages(X)
        else:
            yield from self._given_stages(self._learners, _indexable(X), 1)

    def _leaves(self, X: Any, rounds: Rounds = None) -> NDArray[np.int32]:
        if self._learners is not None:
            raise ValueError(
                "apply needs boostcore's trees, but the estimator was boosted as given"
            )
        return super()._leaves(X, rounds)


@declare(ParameterTable((ESTIMATOR, *ROUNDS, ALGORITHM, *tree_parameters.RUNNING), REFUSALS), 1)
class AdaBoostClassifier(StagedClasses, AdaBoost):
    """An AdaBoost classifier, with scikit-learn's parameter names and defaults.

    Probabilities come from the sum of the votes, which scikit-learn divides by their total first.
    With two classes that sum is the second's log odds, or half of them under the classic algorithm.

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

    _default_tree = DecisionTreeClassifier(max_depth=1)
    _tree_class = VotingTree
    _algorithm: str
    _rate: float

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield what `decision_function` would return after each round."""
        yield from map(self._decisions, self._stages(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = vars(self).get("algorithm") != "classic"
        return tags

    def _tree_learner(
        self, settings: AdaBoostSettings, tree: Any, data: TrainingData, tallies: LeafTallies
    ) -> SammeLearner:
        classes, codes = _read_classes(settings.algorithm, data.label, data.n_rows, data.weights)
        by_error = settings.algorithm == "classic" and self.estimator is None
        target = class_target("error" if by_error else tree.criterion, [codes], [len(classes)])
        counted = None if data.used_rows is None else data.used_rows.astype(np.float64)
        factors = weigh_classes(CLASS_WEIGHT.read(tree.class_weight), [classes], [codes], counted)
        fit_round = adaboost.class_trees(settings, data, target, factors, tallies)
        return SammeLearner(settings, data.schema, Targets(codes, data.weights, classes), fit_round)

    def _given_learner(
        self, settings: AdaBoostSettings, estimator: Any, X: Any, y: Any, weights: Floats | None
    ) -> SammeLearner:
        name = type(estimator).__name__
        if not has_fit_parameter(estimator, "sample_weight"):
            raise ValueError(f"{name} doesn't support sample_weight, which AdaBoost needs in fit")
        if settings.algorithm == "SAMME.R" and not hasattr(estimator, "predict_proba"):
            raise TypeError(f"{name} has no predict_proba, which SAMME.R needs. Use SAMME.")
        classes, codes = _read_classes(settings.algorithm, y, X.shape[0], weights)
        fit_round = base_estimators.given_classifiers(settings, estimator, X, classes, codes)
        return SammeLearner(settings, _columns_of(X), Targets(codes, weights, classes), fit_round)

    def _voting_rule(self, options: SimpleNamespace) -> dict[str, Any]:
        return {"_algorithm": options.algorithm, "_rate": options.learning_rate}

    def _given_stages(self, learners: list[Any], X: Any, first: int) -> Iterator[Floats]:
        scores = self._ensemble().base_score[None].repeat(X.shape[0], axis=0)
        if first == 0:
            yield scores
        algorithm, votes = self._algorithm, self.estimator_weights_
        for number, learner in enumerate(learners):
            shares, groups = base_estimators.ask_classifier(learner, algorithm, X, self.classes_)
            logits = adaboost.class_logits(algorithm, self._rate, votes[number], shares)
            scores = scores + adaboost.as_scores(algorithm, logits)[groups]
            if number + 1 >= first:
                yield scores.copy()


@declare(ParameterTable((ESTIMATOR, *ROUNDS, LOSS, *tree_parameters.RUNNING), REFUSALS), 1)
class AdaBoostRegressor(StagedNumbers, AdaBoost):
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

    _default_tree = DecisionTreeRegressor(max_depth=3)

    def _tree_learner(
        self, settings: AdaBoostSettings, tree: Any, data: TrainingData, tallies: LeafTallies
    ) -> R2Learner:
        values = check_targets(data.label, data.n_rows)
        with rewording(tree_parameters.WORDING):
            target = number_target(tree.criterion, values[None], data.used_rows)
        assert target.targets is not None
        shifted = Targets(target.targets[0], data.weights)
        fit_round = adaboost.number_trees(settings, data, target, tallies)
        return R2Learner(settings, data.schema, shifted, fit_round, target.origin[0])

    def _given_learner(
        self, settings: AdaBoostSettings, estimator: Any, X: Any, y: Any, weights: Floats | None
    ) -> R2Learner:
        values = check_targets(y, X.shape[0])
        fit_round = base_estimators.given_regressors(settings.seed, estimator, X, values)
        return R2Learner(settings, _columns_of(X), Targets(values, weights), fit_round)

    def _given_stages(self, learners: list[Any], X: Any, first: int) -> Iterator[Floats]:
        # The median works on trees, so each learner poses as a tree with a leaf for every row.
        values = np.concatenate([base_estimators.ask_regressor(it, X) for it in learners])
        n_rows, count = len(values) // len(learners), len(learners)
        trees = replace(Trees.empty(), values=values[:, None], starts=np.arange(count + 1) * n_rows)
        leaves = np.arange(n_rows, dtype=np.int32)[:, None].repeat(count, axis=1)
        return staged_medians(trees, self.estimator_weights_, leaves, range(first, count + 1))


def _translate(options: SimpleNamespace, trees: CartSettings | None) -> AdaBoostSettings:
    algorithm, loss = vars(options).get("algorithm", "R2"), vars(options).get("loss", LOSS.default)
    return AdaBoostSettings(algorithm, loss, tree_parameters.choose_seed(options), trees)


def _read_classes(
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
