from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.edges.bin_edges import Draft
from boostcore.engine.edges.edge_sample import Plan
from boostcore.engine.grow.settings import ThresholdPlacement

class Thin(NamedTuple):
    features: NDArray[np.int64]
    common_values: NDArray[np.float64]
    common_weights: NDArray[np.float64]

class ThinSample:
    def __init__(self, thin: Thin, plan: Plan, max_bin: int) -> None: ...
    def add(
        self, matrix: Matrix, weights: NDArray[np.float64] | None, first_row: int, threads: int
    ) -> None: ...
    def export(self) -> list[tuple[float, bytes]]: ...
    def absorb(self, exported: list[tuple[float, bytes]]) -> None: ...
    def cut(self, draft: Draft, placement: ThresholdPlacement, threads: int) -> None: ...
