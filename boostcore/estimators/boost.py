"""The estimators that choose their own settings."""

import math
import time
from abc import abstractmethod
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from boostcore.callback import EarlyStopping, LearningRateScheduler, TimeBudget, TrainingCheckPoint
from boostcore.common.limits import MAX_LEVELS, MAX_TABLE_LEVELS
from boostcore.common.messages import naming
from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.data.targets.queries import number_identifiers
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.vectors import check_targets, check_weights, encode_labels, match_labels
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators import boost_parameters
from boostcore.estimators.base import Estimator, declare, read_data
from boostcore.estimators.prediction import PredictsLogits, PredictsNumbers
from boostcore.estimators.validation_data import read_validation_sets
from boostcore.learners.auto import intervals
from boostcore.learners.auto.folds import Fold, weights_of
from boostcore.learners.auto.learner import AutoLearner, AutoResult
from boostcore.learners.auto.losses import MakeObjective, log_loss, regression_loss
from boostcore.learners.auto.preparation import prepare
from boostcore.learners.auto.presets import OVERRIDES
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.time_order import date_rows
from boostcore.learners.class_weights import class_factors
from boostcore.learners.constraints import interaction_groups, monotone_directions
from boostcore.objectives.base import Targets
from boostcore.parameters.declarations import refuse_arguments
from boostcore.parameters.domains import Interval
from boostcore.training.custom import calls_user
from boostcore.training.loop import History

SEARCH_TIME = 0.2  # the most of a time limit that the feature search may take


