from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix

def take_columns(matrix: Matrix, columns: NDArray[np.intp]) -> Matrix: ...
def present_cells(matrix: Matrix) -> NDArray[Any]: ...
