from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix

class SmoothTerms:
    def __init__(
        self,
        columns: NDArray[np.int32],
        is_categorical: NDArray[Any],
        starts: NDArray[np.int64],
        knots: Floats,
        values: Floats,
        amplitudes: Floats,
    ) -> None: ...
    def add_scores(self, matrix: Matrix, scores: Floats, first: int, threads: int) -> None: ...
    def places(self, matrix: Matrix, threads: int) -> NDArray[np.float32]: ...
