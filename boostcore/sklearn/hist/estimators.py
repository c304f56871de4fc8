"""`HistGradientBoostingClassifier` and `HistGradientBoostingRegressor`."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import rewording
from boostcore.common.types import Floats, Mask
from boostcore.data.targets.vectors import check_targets, encode_labels
from boostcore.data.training_data import TrainingData
from boostcore.estimators.base import Estimator, declare, read_data
from boostcore.estimators.prediction import StagedClasses, StagedNumbers
from boostcore.estimators.validation_data import read_validation_sets
from boostcore.learners.class_weights import weigh_classes
from boostcore.learners.newton.learner import NewtonLearner
from boostcore.learners.newton.warm_start import read_classes
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.objectives.base import Targets
from boostcore.sklearn.category_columns import as_declared
from boostcore.sklearn.ensemble import Relabelled
from boostcore.sklearn.hist import parameters, stopping
from boostcore.sklearn.hist.predictors import TreePredictor, list_predictors
from boostcore.sklearn.hist.report import Report
from boostcore.sklearn.hist.stopping import KnownScores, Measure, StopOnStall, WatchedTable
from boostcore.sklearn.hist.translation import WORDING, make_objective, translate
from boostcore.sklearn.trees.partial_dependence import sum_over_paths
from boostcore.training.evaluation import read_validation_set
from boostcore.training.loop import Run, run_rounds
from boostcore.training.progress import warn_once_if_serial


class HistGradientBoosting(Estimator, ABC):
    """What `HistGradientBoostingClassifier` and `HistGradientBoostingRegressor` share."""

    do_early_stopping_: bool
    train_score_: Floats
    validation_score_: Floats
    _random_seed: int
    _has_weights: bool

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train a model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of dicts
            The features. Text and category columns are categorical.
        y : array-like of shape (rows,)
            Numbers for a regressor; labels of any type for a classifier.
        sample_weight : array-like of shape (rows,), optional
            The rows' weights. A row of weight 0 is removed.
        X_val, y_val, sample_weight_val : optional
            The rows that early stopping watches, in place of ``validation_fraction``.

        Returns
        -------
        self
        """
        began, options = time.monotonic(), self._read_parameters()
        _check_validation_arguments(options, X_val, y_val)
        if options.n_jobs != 1:
            warn_once_if_serial()
        previous = self._previous_model(options)
        seed = _choose_seed(options) if previous is None else self._random_seed
        categorical = options.categorical_features
        table = as_declared(X, categorical)
        data = read_data(table, y, sample_weight, options.n_jobs, categorical, previous=previous)
        if not isinstance(options.scoring, str):
            data.detach(table=True)  # The user's code could change the inputs in place.
        targets = self._read_targets(options, data, previous)
        stops = _stops_early(options.early_stopping, targets)
        held_out_size = options.validation_fraction if stops and X_val is None else None
        split = stopping.split_rows(targets, held_out_size, seed)
        training = stopping.without_rows(targets, split.held_out)
        objective = make_objective(options, training)
        settings = translate(options, data.schema, objective, seed, previous)
        data = replace(data, weights=training.weights)  # The bin edges follow these.
        with rewording(WORDING):
            learner = NewtonLearner(settings, objective, data, training, previous)

        rule = StopOnStall(options)
        if previous is not None:
            rule.training, rule.validation = list(self.train_score_), list(self.validation_score_)
        if stops and options.scoring != "loss":
            split = split._replace(
                training=stopping.sample_for_scorer(targets, split.training, seed)
            )
        parts = tuple(rows for rows in split if len(rows))
        tables = [
            WatchedTable(data.source.table, objective, targets.weights, learner.scores, parts)
        ]
        given = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        for validation in read_validation_sets(data, **given):
            loss = make_objective(options, read_validation_set(validation, objective, y)[0])
            if stops:
                tables.append(stopping.watch_table(learner, X_val, validation.features, loss))
        if stops:
            rule.measures = [self._measure_of(it, options.scoring, learner) for it in tables]

        report = [Report(options, learner, rule, began)] if options.verbose else []
        run = Run([learner], options.max_iter - learner.first_round, options.learning_rate)
        run_rounds(run, [rule, *report])
        return self._commit(
            learner.latest().with_card(self._card(options, data.sample())),
            do_early_stopping_=stops,
            train_score_=np.array(rule.training),
            validation_score_=np.array(rule.validation),
            _random_seed=seed,
            _has_weights=sample_weight is not None,
        )

    @property
    def n_iter_(self) -> int:
        """The number of rounds, which early stopping may leave below ``max_iter``."""
        return self._ensemble().n_rounds

    @property
    def n_trees_per_iteration_(self) -> int:
        """The number of trees in a round: one per class for three or more, and otherwise 1."""
        return self._ensemble().n_outputs

    @property
    def is_categorical_(self) -> Mask | None:
        """Which features are categorical, or None if none is."""
        marks = self._ensemble().category_counts > 0
        return marks if marks.any() else None

    # shap, eli5 and converters of models read the next three private names of scikit-learn's.

    @property
    def _baseline_prediction(self) -> Floats:
        return self._ensemble().base_score[None].copy()

    @property
    def _predictors(self) -> list[list[TreePredictor]]:
        return list_predictors(self._ensemble())

    def _raw_predict(self, X: Any, n_threads: int | None = None) -> Floats:
        return self._scores(self._ensemble(), X)

    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Floats:
        """Serve ``partial_dependence(method="recursion")``, which leaves out the start."""
        model = self._ensemble()
        if self._has_weights:
            raise NotImplementedError(
                f"{type(self).__name__} does not support partial dependence plots with the "
                "'recursion' method when sample weights were given during fit time. Use "
                "method='brute'."
            )
        return sum_over_paths(model, grid, target_features)

    @abstractmethod
    def _read_targets(
        self, options: SimpleNamespace, data: TrainingData, previous: Ensemble | None
    ) -> Targets: ...

    def _previous_model(self, options: SimpleNamespace) -> Ensemble | None:
        """Return the model that a warm start goes on from."""
        if not (options.warm_start and self.__sklearn_is_fitted__()):
            return None
        if options.max_iter < self.n_iter_:
            raise ValueError(
                f"max_iter={options.max_iter} must be larger than or equal to "
                f"n_iter_={self.n_iter_} when warm_start==True"
            )
        return self._ensemble()

    def _measure_of(self, watched: WatchedTable, scoring: Any, learner: NewtonLearner) -> Measure:
        if scoring == "loss":
            return stopping.measure_loss(watched, learner.settings.threads)
        # A scorer gets a copy, so that a fit that fails leaves this estimator as it was.
        interim, start = copy.copy(self), learner.latest()

        def fitted_so_far() -> Any:
            interim.model_ = Model(start if isinstance(scoring, str) else learner.latest())
            return interim

        return stopping.measure_by_scorer(watched, scoring, fitted_so_far)

    def _scores(self, model: Ensemble, X: Any) -> Floats:
        return X.scores if type(X) is KnownScores else super()._scores(model, X)


