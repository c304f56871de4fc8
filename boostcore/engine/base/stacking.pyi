from collections.abc import Callable, Iterable
from typing import Any

from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix

def private_copy(matrix: Matrix) -> Matrix: ...
def stack_rows(
    batches: Iterable[Matrix],
    n_rows: int,
    n_features: int,
    zeros: Callable[..., NDArray[Any]] = ...,
) -> Matrix: ...
