from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

def most_bytes(n_nodes: int, width: int) -> int: ...
def write_nodes(
    node_array: NDArray[np.void],
    value_array: Floats,
    lists: dict[str, NDArray[Any]],
    room: NDArray[np.uint8],
) -> int: ...
def read_nodes(
    node_array: NDArray[np.void],
    value_array: Floats,
    lists: dict[str, NDArray[Any]],
    data: NDArray[np.uint8],
) -> int: ...
def checksum(array: NDArray[Any]) -> int: ...
