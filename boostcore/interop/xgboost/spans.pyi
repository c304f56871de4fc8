from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

class Span:
    def __len__(self) -> int: ...
    def to_array(self) -> NDArray[Any]: ...

def gather(
    entries: list[dict[str, Any]],
    keys: dict[str, bool],
    dtype: DTypeLike,
    checked: Callable[[int, str], NDArray[Any]],
) -> tuple[NDArray[Any], NDArray[np.int64]]: ...
def scatter(
    entries: list[dict[str, Any]], key: str, values: NDArray[Any], starts: NDArray[np.int64]
) -> None: ...
