"""LightGBM's classifier."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import LabelEncoder

from boostcore.common.handle import record_of
from boostcore.estimators.accuracy import accuracy
from boostcore.estimators.base import Classifier, flatten_single
from boostcore.lightgbm.basic import Booster
from boostcore.lightgbm.booster.fitted import Trained
from boostcore.lightgbm.log import log_warning
from boostcore.lightgbm.sklearn.inputs import FitArguments
from boostcore.lightgbm.sklearn.model import LGBMModel
from boostcore.lightgbm.sklearn.parameters import declare_with_others
from boostcore.model.ensemble import Ensemble
from boostcore.model.links import logit_scale
from boostcore.model.model import Model


@declare_with_others
class LGBMClassifier(Classifier, LGBMModel):
    """LightGBM's classifier.

    Any further parameter of `boostcore.lightgbm.train` may be given by keyword.

    Attributes
    ----------
    model_ : Model
        The trees, which save, load and predict without scikit-learn.
    booster_ : Booster
        The same trees behind LightGBM's methods.

    Examples
    --------
    >>> from boostcore import LGBMClassifier
    >>> X, y = [[0], [1]] * 30, ["no", "yes"] * 30
    >>> LGBMClassifier(verbose=-1).fit(X, y).predict([[1], [0]]).tolist()
    ['yes', 'no']
    """

    _has_classes: ClassVar[bool] = True

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Train on a table and its labels. `LGBMModel.fit` describes the arguments.

        Custom functions get each label as its position in ``classes_``.
        """
        return self._fit(FitArguments.of(locals()))

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Predict the most probable label. `LGBMModel.predict` describes the arguments.

        Under a custom objective this gives raw scores, with a warning.
        """
        # This goes through `predict_proba`, so that a subclass that adjusts it changes the labels.
        result = self.predict_proba(
            X,
            raw_score=raw_score,
            start_iteration=start_iteration,
            num_iteration=num_iteration,
            pred_leaf=pred_leaf,
            pred_contrib=pred_contrib,
            validate_features=validate_features,
            **kwargs,
        )
        if raw_score or pred_leaf or pred_contrib or callable(self._objective):
            return result
        if result.shape[1] == 2:  # far quicker than argmax along so short an axis
            return self._classes.take(result[:, 1] > result[:, 0])
        return self._classes.take(result.argmax(axis=1))

    def predict_proba(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Predict each class's probability, rows by ``classes_``. The rest is as for `predict`."""
        flags = start_iteration, num_iteration, raw_score, pred_leaf, pred_contrib
        if raw_score or pred_leaf or pred_contrib:
            return self._predict(X, flags, validate_features, kwargs)
        is_plain = num_iteration is None and not (start_iteration or validate_features or kwargs)
        if is_plain and (found := self._plain_scores(X)):
            model, scores = found
            if model.classes is not None:
                return model.probabilities(scores)
            result = flatten_single(model.response(scores))
        else:
            result = self._predict(X, flags, validate_features, kwargs)
        if callable(self._objective):
            log_warning(
                "Cannot compute class probabilities or labels due to the usage of customized "
                "objective function.\nReturning raw scores instead."
            )
            return result
        return result if result.ndim == 2 else np.column_stack([1.0 - result, result])

    def decision_function(
        self,
        X: Any,
        *,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Predict raw scores: one for each class, or for two classes the second's log odds."""
        rounds = start_iteration, num_iteration
        return super().predict(X, True, *rounds, validate_features=validate_features, **kwargs)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels seen in ``fit``, ascending and in their own type."""
        self._check_fitted()
        return self._classes

    @property
    def model_(self) -> Model:
        """The trained model, which saves, loads and predicts without scikit-learn."""
        model = self.booster_.model_
        # Rounds that come from one of LightGBM's files or pickles do not know the labels.
        labelled = _with_classes(record_of(model), self._classes)
        return model if labelled is record_of(model) else Model(labelled)

    @property
    def _le(self) -> Any:
        """The encoder through which LightGBM's own classifier translates its labels."""
        encoder = LabelEncoder()
        encoder.classes_ = self.classes_
        return encoder

    @_le.setter
    def _le(self, encoder: Any) -> None:
        self._classes = encoder.classes_

    def _measure(self, y: Any, predictions: NDArray[Any], sample_weight: Any) -> float:
        return accuracy(y, np.asarray(predictions), self.classes_, sample_weight)

    def _usual_objective(self, n_classes: int) -> str:
        return "multiclass" if n_classes > 2 else "binary"

    def _finish(self, booster: Booster, classes: Any) -> None:
        state = record_of(booster)
        if isinstance(model := state.model, Trained):
            state.hold(replace(model, learnt=_with_classes(model.learnt, classes)))

    def _metric_for(self, name: str, has_several_outputs: bool) -> str:
        measure = name.removeprefix("binary_").removeprefix("multi_")
        if measure not in ("logloss", "error"):
            return name
        return f"multi_{measure}" if has_several_outputs else f"binary_{measure}"


def _with_classes(model: Ensemble, classes: NDArray[Any]) -> Ensemble:
    """Return a model that has the labels, if it predicts a probability for each of them."""
    has_probabilities = model.link == "softmax" or logit_scale(model.link) is not None
    if not has_probabilities or len(classes) != max(model.n_outputs, 2):
        return model
    own = model.classes
    is_current = own is not None and own.dtype == classes.dtype and np.array_equal(own, classes)
    return model if is_current else replace(model, classes=classes)
