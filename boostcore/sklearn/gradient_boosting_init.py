"""The ``init`` of first-order boosting: what predicts before the first round, as a model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from boostcore.common.handle import record_of
from boostcore.common.types import Floats
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.training_data import TrainingData
from boostcore.learners.friedman import make_start
from boostcore.model.ensemble import LOGIT_SCALES, Ensemble
from boostcore.model.model import Model
from boostcore.objectives.losses.friedman import FriedmanObjective
from boostcore.parameters.domains import Domain

# The relative error allowed between an estimator and its model, since it may predict in float32.
AGREEMENT = 1e-4


@dataclass(frozen=True)
class Init(Domain):
    """The word "zero", or an estimator that has ``method``."""

    method: str

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            if value != "zero":
                raise ValueError(self._fault(name, value))
        elif isinstance(value, type) or not (hasattr(value, "fit") and hasattr(value, self.method)):
            raise TypeError(self._fault(name, value))
        return value

    def __str__(self) -> str:
        return f"'zero' or an estimator with fit and {self.method}"


def fit_start(init: Any, data: TrainingData, loss: FriedmanObjective) -> tuple[Ensemble, Any]:
    """Return the model before the first round, and ``init`` or a fitted copy of it.

    The model's schema is the estimator's own, if that is one of boostcore's.
    """
    if init is None or isinstance(init, str):
        scores = loss.best_start() if init is None else np.zeros(loss.n_outputs)
        return make_start(loss, data.schema, scores), init
    X, weights = data.source.table, loss.weights
    y = loss.values if loss.classes is None else loss.values.astype(np.intp)
    if loss.training is not None:
        rows = np.flatnonzero(loss.training)
        X, y = _safe_indexing(X.tocsr() if is_sparse(X) else X, rows), y[rows]
        weights = None if weights is None else weights[rows]
    fitted = clone(init, safe=False)
    try:
        fitted.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
    except (TypeError, ValueError) as error:
        if weights is None or "sample_weight" not in str(error):
            raise
        raise ValueError(
            f"The initial estimator {type(init).__name__} does not support sample weights."
        ) from error

    if loss.classes is None:
        responses = np.asarray(fitted.predict(X), np.float64).reshape(len(y), 1)
    else:
        responses = np.asarray(fitted.predict_proba(X), np.float64)
    if not np.isfinite(responses).all():
        raise ValueError(f"init={type(init).__name__}() predicts NaN or infinity")
    if (responses == responses[0]).all():
        return make_start(loss, data.schema, loss.to_start(responses[0])), fitted
    start = _own_start(fitted, loss) or _linear_start(fitted, data, loss)
    if start is None or not _predicts_alike(start, X, responses):
        raise ValueError(
            f"init={type(init).__name__}() cannot be part of a boostcore model. Use an estimator "
            "that predicts a constant, a linear or logistic regression on numeric features, or a "
            "boostcore estimator whose trees add up on the scale of this loss."
        )
    return start, fitted


def _own_start(fitted: Any, loss: FriedmanObjective) -> Ensemble | None:
    model = getattr(fitted, "model_", None)
    model = record_of(model) if isinstance(model, Model) else None
    if model is None or model.tree_weights is not None:
        return None
    layout = model.link, model.n_outputs, model.trees.leaf_width, model.n_trees % loss.n_outputs
    if layout != (loss.link, loss.n_outputs, 1, 0):
        return None
    start = make_start(loss, model.schema, model.base_score)
    return replace(start, trees=model.trees, coefficients=model.coefficients)


def _linear_start(fitted: Any, data: TrainingData, loss: FriedmanObjective) -> Ensemble | None:
    if not hasattr(fitted, "coef_") or data.schema.category_counts.any():
        return None
    slopes = fitted.coef_.toarray() if is_sparse(fitted.coef_) else np.atleast_2d(fitted.coef_)
    intercepts = np.ravel(getattr(fitted, "intercept_", 0.0))
    if slopes.shape != (loss.n_outputs, data.n_features):
        return None
    terms = np.vstack([np.broadcast_to(intercepts, loss.n_outputs), slopes.T], dtype=np.float64)
    terms /= LOGIT_SCALES.get(loss.link, 1.0)
    if loss.n_outputs > 1:
        terms -= terms.mean(axis=1, keepdims=True)
    return replace(make_start(loss, data.schema, terms[0]), coefficients=terms[1:])


def _predicts_alike(start: Ensemble, X: Any, responses: Floats) -> bool:
    """Having coefficients does not make an estimator linear, so its predictions must confirm it."""
    scores = start.scores(start.schema.encode(X), 1)
    ours = scores if start.classes is None else start.probabilities(scores)
    return bool(np.abs(ours - responses).max() <= AGREEMENT * np.abs(responses).max())
