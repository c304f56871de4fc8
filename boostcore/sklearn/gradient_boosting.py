"""First-order boosting behind the names and defaults of scikit-learn's classes."""

import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import islice
from types import SimpleNamespace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor

from boostcore.common.types import Floats
from boostcore.data.targets.vectors import check_targets, encode_labels, match_labels
from boostcore.data.training_data import TrainingData, read_training_data
from boostcore.engine.base.trees import Trees
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators.base import Classifier, Regressor, declare
from boostcore.learners.friedman import Losses, StagewiseBooster
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.objectives.base import Targets
from boostcore.objectives.losses.friedman import Loss, choose_loss
from boostcore.sklearn import gradient_boosting_parameters
from boostcore.sklearn.ensemble import IndexedEstimator
from boostcore.sklearn.gradient_boosting_callbacks import LossTable, NoChange, hold_out
from boostcore.sklearn.gradient_boosting_init import fit_start
from boostcore.sklearn.tree_parameters import count_features, fit_key
from boostcore.training.monitors import Monitor, Run, run_rounds
from boostcore.training.progress import warn_once_if_serial

# Kept apart from the estimators, so that looking at their trees adds nothing to a pickle.
_SINGLE_TREES: WeakKeyDictionary[Ensemble, NDArray[np.object_]] = WeakKeyDictionary()


