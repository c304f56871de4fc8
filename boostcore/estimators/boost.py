"""The estimators that choose their own settings."""

import time
from abc import abstractmethod
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.callback import EarlyStopping, LearningRateScheduler, TrainingCheckPoint
from boostcore.common.handle import record_of
from boostcore.common.limits import MAX_LEVELS, MAX_TABLE_LEVELS
from boostcore.common.messages import naming
from boostcore.common.types import Floats
from boostcore.data.targets.queries import number_identifiers
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.tables import (
    check_columns,
    check_same_order,
    count_columns,
    read_offsets,
)
from boostcore.data.targets.vectors import check_targets, check_weights, encode_labels, match_labels
from boostcore.data.training_data import TrainingData, read_training_data
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators import boost_parameters
from boostcore.estimators.base import Classifier, Estimator, Regressor, declare, flatten_single
from boostcore.estimators.boost_fit import Outcome, Rows, fit_output
from boostcore.estimators.boost_summary import summarise
from boostcore.estimators.prediction import log_of
from boostcore.estimators.validation_data import read_validation_sets
from boostcore.learners.auto import intervals
from boostcore.learners.auto.folds import Fold
from boostcore.learners.class_weights import class_factors
from boostcore.model.ensemble import Ensemble
from boostcore.model.extracted.extraction import columns_of
from boostcore.model.joining import join_outputs, joined_columns
from boostcore.model.model import Model
from boostcore.objectives.base import Targets
from boostcore.parameters.declarations import refuse_arguments
from boostcore.parameters.domains import Interval
from boostcore.training.loop import History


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
        base_margin: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        base_margin_val: Any = None,
        **unsupported: Any,
    ) -> Self:
        """Train a model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of dicts
            The features, with dates, categories and texts as they are.
        y : array-like of shape (rows,) or (rows, targets)
            Numbers for a regressor, in one or several columns; labels of any type for a classifier.
        sample_weight : array-like of shape (rows,), optional
            Only their ratios matter. A weight of 0 removes the row, and copies of a row act as a
            weight.
        groups : array-like of shape (rows,), optional
            Rows with the same value, such as one patient's, are held out together.
        base_margin : array-like of shape (rows,) or (rows, outputs), optional
            Offsets: raw scores that the model adds to, such as the logarithm of an exposure. Each
            method that predicts then needs them too.
        X_val, y_val, sample_weight_val, base_margin_val : optional
            Rows to judge by, in place of a held-out part of ``X``. They are never trained on.

        Returns
        -------
        self
        """
        began = time.monotonic()
        refuse_arguments(Boost.fit, unsupported, boost_parameters.FIT_REFUSALS)
        options = self._read_parameters()
        self._check_options(options, has_validation=X_val is not None)
        categorical = options.categorical_features
        data = read_training_data(
            X,
            y,
            weight=sample_weight,
            categorical=None if isinstance(categorical, str) else categorical,
            # A column of more levels than trees can split on is read through its statistics.
            most_levels=MAX_TABLE_LEVELS if options.category_statistics else MAX_LEVELS,
            reads_words=True,
            threads=resolve_threads(options.n_jobs),
        )
        data.schema.refuse_ambiguity()
        targets = self._read_targets(y, data)
        rows = _rows(data, data.matrix, targets, base_margin)
        warn_if_reordered(X, groups=groups, base_margin=base_margin)
        if groups is not None:
            numbers = number_identifiers(groups, data.n_rows, "groups")
            rows = replace(rows, groups=numbers.astype(np.intp))
        judges = None
        further = {"sample_weight_val": sample_weight_val, "base_margin_val": base_margin_val}
        for given in read_validation_sets(data, X_val=X_val, y_val=y_val, **further):
            if (base_margin is None) != (base_margin_val is None):
                raise ValueError(
                    "with X_val, give both base_margin and base_margin_val, or neither"
                )
            with naming("the validation set 'X_val'"):
                matrix = given.features if isinstance(given.features, Matrix) else data.matrix
                values = self._read_further_targets(y, y_val, targets, matrix.n_rows)
                weights = check_weights(sample_weight_val, matrix.n_rows, "sample_weight_val")
                own = Targets(values, weights, targets.classes)
                judges = _rows(data, matrix, own, base_margin_val)

        outputs, outcomes = self._outputs(options, targets), []
        factors = self._class_factors(options, targets)
        for number, (own_options, column) in enumerate(outputs):
            if options.time_limit and len(outputs) > 1:
                own_options.time_limit = options.time_limit / len(outputs)
                began = began if number == 0 else time.monotonic()
            training = Rows(X, _output_of(rows, column))
            validation = None if judges is None else Rows(X_val, _output_of(judges, column))
            outcomes.append(
                fit_output(own_options, data.schema, training, validation, factors, began)
            )
        return self._conclude(outcomes, has_quantiles=len(outputs) > 1 and targets.values.ndim == 1)

    def evals_result(self) -> History:
        """Return the learning curve, as ``{"held_out": {name of the loss: one for each round}}``.

        Each entry is the mean over the shapes of their loss on the held-out rows, before the blend
        and the refit. In a regression the few largest errors are capped. If no rows were held out,
        the result is empty. Several outputs have the sets ``"held_out_0"``, ``"held_out_1"`` and
        so on.
        """
        self._ensemble()
        return getattr(self, "_history", {})  # A pickle may have none.

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, base_margin: Any = None) -> float:
        """Measure a classifier by its accuracy, and a regressor by R².

        Several quantiles get the mean share of their pinball loss that they save over a constant.

        Parameters
        ----------
        X, y, sample_weight, base_margin
            As for ``fit``.

        Returns
        -------
        float
        """
        warn_if_reordered(X, y=y, sample_weight=sample_weight)
        return self._measure(y, self.predict(X, base_margin=base_margin), sample_weight)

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
    def _read_further_targets(self, y: Any, y_val: Any, targets: Targets, n_rows: int) -> Any: ...

    def _class_factors(self, options: SimpleNamespace, targets: Targets) -> Floats | None:
        return None

    def _outputs(
        self, options: SimpleNamespace, targets: Targets
    ) -> list[tuple[SimpleNamespace, int | None]]:
        """Return the options of each model that is trained, and its column of several targets."""
        return [(options, None)]

    def _further_state(self, model: Ensemble, outcomes: list[Outcome]) -> dict[str, Any]:
        return {}

    def _check_options(self, options: SimpleNamespace, has_validation: bool) -> None:
        for callback in options.callbacks or ():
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
        holds_out = options.validation_share or options.n_folds or options.time_ordered
        if has_validation and (holds_out or not options.refit):
            raise ValueError(
                "with X_val no rows of X are held out, so leave out validation_share, n_folds, "
                "time_ordered and refit"
            )
        if options.n_folds and options.validation_share:
            raise ValueError("n_folds decides what is held out, so leave out validation_share")

    def _conclude(self, outcomes: list[Outcome], has_quantiles: bool) -> Self:
        model, history = outcomes[0].model, outcomes[0].history
        reports = [it.chosen | {"summary": summarise(it.chosen)} for it in outcomes]
        chosen = reports[0]
        if len(outcomes) > 1:
            model = join_outputs(
                [it.model for it in outcomes], "sorted" if has_quantiles else model.link
            )
            lines = (f"Output {at}:\n{it['summary']}" for at, it in enumerate(reports))
            chosen = {"outputs": reports, "summary": "\n\n".join(lines)}
            history = {
                f"{name}_{at}": own
                for at, it in enumerate(outcomes)
                for name, own in it.history.items()
            }
        further = self._further_state(model, outcomes)
        if folded := [it.out_of_fold for it in outcomes if it.out_of_fold is not None]:
            scores = np.hstack(folded)
            respond = model.response if model.classes is None else model.probabilities
            responses = respond(np.nan_to_num(scores))
            responses[np.isnan(scores).any(axis=1)] = np.nan
            further["oof_prediction_"] = flatten_single(responses)
        return self._commit(model, chosen_=chosen, _history=history, **further)

    def _scores_with(self, model: Ensemble, X: Any, base_margin: Any) -> Floats:
        """Return raw scores, rows by outputs."""
        if base_margin is None and not model.expects_offsets:
            return self._scores(model, X)
        matrix = model.encode(X)
        return model.scores(matrix, self.n_jobs, None, self._offsets(model, X, matrix, base_margin))

    def _offsets(self, model: Ensemble, X: Any, matrix: Matrix, base_margin: Any) -> Floats | None:
        if (base_margin is None) == model.expects_offsets:
            how = "with base_margin, so it needs"
            how = how if base_margin is None else "without base_margin, so it takes no"
            raise ValueError(f"this {type(self).__name__} was fitted {how} base_margin to predict")
        warn_if_reordered(X, base_margin=base_margin)
        if model.link == "sorted" and base_margin is not None:  # All quantiles share their offsets.
            return np.tile(
                check_targets(base_margin, matrix.n_rows, "base_margin"), (model.n_outputs, 1)
            ).T
        return read_offsets(base_margin, matrix.n_rows, model.n_outputs)


