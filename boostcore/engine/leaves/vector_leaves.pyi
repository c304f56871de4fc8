import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

def mix_outputs(factors: Floats, values: Floats, threads: int) -> Floats: ...
def take_steps(
    nodes: NDArray[np.void],
    leaves: NDArray[np.int32],
    active: NDArray[np.bool_],
    gradients: Floats,
    hessians: Floats,
    scores: Floats,
    rate: float,
    l2: float,
    max_step: float,
    threads: int,
) -> Floats: ...
