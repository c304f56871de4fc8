"""How the engine sees the other machines that hold rows of the same table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Result = TypeVar("Result")


class Cluster(ABC):
    """One machine's end of the reduce step.

    Attributes
    ----------
    rank, size : int
        This machine's number, from 0, and how many there are.
    failure : BaseException or None
        Where the engine keeps what `add` raised, until it can raise it again.
    """

    rank: int
    size: int
    failure: BaseException | None = None

    @abstractmethod
    def add(self, words: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the sum of the arrays that all machines pass to this call, modulo 2**64."""

    def agree(self, value: Any, conclude: Callable[[list[Any]], Result]) -> Result:
        """Gather all machines' values in rank order, and give each the first one's `conclude`.

        Exact sums and bin edges use this. Tree growth needs only `add`.
        """
        raise NotImplementedError
