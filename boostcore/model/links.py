"""The names of the links, which turn a model's raw scores into its response."""

import math
from functools import lru_cache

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