@declare(boost_parameters.CLASSIFIER)
class BoostClassifier(Boost, Classifier):
    """A boosted classifier that needs no tuning.

    It holds out some rows, and by them chooses derived features, the rate, the number of rounds, a
    blend of trees and smooth members, and a temperature. Then it trains again on all rows.

    Attributes
    ----------
    model_ : Model
    chosen_ : dict
        What ``fit`` found in the rows and what it chose. Its ``summary`` says so in plain words,
        and ``docs/defaults.md`` lists the other keys.
    oof_prediction_ : ndarray
        Only with ``n_folds``: what ``predict_proba`` gives for each training row, from the fold
        that held it out. It is NaN where none could, as for a class of one row.

    Examples
    --------
    >>> from boostcore import BoostClassifier
    >>> X = [[day, "sun" if day % 3 else "rain"] for day in range(60)]
    >>> y = ["walk" if weather == "sun" else "bus" for _, weather in X]
    >>> BoostClassifier().fit(X, y).predict([[70, "rain"]]).tolist()
    ['bus']
    """

    def predict(self, X: Any, *, base_margin: Any = None) -> NDArray[Any]:
        """Predict the most probable label.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.
        base_margin : array-like, optional
            The rows' offsets, if ``fit`` had some.

        Returns
        -------
        ndarray of shape (rows,)
        """
        model = self._ensemble()
        return self._labels(model, self._scores_with(model, X, base_margin))

    def predict_proba(self, X: Any, *, base_margin: Any = None) -> Floats:
        """Predict each class's probability, rows by ``classes_``. The rest is as for `predict`."""
        model = self._ensemble()
        return model.probabilities(self._scores_with(model, X, base_margin), self.n_jobs)

    def predict_log_proba(self, X: Any, *, base_margin: Any = None) -> Floats:
        """Predict the logarithms of `predict_proba`."""
        return log_of(self.predict_proba(X, base_margin=base_margin))

    def decision_function(self, X: Any, *, base_margin: Any = None) -> Floats:
        """Predict raw scores: one for each class, or for two classes the second's log odds."""
        return self._decisions(self._scores_with(self._ensemble(), X, base_margin))

    def _read_targets(self, y: Any, data: TrainingData) -> Targets:
        classes, codes = encode_labels(y, data.n_rows, data.used_rows)
        return Targets(codes, data.weights, classes)

    def _read_further_targets(self, y: Any, y_val: Any, targets: Targets, n_rows: int) -> Any:
        assert targets.classes is not None
        return match_labels(y_val, targets.classes, n_rows, "y_val")

    def _class_factors(self, options: SimpleNamespace, targets: Targets) -> Floats | None:
        rule = options.class_weight
        if rule is None or targets.classes is None:
            return None
        if isinstance(rule, list) and len(rule) != 1:
            raise ValueError(f"class_weight has {len(rule)} dicts; give one")
        rule = rule if isinstance(rule, str) else rule[0]
        return class_factors(rule, targets.classes, targets.values, targets.weights)


