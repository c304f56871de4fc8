import numpy as np
from numpy.typing import NDArray

from boostcore.engine.matrix import Matrix
from boostcore.engine.settings import Convention

def find_edges(
    matrix: Matrix,
    weights: NDArray[np.float64] | None,
    category_counts: NDArray[np.int32],
    max_bin: int,
    convention: Convention,
    threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.bool_]]: ...
def room_for_edges(
    sizes: NDArray[np.int64], max_bin: int
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int32], NDArray[np.bool_]]: ...
def pack_edges(
    edges: NDArray[np.float64], starts: NDArray[np.int64], counts: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
