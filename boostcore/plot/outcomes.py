"""A model's predictions for some rows, beside what happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.schema import data_behind
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.tables import check_columns
from boostcore.data.targets.vectors import check_weights, match_labels
from boostcore.engine.base.matrix import Matrix
from boostcore.model.ensemble import Ensemble
from boostcore.model.links import logit_scale

# The predictions under these objectives are not on the scale of the targets.
RANKING = ("rank:", "lambdarank", "rank_xendcg")
INCOMPARABLE = (*RANKING, "survival:", "binary:logitraw")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Both arrays are rows by outputs, or by ``classes`` with 1 for the one that was observed.

    ``weights`` have a greatest value of 1, so that no sum of them overflows.
    """

    predicted: Floats
    observed: Floats
    weights: Floats
    classes: NDArray[Any] | None


def read_outcomes(
    model: Ensemble, X: Any, matrix: Matrix, y: Any, sample_weight: Any, offsets: Floats | None
) -> Outcomes:
    """Read the targets of a table that is encoded as ``matrix``. A Dataset has its own."""
    if (data := data_behind(X)) is not None:
        y = data.label if y is None else y
        sample_weight = data.weights if sample_weight is None else sample_weight
    if y is None:
        raise ValueError("y is None; give the targets of the rows")
    if model.expects_offsets and offsets is None:
        raise ValueError("this model was trained with base_margin, so it needs that to be judged")
    warn_if_reordered(X, y=y, sample_weight=sample_weight)
    n_rows, classes = matrix.n_rows, model.classes
    weights = check_weights(sample_weight, n_rows)
    weights = np.ones(n_rows) if weights is None else weights / weights.max()
    scores = model.scores(matrix, None, None, offsets)
    if classes is None:
        values = check_columns(y, n_rows, "y").reshape(n_rows, -1)
        is_binary = (
            logit_scale(model.link) and model.n_outputs == 1 and np.isin(values, (0, 1)).all()
        )
        if is_binary or model.link == "softmax":
            classes = np.arange(max(model.n_outputs, 2))
    if classes is not None:
        observed = match_labels(y, classes, n_rows, "y")[:, None] == np.arange(len(classes))
        return Outcomes(model.probabilities(scores, None), observed * 1.0, weights, classes)
    if values.shape[1] != (wanted := 1 if model.link == "sorted" else model.n_outputs):
        raise ValueError(f"y has {values.shape[1]} column(s), but the model predicts {wanted}")
    predicted = model.response(scores, None)
    return Outcomes(predicted, np.broadcast_to(values, predicted.shape), weights, None)
