"""Second-order boosting behind the names and defaults of XGBoost's scikit-learn classes."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.callback import gather_callbacks, progress_callbacks
from boostcore.common.types import Floats
from boostcore.data.targets.label_checks import warn_if_continuous
from boostcore.data.targets.queries import QueryTable
from boostcore.data.targets.tables import count_columns
from boostcore.data.targets.vectors import check_weights
from boostcore.data.training_data import TrainingData, read_training_data
from boostcore.estimators.base import (
    Classifier,
    Regressor,
    Rounds,
    declare,
    flatten_single,
)
from boostcore.estimators.validation_data import read_validation_sets
from boostcore.learners.newton import warm_start
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Targets, Task
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.objectives.metrics.catalogue import get_metric
from boostcore.parameters.declarations import Parameter, ParameterTable, refuse_arguments
from boostcore.parameters.domains import OrFunction, WordsOrFunctions
from boostcore.training import custom
from boostcore.training.loop import History
from boostcore.xgboost import parameters, refusals
from boostcore.xgboost.checks import labels
from boostcore.xgboost.fitting import Outcome, as_read_before, boost, make_learner, read_model
from boostcore.xgboost.wrappers.model_files import XGBoostFiles
from boostcore.xgboost.parameters import ObjectiveName
from boostcore.xgboost.translation import make_objective, with_defaults


class XGBModel(XGBoostFiles):
    """What `XGBClassifier`, `XGBRegressor` and `XGBRanker` share."""

    importance_type: str | None
    intercept_: NDArray[np.float64]
    _history: History
    _best_round: int | None
    _best_score: float | None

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
            True shows a progress bar, an integer n prints the scores of every n-th round, and False
            shows nothing. By default a bar appears in a terminal once a fit has taken two seconds.
        xgb_model : Model, fitted estimator or path, optional
            A model to add ``n_estimators`` rounds to. It is left as it is.
        **unsupported
            XGBoost's other arguments raise an error that says what to use instead.

        Returns
        -------
        self
        """
        refuse_arguments(XGBModel.fit, unsupported, refusals.FIT_ARGUMENTS)
        options = self._read_parameters()
        if options.booster == "gblinear":
            _check_linear_importance(options.importance_type)
        loss, metrics = self._take_functions(options)
        previous = read_model(xgb_model)
        rows = QueryTable.of(X)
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
        )
        callbacks = gather_callbacks(options.callbacks, options.early_stopping_rounds)
        data, previous = as_read_before(data, previous, callbacks)
        targets = self._read_targets(data, options, previous)
        if targets.classes is not None and previous is None:
            used = data.used_rows
            warn_if_continuous(targets.classes, data.n_rows if used is None else int(used.sum()))
        validation_sets = read_validation_sets(
            data,
            eval_set=eval_set,
            sample_weight_eval_set=sample_weight_eval_set,
            base_margin_eval_set=base_margin_eval_set,
            X_val=X_val,
            y_val=y_val,
            sample_weight_val=sample_weight_val,
            base_margin_val=base_margin_val,
        )
        callbacks += progress_callbacks("verbose", verbose, bool(validation_sets))
        options = with_defaults(options)
        learner = make_learner(
            options,
            data,
            targets,
            callbacks,
            validation_sets=validation_sets,
            previous=previous,
            loss=loss,
            metrics=metrics,
        )
        return self._commit_outcome(boost(options, learner, options.n_estimators, callbacks))

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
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
        base_margin : array-like of shape (rows,) or (rows, outputs), optional
            Raw scores that take the place of the base score.
        iteration_range : (start, stop), optional
            Use these rounds alone, counted from 0 and without ``stop``. A stop of 0 is the end.
        **unsupported
            XGBoost's other arguments raise an error that says what to use instead.

        Returns
        -------
        ndarray of shape (rows,), or (rows, outputs) for several targets, labels or raw scores
        """
        if unsupported:
            refuse_arguments(XGBModel.predict, unsupported, refusals.PREDICT_ARGUMENTS)
        model = self._ensemble()
        scores = model.scores_of(X, self.n_jobs, self._rounds(iteration_range), base_margin)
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
        return self._leaves(X, self._rounds(iteration_range))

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

    def _commit_outcome(self, outcome: Outcome) -> Self:
        return self._commit(
            outcome.model,
            intercept_=outcome.intercept,
            _history=outcome.run.history,
            _best_round=outcome.run.best_iteration,
            _best_score=outcome.run.best_score,
        )

    def _read_targets(
        self, data: TrainingData, options: SimpleNamespace, previous: Ensemble | None
    ) -> Targets:
        """Read the labels, and set the options that depend on them."""
        return labels.read_numbers(data, options.objective)

    def _predict_from(self, model: Ensemble, scores: Floats) -> NDArray[Any]:
        return flatten_single(model.response(scores))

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
        return loss, [custom.EstimatorMetric(it) for it in given if callable(it)]

    def _rounds(self, iteration_range: Any) -> Rounds:
        if iteration_range is None:
            return None
        n_rounds = self._ensemble().n_rounds
        match iteration_range:
            case (int() | np.integer() as start, int() | np.integer() as stop):
                rounds = int(start), int(stop) or n_rounds
            case _:
                raise TypeError(f"iteration_range is {iteration_range!r}; give two integers")
        if self._ensemble().coefficients is not None:
            if rounds == (0, 0) or (rounds[0], rounds[1] - 1) == (0, self._best_round):
                return None
            raise ValueError(
                f"iteration_range is {iteration_range!r}, but a linear model keeps only the "
                "coefficients that it ended with. Leave it out."
            )
        if not 0 <= rounds[0] <= rounds[1] <= n_rounds:
            raise ValueError(
                f"iteration_range is {iteration_range!r}, but the model has {n_rounds} rounds"
                + ("" if self._best_round is None else ": early stopping dropped the rest")
            )
        return None if rounds == (0, n_rounds) else rounds


def _check_linear_importance(kind: str | None) -> None:
    if kind not in (None, "weight"):
        raise ValueError(f"importance_type={kind!r} is for trees; under 'gblinear', use 'weight'")


def parameter_table(default: str, tasks: tuple[Task, ...], *own: Parameter) -> ParameterTable:
    """Declare an estimator that takes the objectives of these tasks."""
    names = [name for name, objective in OBJECTIVES.items() if objective.task in tasks]
    objective = replace(
        parameters.OBJECTIVE, domain=OrFunction(ObjectiveName(*names)), default=default
    )
    boosting = (
        replace(it, domain=WordsOrFunctions()) if it.name == "eval_metric" else it
        for it in parameters.BOOSTING
    )
    declared = (objective, *own, *boosting, *parameters.ESTIMATOR_ONLY)
    return ParameterTable(declared, (*refusals.PARAMETERS,))


@declare(parameter_table("binary:logistic", ("binary", "multiclass"), parameters.NUM_CLASS))
class XGBClassifier(Classifier, XGBModel):
    """A classifier of boosted trees, with XGBoost's parameter names and defaults.

    With three or more classes, a logistic objective becomes multi:softprob. None stands for any
    parameter's default.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    classes_ : ndarray
        The labels, ascending and in their own type. With several labels, their columns' positions.
    intercept_ : ndarray of shape (outputs,)
        The ``base_score`` that was given or estimated. Under gblinear, the whole constant term, so
        that raw scores are ``X @ coef_.T + intercept_``.

    Examples
    --------
    >>> from boostcore import XGBClassifier
    >>> X, y = [[size] for size in range(20)], ["small"] * 10 + ["large"] * 10
    >>> XGBClassifier().fit(X, y).predict([[3], [17]]).tolist()
    ['small', 'large']
    """

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels seen in ``fit``, ascending, or the positions of several columns of labels."""
        model = self._ensemble()
        return np.arange(model.n_outputs) if model.classes is None else model.classes

    def predict_proba(
        self, X: Any, *, base_margin: Any = None, iteration_range: Rounds = None, **unsupported: Any
    ) -> NDArray[np.float64]:
        """Predict the probability of each class.

        Parameters
        ----------
        X, base_margin, iteration_range, **unsupported
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of ``classes_``.
        """
        if unsupported:
            refuse_arguments(XGBClassifier.predict_proba, unsupported, refusals.PREDICT_ARGUMENTS)
        model = self._ensemble()
        scores = model.scores_of(X, self.n_jobs, self._rounds(iteration_range), base_margin)
        return model.probabilities(scores)

    def decision_function(
        self, X: Any, *, base_margin: Any = None, iteration_range: Rounds = None
    ) -> NDArray[np.float64]:
        """Predict logits.

        Parameters
        ----------
        X, base_margin, iteration_range
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            With two classes, the log odds of the second. With more, a score for each.
        """
        model = self._ensemble()
        scores = model.scores_of(X, self.n_jobs, self._rounds(iteration_range), base_margin)
        return scores if model.classes is None else self._decisions(scores)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _read_targets(
        self, data: TrainingData, options: SimpleNamespace, previous: Ensemble | None
    ) -> Targets:
        if count_columns(data.label) > 1:
            return labels.read_several_labels(data, options.objective)
        classes, codes = warm_start.read_classes(previous, data)
        if OBJECTIVES[options.objective].task == "multiclass":
            return Targets(codes, data.weights, classes)
        if len(classes) > 2:
            options.objective = "multi:softprob"
            return Targets(codes, data.weights, classes)
        if options.num_class == 2:
            options.num_class = None
        # Converting here frees the codes before training, when memory is at its peak.
        return Targets(codes.astype(np.float64), data.weights, classes)

    def _predict_from(self, model: Ensemble, scores: Floats) -> NDArray[Any]:
        if model.classes is None:
            return (model.response(scores) > 0.5).astype(np.int64)
        return self._labels(model, scores)


