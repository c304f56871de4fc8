import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.trees import Trees

class LeafTallies:
    def __init__(self, threads: int) -> None: ...
    def add(
        self,
        trees: Trees,
        leaves: NDArray[np.int32],
        gradients: Floats | None,
        hessians: Floats | None,
        active: Mask | None,
        is_poisson: bool = False,
    ) -> None: ...
    def totals(self) -> tuple[NDArray[np.int32], Floats]: ...