class Boost(Estimator):
    """What `BoostClassifier` and `BoostRegressor` share."""

    chosen_: dict[str, Any]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        **unsupported: Any,
    ) -> Self:
        """Train a model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of dicts
            The features. Text and category columns are categorical.
        y : array-like of shape (rows,)
            Numbers for a regressor; labels of any type for a classifier.
        sample_weight : array-like of shape (rows,), optional
            Only their ratios matter. A weight of 0 removes the row, and copies of a row act as a
            weight.
        groups : array-like of shape (rows,), optional
            Rows with the same value, such as one patient's, are held out together.
        X_val, y_val, sample_weight_val : optional
            Rows to judge by, in place of a held-out part of ``X``. They are never trained on.

        Returns
        -------
        self
        """
        began = time.monotonic()
        refuse_arguments(Boost.fit, unsupported, boost_parameters.FIT_REFUSALS)
        options = self._read_parameters()
        callbacks = options.callbacks or ()
        for callback in callbacks:
            if isinstance(callback, LearningRateScheduler | TrainingCheckPoint):
                raise ValueError(
                    f"{type(self).__name__} blends several runs and chooses their rates, so it "
                    f"takes no {type(callback).__name__}. XGBClassifier and XGBRegressor do."
                )
            keeps_all = isinstance(callback, EarlyStopping) and not callback.save_best
            if keeps_all and options.n_estimators is None:
                raise ValueError(
                    f"{type(self).__name__} chooses its own number of trees, so it cannot keep the "
                    "rounds after the best. Give n_estimators, or leave out save_best=False."
                )
        # A column of more levels than trees can split on is read through its statistics.
        most_levels = MAX_TABLE_LEVELS if options.category_statistics else MAX_LEVELS
        categorical = options.categorical_features
        data = read_data(X, y, sample_weight, options.n_jobs, categorical, most_levels)
        schema, targets = data.schema, self._read_targets(y, data)
        factors = self._class_factors(options, targets)
        rows = Fold.of(data.matrix, schema.category_counts, targets)
        if groups is not None:
            warn_if_reordered(X, groups=groups)
            numbers = number_identifiers(groups, data.n_rows, "groups")
            rows = replace(rows, groups=numbers.astype(np.intp))
        rows = _counted_rows(rows, factors)
        self._loss(options, rows.targets)(rows.targets)  # checks y before any is capped
        threads = resolve_threads(options.n_jobs)
        rows, findings = prepare(rows, factors, merges=True, threads=threads)
        settings = _translate(options, self._loss(options, rows.targets), schema, began)
        objective = settings.make_objective(rows.targets)
        if settings.monotone and objective.n_outputs > 1:
            raise ValueError("monotone_constraints needs two classes, since more have no order")

        for given in read_validation_sets(
            data, X_val=X_val, y_val=y_val, sample_weight_val=sample_weight_val
        ):
            if options.validation_share or options.time_ordered or not options.refit:
                raise ValueError(
                    "with X_val no rows of X are held out, so leave out validation_share, "
                    "time_ordered and refit"
                )
            with naming("the validation set 'X_val'"):
                matrix = given.features if isinstance(given.features, Matrix) else data.matrix
                n_rows, classes = given.features.n_rows, targets.classes
                if classes is None:
                    amounts = check_targets(y_val, n_rows, "y_val")
                    values = objective.checked_values(amounts, "y_val")
                else:
                    values = match_labels(y_val, classes, n_rows, "y_val")
                weights = check_weights(sample_weight_val, n_rows, "sample_weight_val")
                judges = Fold.of(matrix, schema.category_counts, Targets(values, weights, classes))
                judges = _counted_rows(judges, factors)
                judges, _ = prepare(judges, factors, merges=False, threads=threads)
            rows = rows.with_held_out(judges.matrix, judges.targets)
        index = getattr(X, "index", None)
        rows, date_column, sorted_by = date_rows(rows, schema, index, options.time_ordered)
        if calls_user(callbacks):  # Their code could change X or y in place, so train on a copy.
            rows = rows.take(*np.split(np.arange(len(rows)), [rows.n_training]))

        result, history = AutoLearner(settings, schema, rows, date_column, callbacks).fit()
        chosen = result.chosen | findings | {"sorted_by": sorted_by}
        if X_val is not None:
            chosen["held_out"] = "X_val"
        further = self._further_state(result)
        return self._commit(result.model, chosen_=chosen, _history=history, **further)

    def evals_result(self) -> History:
        """Return the learning curve, as ``{"held_out": {name of the loss: one for each round}}``.

        Each entry is the mean over the shapes of their loss on the held-out rows, before the blend
        and the refit. In a regression the few largest errors are capped. If no rows were held out,
        the result is empty.
        """
        self._ensemble()
        return getattr(self, "_history", {})  # A pickle may have none.

    @property
    def evals_result_(self) -> History:
        """What `evals_result` returns."""
        return self.evals_result()

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in the loss, that of its derived features included."""
        return self._importances("total_gain")

    @abstractmethod
    def _read_targets(self, y: Any, data: TrainingData) -> Targets: ...

    @abstractmethod
    def _loss(self, options: SimpleNamespace, targets: Targets) -> MakeObjective: ...

    def _class_factors(self, options: SimpleNamespace, targets: Targets) -> Floats | None:
        return None

    def _further_state(self, result: AutoResult) -> dict[str, Any]:
        return {}


@declare(boost_parameters.CLASSIFIER)
class BoostClassifier(PredictsLogits, Boost):
    """A boosted classifier that needs no tuning.

    It holds out some rows, and by them chooses derived features, the rate, the number of rounds, a
    blend of tree shapes and a temperature. Then it trains again on all rows.

    Attributes
    ----------
    model_ : Model
    chosen_ : dict
        What ``fit`` found in the rows and what it chose, such as the rows that were ``held_out``,
        the ``shapes`` and the ``derived_features``. ``docs/defaults.md`` lists the keys.

    Examples
    --------
    >>> from boostcore import BoostClassifier
    >>> X = [[day, "sun" if day % 3 else "rain"] for day in range(60)]
    >>> y = ["walk" if weather == "sun" else "bus" for _, weather in X]
    >>> BoostClassifier().fit(X, y).predict([[70, "rain"]]).tolist()
    ['bus']
    """

    def _read_targets(self, y: Any, data: TrainingData) -> Targets:
        classes, codes = encode_labels(y, data.n_rows, data.used_rows)
        return Targets(codes, data.weights, classes)

    def _loss(self, options: SimpleNamespace, targets: Targets) -> MakeObjective:
        return log_loss

    def _class_factors(self, options: SimpleNamespace, targets: Targets) -> Floats | None:
        rule = options.class_weight
        if rule is None or targets.classes is None:
            return None
        if isinstance(rule, list) and len(rule) != 1:
            raise ValueError(f"class_weight has {len(rule)} dicts; give one")
        rule = rule if isinstance(rule, str) else rule[0]
        return class_factors(rule, targets.classes, targets.values, targets.weights)


@declare(boost_parameters.REGRESSOR)
class BoostRegressor(PredictsNumbers, Boost):
    """A boosted regressor that needs no tuning, with prediction intervals.

    It holds out some rows, and by them chooses derived features, the rate, the number of rounds
    and a blend of tree shapes. Then it trains again on all rows.

    Attributes
    ----------
    model_ : Model
    chosen_ : dict
        What ``fit`` found in the rows and what it chose, such as the rows that were ``held_out``,
        the ``shapes`` and the ``derived_features``. ``docs/defaults.md`` lists the keys.

    Examples
    --------
    >>> from boostcore import BoostRegressor
    >>> X = [[size] for size in range(100)]
    >>> regressor = BoostRegressor().fit(X, [2 * size for (size,) in X])
    >>> (low, high), = regressor.predict_interval([[50]])
    >>> bool(90 < low < 100 < high < 110)
    True
    """

    _calibration: intervals.Calibration | None

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Predict a range for each row, from the errors on the rows that ``fit`` held out.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
        coverage : float, default=0.9
            The share of new rows, drawn as the held-out ones were, whose target is to be in range.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and upper ends. They are infinite if too few rows were held out to vouch for
            this coverage: 0.9 takes 9, and 0.99 takes 99.
        """
        coverage = Interval(0, 1, "neither").read("coverage", coverage)
        predictions = self.predict(X)
        if self._calibration is None:
            raise ValueError(
                "predict_interval needs errors on held-out rows, but fit had too few rows to spare "
                "or was stopped before its first round"
            )
        ends = intervals.intervals(self._calibration, predictions, coverage)
        return ends.clip(min=0.0) if self._ensemble().link == "exp" else ends

    def _read_targets(self, y: Any, data: TrainingData) -> Targets:
        return Targets(check_targets(y, data.n_rows), data.weights)

    def _loss(self, options: SimpleNamespace, targets: Targets) -> MakeObjective:
        for name, loss in (("quantile", "quantile"), ("tweedie_power", "tweedie")):
            value = getattr(options, name)
            if options.loss != loss and value != self._parameters[name].default:
                raise ValueError(f"{name}={value} needs loss={loss!r}")
        return regression_loss(options.loss, targets, options.quantile, options.tweedie_power)

    def _further_state(self, result: AutoResult) -> dict[str, Any]:
        if result.blend.held_out is None:
            return {"_calibration": None}
        targets, scores = result.blend.held_out
        predictions = result.model.response(scores.reshape(-1, 1)).ravel()
        weights, widening = weights_of(targets), result.chosen["interval_widening"]
        return {"_calibration": intervals.calibrate(predictions, targets.values, weights, widening)}


