import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

def calendar_parts(
    cells: Floats, unit: float, wanted: NDArray[np.int32], changes: Floats, shifts: Floats
) -> Floats: ...
