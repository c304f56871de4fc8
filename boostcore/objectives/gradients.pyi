import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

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
def softmax(
    scores: Floats,
    labels: NDArray[np.int32],
    weights: Floats | None,
    gradients: Floats,
    hessians: Floats,
    threads: int,
) -> None: ...
def log(values: ArrayLike) -> Floats: ...
def exp(values: ArrayLike) -> Floats: ...
