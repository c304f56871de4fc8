"""The levels of the categorical features of a DMatrix or a Booster."""

from typing import Any

from boostcore.data.schema import Schema


class Categories:
    """What ``get_categories`` returns. Levels always match by value, so none need be passed on."""

    def __init__(self, schema: Schema, names: list[str] | None) -> None:
        self._schema = schema
        self._names = names or [str(position) for position in range(schema.n_features)]

    def empty(self) -> bool:
        """Tell whether no feature is categorical."""
        return not self._schema.category_counts.any()

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Return each feature's name, with its ascending levels as an Arrow array or None."""
        import pyarrow

        listed = (self._schema.levels(position) for position in range(len(self._names)))
        return [
            (name, pyarrow.array(levels) if levels else None)
            for name, levels in zip(self._names, listed, strict=True)
        ]

    def declared_types(self) -> list[str] | None:
        """Return the ``feature_types`` that these categories stand for."""
        counts = self._schema.category_counts
        return None if self.empty() else ["c" if count else "float" for count in counts]
