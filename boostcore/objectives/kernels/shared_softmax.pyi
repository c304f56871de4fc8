import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask

class SharedSoftmax:
    leaves: NDArray[np.int32]
    held_out_scores: Floats
    factors: NDArray[np.float32]
    def __init__(
        self,
        start: Floats,
        labels: NDArray[np.int32],
        weights: Floats,
        n_rows: int,
        rate: float,
        l2: float,
        max_step: float,
    ) -> None: ...
    def mix(self, key: int, threads: int) -> tuple[Floats, Floats]: ...
    def step(self, nodes: NDArray[np.void], active: Mask, threads: int) -> Floats: ...
    def training_scores(self) -> Floats: ...
