import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees

class Explainer:
    def __init__(
        self, trees: Trees, n_outputs: int, category_counts: NDArray[np.int32]
    ) -> None: ...
    @property
    def means(self) -> Floats: ...
    def explain(self, matrix: Matrix, pairs: bool, threads: int) -> Floats: ...