@declare(
    parameter_table(
        "reg:squarederror", ("regression", "binary", "cox", "aft"), *parameters.REGRESSION
    )
)
class XGBRegressor(Regressor, XGBModel):
    """A regressor of boosted trees, with XGBoost's parameter names and defaults.

    None stands for any parameter's default.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    intercept_ : ndarray of shape (outputs,)
        The ``base_score`` that was given or estimated. Under gblinear, the whole constant term, so
        that raw scores are ``X @ coef_ + intercept_``.

    Examples
    --------
    >>> from boostcore import XGBRegressor
    >>> X, y = [[0], [1], [2], [3]], [1.0, 1.0, 5.0, 5.0]
    >>> XGBRegressor().fit(X, y).predict([[0.5], [2.5]]).round(2)
    array([1., 5.])
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the predictions by R², or where that has no meaning by the negated loss.

        That is under the survival objectives and with several quantiles, whose loss is their
        default metric. Higher is always better, so scikit-learn's searches need no ``scoring``.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
        """
        return super().score(X, y, sample_weight)

    def _measure(self, y: Any, predictions: NDArray[Any], sample_weight: Any) -> float:
        model = self._ensemble()
        if model.link != "sorted" and not model.objective.startswith("survival:"):
            return super()._measure(y, predictions, sample_weight)
        options = self._read_parameters()
        kind, n_rows = OBJECTIVES[model.objective], len(predictions)
        options.objective, options.eval_metric = model.objective, ()
        targets = Targets(kind.read_labels(y, n_rows), check_weights(sample_weight, n_rows))
        objective = make_objective(with_defaults(options), targets)
        if objective.n_outputs != model.n_outputs:
            raise ValueError(
                f"the model has {model.n_outputs} quantiles; set quantile_alpha to them"
            )
        metric = get_metric(objective.default_metric, vars(options))
        return -metric(objective.values, predictions, targets.weights, None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
