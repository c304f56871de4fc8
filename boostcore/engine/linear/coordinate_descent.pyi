import numpy as np
from numpy.typing import NDArray

from boostcore.engine.linear.terms import LinearTerms

_Floats = NDArray[np.float64]

class CoordinateDescent:
    def __init__(
        self,
        terms: LinearTerms,
        coefficients: _Floats,
        scores: _Floats,
        *,
        learning_rate: float,
        l1: float,
        l2: float,
        least_hessian: float,
        threads: int,
    ) -> None: ...
    def move(self, gradients: _Floats, hessians: _Floats, order: NDArray[np.int64]) -> None: ...
    def steps(self, gradients: _Floats, hessians: _Floats) -> _Floats: ...
