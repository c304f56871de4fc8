from typing import Any

import numpy as np
from numpy.typing import NDArray

LONG_ARRAY: int

def to_float32(
    integers: NDArray[Any], threads: int, table: NDArray[np.float32] | None = None
) -> NDArray[np.float32] | None: ...
