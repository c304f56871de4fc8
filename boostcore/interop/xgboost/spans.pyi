from collections.abc import Callable, Sequence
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

class TreeTable(Sequence[dict[str, Any]]):
    columns: dict[str, tuple[NDArray[Any], NDArray[np.int64]]]
    parameters: list[dict[str, str]]
    wholes: list[tuple[str, Span, Span]]
    def __init__(
        self,
        columns: dict[str, tuple[NDArray[Any], NDArray[np.int64]]],
        parameters: list[dict[str, str]],
    ) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, number: Any) -> Any: ...
