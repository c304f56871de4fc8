"""The fit and the methods that the estimators which choose their own settings share."""

import time
from abc import abstractmethod
from collections import ChainMap
from contextlib import closing, nullcontext
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from boostcore.callback import EarlyStopping, LearningRateScheduler, TrainingCheckPoint
from boostcore.common.limits import MAX_LEVELS, MAX_TABLE_LEVELS
from boostcore.common.messages import naming
from boostcore.common.types import Floats
from boostcore.data.targets.queries import number_identifiers
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.tables import (
    read_offsets,
)
from boostcore.data.targets.vectors import check_targets, check_weights
from boostcore.data.training_data import TrainingData, read_training_data
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators import boost_parameters
from boostcore.estimators.base import Estimator, flatten_single
from boostcore.estimators.boost_fit import Outcome, Rows, fit_output
from boostcore.estimators.boost_summary import summarise
from boostcore.estimators.validation_data import read_validation_sets
from boostcore.learners.auto.folds import Fold
from boostcore.model.card.intervals import Calibration
from boostcore.model.card.values import recorded
from boostcore.model.ensemble import Ensemble
from boostcore.model.joining import join_outputs, joined_columns
from boostcore.objectives.base import Targets
from boostcore.parameters.declarations import refuse_arguments
from boostcore.training.loop import History
from boostcore.training.progress import open_progress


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
                held = Targets(values, weights, targets.classes)
                judges = _rows(data, matrix, held, base_margin_val)

        outputs, outcomes = self._outputs(options, targets), []
        card = self._card(options, data.sample())
        factors = self._class_factors(options, targets)
        progress = open_progress(options.verbose, began)
        with nullcontext() if progress is None else closing(progress):
            for number, (own, column) in enumerate(outputs):
                if options.time_limit and len(outputs) > 1:
                    own.time_limit = options.time_limit / len(outputs)
                    began = began if number == 0 else time.monotonic()
                training = Rows(X, _output_of(rows, column))
                validation = None if judges is None else Rows(X_val, _output_of(judges, column))
                outcomes.append(
                    fit_output(
                        own, data.schema, training, validation, factors, began, progress, card
                    )
                )
        has_quantiles = len(outputs) > 1 and targets.values.ndim == 1
        return self._conclude(outcomes, has_quantiles)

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

    def _further_state(self) -> dict[str, Any]:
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
        intervals = () if has_quantiles else _calibrations(outcomes)
        samples = [own for it in outcomes if (own := it.model.card.sample)]
        sample = replace(samples[0], texts=dict(ChainMap(*(dict(it.texts) for it in samples))))
        card = replace(model.card, sample=sample, chosen=recorded(chosen), intervals=intervals)
        model = model.with_card(card)
        further = self._further_state()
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


def _rows(data: TrainingData, matrix: Matrix, targets: Targets, base_margin: Any) -> Fold:
    """Return all rows of a table, with the targets and offsets of all outputs."""
    n_outputs = targets.values[:1].size
    if targets.classes is not None and len(targets.classes) > 2:
        n_outputs = len(targets.classes)
    offsets = read_offsets(base_margin, matrix.n_rows, n_outputs)
    rows = Fold.of(matrix, data.schema.category_counts, targets)
    return replace(rows, offsets=None if offsets is None else offsets.T.copy())


def _calibrations(outcomes: list[Outcome]) -> tuple[Calibration, ...]:
    """Return what gives the intervals of the joined outputs, or nothing if one has none."""
    n_features, calibrations = outcomes[0].model.n_features, []
    for it, own in zip(outcomes, joined_columns([it.model for it in outcomes]), strict=True):
        if it.calibration is None:
            return ()
        calibrations.append(replace(it.calibration, extracted=np.array(own[n_features:], np.int32)))
    return tuple(calibrations)


def _output_of(rows: Fold, column: int | None) -> Fold:
    """Return the rows with one of several targets."""
    if column is None:
        return rows
    targets = replace(rows.targets, values=np.ascontiguousarray(rows.targets.values[:, column]))
    return replace(
        rows, targets=targets, offsets=None if rows.offsets is None else rows.offsets[[column]]
    )
