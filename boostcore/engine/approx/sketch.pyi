import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.grow.settings import ThresholdPlacement

class Sketch:
    def __init__(
        self,
        matrix: Matrix,
        category_counts: NDArray[np.int32],
        threads: int,
        block_rows: int = ...,
    ) -> None: ...
    def edges(
        self,
        weights: NDArray[np.float64],
        max_bin: int,
        placement: ThresholdPlacement,
        threads: int,
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.bool_]]: ...
