import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix

class LinearPredictor:
    def __init__(
        self, coefficients: NDArray[np.float64], category_counts: NDArray[np.int32]
    ) -> None: ...
    def add_scores(self, matrix: Matrix, scores: NDArray[np.float64], threads: int) -> None: ...
