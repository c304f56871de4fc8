"""A table whose file was read with the wrong separator, so that each line is one cell."""

import re
from typing import Any

from boostcore.data.factors import Factor
from boostcore.data.names import separator_advice
from boostcore.data.tables import Table

_SEPARATORS = ";\t|"  # commas and spaces are too common in ordinary text to prove anything
_LINES_READ = 20
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?\s*")
_MOST_PIECES = 8  # into which commas within its names may have cut a heading


def check_separator(table: Table) -> None:
    """Refuse a table that holds whole lines of a file, of which a model could learn nothing."""
    if table.block is not None or table.n_columns > _MOST_PIECES:
        return
    names = [str(name) for name in table.names or ("",) * table.n_columns]
    for separator in _SEPARATORS:
        if table.n_columns > 1 and not all(separator in name for name in names):
            continue
        n_joints = sum(name.count(separator) for name in names)
        if not table.is_category(0) and _holds_lines(table, separator, n_joints):
            raise ValueError(
                f"X holds several fields in one column, joined by {separator!r}. "
                f"{separator_advice(separator)} If each cell is meant as one category, give the "
                "column a categorical type."
            )


def _holds_lines(table: Table, separator: str, n_joints: int) -> bool:
    """Tell this from the first cells, and from how often the heading has the separator."""
    # Decimal commas cut the lines as well, and pandas keeps only the last piece as a column.
    if n_joints > 1 and table.n_columns == 1 and separator != "|":
        return True
    cells = _first_cells(table)
    lines = [cell.split(separator) for cell in cells if isinstance(cell, str) and cell.strip()]
    if n_joints:
        return any(len(fields) > 1 for fields in lines)
    # With no heading, the lines must look like rows: equally long, and with a number among them.
    return (
        len(lines) > 1
        and len({len(fields) for fields in lines}) == 1
        and len(lines[0]) > 2
        and all(any(map(_NUMBER.fullmatch, fields)) for fields in lines)
    )


def _first_cells(table: Table) -> list[Any]:
    cells = table.cells(0, False)
    if isinstance(cells, Factor):
        slots = cells.slots[:_LINES_READ]
        return list(cells.fetch(slots[slots >= 0]))
    return list(cells[:_LINES_READ])
