"""What a Boost estimator chose, in plain words."""

from collections.abc import Sequence
from typing import Any

MEMBERS = {
    "splines": "a spline of each column",
    "curved network": "a small neural network on curves of the columns",
    "straight network": "a small neural network on the columns' values",
    "words": "the scores of words",
}
MOST_NAMES = 6


def summarise(chosen: dict[str, Any]) -> str:
    """Return a sentence for each choice that shaped the model."""
    shapes = [it for it in chosen["shapes"] if it["weight"]]
    parts = [
        f"{MEMBERS[it['name']]} ({it['weight']:.0%})"
        for it in chosen["smooth_members"]
        if it["weight"]
    ]
    if shapes:
        n_trees, share = (sum(it[key] for it in shapes) for key in ("n_estimators", "weight"))
        parts.insert(
            0, f"{_count(n_trees, 'tree')} of {_count(len(shapes), 'shape')} ({share:.0%})"
        )
    lines = [f"The model is made of {_listed(parts)}."]
    if names := chosen["extracted_features"]:
        lines.append(f"From dates and texts it takes {_listed(names)}.")
    if names := chosen["derived_features"]:
        lines.append(f"It derives {_listed(names)}.")
    if chosen["trend"] is not None:
        lines.append(f"It extends a trend in {chosen['trend']} past the last training date.")
    if chosen["merged_copies"]:
        lines.append(f"It merged {_count(chosen['merged_copies'], 'repeated row')} into weights.")
    if chosen["capped_rows"]:
        lines.append(f"It capped {_count(len(chosen['capped_rows']), 'outlying target')}.")
    if chosen["held_out"] is None:
        lines.append("No rows could be held out to judge these choices.")
    else:
        rows, folds = _count(chosen["held_out_rows"], "row"), _count(chosen["n_folds"], "fold")
        lines.append(f"The choices were judged on {rows} in {folds}: {chosen['held_out']}.")
    return "\n".join(lines)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _listed(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMES + 1:
        names = [*names[:MOST_NAMES], f"{len(names) - MOST_NAMES:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
