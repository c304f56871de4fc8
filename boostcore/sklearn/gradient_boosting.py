"""First-order boosting behind the names and defaults of scikit-learn's classes."""

import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import train_test_split

from boostcore.common.types import Floats, Mask
from boostcore.data.targets.vectors import check_targets, encode_labels, match_labels
from boostcore.data.training_data import TrainingData, read_training_data
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators.base import declare
from boostcore.estimators.prediction import StagedClasses, StagedNumbers
from boostcore.learners.friedman import FriedmanLearner, FriedmanSettings, LossHistory
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.losses import friedman as losses
from boostcore.sklearn import gradient_boosting_parameters
from boostcore.sklearn.ensemble import IndexedEstimator, Relabelled
from boostcore.sklearn.gradient_boosting_callbacks import LossTable, StopOnStall, UserMonitor
from boostcore.sklearn.gradient_boosting_init import fit_start
from boostcore.sklearn.tree_parameters import cart_settings, choose_seed
from boostcore.sklearn.trees.growth import record_fit
from boostcore.sklearn.trees.members import StepTree
from boostcore.sklearn.trees.partial_dependence import sum_over_paths
from boostcore.training.loop import Run, TrainingCallback, run_rounds
from boostcore.training.progress import warn_once_if_serial


class GradientBoosting(IndexedEstimator):
    """What `GradientBoostingClassifier` and `GradientBoostingRegressor` share."""

    learning_rate: Any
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
        resumes = options.warm_start and self.__sklearn_is_fitted__()
        seed = self._key if resumes and options.random_state is None else choose_seed(options)
        threads = resolve_threads(options.n_jobs)
        data = read_training_data(self._training_table(X), y, weight=sample_weight, threads=threads)
        if monitor is not None or not (options.init is None or isinstance(options.init, str)):
            data.detach(table=True)  # The user's code could change the inputs in place.
        targets = self._read_targets(data, resumes)
        settings, objective = _translate(options, data, targets, seed)
        # A warm start compares this, to tell whether the same rows are held out again.
        held_out = settings.held_out
        checksum = 0 if held_out is None else zlib.crc32(targets.values[held_out].tobytes())
        if resumes:
            history = self._resumed_history(options, objective, checksum)
            start, init = self._ensemble(), self._init
        else:
            data.schema.refuse_ambiguity()
            (start, init), history = fit_start(options.init, data, objective), LossHistory()
        if start.schema is not data.schema:
            data = data.with_schema(start.schema)
        learner = FriedmanLearner(settings, objective, data, start, history)
        earlier_fits = self._records() if resumes else []

        card = self._card(options, data.sample())

        def commit() -> Any:
            model, fits = learner.latest(), list(earlier_fits)
            if model.n_trees > start.n_trees:
                fits.append(record_fit(start.n_trees, vars(options), learner.tallies, data.matrix))
            return self._commit(
                model.with_card(card),
                _fits=fits,
                max_features_=settings.cart.tree.features_per_node,
                _init=init,
                _key=seed,
                _held_out_checksum=checksum,
                _losses={name: np.array(values) for name, values in vars(history).items()},
                _sampled=options.subsample < 1 or (resumes and self._sampled),
            )

        callbacks: list[TrainingCallback] = [LossTable(history, options)] if options.verbose else []
        if monitor is not None:
            callbacks.append(UserMonitor(monitor, commit, learner, data.source.table))
        if options.n_iter_no_change:
            callbacks.append(StopOnStall(history, options.n_iter_no_change, options.tol))
        run = Run([learner], options.n_estimators - learner.first_round, options.learning_rate)
        before = dict(vars(self))
        try:
            run_rounds(run, callbacks)
            return commit()
        except BaseException:
            self.__dict__ = before  # The unfinished fit may have been committed for a monitor.
            raise

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Find the leaf that each row reaches in each tree. ``X`` is as for `predict`.

        Returns
        -------
        ndarray of int32, shape (rows, rounds), or for a classifier (rows, rounds, trees per round)
            Node numbers within each tree, whose root is 0.
        """
        leaves, model = self._leaves(X, self._own_rounds()), self._ensemble()
        return leaves if model.classes is None else leaves.reshape(len(leaves), -1, model.n_outputs)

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
        """How far each round lowered the out-of-bag loss, which `oob_scores_` holds."""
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
        """The trees, rounds by trees. Each is also the `Model` of what it adds to the score."""
        # Tools multiply the values in a ``tree_`` by the rate that the estimator has now.
        rate = gradient_boosting_parameters.LEARNING_RATE.read(self.learning_rate)
        model, kept, key = self._ensemble(), self._kept_members(), (self._stands_in(), rate)
        if key not in kept:
            numbers = range(model.n_trees)[model.trees_of(self._own_rounds())]
            trees = [
                StepTree(Model(_single_tree(model, it)), self._growth_of(it), *key)
                for it in numbers
            ]
            kept[key] = np.array(trees, dtype=object).reshape(-1, model.n_outputs)
        members: NDArray[np.object_] = kept[key]
        return members

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in squared error over the splits of all rounds."""
        model = self._ensemble()
        first = model.trees.starts[model.trees_of(self._own_rounds()).start]
        nodes = model.trees.nodes[first:]
        splits = nodes[nodes["left"] > 0]
        gains = np.bincount(splits["feature"], splits["gain"], model.n_features)
        return gains / (gains.sum() or 1.0)

    # Converters and explainers call the next private methods of scikit-learn's.

    def _raw_predict(self, X: Any) -> Floats:
        return self._scores(self._ensemble(), X)

    def _raw_predict_init(self, X: Any) -> Floats:
        return self._ensemble().scores_of(X, self.n_jobs, (0, self._own_rounds()[0]), None)

    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Floats:
        """Serve ``partial_dependence(method="recursion")``, which leaves out the constant start."""
        model = self._ensemble()
        if model.coefficients is not None:
            raise ValueError("method='recursion' cannot follow a linear init; use method='brute'")
        return sum_over_paths(model, grid, target_features)

    @abstractmethod
    def _read_targets(self, data: TrainingData, resumes: bool) -> Targets: ...

    @abstractmethod
    def _constant_estimator(self, scores: Floats) -> Any:
        """Return a fitted scikit-learn estimator that predicts what these raw scores stand for."""

    def _resumed_history(
        self, options: SimpleNamespace, loss: Objective, checksum: int
    ) -> LossHistory:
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
        history = LossHistory(**{name: values.tolist() for name, values in self._losses.items()})
        if (checksum, loss.name) != (self._held_out_checksum, self.model_.objective):
            history.held_out = [np.nan] * self.n_estimators_  # They are of other rows or losses.
        return history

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
        return islice(super()._stages(X), *self._own_rounds())


