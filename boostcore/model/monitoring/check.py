"""`Model.check`: a batch's columns are tested one by one, and the findings put into words."""

from collections import defaultdict
from typing import Any

import numpy as np

from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.data.encoding import NUMBER
from boostcore.data.row_sample import MOST_ROWS, spread_rows
from boostcore.data.schema import Schema
from boostcore.model.display import decode_cell, feature_label, spell
from boostcore.model.ensemble import Ensemble
from boostcore.model.explanation import output_labels
from boostcore.model.monitoring import clocks, rows
from boostcore.model.monitoring.batch import Batch, read_batch
from boostcore.model.monitoring.comparison import (
    MISSING,
    NEW_VALUES,
    OUT_OF_RANGE,
    SHIFT,
    SHIFT_OF_REST,
    UNSEEN,
    UNSET,
    Change,
    Tests,
)
from boostcore.model.monitoring.profile import (
    COUNTER,
    DATES,
    LENGTHS,
    LEVELS,
    Profile,
    Summary,
    known_values,
    margin_of,
    tally,
)
from boostcore.model.monitoring.profiling import is_pruned, profile_of
from boostcore.model.monitoring.result import UNTESTED, Check, ColumnCheck

NO_PROFILE = (
    "this model has no profile of its training rows, so it cannot check a batch. It was imported "
    "from another library, or saved by a release that stored none. Train it again to get one."
)
PROBLEMS = {SHIFT_OF_REST: SHIFT, NEW_VALUES: SHIFT, UNSET: SHIFT}
Findings = list[tuple[str, str]]  # each a problem's name and its description


def check_batch(model: Ensemble, X: Any) -> Check:
    """Return what `Model.check` does."""
    if (profile := profile_of(model)) is None:
        raise ValueError(NO_PROFILE)
    batch = read_batch(model, X)
    matrix, tests = batch.matrix, Tests.of(profile, batch.matrix)
    findings: dict[int, Findings] = defaultdict(list)
    shares: dict[int, dict[str, float]] = defaultdict(dict)
    time_has_moved, clock_columns, untested = False, set[int](), set[int]()
    all_cells = rows.read_cells(matrix, [it.column for it in profile.summaries])
    for summary, cells in zip(profile.summaries, all_cells, strict=True):
        column = summary.column
        if column in batch.faults:
            continue
        if summary.kind == LENGTHS:
            if column not in batch.texts:  # Only a forged file has lengths of another column.
                continue
            cells = rows.text_lengths(batch.texts[column])
        values, n_unseen = known_values(cells), _count_unseen(model, batch, summary)
        name, n_levels = feature_label(model.schema, column), len(model.schema.levels(column))
        is_cyclic = summary.kind != LENGTHS and clocks.is_cyclic(name, summary, n_levels)
        for change in tests.column_changes(summary, values, n_unseen, is_cyclic):
            findings[column].append(
                (
                    PROBLEMS.get(change.kind, change.kind),
                    _describe(model, batch, summary, change, values),
                )
            )
        shares[column] |= _shares(profile, summary, values, n_unseen, matrix.n_rows)
        if is_cyclic or summary.kind in (DATES, COUNTER):
            time_has_moved |= tests.has_moved(summary, values)
            clock_columns.add(column)
        if summary.kind != LEVELS and len(values) and not len(summary.cuts):
            untested.add(column)
    for column, fault in batch.faults.items():
        findings[column].append(("unreadable", fault))
    if pair := _swapped_columns(model.schema, profile, batch, tests, findings, clock_columns):
        for own, other in (pair, pair[::-1]):
            twin = show(feature_label(model.schema, other))
            findings[own].append(("swapped", f"It relates to the other columns as {twin} did."))

    importances = rows.importance_shares(model)
    columns = [
        ColumnCheck(
            feature_label(model.schema, column),
            float(importances[column]),
            tuple(dict.fromkeys(name for name, _ in findings[column])),
            " ".join(text for _, text in findings[column]) or UNTESTED * (column in untested),
            **shares[column],
        )
        for column in sorted({*shares, *batch.faults}, key=lambda it: (-importances[it], it))
    ]
    # A model may rightly predict otherwise for another time.
    is_comparable = not (batch.faults or time_has_moved)
    shift = _prediction_shift(model, profile, batch, tests) if is_comparable else None
    return Check(matrix.n_rows, tuple(columns), shift)


def _count_unseen(model: Ensemble, batch: Batch, summary: Summary) -> int | None:
    """Return the rows with a new level, or None where they are not told from missing ones."""
    if summary.kind != LEVELS:
        return 0
    is_apart = summary.column in batch.unseen and not is_pruned(
        model.schema.features[summary.column]
    )
    return batch.unseen[summary.column][0] if is_apart else None


