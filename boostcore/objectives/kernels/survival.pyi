from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

class Distribution(IntEnum):
    NORMAL = ...
    LOGISTIC = ...
    EXTREME = ...

def failure_time(
    scores: Floats,
    log_bounds: Floats,
    weights: Floats | None,
    gradients: Floats,
    hessians: Floats,
    threads: int,
    distribution: Distribution,
    scale: float,
) -> None: ...
def failure_time_losses(
    scores: Floats, log_bounds: Floats, distribution: Distribution, scale: float
) -> Floats: ...
def cox(
    scores: Floats,
    moments: NDArray[np.int32],
    weights: Floats,
    events: Floats,
    sums: Floats,
    gradients: Floats,
    hessians: Floats,
) -> None: ...
