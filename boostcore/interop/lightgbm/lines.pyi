from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.interop.runs import Integers

def find_lines(
    data: bytes, stop: int, keys: list[bytes], last: bytes
) -> tuple[Integers, Integers, int]: ...
def read_numbers(
    data: bytes, bounds: Integers, counts: Integers, fills: Floats, threads: int
) -> Floats | int: ...
def write_trees(
    lines: Sequence[tuple[bytes, int, NDArray[Any], Integers, Integers | None]], n_trees: int
) -> tuple[memoryview, list[int]]: ...
