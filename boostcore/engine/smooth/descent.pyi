from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

def line_width(n_units: int, n_outputs: int) -> int: ...

class Descent:
    def __init__(
        self,
        family: tuple[int, float],
        rows: Sequence[NDArray[Any]],
        prior: Sequence[NDArray[Any]],
        first: NDArray[np.float32],
        rates: Sequence[float],
        decay: float,
        batch: int,
    ) -> None: ...
    @property
    def averages(self) -> NDArray[np.float32]: ...
    def train(self, numbers: NDArray[Any], pace: float, threads: int) -> None: ...
    def predict(self, numbers: NDArray[Any], threads: int) -> Floats: ...
