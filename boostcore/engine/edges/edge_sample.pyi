from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

_Result = TypeVar("_Result")

class Plan(NamedTuple):
    heaviest: float
    top: float
    is_even: bool

def alone(value: Any, conclude: Callable[[list[Any]], _Result]) -> _Result: ...
def sample_size(max_bin: int) -> int: ...
def plan_sample(
    weights: NDArray[np.float64] | None,
    n_used: int,
    max_bin: int,
    agree: Callable[..., Any] = ...,
    size: int | None = None,
) -> Plan | None: ...
def draw_rows(
    plan: Plan | None, weights: NDArray[np.float64] | None, n_rows: int, first_row: int = 0
) -> tuple[NDArray[np.int64], NDArray[np.float64] | None]: ...
