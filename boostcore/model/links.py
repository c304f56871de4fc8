"""The links, which turn a model's raw scores into its response."""

import math
from functools import lru_cache

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.predict import links as kernels

# What the score is multiplied by before the sigmoid. A link such as "logistic:0.7" names another.
LOGIT_SCALES = {"logistic": 1.0, "half_logit": 2.0}
WITHOUT_CLASSES = ("exp", "sorted", "signed_square", "softplus")
LINKS = ("identity", *LOGIT_SCALES, "softmax", "step", *WITHOUT_CLASSES)


@lru_cache(maxsize=64)
def logit_scale(link: str) -> float | None:
    """Return the factor on the score in a logistic link, or None for any other."""
    kind, _, number = link.partition(":")
    if kind != "logistic" or not number:
        return LOGIT_SCALES.get(link)
    try:
        scale = float(number)
    except ValueError:
        return None
    return scale if 0 < scale < math.inf else None


def respond(link: str, scores: Floats) -> Floats:
    """Return the response to scores, rows by outputs. The identity returns ``scores`` itself."""
    if link == "identity":
        return scores
    if scale := LOGIT_SCALES.get(link) or logit_scale(link):
        return kernels.logistic(scores, scale)
    if link == "softmax":
        return kernels.softmax(scores)
    if link == "sorted":
        return np.sort(scores, axis=1)
    if link == "exp":
        return kernels.exp(scores)
    if link == "step":
        return (scores > 0).astype(np.float64)
    return np.logaddexp(0.0, scores) if link == "softplus" else scores * np.abs(scores)
