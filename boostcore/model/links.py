"""The links, which turn a model's raw scores into its response."""

import math
from functools import lru_cache

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.predict import links as kernels
from boostcore.engine.runtime.thread_count import resolve_threads

# What the score is multiplied by before the sigmoid. A link such as "logistic:0.7" names another.
LOGIT_SCALES = {"logistic": 1.0, "half_logit": 2.0}
WITHOUT_CLASSES = ("exp", "sorted", "signed_square", "softplus")
LINKS = ("identity", *LOGIT_SCALES, "softmax", "step", *WITHOUT_CLASSES)
SHARED_SCORES = 8192  # up to here, a link takes too little time to share among threads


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


def respond(link: str, scores: Floats, n_jobs: int | None = 1) -> Floats:
    """Return the response to scores, rows by outputs. The identity returns ``scores`` itself."""
    if link == "identity":
        return scores
    threads = resolve_threads(n_jobs) if scores.size > SHARED_SCORES else 1
    if scale := LOGIT_SCALES.get(link) or logit_scale(link):
        return kernels.logistic(scores, scale, threads)
    if link == "softmax":
        return kernels.softmax(scores, threads)
    if link == "sorted":
        return np.sort(scores, axis=1)
    if link == "exp":
        return kernels.exp(scores, threads)
    if link == "step":
        return (scores > 0).astype(np.float64)
    return np.logaddexp(0.0, scores) if link == "softplus" else scores * np.abs(scores)