def _counted_rows(rows: Fold, class_factors: Floats | None) -> Fold:
    """Return the rows of positive weight."""
    counted = weights_of(rows.targets) > 0
    if class_factors is not None:
        counted &= class_factors[rows.targets.values] > 0
        if not counted.any():
            raise ValueError("class_weight leaves every row a weight of zero")
    return rows if counted.all() else rows.take(np.flatnonzero(counted))


def _translate(
    options: SimpleNamespace, make_objective: MakeObjective, schema: Schema, began: float
) -> AutoSettings:
    """Return the learner's settings for a fit that was called at the time ``began``."""
    callbacks, limit = options.callbacks or (), options.time_limit or math.inf
    # No callback is asked during the search or the refit, so a budget is a time limit as well.
    for budget in (it for it in callbacks if isinstance(it, TimeBudget)):
        limit = min(limit, time.monotonic() - began + budget.seconds)
    return AutoSettings(
        make_objective,
        loss_name=getattr(options, "loss", "log_loss"),
        monotone=monotone_directions(options.monotone_constraints, schema),
        interactions=interaction_groups(options.interaction_constraints, schema),
        n_presets=options.n_shapes,
        n_rounds=options.n_estimators,
        **{name: getattr(options, name) for name in OVERRIDES},
        combines_columns=options.combine_columns,
        encodes_targets=options.category_statistics,
        held_out_share=options.validation_share,
        is_order_declared=bool(options.time_ordered),
        refits=options.refit,
        calibrates=getattr(options, "calibrate", False),
        search_deadline=began + SEARCH_TIME * limit,
        deadline=began + limit,
        patience=next((it.rounds for it in callbacks if isinstance(it, EarlyStopping)), math.inf),
        seed=options.random_state,
        threads=resolve_threads(options.n_jobs),
        shows_progress=options.verbose,
    )
