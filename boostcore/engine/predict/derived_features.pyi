import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix

class DerivedFeatures:
    def __init__(
        self,
        n_columns: int,
        pairs: NDArray[np.int32],
        factors: NDArray[np.float64],
        columns: NDArray[np.int32],
        starts: NDArray[np.int64],
        keys: NDArray[np.int64],
        values: NDArray[np.float64],
        defaults: NDArray[np.float64],
    ) -> None: ...
    def extend(
        self, matrix: Matrix, start: int, stop: int, threads: int
    ) -> NDArray[np.float64]: ...
