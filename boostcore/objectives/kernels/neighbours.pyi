import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask

def survey(
    values: Floats,
    weights: Floats | None,
    leaves: NDArray[np.int32] | None,
    active: Mask | None,
    pivots: Floats,
    threads: int,
) -> NDArray[np.void]: ...
