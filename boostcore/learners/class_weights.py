"""The ``class_weight`` that several faces take, as a factor on each row's weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import class_shares


def weigh_classes(
    class_weight: str | list[dict[Any, float]] | None,
    classes: Sequence[NDArray[Any]],
    codes: Sequence[NDArray[np.int32]],
    weights: Floats | None,
) -> Floats | None:
    """Return the rows' weights times those of their classes in every output."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, list) and len(class_weight) != len(classes):
        raise ValueError(
            f"class_weight has {len(class_weight)} dict(s), but y has {len(classes)} output(s); "
            "give one for each"
        )
    product = np.ones(len(codes[0])) if weights is None else weights.copy()
    for output, (labels, own_codes) in enumerate(zip(classes, codes, strict=True)):
        rule = class_weight if isinstance(class_weight, str) else class_weight[output]
        product *= class_factors(rule, labels, own_codes, weights)[own_codes]
    if not product.any():
        raise ValueError("class_weight leaves every row a weight of zero")
    return product


def class_factors(
    rule: str | dict[Any, float],
    classes: NDArray[Any],
    codes: NDArray[np.int32],
    weights: Floats | None,
) -> Floats:
    """Return the factor of each class of one output."""
    if isinstance(rule, str):
        return 1 / (len(classes) * class_shares(codes, weights, len(classes)))
    # A fold may lack a class, so an unknown label is a mistake only if a class has no entry too.
    unlisted = [label for label in classes if label not in rule]
    if unlisted and len(classes) - len(unlisted) < len(rule):
        raise ValueError(
            f"class_weight has the labels {show(list(rule))}, but the classes of y are "
            f"{show(classes.tolist())}"
        )
    return np.array([rule.get(label, 1.0) for label in classes])
