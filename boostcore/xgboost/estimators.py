"""Second-order boosting behind the names and defaults of XGBoost's scikit-learn classes."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.targets.tables import count_columns
from boostcore.data.targets.vectors import check_weights
from boostcore.data.training_data import TrainingData
from boostcore.estimators.base import Classifier, Regressor, Rounds
from boostcore.learners.newton import warm_start
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Targets
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.objectives.metrics.catalogue import get_metric
from boostcore.parameters.declarations import refuse_arguments
from boostcore.xgboost import parameters, refusals
from boostcore.xgboost.checks import labels
from boostcore.xgboost.translation import make_objective, with_defaults
from boostcore.xgboost.wrappers.base import XGBModel
from boostcore.xgboost.wrappers.keywords import declare_parameters

__all__ = ["XGBClassifier", "XGBModel", "XGBRegressor"]


@declare_parameters("binary:logistic", parameters.NUM_CLASS)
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
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds = None,
        **unsupported: Any,
    ) -> NDArray[np.float64]:
        """Predict the probability of each class.

        Parameters
        ----------
        X, validate_features, base_margin, iteration_range, **unsupported
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of ``classes_``.
        """
        if unsupported:
            refuse_arguments(XGBClassifier.predict_proba, unsupported, refusals.PREDICT_ARGUMENTS)
        model = self._ensemble()
        is_plain = iteration_range is None and base_margin is None
        if is_plain and (found := model.quick_probabilities(X, self.n_jobs)) is not None:
            return found
        scores = self._raw_scores(model, X, iteration_range, base_margin, validate_features)
        if model.link == "identity":  # As in XGBoost, a regression's values are not cut to 0 to 1.
            return np.hstack([1 - scores, scores])
        return model.probabilities(scores, self.n_jobs)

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
        scores = self._raw_scores(model, X, iteration_range, base_margin)
        return scores if model.classes is None else self._decisions(scores)

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    @n_classes_.setter
    def n_classes_(self, count: int) -> None:
        # A program that wraps a Booster in an estimator sets this, though the model knows it.
        if self.__sklearn_is_fitted__() and count != self.n_classes_:
            raise ValueError(f"the model has {self.n_classes_} classes, not {count}")

    def get_xgb_params(self) -> dict[str, Any]:
        """Return the parameters for `boostcore.xgboost.train`, with the fitted objective."""
        params = super().get_xgb_params()
        if self.__sklearn_is_fitted__() and (model := self._ensemble()).link == "softmax":
            params |= {"objective": model.objective, "num_class": model.n_outputs}
        return params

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
        if len(classes) > 2:
            options.num_class = None  # As in XGBoost, the labels decide.
        if (kind := OBJECTIVES[options.objective]).task == "multiclass":
            return Targets(codes, data.weights, classes)
        if len(classes) > 2:
            options.objective = "multi:softprob"
            return Targets(codes, data.weights, classes)
        if options.num_class == 2:
            options.num_class = None
        if options.num_class not in (None, 0, 1):
            raise ValueError(f"num_class is {options.num_class}, but y has 2 classes")
        if kind.task != "binary" and getattr(kind, "link", None) not in ("identity", None):
            raise ValueError(
                f"objective is {options.objective!r}; it must be one whose predictions tell two "
                "classes apart, such as 'binary:logistic'"
            )
        # Converting here frees the codes before training, when memory is at its peak.
        return Targets(codes.astype(np.float64), data.weights, classes, data.queries)

    def _predict_from(self, model: Ensemble, scores: Floats) -> NDArray[Any]:
        if model.classes is None:
            return (model.response(scores) > 0.5).astype(np.int64)
        return self._labels(model, scores)


@declare_parameters("reg:squarederror", *parameters.REGRESSION)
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
