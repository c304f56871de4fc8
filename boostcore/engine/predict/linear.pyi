import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix

class LinearPredictor:
    def __init__(self, coefficients: Floats, category_counts: NDArray[np.int32]) -> None: ...
    def add_scores(self, matrix: Matrix, scores: Floats, threads: int) -> None: ...
