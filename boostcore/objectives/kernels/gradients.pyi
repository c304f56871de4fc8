from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boostcore.common.types import Floats
from boostcore.engine.grow.pending import PendingGradients

class Loss(IntEnum):
    POISSON = ...
    GAMMA = ...
    TWEEDIE = ...
    PSEUDO_HUBER = ...
    SQUARED_LOG = ...
    FAIR = ...

def pending_squared_error(
    scores: Floats, targets: Floats, weights: Floats | None, gradients: Floats
) -> PendingGradients: ...
def pending_logistic(
    scores: Floats, targets: Floats, weights: Floats | None, gradients: Floats, hessians: Floats
) -> PendingGradients: ...
def pending_two_classes(
    scale: float,
    class_weights: tuple[float, float],
    scores: Floats,
    targets: Floats,
    weights: Floats | None,
    gradients: Floats,
    hessians: Floats,
) -> PendingGradients: ...
def pending_softmax(
    scores: Floats,
    labels: NDArray[np.int32],
    weights: Floats | None,
    gradients: Floats,
    hessians: Floats,
    factor: float,
) -> PendingGradients: ...
def squared_error(
    scores: Floats, targets: Floats, weights: Floats | None, gradients: Floats, threads: int
) -> None: ...
def logistic(
    scores: Floats,
    targets: Floats,
    weights: Floats | None,
    gradients: Floats,
    hessians: Floats,
    threads: int,
) -> None: ...
def two_classes(
    scale: float,
    class_weights: tuple[float, float],
    scores: Floats,
    targets: Floats,
    weights: Floats | None,
    gradients: Floats,
    hessians: Floats,
    threads: int,
) -> None: ...
def regression(
    loss: Loss,
    parameter: float,
    scores: Floats,
    targets: Floats,
    weights: Floats | None,
    gradients: Floats,
    hessians: Floats,
    threads: int,
) -> None: ...
def pinball(
    quantile: float,
    scores: Floats,
    targets: Floats,
    weights: Floats | None,
    gradients: Floats,
    threads: int,
) -> None: ...
def pinball_from_above(
    quantile: float,
    scores: Floats,
    targets: Floats,
    weights: Floats | None,
    gradients: Floats,
    threads: int,
) -> None: ...
def rounded_sign(
    width: float,
    scores: Floats,
    targets: Floats,
    weights: Floats | None,
    gradients: Floats,
    threads: int,
) -> None: ...
def softmax(
    scores: Floats,
    labels: NDArray[np.int32],
    weights: Floats | None,
    gradients: Floats,
    hessians: Floats,
    threads: int,
    factor: float = 2.0,
) -> None: ...
def log(values: ArrayLike) -> Floats: ...
def exp(values: ArrayLike) -> Floats: ...
