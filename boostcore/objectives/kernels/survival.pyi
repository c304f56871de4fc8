from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

class Distribution(IntEnum):
    NORMAL = ...
    LOGISTIC = ...
    EXTREME = ...

def failure_time(
    scores: _Floats,
    log_bounds: _Floats,
    weights: _Floats | None,
    gradients: _Floats,
    hessians: _Floats,
    threads: int,
    distribution: Distribution,
    scale: float,
) -> None: ...
def failure_time_losses(
    scores: _Floats, log_bounds: _Floats, distribution: Distribution, scale: float
) -> _Floats: ...
def cox(
    scores: _Floats,
    moments: NDArray[np.int32],
    weights: _Floats,
    events: _Floats,
    sums: _Floats,
    gradients: _Floats,
    hessians: _Floats,
) -> None: ...
