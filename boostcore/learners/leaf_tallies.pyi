import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.trees import Trees

def tally_leaves(
    trees: Trees,
    leaves: NDArray[np.int32],
    gradients: Floats | None,
    hessians: Floats | None,
    active: Mask | None,
    is_poisson: bool,
    threads: int,
) -> tuple[NDArray[np.int32], Floats]: ...