class GradientBoosting(IndexedEstimator):
    """What `GradientBoostingClassifier` and `GradientBoostingRegressor` share."""

    max_features_: int
    _init: Any
    _key: int
    _held_out_checksum: int
    _losses: dict[str, Floats]
    _sampled: bool

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Callable[[int, Self, dict[str, Any]], Any] | None = None,
    ) -> Self:
        """Train a model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of dicts
            The features. Text and category columns are categorical.
        y : array-like of shape (rows,)
            Numbers for a regressor; labels of any type for a classifier.
        sample_weight : array-like of shape (rows,), optional
            A weight of k counts as k copies of the row.
        monitor : callable, optional
            Called after each round with its number, counted from 0, the estimator as fitted so
            far, and a dict of ``i``, ``X``, ``y``, ``sample_weight``, ``sample_mask`` and
            ``raw_predictions``. Training stops if it returns True.

        Returns
        -------
        self
        """
        options = self._read_parameters()
        if monitor is not None and not callable(monitor):
            raise TypeError(f"monitor is {monitor!r}; it must be callable")
        gradient_boosting_parameters.warn_if_unused(options)
        if options.n_jobs != 1:
            warn_once_if_serial()
        threads = resolve_threads(options.n_jobs)
        resumes = options.warm_start and self.__sklearn_is_fitted__()
        key = self._key if resumes and options.random_state is None else fit_key(options)
        data = read_training_data(X, y, weight=sample_weight)
        if monitor is not None or not (options.init is None or isinstance(options.init, str)):
            data.detach(table=True)  # the user's code could change the inputs in place
        targets = self._read_targets(data, resumes)

        training, held_out, checksum = data.used_rows, None, 0
        if options.n_iter_no_change:
            held_out = hold_out(targets, training, options.validation_fraction, key)
            training = ~held_out if training is None else training & ~held_out
            checksum = zlib.crc32(targets.values[held_out].tobytes())
        loss = choose_loss(options.loss, targets)(
            targets, training, threads, getattr(options, "alpha", 0.0)
        )
        if resumes:
            start, init, losses = (
                self._ensemble(),
                self._init,
                self._resume(options, loss, checksum),
            )
        else:
            data.schema.check_settled()
            (start, init), losses = fit_start(options.init, data, loss), Losses()
        if start.schema is not data.schema:
            data = data.with_schema(start.schema)
        booster = StagewiseBooster(options, data, loss, start, losses, held_out, key, threads)

        def commit(rounds: list[Trees]) -> None:
            self._commit(
                booster.model(rounds),
                max_features_=count_features(options.max_features, data.n_features),
                _init=init,
                _key=key,
                _held_out_checksum=checksum,
                _losses={name: np.array(values) for name, values in vars(losses).items()},
                _sampled=options.subsample < 1 or (resumes and self._sampled),
            )

        n_rounds = options.n_estimators - len(losses.in_bag)
        monitors: list[Monitor] = [LossTable(losses, options)] if options.verbose else []
        if monitor is not None:
            monitors.append(_UserMonitor(monitor, self, commit, booster, data, loss))
        if options.n_iter_no_change:
            monitors.append(no_change := NoChange(losses, options.n_iter_no_change, options.tol))
            n_rounds = 0 if no_change.stalled else n_rounds
        before = dict(vars(self))
        try:
            commit(run_rounds(booster.rounds(), n_rounds, monitors).rounds)
        except BaseException:
            self.__dict__ = before  # a monitor is shown the unfinished fit
            raise
        return self

    @property
    def n_estimators_(self) -> int:
        """The number of rounds, which early stopping may leave below ``n_estimators``."""
        return len(self.train_score_)

    @property
    def n_trees_per_iteration_(self) -> int:
        """The number of trees in a round: one per class for three or more, and otherwise 1."""
        return self._ensemble().n_outputs

    @property
    def train_score_(self) -> Floats:
        """The mean loss after each round on the rows that it drew."""
        self._ensemble()
        return self._losses["in_bag"]

    @property
    def oob_scores_(self) -> Floats:
        """The mean loss after each round on the rows that it left out."""
        return self._out_of_bag("out_of_bag")

    @property
    def oob_improvement_(self) -> Floats:
        """How far each of `oob_scores_` lies below the one before, or the first below the start."""
        return self._out_of_bag("improvement")

    @property
    def oob_score_(self) -> float:
        """The last of `oob_scores_`."""
        return float(self.oob_scores_[-1])

    @property
    def init_(self) -> Any:
        """What predicts before the first round: a fitted estimator, or "zero"."""
        model = self._ensemble()
        return self._constant_estimator(model.base_score) if self._init is None else self._init

    @property
    def estimators_(self) -> NDArray[np.object_]:
        """Rounds by trees: a `Model` of each tree, which predicts what it adds to the raw score."""
        model = self._ensemble()
        if model not in _SINGLE_TREES:
            numbers = range(model.n_trees)[model.trees_of(self._own_rounds())]
            singles = np.array(
                [Model(_single_tree(model, number)) for number in numbers], dtype=object
            )
            _SINGLE_TREES[model] = singles.reshape(-1, model.n_outputs)
        return _SINGLE_TREES[model]

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in squared error over the splits of all rounds."""
        model = self._ensemble()
        first = model.trees.starts[model.trees_of(self._own_rounds()).start]
        nodes = model.trees.nodes[first:]
        splits = nodes[nodes["left"] > 0]
        gains = np.bincount(splits["feature"], splits["gain"], model.n_features)
        return gains / (gains.sum() or 1.0)

    @abstractmethod
    def _read_targets(self, data: TrainingData, resumes: bool) -> Targets: ...

    @abstractmethod
    def _constant_estimator(self, scores: Floats) -> Any:
        """Return a fitted scikit-learn estimator that predicts what these raw scores stand for."""

    def _resume(self, options: SimpleNamespace, loss: Loss, checksum: int) -> Losses:
        """Check that a warm start can go on from the model, and return the losses so far."""
        if options.n_estimators < self.n_estimators_:
            raise ValueError(
                f"n_estimators={options.n_estimators} must be larger or equal to the "
                f"{self.n_estimators_} rounds that the model has, when warm_start is True"
            )
        if loss.link != self._ensemble().link:
            raise ValueError(
                f"warm_start cannot go on with loss={loss.name!r} from a model of "
                f"loss={self.model_.objective!r}, whose scores are on another scale"
            )
        losses = Losses(**{name: values.tolist() for name, values in self._losses.items()})
        if (checksum, loss.name) != (self._held_out_checksum, self.model_.objective):
            losses.held_out = [np.nan] * self.n_estimators_  # they say nothing of this fit
        return losses

    def _out_of_bag(self, name: str) -> Floats:
        self._ensemble()
        if not self._sampled:
            raise AttributeError("out-of-bag scores are only defined when subsample is below 1")
        return self._losses[name]

    def _own_rounds(self) -> tuple[int, int]:
        """Return the range of the model's rounds that follow those of ``init``."""
        n_rounds = self._ensemble().n_rounds
        return n_rounds - self.n_estimators_, n_rounds

    def _stages(self, X: Any) -> Iterator[Floats]:
        model = self._ensemble()
        stages = model.staged_scores(model.schema.encode(X), self.n_jobs)
        return islice(stages, *self._own_rounds())


class _UserMonitor(Monitor):
    """Calls the ``monitor`` of ``fit`` as scikit-learn does."""

    def __init__(
        self,
        monitor: Callable[[int, Any, dict[str, Any]], Any],
        estimator: GradientBoosting,
        commit: Callable[[list[Trees]], None],
        booster: StagewiseBooster,
        data: TrainingData,
        loss: Loss,
    ) -> None:
        self._monitor, self._estimator = monitor, estimator
        self._commit, self._booster = commit, booster
        self._rows = {"X": data.source.table, "y": loss.values.copy()}
        self._rows["sample_weight"] = loss.masses.copy()

    def after_round(self, run: Run) -> bool:
        self._commit(run.rounds)
        estimator, scores, bag = self._estimator, self._booster.scores, self._booster.bag
        number = estimator.n_estimators_ - 1
        mask = np.ones(scores.shape[1], np.bool_) if bag is None else bag.copy()
        state = {"i": number, "raw_predictions": scores.T.copy(), "sample_mask": mask}
        return bool(self._monitor(number, estimator, self._rows | state))


