import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.smooth.terms import SmoothTerms

def shapley_values(
    terms: SmoothTerms,
    players: NDArray[np.int32],
    matrix: Matrix,
    background: Matrix,
    shares: Floats,
    rule: Floats,
    pairs: bool,
    threads: int,
) -> Floats: ...
