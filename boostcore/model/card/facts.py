"""What a model is, in the words that a notebook and a report show."""

import json
from typing import Any

import numpy as np

from boostcore.model.card.columns import Column, describe_columns
from boostcore.model.display import html_table, spell
from boostcore.model.ensemble import Ensemble
from boostcore.model.monitoring.profile import LEVELS, Summary
from boostcore.model.monitoring.profiling import profile_of

COLUMN_HEADINGS = "Column", "Kind", "Importance", "Missing", "Usual values"
SHOWN_COLUMNS, SHOWN_VALUES, SHOWN_CHARACTERS = 10, 5, 400

Facts = list[tuple[str, str]]


def overview(model: Ensemble) -> Facts:
    """Return the main facts, each under a heading."""
    card, profile = model.card, profile_of(model)
    parts = [_count(model.n_trees, "tree")] if model.n_trees or model.coefficients is None else []
    parts += ["a linear term"] * (model.coefficients is not None)
    parts += ["smooth terms"] * bool(model.smooth)
    size = _count(model.n_features, "column")
    facts = [
        ("Predicts", _task(model)),
        ("Objective", "a custom loss" if has_custom_loss(model) else model.objective),
        ("Made of", " and ".join(parts)),
        ("Trained on", f"{_count(profile.n_rows, 'row')} of {size}" if profile else size),
    ]
    if card.trained_with:
        facts.append(("Trained with", card.trained_with))
    if card.intervals:
        facts.append(("Intervals", f"from {_count(card.intervals[0].n_rows, 'held-out row')}"))
    if model.expects_offsets:
        facts.append(("Offsets", "It was trained with base_margin, and needs it to predict."))
    lacking = ["settings"] * (card.settings is None) + ["a profile for checks"] * (profile is None)
    if lacking:
        reason = "It was imported, or saved by a release that did not store them."
        lacking += ["intervals"] * (model.classes is None and not card.intervals)
        facts.append(("Lacks", f"{', '.join(lacking).capitalize()}. {reason}"))
    return facts


def has_custom_loss(model: Ensemble) -> bool:
    """Tell whether the user's own function gave the gradients."""
    return "custom" in (model.objective, (model.card.settings or {}).get("obj"))


def entries(values: Any) -> Facts:
    """Return settings or metadata as text. Settings that are None are left out."""
    texts = {
        name: it if isinstance(it, str) else json.dumps(it, ensure_ascii=False)
        for name, it in sorted((values or {}).items())
        if it is not None
    }
    return [(name, _cut(text, SHOWN_CHARACTERS)) for name, text in texts.items()]


def column_rows(model: Ensemble, most: int) -> list[tuple[str, ...]]:
    """Return a table of the most important columns, under `COLUMN_HEADINGS`."""
    columns = describe_columns(model)
    profile = profile_of(model)
    summaries = {it.column: it for it in profile.summaries if it.kind == LEVELS} if profile else {}
    order = np.argsort([-it.importance for it in columns], kind="stable").tolist()
    rows: list[tuple[str, ...]] = [
        (
            str(it.name),
            it.kind,
            f"{it.importance:.1%}",
            "" if it.missing_share is None else f"{it.missing_share:.1%}",
            _usual_values(it, summaries.get(at)),
        )
        for at, it in ((at, columns[at]) for at in order[:most])
    ]
    if rest := [columns[at].importance for at in order[most:]]:
        rows.append((f"{len(rest):,} more", "", f"{sum(rest):.1%}", "", ""))
    return rows


def notebook_html(model: Ensemble) -> str:
    """Return the display of a model. A notebook's own style applies to it."""
    facts, chosen = overview(model), model.card.chosen or {}
    if isinstance(summary := chosen.get("summary"), str):
        facts.append(("Chosen", summary))
    columns = column_rows(model, SHOWN_COLUMNS)
    tables = [html_table("boostcore.Model", facts), html_table("Columns", columns, COLUMN_HEADINGS)]
    for title, values in (("Metadata", model.card.metadata), ("Settings", model.card.settings)):
        if own := entries(values):
            tables.append(f"<details><summary>{title}</summary>{html_table('', own)}</details>")
    return "".join(tables)


def _task(model: Ensemble) -> str:
    if model.classes is not None:
        labels = model.classes.tolist()
        return f"the probabilities of {len(labels):,} classes: {_listed(labels, len(labels))}"
    if model.link == "sorted":
        return _count(model.n_outputs, "quantile")
    return "a number" if model.n_outputs == 1 else _count(model.n_outputs, "number")


def _usual_values(column: Column, summary: Summary | None) -> str:
    """Name only common levels. A rare one may be somebody's name."""
    if summary is not None and len(summary.cuts):
        codes = summary.cuts[np.argsort(-summary.counts[:-1], kind="stable")]
        return _listed([column.levels[int(it)] for it in codes], len(column.levels))
    if column.levels:
        return _count(len(column.levels), "level")
    return "" if column.low is None else f"{spell(column.low)} to {spell(column.high)}"


def _listed(values: Any, total: int) -> str:
    shown = ", ".join(_cut(spell(it), 30) for it in values[:SHOWN_VALUES])
    n_more = total - min(len(values), SHOWN_VALUES)
    return shown + f" and {n_more:,} more" * (n_more > 0)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
