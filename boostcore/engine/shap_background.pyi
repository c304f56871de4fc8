import numpy as np
from numpy.typing import NDArray

from boostcore.engine.deriver import Deriver
from boostcore.engine.matrix import Matrix
from boostcore.engine.trees import Trees

class BackgroundExplainer:
    def __init__(
        self,
        trees: Trees,
        n_outputs: int,
        category_counts: NDArray[np.int32],
        deriver: Deriver | None,
    ) -> None: ...
    def explain(
        self,
        matrix: Matrix,
        background: Matrix,
        shares: NDArray[np.float64] | None,
        pairs: bool,
        threads: int,
    ) -> NDArray[np.float64]: ...
