"""Checked access to the untrusted entries of all of a document's trees at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.interop.runs import Integers
from boostcore.interop.xgboost.document import Document, Section
from boostcore.interop.xgboost.spans import gather


class TreeEntries:
    """Each getter returns what it promises, or raises the error of a tree that is at fault."""

    def __init__(self, entries: list[Document], numbers: Sequence[int] | None = None) -> None:
        self.entries = entries
        self._numbers = range(len(entries)) if numbers is None else numbers
        for number, entry in enumerate(entries):
            if type(entry) is not dict:
                self.tree(number)

    def __len__(self) -> int:
        return len(self.entries)

    def tree(self, number: int) -> Section:
        return Section(self.entries[number], f"tree {self._numbers[number]}")

    def take(self, numbers: Integers) -> "TreeEntries":
        """Return some of the trees, which keep their numbers in messages."""
        chosen = numbers.tolist()
        return TreeEntries([self.entries[it] for it in chosen], chosen)

    def sizes(self, key: str, most: int, default: int | None = None) -> Integers:
        """Return a count from each tree's parameters. Each distinct text is checked once."""
        known: dict[Any, int] = {}
        counts = []
        for number, entry in enumerate(self.entries):
            parameters = entry.get("tree_param")
            text = parameters.get(key, ...) if type(parameters) is dict else None
            is_plain = type(text) is str or text is ...
            if is_plain and text in known:
                counts.append(known[text])
                continue
            counts.append(self.tree(number).section("tree_param").count(key, most, default))
            if is_plain:
                known[text] = counts[-1]
        return np.array(counts, np.int64)

    def joined(
        self, keys: dict[str, bool], dtype: Any, first: int = 0, count: int | None = None
    ) -> tuple[NDArray[Any], Integers]:
        """Return what `gather` does, for all trees or for ``count`` from ``first`` on."""

        def checked(number: int, key: str) -> Any:
            tree = self.tree(first + number)
            return tree.integers(key) if keys[key] else tree.floats(key)

        return gather(
            self.entries[first : None if count is None else first + count], keys, dtype, checked
        )

    def column(self, key: str, dtype: Any, lengths: Integers, is_optional: Any = False) -> Any:
        """Join lists of these lengths, as int32 or float32. Zeros stand in for an optional one."""
        values, counts = self.joined({key: dtype == np.int32}, dtype)
        if (is_wrong := (counts != lengths) & ~((counts < 0) & is_optional)).any():
            number = int(is_wrong.argmax())
            self.tree(number).floats(key, int(lengths[number]))
        if (counts >= 0).all():
            return values
        filled = np.zeros(lengths.sum(), dtype)
        filled[np.repeat(counts >= 0, lengths)] = values
        return filled

    def having(self, key: str) -> NDArray[np.bool_]:
        """Tell which trees have a key."""
        return np.array([key in entry for entry in self.entries], bool)
