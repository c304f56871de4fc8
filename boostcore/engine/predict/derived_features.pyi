import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix

class DerivedFeatures:
    def __init__(
        self,
        n_columns: int,
        pairs: NDArray[np.int32],
        factors: Floats,
        columns: NDArray[np.int32],
        starts: NDArray[np.int64],
        keys: NDArray[np.int64],
        values: Floats,
        defaults: Floats,
    ) -> None: ...
    def extend(self, matrix: Matrix, start: int, stop: int, threads: int) -> Floats: ...
