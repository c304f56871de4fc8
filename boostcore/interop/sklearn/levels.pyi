import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

def link_levels(
    node_array: NDArray[np.void], child_array: NDArray[np.int64], value_array: Floats
) -> tuple[NDArray[np.void], Floats, NDArray[np.int64]]: ...
