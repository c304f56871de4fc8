"""What `Model.check` returns, as text, HTML, a frame or plain data."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from boostcore.model.display import html_table, printable, to_pandas

SOUND_COLUMNS_SHOWN, CHANGED_COLUMNS_SHOWN = 10, 40
HEADINGS = "Column", "Importance", "Finding"
UNTESTED = "Training had too few values to compare these with."


@dataclass(frozen=True)
class ColumnCheck:
    """The findings about one column. A share is None where it does not apply.

    Attributes
    ----------
    name : str or int
    importance : float
        The column's share of the model's gain.
    problems : tuple of str
        Any of "missing values", "unseen levels", "out of range", "shifted", "swapped" and
        "unreadable".
    detail : str
        Those problems in words, or why the values could not be compared.
    missing, missing_in_training : float or None
        The shares of the rows without a value.
    unseen, out_of_range : float or None
        The shares of the batch's rows with a new level, and with a value outside the usual range.
    """

    name: Any
    importance: float
    problems: tuple[str, ...]
    detail: str
    missing: float | None = None
    missing_in_training: float | None = None
    unseen: float | None = None
    out_of_range: float | None = None

    @property
    def ok(self) -> bool:
        """Whether the column has no problem."""
        return not self.problems


@dataclass(frozen=True, repr=False)
class Check:
    """How a batch compares with a model's training rows. It is true if it is `ok`.

    Attributes
    ----------
    n_rows : int
        The size of the batch.
    columns : tuple of ColumnCheck
        Those that matter most to the model come first.
    predictions : str or None
        How the predictions have shifted, if they have.
    """

    n_rows: int
    columns: tuple[ColumnCheck, ...]
    predictions: str | None

    @property
    def ok(self) -> bool:
        """Whether neither a column nor the predictions have changed."""
        return not self.changed and self.predictions is None

    @property
    def changed(self) -> list[Any]:
        """The names of the columns that have a problem, the most important first."""
        return [it.name for it in self.columns if not it.ok]

    @property
    def summary(self) -> str:
        """The outcome in a sentence or two."""
        batch = f"the batch of {self.n_rows:,} row{'s' * (self.n_rows != 1)}"
        if self.ok:
            untested = sum(it.detail == UNTESTED for it in self.columns)
            rest = f" In {untested:,} of the columns, training had too few values to tell."
            return f"OK: {batch} looks like the training rows." + rest * (untested > 0)
        count, total = len(self.changed), len(self.columns)
        verb = "has" if count <= 1 else "have"
        columns = f"{count or 'none'} of {total:,} column{'s' * (total != 1)} {verb} changed"
        return " ".join(filter(None, [f"Not OK: in {batch}, {columns}.", self.predictions]))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, which ``json.dumps`` takes."""
        columns = [asdict(it) | {"ok": it.ok, "problems": [*it.problems]} for it in self.columns]
        outcome = {"ok": self.ok, "n_rows": self.n_rows, "changed": self.changed}
        return outcome | {"predictions": self.predictions, "columns": columns}

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each of `columns`, indexed by name."""
        shares = [it.name for it in fields(ColumnCheck)[4:]]
        table = {
            "ok": [it.ok for it in self.columns],
            "importance": [it.importance for it in self.columns],
            "problems": [", ".join(it.problems) for it in self.columns],
            **{name: [getattr(it, name) for it in self.columns] for name in shares},
            "detail": [it.detail for it in self.columns],
        }
        frame = to_pandas({"column": [it.name for it in self.columns]} | table, "Check.to_frame")
        return frame.astype(dict.fromkeys(shares, float)).set_index("column")

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [HEADINGS, *([printable(cell) for cell in it] for it in shown_rows(self))]
        width = max(len(name) for name, _, _ in lines)
        table = [f"{name:<{width}}  {share:>10}  {text}" for name, share, text in lines]
        return "\n".join([printable(self.summary), "", *table])

    def _repr_html_(self) -> str:
        return html_table(self.summary, shown_rows(self), HEADINGS)


def shown_rows(check: Check) -> list[tuple[str, str, str]]:
    """Return the table of the columns that have changed, or else of the most important ones."""
    changed = [it for it in check.columns if not it.ok]
    columns = changed or check.columns
    most = CHANGED_COLUMNS_SHOWN if changed else SOUND_COLUMNS_SHOWN
    rows = [(str(it.name), f"{it.importance:.1%}", it.detail or "ok") for it in columns[:most]]
    if len(columns) > most:
        rest = sum(it.importance for it in columns[most:])
        rows.append(
            (f"{len(columns) - most:,} more", f"{rest:.1%}", "changed" if changed else "ok")
        )
    return rows
