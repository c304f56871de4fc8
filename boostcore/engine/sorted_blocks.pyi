import numpy as np
from numpy.typing import NDArray

from boostcore.engine.finder import Blocks
from boostcore.engine.matrix import Matrix

class SortedBlocks(Blocks):
    def __init__(
        self, matrix: Matrix, category_counts: NDArray[np.int32], threads: int
    ) -> None: ...
