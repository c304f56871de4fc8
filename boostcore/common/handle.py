"""A public object that keeps its state in a plain record.

`Model`, `Dataset` and `Training` show users only what the manual describes. The package itself
works on the record behind each, which has ordinary attributes.
"""

from typing import Generic, TypeVar

Record = TypeVar("Record")


class Handle(Generic[Record]):
    """The base of the public objects. Its constructor is internal."""

    def __init__(self, record: Record) -> None:
        self._record = record


def record_of(handle: Handle[Record]) -> Record:
    """Return the record behind a public object."""
    return handle._record
