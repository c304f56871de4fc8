import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.engine.predict.derived_features import DerivedFeatures

class BackgroundExplainer:
    def __init__(
        self,
        trees: Trees,
        n_outputs: int,
        category_counts: NDArray[np.int32],
        deriver: DerivedFeatures | None,
    ) -> None: ...
    def explain(
        self,
        matrix: Matrix,
        background: Matrix,
        shares: NDArray[np.float64] | None,
        pairs: bool,
        threads: int,
    ) -> NDArray[np.float64]: ...