def _shares(
    profile: Profile, summary: Summary, values: Floats, n_unseen: int | None, n_rows: int
) -> dict[str, float]:
    shares = {
        "missing": (n_rows - len(values) - (n_unseen or 0)) / n_rows,
        "missing_in_training": profile.missing_share(summary),
    }
    if summary.kind == LEVELS and n_unseen is not None:
        shares["unseen"] = n_unseen / n_rows
    elif summary.kind not in (LEVELS, LENGTHS) and len(summary.cuts):
        counts = tally(summary.kind, summary.cuts, values)
        shares["out_of_range"] = int(counts[0] + counts[-1]) / n_rows
    return shares


def _describe(
    model: Ensemble, batch: Batch, summary: Summary, change: Change, values: Floats
) -> str:
    column, is_length = summary.column, summary.kind == LENGTHS
    feature = NUMBER if is_length else model.schema.features.get(column, NUMBER)

    def value(cell: float) -> str:
        cell = 0.0 if abs(cell) <= margin_of(0) else cell
        decoded = cell if is_length else decode_cell(model.schema, column, float(cell))
        return show(decoded) if isinstance(decoded, str) else spell(decoded)

    now, against = _percent(change.now), f"against {_percent(change.before)} in training"
    examples = ", ".join(map(show, batch.unseen.get(column, (0, []))[1]))
    if change.kind == UNSEEN:
        return f"{now} of the rows have levels that training did not see, such as {examples}."
    if change.kind == MISSING:
        if feature.levels and _count_unseen(model, batch, summary) is None:
            such = f", such as {examples}" if examples else ""
            return f"{now} of the rows are missing or have no known level{such}, {against}."
        return f"{now} of the rows are missing, {against}."
    cuts, noun = summary.cuts, "lengths" if is_length else "values"
    if feature.levels:
        return f"{value(cuts[change.place])} is {now} of the values, {against}."
    if change.kind == UNSET:
        return f"{now} of the dates are at the start of 1970, as one that was never set is."
    if change.kind == NEW_VALUES:
        return f"{now} of the {noun} fall between those that training had."
    if change.kind == OUT_OF_RANGE:
        side, median = "above" if change.place else "below", value(values[len(values) // 2])
        usual = f"{value(cuts[0])} to {value(cuts[-1])}"
        return f"{now} of the {noun} are {side} the usual {usual}. Their median is {median}."
    if change.kind == SHIFT_OF_REST:
        noun += " other than the commonest"
    cut, following = cuts[change.place], cuts[min(change.place + 1, len(cuts) - 1)]
    is_below = change.place == 0 or 0 < following - cut <= 3 * margin_of(cut)
    text = f"{now} of the {noun} are {'below' if is_below else 'at most'} {value(cut)}, {against}."
    medians = value(values[len(values) // 2]), value(summary.quantile(0.5))
    if change.kind == SHIFT and medians[0] != medians[1]:
        text += " Their median is {}, and was about {}.".format(*medians)
    return text


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def _swapped_columns(
    schema: Schema,
    profile: Profile,
    batch: Batch,
    tests: Tests,
    findings: dict[int, Findings],
    skipped: set[int],
) -> tuple[int, int] | None:
    related = profile.related.tolist()
    # A column that has lost its values relates to nothing, which is no sign of a swap.
    lost = {"unreadable", MISSING, UNSEEN}
    kept = [
        at
        for at, it in enumerate(related)
        if it not in skipped and lost.isdisjoint(dict(findings[it]))
    ]
    taken = batch.matrix.by_rows().take(spread_rows(tests.n_rows, MOST_ROWS))
    cells = dict(zip(kept, rows.read_cells(taken, [related[at] for at in kept]), strict=True))
    now = rows.rank_correlations([*cells.values()])
    if not (pair := tests.find_swap(now, profile.correlations[np.ix_(kept, kept)])):
        # A column that has shifted changes its order with others for that reason alone.
        kept = [at for at in kept if not (findings[related[at]] or schema.levels(related[at]))]
        now = rows.order_shares([cells[at] for at in kept])
        pair = tests.find_reversal(now, profile.orders[np.ix_(kept, kept)])
    return pair and (related[kept[pair[0]]], related[kept[pair[1]]])


def _prediction_shift(model: Ensemble, profile: Profile, batch: Batch, tests: Tests) -> str | None:
    if profile.predictions is None:
        return None
    responses = rows.some_responses(model, batch.matrix, batch.texts)
    n_sampled = min(profile.n_sampled, rows.PREDICTED_ROWS)
    pairs = zip(profile.predictions, responses.T, strict=True)
    shifts = np.abs([tests.mean_shift(known, own, n_sampled) for known, own in pairs])
    if not shifts.any():
        return None
    output = int(shifts.argmax())
    before = float(profile.predictions[output, 2])
    subject = "prediction" if model.n_outputs == 1 else f"prediction of output {output}"
    if model.classes is not None:
        subject = f"probability of {show(output_labels(model)[output])}"
    now = float(responses[:, output].mean())
    return f"The mean {subject} is {spell(now, 3)}, against {spell(before, 3)} in training."
