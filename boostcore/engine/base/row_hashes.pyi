import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix

def hash_rows(matrix: Matrix, threads: int = 1) -> NDArray[np.uint64]: ...
def number_distinct(given: NDArray[np.uint64]) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...
