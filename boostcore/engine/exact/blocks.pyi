import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.grow.finder import Blocks

class SortedBlocks(Blocks):
    def __init__(
        self, matrix: Matrix, category_counts: NDArray[np.int32], threads: int
    ) -> None: ...

class RankedBlocks(SortedBlocks): ...
