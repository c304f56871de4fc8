"""A table whose file was read with the wrong separator, so that each line is one cell."""

import re
from typing import Any

from boostcore.data.readers.factors import Factor
from boostcore.data.readers.names import separator_advice
from boostcore.data.readers.tables import Table

_SEPARATORS = ";\t|"  # commas and spaces are too common in ordinary text to prove anything
_LINES_READ = 20
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?\s*")
_MOST_PIECES = 8  # Commas within its names may have cut the heading into so many columns.


def check_separator(table: Table) -> None:
    """Refuse a table that holds whole lines of a file, of which a model could learn nothing."""
    if table.block is not None or table.n_columns > _MOST_PIECES:
        return
    names = [str(name) for name in table.names or ("",) * table.n_columns]
    # If commas within names have split the heading, each piece still holds the true separator.
    suspects = [it for it in _SEPARATORS if len(names) == 1 or all(it in name for name in names)]
    if not suspects or table.is_category(0):
        return
    cells = _first_cells(table)
    for separator in suspects:
        if _are_lines(cells, names, separator):
            raise ValueError(
                f"X holds several fields in one column, joined by {separator!r}. "
                f"{separator_advice(separator)} If each cell is meant as one category, give the "
                "column a categorical type."
            )


def _are_lines(cells: list[Any], names: list[str], separator: str) -> bool:
    n_joints = sum(name.count(separator) for name in names)
    # The cells prove nothing if decimal commas split the lines, since pandas then keeps only the
    # last piece as a column. So several separators in the heading must be enough.
    if n_joints > 1 and len(names) == 1 and separator != "|":
        return True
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