def _translate(
    options: SimpleNamespace, data: TrainingData, targets: Targets, seed: int
) -> tuple[FriedmanSettings, losses.FriedmanObjective]:
    training, held_out = data.used_rows, None
    if options.n_iter_no_change:
        held_out = _hold_out(targets, training, options.validation_fraction, seed)
        training = ~held_out if training is None else training & ~held_out
    kind = (losses.REGRESSION_LOSSES | losses.BINARY_LOSSES)[options.loss]
    if targets.classes is not None and len(targets.classes) > 2:
        kind = losses.Multinomial
        if options.loss not in kind.names:
            raise ValueError(
                f"loss={options.loss!r} is only suitable for a binary classification problem, but "
                f"y has {len(targets.classes)} classes. Use loss='log_loss'."
            )
    n_training = data.n_rows if training is None else int(np.count_nonzero(training))
    cart = cart_settings(options, n_training, data.n_features)
    objective = kind(options.loss, targets, training, cart.threads, getattr(options, "alpha", 0.0))
    return FriedmanSettings(cart, seed, options.subsample, held_out), objective


def _hold_out(targets: Targets, used_rows: Mask | None, fraction: float, seed: int) -> Mask:
    """Choose the validation rows among those in use, as scikit-learn does from the same seed."""
    n_rows = len(targets.values)
    rows = np.arange(n_rows) if used_rows is None else np.flatnonzero(used_rows)
    strata = None if targets.classes is None else targets.values[rows]
    kept, chosen = train_test_split(
        rows, test_size=fraction, random_state=seed % 2**32, stratify=strata
    )
    if targets.classes is not None and len(np.unique(targets.values[kept])) < len(targets.classes):
        raise ValueError(
            "The training data after the early stopping split is missing some classes. Lower "
            "validation_fraction, or try another random_state."
        )
    held_out = np.zeros(n_rows, np.bool_)
    held_out[chosen] = True
    return held_out


def _single_tree(model: Ensemble, number: int) -> Ensemble:
    return Ensemble(
        schema=model.schema,
        trees=replace(model.trees.slice(number, number + 1), outputs=np.zeros(1, np.int32)),
        base_score=np.zeros(1),
        link="identity",
        objective=model.objective,
        trees_per_round=1,
    )


@declare(gradient_boosting_parameters.CLASSIFIER)
class GradientBoostingClassifier(Relabelled, StagedClasses, GradientBoosting):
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

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield the raw scores after each round, with one column even for two classes."""
        return self._stages(X)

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
class GradientBoostingRegressor(StagedNumbers, GradientBoosting):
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

    def _read_targets(self, data: TrainingData, resumes: bool) -> Targets:
        return Targets(check_targets(data.label, data.n_rows), data.weights)

    def _constant_estimator(self, scores: Floats) -> Any:
        return DummyRegressor().fit(np.zeros((1, self.n_features_in_)), scores.copy())
