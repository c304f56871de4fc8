"""What every kind of extraction offers a model."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.encoding import Feature
from boostcore.data.raw_columns import RawColumns
from boostcore.model.container import Arrays


class Extractor(ABC):
    """Gives some numbers for each cell of one column. Only `from_state` checks it.

    Attributes
    ----------
    kind : str
        Its name in a model's file.
    column : int
    reads_table : bool
        Whether it needs more of a cell than its encoded number.
    """

    kind: ClassVar[str]
    column: int

    @property
    @abstractmethod
    def reads_table(self) -> bool: ...

    @abstractmethod
    def labels(self, name: Any) -> list[str]:
        """Return a name for each of its numbers, given that of the column."""

    @abstractmethod
    def extract(self, cells: NDArray[Any], table: RawColumns | None) -> Floats:
        """Return its numbers by rows, from the encoded cells and, if it reads that, the table."""

    @abstractmethod
    def to_state(self) -> tuple[dict[str, Any], Arrays]:
        """Return its plain values and its arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, column: int, feature: Feature, fields: Any, arrays: Arrays) -> Self:
        """Rebuild it from untrusted data, or raise ValueError."""
