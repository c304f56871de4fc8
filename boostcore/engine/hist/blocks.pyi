from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.grow.finder import Blocks

class BinnedBlocks(Blocks):
    def __init__(
        self,
        source: Matrix | Iterable[Matrix],
        edges: NDArray[np.float64],
        edge_starts: NDArray[np.int64],
        has_missing: NDArray[np.bool_],
        category_counts: NDArray[np.int32],
        threads: int,
        plain: bool = ...,
        n_rows: int | None = ...,
        zeros: Callable[..., NDArray[Any]] = ...,
        is_rare: NDArray[np.bool_] | None = ...,
    ) -> None: ...
    @property
    def n_columns(self) -> int: ...