def _choose_seed(options: SimpleNamespace) -> int:
    if options.random_state is None:
        return int(np.random.randint(parameters.SEED_LIMIT, dtype="u8"))  # noqa: NPY002
    return int(options.random_state)


def _stops_early(early_stopping: bool | str, targets: Targets) -> bool:
    if isinstance(early_stopping, bool):
        return early_stopping
    weights = targets.weights
    n_rows = len(targets.values) if weights is None else int(np.count_nonzero(weights))
    return n_rows > stopping.MANY_ROWS


def _check_validation_arguments(options: SimpleNamespace, X_val: Any, y_val: Any) -> None:
    if (X_val is None) != (y_val is None):
        given, absent = ("y_val", "X_val") if X_val is None else ("X_val", "y_val")
        raise ValueError(f"{given} is provided, but {absent} was not provided. Give them together.")
    if X_val is not None and options.early_stopping is False:
        raise ValueError(
            "X_val and y_val are passed to fit while at the same time early_stopping is False, so "
            "nothing would read them. Set it to True, or leave them out."
        )


def _keyed_by_label(rule: Any, classes: NDArray[Any]) -> Any:
    """Translate weights by position in ``classes_``, which is how scikit-learn reads any dict."""
    labels = classes.tolist()
    if not isinstance(rule, list) or len(rule) != 1 or rule[0].keys() <= set(labels):
        return rule
    if not rule[0].keys() <= set(range(len(labels))):
        return rule
    return [{labels[int(position)]: weight for position, weight in rule[0].items()}]


@declare(parameters.CLASSIFIER, 1)
class HistGradientBoostingClassifier(Relabelled, StagedClasses, HistGradientBoosting):
    """Histogram boosting for classes, with scikit-learn's parameter names, defaults and trees.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    classes_ : ndarray
        The labels, ascending and in their own type.
    do_early_stopping_ : bool
        Whether the fit watched a score.
    train_score_, validation_score_ : ndarray of shape (n_iter_ + 1,)
        That score before the first round and after each, where a loss is negated. They are empty
        if there was nothing to watch.

    Examples
    --------
    >>> from boostcore import HistGradientBoostingClassifier
    >>> X, y = [[size] for size in range(60)], ["small"] * 30 + ["large"] * 30
    >>> HistGradientBoostingClassifier().fit(X, y).predict([[3], [57]]).tolist()
    ['small', 'large']
    """

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield what `decision_function` would return after each round."""
        yield from map(self._decisions, self._stages(X))

    def _read_targets(
        self, options: SimpleNamespace, data: TrainingData, previous: Ensemble | None
    ) -> Targets:
        if previous is None:
            classes, codes = encode_labels(data.label, data.n_rows, data.used_rows)
        else:
            classes, codes = read_classes(previous, data)
        # "balanced" counts the rows of a class, whatever they weigh.
        counted = None if data.used_rows is None else data.used_rows.astype(np.float64)
        rule, weights = _keyed_by_label(options.class_weight, classes), data.weights
        if rule is not None:
            factors = weigh_classes(rule, [classes], [codes], counted)
            weights = factors if weights is None or factors is None else factors * weights
        return Targets(codes, weights, classes)


@declare(parameters.REGRESSOR, 1)
class HistGradientBoostingRegressor(StagedNumbers, HistGradientBoosting):
    """Histogram boosting for numbers, with scikit-learn's parameter names, defaults and trees.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    do_early_stopping_ : bool
        Whether the fit watched a score.
    train_score_, validation_score_ : ndarray of shape (n_iter_ + 1,)
        That score before the first round and after each, where a loss is negated. They are empty
        if there was nothing to watch.

    Examples
    --------
    >>> from boostcore import HistGradientBoostingRegressor
    >>> X, y = [[x] for x in range(60)], [1.0] * 30 + [5.0] * 30
    >>> HistGradientBoostingRegressor().fit(X, y).predict([[2], [57]]).round(2)
    array([1., 5.])
    """

    def _read_targets(
        self, options: SimpleNamespace, data: TrainingData, previous: Ensemble | None
    ) -> Targets:
        return Targets(check_targets(data.label, data.n_rows), data.weights)
