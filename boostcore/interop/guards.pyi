from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask

class MarkerRouter:
    sources: list[int]
    covers: list[float]
    lefts: list[int]
    guards: dict[int, tuple[float, bool]]
    steps: int
    def __init__(self, nodes: NDArray[np.void], marker: Any, is_bound: Mask) -> None: ...
    def rewrite(self, room: int, patience: int) -> bool: ...
