import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.linear.terms import LinearTerms

class CoordinateDescent:
    def __init__(
        self,
        terms: LinearTerms,
        coefficients: Floats,
        scores: Floats,
        *,
        learning_rate: float,
        l1: float,
        l2: float,
        least_hessian: float,
        threads: int,
    ) -> None: ...
    def move(self, gradients: Floats, hessians: Floats, order: NDArray[np.int64]) -> None: ...
    def steps(self, gradients: Floats, hessians: Floats) -> Floats: ...
