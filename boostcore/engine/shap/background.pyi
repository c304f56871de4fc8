from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.engine.predict.derived_features import DerivedFeatures

class BackgroundExplainer:
    def __init__(
        self,
        trees: Trees,
        n_outputs: int,
        category_counts: NDArray[np.int32],
        derived: DerivedFeatures | None,
        owners: Sequence[int] = ...,
    ) -> None: ...
    def explain(
        self, matrix: Matrix, background: Matrix, shares: Floats | None, pairs: bool, threads: int
    ) -> Floats: ...
