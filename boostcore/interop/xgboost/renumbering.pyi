from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask
from boostcore.engine.base.trees import Trees

def to_nodes(
    lists: dict[str, NDArray[Any]], sizes: NDArray[np.int64], n_features: int
) -> tuple[NDArray[np.void], NDArray[np.int64], NDArray[np.int64]]: ...
def fill_splits(trees: Trees, counts_leaves: bool) -> None: ...
def list_codes(
    trees: Trees, splits: NDArray[np.int64], recodings: Mapping[int, NDArray[np.int64]]
) -> tuple[Mask, NDArray[np.int64], NDArray[np.int32]]: ...
def to_lists(
    trees: Trees, swapped_splits: Mask
) -> tuple[dict[str, NDArray[Any]], NDArray[np.int32]]: ...