def _single_tree(model: Ensemble, number: int) -> Ensemble:
    tree = model.trees.slice(number, number + 1)
    return Ensemble(
        schema=model.schema,
        trees=Trees(tree.nodes, tree.values, tree.starts, np.zeros(1, np.int32), tree.categories),
        base_score=np.zeros(1),
        link="identity",
        objective=model.objective,
        trees_per_round=1,
    )


@declare(gradient_boosting_parameters.CLASSIFIER)
class GradientBoostingClassifier(Classifier, GradientBoosting):
    """Friedman's gradient boosting for classes, with scikit-learn's parameter names and defaults.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    classes_ : ndarray
        The labels, ascending and in their own type.
    max_features_ : int
        The number of features that a node draws.

    Examples
    --------
    >>> from boostcore import GradientBoostingClassifier
    >>> X, y = [[size] for size in range(20)], ["small"] * 10 + ["large"] * 10
    >>> GradientBoostingClassifier().fit(X, y).predict([[3], [17]]).tolist()
    ['small', 'large']
    """

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the most probable label.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._labels(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """Predict each class's probability, rows by ``classes_``. ``X`` is as for `predict`."""
        scores = self._scores(X)
        return self._ensemble().probabilities(scores)

    def predict_log_proba(self, X: Any) -> Floats:
        """Predict the logarithms of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def decision_function(self, X: Any) -> Floats:
        """Predict raw scores: one per class, or for two classes the second's log odds.

        Under the exponential loss the score is half the log odds. ``X`` is as for `predict`.
        """
        return self._decisions(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield what `predict` would give after each round."""
        return map(self._labels, self._stages(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict_proba` would give after each round."""
        return map(self._ensemble().probabilities, self._stages(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield the raw scores after each round, with one column even for two classes."""
        return self._stages(X)

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Find the leaf that each row reaches in each tree. ``X`` is as for `predict`.

        Returns
        -------
        ndarray of int32, shape (rows, rounds, trees per round)
            Node numbers within each tree, whose root is 0.
        """
        leaves = self._leaves(X, self._own_rounds())
        return leaves.reshape(len(leaves), -1, self.n_trees_per_iteration_)

    def _read_targets(self, data: TrainingData, resumes: bool) -> Targets:
        classes, codes = encode_labels(data.label, data.n_rows, data.used_rows)
        if resumes:
            codes = match_labels(classes, self.classes_, len(classes), "y")[codes]
            classes = self.classes_
        return Targets(codes, data.weights, classes)

    def _constant_estimator(self, scores: Floats) -> Any:
        priors = self._ensemble().probabilities(scores[None].copy())[0]
        codes = np.arange(len(priors))
        return DummyClassifier().fit(np.zeros((len(codes), self.n_features_in_)), codes, priors)


@declare(gradient_boosting_parameters.REGRESSOR)
class GradientBoostingRegressor(Regressor, GradientBoosting):
    """Friedman's gradient boosting for numbers, with scikit-learn's parameter names and defaults.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    max_features_ : int
        The number of features that a node draws.

    Examples
    --------
    >>> from boostcore import GradientBoostingRegressor
    >>> X, y = [[0], [1], [2], [3]], [1.0, 1.0, 5.0, 5.0]
    >>> GradientBoostingRegressor().fit(X, y).predict([[0.5], [2.5]]).round(2)
    array([1., 5.])
    """

    def predict(self, X: Any) -> Floats:
        """Predict a value for each row.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._predictions(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict` would give after each round."""
        return map(self._predictions, self._stages(X))

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Find the leaf that each row reaches in each tree. ``X`` is as for `predict`.

        Returns
        -------
        ndarray of int32, shape (rows, rounds)
            Node numbers within each tree, whose root is 0.
        """
        return self._leaves(X, self._own_rounds())

    def _read_targets(self, data: TrainingData, resumes: bool) -> Targets:
        return Targets(check_targets(data.label, data.n_rows), data.weights)

    def _constant_estimator(self, scores: Floats) -> Any:
        return DummyRegressor().fit(np.zeros((1, self.n_features_in_)), scores.copy())
