"""The levels of the categorical features of a DMatrix or a Booster."""

from typing import Any

from boostcore.common.limits import MAX_LEVELS
from boostcore.data.schema import Schema
from boostcore.interop.xgboost.columns import Levels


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


def spare_levels(table: Any, schema: Schema) -> Levels:
    """Return the levels that a pandas frame's columns declare, and that the model does not have.

    XGBoost knows all declared levels. It fails on others, or takes them for their neighbours, so a
    file must list those that only the test rows hold.
    """
    spare: Levels = {}
    if not (hasattr(table, "iloc") and schema.category_counts.any()):
        return spare
    places = {str(name): place for place, name in enumerate(schema.names or ())}
    for place, (name, dtype) in enumerate(table.dtypes.items()):
        feature = schema.features.get(position := places.get(str(name), place))
        if dtype.name != "category" or feature is None or not feature.levels or feature.pruned:
            continue
        known, declared = set(feature.levels), dtype.categories.to_numpy(object).tolist()
        others = [it for it in declared if it not in known and _can_be_listed(it, schema)]
        if others and len(others) + len(feature.levels) <= MAX_LEVELS:
            spare[position] = others
    return spare


def _can_be_listed(level: Any, schema: Schema) -> bool:
    if type(level) is not int:
        return type(level) is str
    return 0 <= level < MAX_LEVELS if schema.names is None else abs(level) < 2**63
