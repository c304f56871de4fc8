"""A model's predictions for some rows, beside what happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.readers.values import read_cell
from boostcore.data.schema import data_behind
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.tables import check_columns, count_columns
from boostcore.data.targets.vectors import check_weights, number_labels
from boostcore.engine.base.matrix import Matrix
from boostcore.estimators.accuracy import check_labels
from boostcore.model.card.facts import has_custom_loss
from boostcore.model.ensemble import Ensemble
from boostcore.model.links import logit_scale

# The predictions under these objectives are not on the scale of the targets.
RANKING = ("rank:", "lambdarank", "rank_xendcg")
INCOMPARABLE = (*RANKING, "survival:", "binary:logitraw")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Both arrays are rows by outputs, or by ``classes`` with 1 for the one that was observed.

    ``weights`` have a greatest value of 1, so that no sum of them overflows. They are 0 where a
    label is no class, and ``left_out`` then says so.
    """

    predicted: Floats
    observed: Floats
    weights: Floats
    classes: NDArray[Any] | None
    left_out: str | None = None


def is_comparable(model: Ensemble, y: Any) -> bool:
    """Tell whether the predictions are on the scale of these targets.

    Under a custom loss without a link, labels show that they are not: the scores are then margins.
    """
    if (
        has_custom_loss(model)
        and model.link == "identity"
        and y is not None
        and count_columns(y) == 1
    ):
        return model.n_outputs == 1 and len(number_labels(y, len(y), "y")[0]) > 2
    return not model.objective.startswith(INCOMPARABLE)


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
        labels, numbers = number_labels(y, n_rows, "y")
        fault = check_labels(labels, numbers[weights > 0], classes, [])
        code_of = {read_cell(it, "y")[1]: code for code, it in enumerate(classes)}
        codes = np.array([code_of.get(it, -1) for it in labels])[numbers]
        if fault and (codes[weights > 0] < 0).all():
            raise ValueError(fault)
        observed = (codes[:, None] == np.arange(len(classes))) * 1.0
        left_out = fault and f"{fault} These rows are left out."
        return Outcomes(
            model.probabilities(scores, None), observed, weights * (codes >= 0), classes, left_out
        )
    if values.shape[1] != (wanted := 1 if model.link == "sorted" else model.n_outputs):
        raise ValueError(f"y has {values.shape[1]} column(s), but the model predicts {wanted}")
    predicted = model.response(scores, None)
    return Outcomes(predicted, np.broadcast_to(values, predicted.shape), weights, None)
