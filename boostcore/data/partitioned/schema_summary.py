"""The schema of a table that is seen only in parts, from summaries that merge in any order."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.types import Mask
from boostcore.data.declarations import check_missing, find_categorical
from boostcore.data.encoding import EMPTY, Feature
from boostcore.data.inference import ValueCounts, count_values, decide, plain_feature, plain_kind
from boostcore.data.readers.columns import CodedColumn, Column, read_column
from boostcore.data.readers.names import Name, list_names, match_names, name_column
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import open_table
from boostcore.data.readers.values import Kind
from boostcore.data.schema import Decisions, Schema
from boostcore.data.separators import check_separator
from boostcore.data.sparse_summary import SparseSummary
from boostcore.data.text.parsing import is_placeholder


@dataclass
class ColumnSummary:
    """What a column holds in the rows of positive weight."""

    plain: list[Kind] = field(default_factory=list)  # The kinds of the parts that were not counted.
    tally: ValueCounts = field(default_factory=dict)  # The values of the other parts.
    is_category: bool = True  # Whether every part that holds a value is declared categorical.

    @classmethod
    def of(
        cls, column: Column, is_category: bool, counted: bool, used_rows: Mask | None
    ) -> "ColumnSummary":
        """Summarise a part's column, which must be coded if it is categorical or `counted`."""
        if column.is_empty(used_rows):
            return cls()
        if not (is_category or counted or column.kind == "text"):
            return cls([column.kind], is_category=False)
        assert isinstance(column, CodedColumn)
        tally = count_values(column, used_rows)
        # Numbers that came as text may all differ, and counting them would hold the whole column.
        if not (is_category or counted) and len(tally) == 1:
            kind = plain_kind(tally["text"]) if "text" in tally else next(iter(tally))
            if kind:
                return cls([kind], is_category=False)
        return cls([], tally, is_category)

    def absorb(self, other: "ColumnSummary") -> None:
        """Merge another part's summary into this one."""
        self.plain += [kind for kind in other.plain if kind not in self.plain]
        for kind, counts in other.tally.items():
            self.tally.setdefault(kind, Counter()).update(counts)
        self.is_category &= other.is_category

    def needs_counts(self) -> bool:
        """Tell whether text in some parts may turn the uncounted values of others into levels."""
        return bool(self.plain) and not all(map(is_placeholder, self.tally.get("text", ())))

    def feature(self, subject: str, missing: float) -> Feature:
        """Decide what the column is."""
        assert not self.needs_counts()
        if "text" in self.tally and not self.plain:
            return decide(self.tally, subject, self.is_category, missing, MAX_LEVELS)
        counted = [kind for kind in self.tally if kind != "text"]
        found = [f"{kind} values" for kind in self.plain]
        # Beside placeholders, values are counted although they are not categories.
        noun = "values" if "text" in self.tally else "categories"
        found = list(dict.fromkeys(found + [f"{kind} {noun}" for kind in counted]))
        if len(found) > 1:
            raise ValueError(
                f"{subject} holds {found[1]} in some rows and {found[0]} in others. Give it one "
                "type throughout."
            )
        if self.plain:
            return plain_feature(self.plain[0])
        if not found:
            return EMPTY
        return decide(self.tally, subject, self.is_category, missing, MAX_LEVELS)


@dataclass
class SchemaSummary:
    """What `Schema.infer` needs to know of some rows. Plain numbers need no ``columns``.

    A column may be numbers in one part and text in the next. The merged summary lists such columns
    as `uncounted`, and the parts must then be summarised again with those as ``counted``.
    """

    n_used: int
    n_columns: int
    names: tuple[Name, ...] | None
    missing: float
    columns: dict[int, ColumnSummary]
    sparse: SparseSummary | None = None

    @classmethod
    def of(
        cls,
        X: Any,
        missing: float | None,
        categorical: Sequence[bool] | None,
        used_rows: Mask | None,
        names: tuple[Name, ...] | None = None,
        counted: Collection[int] = (),
    ) -> "SchemaSummary":
        """Summarise a part. Its columns are put in the order of ``names``, if they match those."""
        missing = check_missing(missing)
        table = open_table(X, exact=categorical is not None or bool(counted))
        declared = set() if categorical is None else find_categorical(categorical, table)
        if not declared:
            check_separator(table)
        n_used = table.n_rows if used_rows is None else int(np.count_nonzero(used_rows))
        positions = [it for it in match_names(names or (), table.names or ()) if it is not None]
        if not len(positions) == len(names or ()) == table.n_columns:
            names, positions = table.names, []
        summary = cls(n_used, table.n_columns, names, missing, {})
        if table.block is not None and not (declared or counted):
            if is_sparse(X):
                summary.sparse = SparseSummary.of_part(table.block, missing, used_rows)
            return summary
        for number, position in enumerate(positions or range(table.n_columns)):
            is_category = number in declared or table.is_category(position)
            as_levels = is_category or number in counted
            cells = table.cells(position, as_levels)
            column = read_column(cells, name_column(names, number), missing, as_levels, mixed=True)
            found = ColumnSummary()
            if n_used:
                found = ColumnSummary.of(column, is_category, number in counted, used_rows)
            if found.plain != ["number"]:
                summary.columns[number] = found
        return summary

    def absorb(self, other: "SchemaSummary") -> None:
        """Merge another part's summary into this one, or raise ValueError if the columns differ."""
        if (other.n_columns, other.names) != (self.n_columns, self.names):
            raise ValueError(f"X has {_heading(other)}, but earlier rows have {_heading(self)}")
        self.n_used += other.n_used
        self.sparse = self.sparse and other.sparse and self.sparse.merged(other.sparse)
        for number in self.columns.keys() | other.columns.keys():
            ours = self.columns.setdefault(number, _plain_numbers())
            ours.absorb(other.columns.get(number) or _plain_numbers())

    def uncounted(self) -> frozenset[int]:
        """Return the columns that cannot be decided until every part has counted their values."""
        return frozenset(number for number, it in self.columns.items() if it.needs_counts())

    def schema(self, defers: bool) -> Schema:
        """Return the schema that `Schema.infer` gives for the whole table."""
        decisions = Decisions(defers)
        for number, column in sorted(self.columns.items()):
            subject = name_column(self.names, number)
            decisions.add(number, partial(column.feature, subject, self.missing))
        sparse = self.sparse and self.sparse.trimmed()
        return decisions.schema(self.n_columns, self.names, self.missing, sparse)


def _heading(summary: SchemaSummary) -> str:
    if summary.names is None:
        return f"{summary.n_columns} unnamed columns"
    return f"the columns {list_names(summary.names)}"


def _plain_numbers() -> ColumnSummary:
    return ColumnSummary(["number"], is_category=False)
