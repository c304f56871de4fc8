"""The public view of the columns that a model reads."""

from dataclasses import dataclass
from typing import Any

from boostcore.data.encoding import NUMBER
from boostcore.model.display import decode_cell, feature_label
from boostcore.model.ensemble import Ensemble
from boostcore.model.monitoring.profile import LENGTHS, LEVELS
from boostcore.model.monitoring.profiling import profile_of
from boostcore.model.monitoring.rows import importance_shares, text_columns


@dataclass(frozen=True, slots=True)
class Column:
    """A column of the training table. What only a profile knows is None without one.

    Attributes
    ----------
    name : str or int
        It is f0, f1 and so on if the table had no names.
    kind : {"number", "category", "date", "duration", "text", "unused"}
        An unused column was empty, or held identifiers.
    levels : tuple
        The values that the model tells apart in a category or a text, ascending.
    unit : str or None
        The sign or word, such as "%" or "kg", that its numbers carried.
    importance : float
        Its share of the model's gain.
    missing_share : float or None
        The share of the training rows that had no value, or none that the model knows.
    low, high : float, datetime, timedelta or None
        The usual range, which leaves out a few extreme rows. Dates are in UTC.
    """

    name: Any
    kind: str
    levels: tuple[Any, ...]
    unit: str | None
    importance: float
    missing_share: float | None
    low: Any
    high: Any


def describe_columns(model: Ensemble) -> tuple[Column, ...]:
    """Return what `Model.columns` does."""
    schema, profile, texts = model.schema, profile_of(model), text_columns(model)
    summaries = {it.column: it for it in profile.summaries} if profile else {}
    columns = []
    for at, share in enumerate(importance_shares(model).tolist()):
        feature, missing, ends = schema.features.get(at, NUMBER), None, [None, None]
        kind = "category" if feature.levels else feature.kind.replace("empty", "unused")
        if profile and (summary := summaries.get(at)):
            missing = profile.missing_share(summary)
            if summary.kind not in (LEVELS, LENGTHS) and len(summary.cuts):
                ends = [decode_cell(schema, at, it) for it in summary.cuts[[0, -1]].tolist()]
        levels = tuple(decode_cell(schema, at, code) for code in range(len(feature.levels)))
        name, unit = feature_label(schema, at), feature.notation.unit or None
        columns.append(
            Column(name, "text" if at in texts else kind, levels, unit, share, missing, *ends)
        )
    return tuple(columns)
