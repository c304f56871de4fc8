"""What the XGB estimators share: fitting, predicting, and what a fit leaves behind."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.callback import gather_callbacks, progress_callbacks
from boostcore.common.types import Floats
from boostcore.data.readers.tables import is_frame
from boostcore.data.targets.label_checks import warn_if_continuous
from boostcore.data.targets.queries import QueryTable, one_query
from boostcore.data.training_data import TrainingData, read_training_data
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators.base import Rounds, flatten_single
from boostcore.estimators.validation_data import read_pairs, read_validation_sets
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Targets
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.parameters.declarations import refuse_arguments
from boostcore.training import custom
from boostcore.training.loop import History
from boostcore.xgboost import refusals
from boostcore.xgboost.checks import labels
from boostcore.xgboost.checks.errors import as_xgboost_error
from boostcore.xgboost.checks.unused import without_unused
from boostcore.xgboost.fitting import as_read_before, make_learner, read_model
from boostcore.xgboost.matrix.tables import as_table
from boostcore.xgboost.translation import with_defaults
from boostcore.xgboost.wrappers.boosters import HasBooster
from boostcore.xgboost.wrappers.interception import perform_in_view
from boostcore.xgboost.wrappers.keywords import declare_parameters


@declare_parameters("reg:squarederror")
class XGBModel(HasBooster):
    """What the XGB estimators share. By itself it predicts the response of any objective.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    """

    importance_type: str | None
    intercept_: NDArray[np.float64]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        eval_set: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        base_margin_val: Any = None,
        verbose: bool | int | None = None,
        xgb_model: Any = None,
        feature_weights: Any = None,
        **unsupported: Any,
    ) -> Self:
        """Train a model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of dicts
            The features. Text and category columns are categorical.
        y : array-like of shape (rows,) or (rows, outputs)
            Numbers for a regressor; labels of any type for a classifier. Several columns are
            several targets, or for a classifier several labels of 0 and 1.
        sample_weight : array-like of shape (rows,), optional
            A weight of k counts as k copies of the row.
        base_margin : array-like of shape (rows,) or (rows, outputs), optional
            Each row's raw score before the first round. Pass the like to `predict`.
        eval_set : list of (X, y), optional
            Validation sets to score after each round, named "validation_0" and so on.
        sample_weight_eval_set, base_margin_eval_set : list of array-like, optional
            The weights and the offsets of each of them.
        X_val, y_val, sample_weight_val, base_margin_val : optional
            One more validation set, after those. A Pipeline can transform it.
        verbose : bool or int, optional
            True prints the validation scores of every round, an integer n those of every n-th, and
            False nothing. The default is True where there is an ``eval_set``. Otherwise a bar
            appears in a terminal or a notebook after two seconds, or with True at once.
        xgb_model : Booster, Model, fitted estimator or path, optional
            A model to add ``n_estimators`` rounds to. It is left as it is. A Booster or an XGB
            estimator also supplies the parameters that this estimator was not given.
        feature_weights : array-like of shape (features,), optional
            In place of the parameter of that name.
        **unsupported
            XGBoost's other arguments raise an error that says what to use instead.

        Returns
        -------
        self
        """
        refuse_arguments(XGBModel.fit, unsupported, refusals.FIT_ARGUMENTS)
        validation = {
            "eval_set": eval_set,
            "sample_weight_eval_set": sample_weight_eval_set,
            "base_margin_eval_set": base_margin_eval_set,
            "X_val": X_val,
            "y_val": y_val,
            "sample_weight_val": sample_weight_val,
            "base_margin_val": base_margin_val,
        }
        options = self._read_parameters(warns=True)
        if feature_weights is not None:
            if options.feature_weights is not None:
                raise ValueError("feature_weights is given twice. Use the one in the constructor.")
            options.feature_weights = self._parameters["feature_weights"].read(feature_weights)
        rows = QueryTable.of(X)
        rows = replace(rows, table=as_table(rows.table))
        given = rows, y, sample_weight, base_margin, validation, verbose, xgb_model
        perform_in_view(self, rows.table, y, partial(self._fit, options, *given))
        return self

    def _fit(
        self,
        options: SimpleNamespace,
        rows: QueryTable,
        y: Any,
        sample_weight: Any,
        base_margin: Any,
        validation: dict[str, Any],
        verbose: Any,
        xgb_model: Any,
        watchers: Sequence[Any],
    ) -> Self:
        """Do what `fit` does. ``watchers`` are further callbacks, of a tool that logs the fit."""
        with as_xgboost_error():
            inherited = self._inherit(options, xgb_model)
        loss, metrics = self._take_functions(options)
        callbacks = gather_callbacks(options.callbacks, options.early_stopping_rounds)
        with as_xgboost_error():
            previous = read_model(xgb_model)
            previous = previous and self._with_own_missing(previous)
            data = read_training_data(
                rows.table,
                y,
                qid=rows.qid,
                group=rows.group,
                weight=sample_weight,
                base_margin=base_margin,
                missing=options.missing,
                feature_types=options.feature_types,
                enable_categorical=options.enable_categorical,
                threads=resolve_threads(options.n_jobs),
            )
            data, previous = as_read_before(data, previous, callbacks)
            validation_sets = read_validation_sets(data, **self._as_tables(validation))
            if OBJECTIVES[options.objective].task == "ranking" and self._get_type() != "ranker":
                # XGBoost ranks the rows of any other estimator as one query.
                data.queries = one_query(data.n_rows)
                validation_sets = [
                    replace(it, queries=one_query(it.features.n_rows)) for it in validation_sets
                ]
            targets = self._read_targets(data, options, previous)
            if targets.classes is not None and previous is None:
                used = data.used_rows
                warn_if_continuous(
                    targets.classes, data.n_rows if used is None else int(used.sum())
                )
            callbacks += [
                *watchers,
                *show_progress(verbose, validation["eval_set"], validation_sets),
            ]
            options = with_defaults(without_unused(options, loss is not None))
            learner = make_learner(
                options,
                data,
                targets,
                callbacks,
                validation_sets=validation_sets,
                previous=previous,
                loss=loss,
                metrics=metrics,
                trained_with=self._own_name(),
            )
        return self._boost(options, learner, callbacks, inherited, rows.table)

    @staticmethod
    def _as_tables(validation: dict[str, Any]) -> dict[str, Any]:
        pairs = [(as_table(X), y) for X, y in read_pairs(validation["eval_set"])]
        return validation | {"eval_set": pairs, "X_val": as_table(validation["X_val"])}

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        *,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds = None,
        **unsupported: Any,
    ) -> NDArray[Any]:
        """Predict a regressor's value, or a classifier's most probable label.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.
        output_margin : bool, default=False
            Return the raw scores instead, such as log odds.
        validate_features : bool, default=True
            False reads a frame's columns by position, whatever their names.
        base_margin : array-like of shape (rows,) or (rows, outputs), optional
            Raw scores that take the place of the base score.
        iteration_range : (start, stop), optional
            Use these rounds alone, counted from 0 and without ``stop``. A stop of 0 is the end of
            ``model_``, and a greater one may reach the rounds that early stopping dropped from it.
        **unsupported
            XGBoost's other arguments raise an error that says what to use instead.

        Returns
        -------
        ndarray of shape (rows,), or (rows, outputs) for several targets, labels or raw scores
        """
        if unsupported:
            refuse_arguments(XGBModel.predict, unsupported, refusals.PREDICT_ARGUMENTS)
        model = self._ensemble()
        scores = self._raw_scores(model, X, iteration_range, base_margin, validate_features)
        return flatten_single(scores) if output_margin else self._predict_from(model, scores)

    def apply(self, X: Any, iteration_range: Rounds = None) -> NDArray[np.int32]:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        X, iteration_range
            As for `predict`.

        Returns
        -------
        ndarray of int32, shape (rows, trees)
            Node numbers within each tree, whose root is 0.
        """
        if self._ensemble().coefficients is not None:
            raise ValueError("a linear model has no leaves; apply needs booster='gbtree'")
        model, rounds = self._choose_rounds(self._ensemble(), iteration_range)
        predictor = model.predictor(None if rounds is None else model.trees_of(rounds))
        return predictor.leaves(
            model.schema.encode(self._features_of(X)), resolve_threads(self.n_jobs)
        )

    def evals_result(self) -> History:
        """Return each round's score, by validation set and then by metric.

        The rounds that early stopping dropped are included. Without validation data it is empty.
        """
        self._ensemble()
        return self._history

    @property
    def evals_result_(self) -> History:
        """What `evals_result` returns."""
        return self.evals_result()

    @property
    def best_iteration(self) -> int:
        """The round, counted from 0, that early stopping chose. It is the model's last."""
        self._ensemble()
        if self._best_round is None:
            raise AttributeError("best_iteration is only defined when early stopping is used")
        return self._best_round

    @property
    def best_score(self) -> float:
        """The validation score at `best_iteration`."""
        self._ensemble()
        if self._best_score is None:
            raise AttributeError("best_score is only defined when early stopping is used")
        return self._best_score

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of what ``importance_type`` measures."""
        model = self._ensemble()
        kind = self._parameters["importance_type"].read(self.importance_type)
        if model.coefficients is None:
            return self._importances(kind or "gain")
        _check_linear_importance(kind)
        return self._importances("weight")

    @property
    def coef_(self) -> NDArray[np.float64]:
        """The linear booster's coefficients, of shape (terms,) or (classes, terms).

        In the order of the features, a numeric one has one term and a categorical one has a term
        for each of its levels, ascending.
        """
        coefficients = self._ensemble().coefficients
        if coefficients is None:
            raise AttributeError("coef_ is only defined for booster='gblinear'")
        return flatten_single(coefficients).T.copy()

    def _read_targets(
        self, data: TrainingData, options: SimpleNamespace, previous: Ensemble | None
    ) -> Targets:
        """Read the labels, and set the options that depend on them."""
        if OBJECTIVES[options.objective].task == "multiclass":
            return labels.read_targets(data, options, previous)
        return labels.read_numbers(data, options.objective)

    def _features_of(self, X: Any) -> Any:
        """Return the table that the model is to read. A series is its only column."""
        return as_table(X) if self._ensemble().n_features == 1 else X

    def _raw_scores(
        self, model: Ensemble, X: Any, iteration_range: Any, base_margin: Any, by_name: bool = True
    ) -> Floats:
        rounds = None
        if iteration_range is not None:
            model, rounds = self._choose_rounds(model, iteration_range)
        if type(X) is not np.ndarray:
            X = self._features_of(X)
            if not by_name and is_frame(X):
                matrix = replace(model.schema, names=None).encode(X)
                offsets = model.offsets_of(X, matrix.n_rows, base_margin)
                return model.scores(matrix, self.n_jobs, rounds, offsets)
        return model.scores_of(X, self.n_jobs, rounds, base_margin)

    def _predict_from(self, model: Ensemble, scores: Floats) -> NDArray[Any]:
        if model.objective == "multi:softmax":
            best = scores.argmax(axis=1)
            return best.astype(np.float64) if model.classes is None else model.classes[best]
        return flatten_single(model.response(scores, self.n_jobs))

    def _take_functions(
        self, options: SimpleNamespace
    ) -> tuple[custom.LossFunction | None, list[custom.MetricFunction]]:
        """Return the custom loss and metrics, and leave only names in the options."""
        loss = None
        if callable(options.objective):
            loss = custom.loss_of_estimator(options.objective)
            options.objective = self._parameters["objective"].default
        given = options.eval_metric or ()
        options.eval_metric = tuple(it for it in given if not callable(it))
        # As in XGBoost, a metric reads the best class where that is what the objective predicts.
        reads_labels = options.objective == "multi:softmax" and loss is None
        return loss, [custom.EstimatorMetric(it, reads_labels) for it in given if callable(it)]

    def _choose_rounds(self, model: Ensemble, iteration_range: Any) -> tuple[Ensemble, Rounds]:
        """Return a model that has these rounds, and their range, which is None for all."""
        if iteration_range is None:
            return model, None
        n_rounds = model.n_rounds
        match iteration_range:
            case (int() | np.integer() as start, int() | np.integer() as stop):
                rounds = int(start), int(stop) or n_rounds
            case _:
                raise TypeError(f"iteration_range is {iteration_range!r}; give two integers")
        if model.coefficients is not None:
            n_taken = (self._notes or {}).get("n_rounds", 0)
            if rounds in ((0, 0), (0, n_taken)) or (rounds[0], rounds[1] - 1) == (
                0,
                self._best_round,
            ):
                return model, None
            raise ValueError(
                f"iteration_range is {iteration_range!r}, but a linear model keeps only the "
                "coefficients that it ended with. Leave it out."
            )
        if rounds[1] > n_rounds and self._surplus is not None:
            model = self._with_surplus()
            n_rounds = model.n_rounds
        if not 0 <= rounds[0] <= rounds[1] <= n_rounds:
            raise ValueError(
                f"iteration_range is {iteration_range!r}, but the model has {n_rounds} rounds"
            )
        return model, None if rounds == (0, n_rounds) else rounds


def _check_linear_importance(kind: str | None) -> None:
    if kind not in (None, "weight"):
        raise ValueError(f"importance_type={kind!r} is for trees; under 'gblinear', use 'weight'")


def show_progress(verbose: Any, eval_set: Any, validation_sets: Any) -> Sequence[Any]:
    """Return the lines of scores, or else the bar, that the argument ``verbose`` asks for."""
    is_true = bool(eval_set) if verbose is None else verbose is True or verbose is np.True_
    period = 1 if is_true and validation_sets else verbose
    return progress_callbacks("verbose", period, bool(validation_sets))