@declare(boost_parameters.REGRESSOR)
class BoostRegressor(Boost, Regressor):
    """A boosted regressor that needs no tuning, with prediction intervals.

    It holds out some rows, and by them chooses derived features, the rate, the number of rounds
    and a blend of trees and smooth members. Then it trains again on all rows.

    Attributes
    ----------
    model_ : Model
    chosen_ : dict
        What ``fit`` found in the rows and what it chose. Its ``summary`` says so in plain words,
        and ``docs/defaults.md`` lists the other keys.
    oof_prediction_ : ndarray
        Only with ``n_folds``: what ``predict`` gives for each training row, from the fold that held
        it out. It is NaN where none could, as for a group that has most of the rows.

    Examples
    --------
    >>> from boostcore import BoostRegressor
    >>> X = [[size] for size in range(100)]
    >>> regressor = BoostRegressor().fit(X, [2 * size for (size,) in X])
    >>> (low, high), = regressor.predict_interval([[50]])
    >>> bool(90 < low < 100 < high < 110)
    True
    """

    # One entry for each target, or the entry itself if there is a single one.
    _calibration: Any
    _spreads: tuple[Model | None, ...] = (None,)
    _levels: tuple[float, ...]  # of the quantiles

    def predict(self, X: Any, *, base_margin: Any = None) -> Floats:
        """Predict a value for each row.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.
        base_margin : array-like, optional
            The rows' offsets, if ``fit`` had some.

        Returns
        -------
        ndarray of shape (rows,), or (rows, outputs) for several targets or quantiles
        """
        model = self._ensemble()
        return flatten_single(model.response(self._scores_with(model, X, base_margin), self.n_jobs))

    def predict_interval(self, X: Any, coverage: float = 0.9, *, base_margin: Any = None) -> Floats:
        """Predict a range for each row, from the errors on the rows that ``fit`` held out.

        Its width follows the row's features, and it is lopsided if the errors are skewed.

        Parameters
        ----------
        X, base_margin
            As for `predict`.
        coverage : float, default=0.9
            The share of new rows, drawn as the held-out ones were, whose target is to be in range.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, targets, 2) for several targets
            The lower and upper ends. They are infinite if too few rows were held out to vouch for
            this coverage: 0.9 takes 9, and 0.99 takes 99.
        """
        coverage = Interval(0, 1, "neither").read("coverage", coverage)
        model, ends = self._ensemble(), []
        if model.link == "sorted":
            raise ValueError(
                "a model of several quantiles has no intervals: predict gives its ends"
            )
        matrix = model.encode(X)
        scores = model.scores(
            matrix, self.n_jobs, None, self._offsets(model, X, matrix, base_margin)
        )
        calibrations = self._calibration if model.n_outputs > 1 else [self._calibration]
        predictions = model.response(scores, self.n_jobs).T
        for calibration, spread, own in zip(calibrations, self._spreads, predictions, strict=True):
            if calibration is None:
                raise ValueError(
                    "predict_interval needs errors on held-out rows, but fit had too few rows to "
                    "spare or was stopped before its first round"
                )
            stretches = None
            if spread is not None:
                read = _own_columns(matrix, model.n_features, calibration["extracted"])
                stretches = record_of(spread).scores(read, self.n_jobs)[:, 0]
            ends.append(intervals.intervals(calibration, own, stretches, coverage))
        found = ends[0] if len(ends) == 1 else np.stack(ends, axis=1)
        return found.clip(min=0.0) if model.link == "exp" else found

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _measure(self, y: Any, predictions: NDArray[Any], sample_weight: Any) -> float:
        if self._ensemble().link != "sorted":
            return super()._measure(y, predictions, sample_weight)
        from sklearn.metrics import d2_pinball_score

        scores = [
            d2_pinball_score(y, own, sample_weight=sample_weight, alpha=level)
            for own, level in zip(predictions.T, self._levels, strict=True)
        ]
        return float(np.mean(scores))

    def _read_targets(self, y: Any, data: TrainingData) -> Targets:
        if y is None or count_columns(y) == 1:
            return Targets(check_targets(y, data.n_rows), data.weights)
        return Targets(check_columns(y, data.n_rows, "y"), data.weights)

    def _read_further_targets(self, y: Any, y_val: Any, targets: Targets, n_rows: int) -> Any:
        if targets.values.ndim == 1:
            return check_targets(y_val, n_rows, "y_val")
        if (found := count_columns(y_val)) != (wanted := targets.values.shape[1]):
            raise ValueError(f"y_val has {found} column(s), but y has {wanted}")
        check_same_order(y, y_val)
        return check_columns(y_val, n_rows, "y_val")

    def _outputs(
        self, options: SimpleNamespace, targets: Targets
    ) -> list[tuple[SimpleNamespace, int | None]]:
        for name, loss in (("quantile", "quantile"), ("tweedie_power", "tweedie")):
            is_default = np.array_equiv(getattr(options, name), self._parameters[name].default)
            if options.loss != loss and not is_default:
                raise ValueError(f"{name}={getattr(self, name)} needs loss={loss!r}")
        columns = [None] if targets.values.ndim == 1 else list(range(targets.values.shape[1]))
        if len(columns) > 1 and len(options.quantile) > 1:
            raise ValueError("give several quantiles or several targets, not both")
        if options.callbacks and len(columns) * len(options.quantile) > 1:
            raise ValueError(
                "callbacks watch the rounds of one output, so they cannot go with several "
                "quantiles or targets. time_limit can."
            )
        return [
            (SimpleNamespace(**vars(options) | {"quantile": (quantile,)}), column)
            for quantile in options.quantile
            for column in columns
        ]

    def _further_state(self, model: Ensemble, outcomes: list[Outcome]) -> dict[str, Any]:
        columns = joined_columns([it.model for it in outcomes])
        calibrations = [
            it.calibration
            and it.calibration | {"extracted": np.array(own[model.n_features :], np.intp)}
            for it, own in zip(outcomes, columns, strict=True)
        ]
        return {
            "_calibration": calibrations if len(outcomes) > 1 else calibrations[0],
            "_levels": self._read_parameters().quantile,
            "_spreads": tuple(it.spread and Model(it.spread) for it in outcomes),
        }


