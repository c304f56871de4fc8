"""Predicted amounts that add up to the real ones.

Trees under a logarithmic link do not keep the total. Shrinkage, and a blend that is a geometric
mean, both lose some of it, the more so the more skewed the targets are.
"""

from collections.abc import Sequence

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.trees import Trees
from boostcore.engine.predict.predictor import Predictor
from boostcore.learners.auto.features import Features
from boostcore.learners.auto.folds import weights_of
from boostcore.objectives.kernels.gradients import exp, log


def balancing_shift(
    features: Features,
    start: Floats,
    members: Sequence[tuple[float, Sequence[Trees]]],
    threads: int,
) -> float:
    """Return what to add to the scores, so that the training rows' weighted total is predicted."""
    rows, derived = features.rows, features.derived
    counts = np.pad(rows.category_counts, (0, len(derived)))
    predictors = [Predictor(Trees.join(list(trees)), 1, counts) for _, trees in members]
    sums = np.zeros((len(members), len(rows), 1))
    chunks = derived.chunks(rows.matrix, threads) if len(derived) else [(slice(None), rows.matrix)]
    for own, chunk in chunks:
        for predictor, scores in zip(predictors, sums, strict=True):
            predictor.add_scores(chunk, scores[own], threads)
    factors = np.array([factor for factor, _ in members])
    scores = start + (factors[:, None] * sums[:, : rows.n_training, 0]).sum(axis=0)
    weights = weights_of(rows.training)
    real, predicted = (
        np.average(it, weights=weights) for it in (rows.training.values, exp(scores))
    )
    return float(log(np.array(real / predicted))) if real > 0 and 0 < predicted < np.inf else 0.0
