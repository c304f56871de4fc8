import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix

class LinearTerms:
    n_terms: int
    n_rows: int
    infinite_feature: int | None
    def __init__(
        self,
        matrix: Matrix,
        category_counts: NDArray[np.int32],
        used_rows: NDArray[np.bool_] | None,
        threads: int,
    ) -> None: ...