def _rows(data: TrainingData, matrix: Matrix, targets: Targets, base_margin: Any) -> Fold:
    """Return all rows of a table, with the targets and offsets of all outputs."""
    n_outputs = targets.values[:1].size
    if targets.classes is not None and len(targets.classes) > 2:
        n_outputs = len(targets.classes)
    offsets = read_offsets(base_margin, matrix.n_rows, n_outputs)
    rows = Fold.of(matrix, data.schema.category_counts, targets)
    return replace(rows, offsets=None if offsets is None else offsets.T.copy())


def _output_of(rows: Fold, column: int | None) -> Fold:
    """Return the rows with one of several targets."""
    if column is None:
        return rows
    targets = replace(rows.targets, values=np.ascontiguousarray(rows.targets.values[:, column]))
    return replace(
        rows, targets=targets, offsets=None if rows.offsets is None else rows.offsets[[column]]
    )


def _own_columns(matrix: Matrix, n_features: int, extracted: NDArray[np.intp]) -> Matrix:
    """Return the table's columns, and those that were extracted for one of several outputs."""
    if np.array_equal(extracted, np.arange(n_features, matrix.n_features)):
        return matrix
    columns = columns_of(matrix)
    return Matrix([*columns[:n_features], *(columns[it] for it in extracted)])
