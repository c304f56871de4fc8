"""The schema of a table that is seen only in parts, from summaries that merge in any order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.columns import CodedColumn, read_column
from boostcore.data.features import EMPTY, Feature, categorical_feature, choose_levels, count_levels
from boostcore.data.schema import Schema, _check_missing, _find_categorical, _subject
from boostcore.data.tables import Name, _list_names, open_table
from boostcore.data.values import Kind, Value


@dataclass
class ColumnSurvey:
    """What a column holds in the rows that count. Only a categorical one has ``counts``."""

    kind: Kind
    is_category: bool = False
    counts: Counter[Value] = field(default_factory=Counter)

    def describe(self) -> str:
        """Name its type in an error."""
        return f"{self.kind} {'categories' if self.is_category else 'values'}"


@dataclass
class Survey:
    """What `Schema.infer` needs to know of some rows. Plain numbers need no ``columns``."""

    n_used: int
    n_columns: int
    names: tuple[Name, ...] | None
    missing: float
    columns: dict[int, ColumnSurvey]

    @classmethod
    def of(
        cls,
        X: Any,
        missing: float | None,
        categorical: Sequence[bool] | None,
        used_rows: NDArray[np.bool_] | None,
        names: tuple[Name, ...] | None = None,
    ) -> "Survey":
        """Survey a table. If it has these ``names`` in another order, theirs is taken."""
        missing = _check_missing(missing)
        table = open_table(X, exact=categorical is not None)
        declared = set() if categorical is None else _find_categorical(categorical, table)
        n_used = table.n_rows if used_rows is None else int(np.count_nonzero(used_rows))
        positions: Sequence[int] = range(table.n_columns)
        if names and table.names and set(names) == set(table.names):
            position_of = dict(zip(table.names, positions, strict=True))
            positions = [position_of[name] for name in names]
        else:
            names = table.names
        survey = cls(n_used, table.n_columns, names, missing, {})
        if table.block is not None and not declared:
            return survey
        for number, position in enumerate(positions):
            is_category = number in declared or table.is_category(position)
            cells = table.cells(position, is_category)
            column = read_column(cells, _subject(names, number), missing, is_category)
            if n_used == 0 or column.is_empty(used_rows):
                survey.columns[number] = ColumnSurvey("empty")
            elif is_category or column.kind == "text":
                assert isinstance(column, CodedColumn)
                counts = count_levels(column, used_rows)
                survey.columns[number] = ColumnSurvey(column.kind, is_category, counts)
            elif column.kind != "number":
                survey.columns[number] = ColumnSurvey(column.kind)
        return survey

    def absorb(self, other: "Survey") -> None:
        """Become the survey of both parts, or raise ValueError if they are not of one table."""
        if (other.n_columns, other.names) != (self.n_columns, self.names):
            raise ValueError(f"X has {other._heading()}, but earlier rows have {self._heading()}")
        self.n_used += other.n_used
        plain = ColumnSurvey("number")
        for number in self.columns.keys() | other.columns.keys():
            ours, theirs = self.columns.get(number, plain), other.columns.get(number, plain)
            if theirs.kind == "empty":
                continue
            if ours.kind == "empty":
                self.columns[number] = theirs
            elif (ours.kind, bool(ours.counts)) == (theirs.kind, bool(theirs.counts)):
                ours.counts.update(theirs.counts)
                ours.is_category &= theirs.is_category
            else:
                raise ValueError(
                    f"{_subject(self.names, number)} holds {theirs.describe()}, but earlier rows "
                    f"hold {ours.describe()}. Give it one type throughout."
                )

    def schema(self) -> Schema:
        """Return the schema that `Schema.infer` gives for the whole table."""
        features = {}
        for number, column in sorted(self.columns.items()):
            if column.counts:
                subject = _subject(self.names, number)
                levels = choose_levels(column.counts, subject)
                features[number] = categorical_feature(
                    column.kind, levels, subject, column.is_category, self.n_used
                )
            elif column.kind != "number":
                features[number] = EMPTY if column.kind == "empty" else Feature(column.kind)
        return Schema(self.n_columns, self.names, features, self.missing)

    def _heading(self) -> str:
        if self.names is None:
            return f"{self.n_columns} unnamed columns"
        return f"the columns {_list_names(self.names)}"
