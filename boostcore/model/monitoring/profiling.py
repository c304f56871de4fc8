"""From a sample of training rows to a profile, with the same bits on every machine.

No number in a profile belongs to one row. A cut is a round number in a gap between values, with at
least five rows on each side, or lies just beside a value that five rows share. An end of a range
is such a value too, or else the fifth value from that end, rounded outwards.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.types import Floats
from boostcore.data.encoding import NUMBER, Feature
from boostcore.data.row_sample import RowSample
from boostcore.data.schema import Schema
from boostcore.model.display import feature_label
from boostcore.model.ensemble import Ensemble
from boostcore.model.monitoring import rows
from boostcore.model.monitoring.clocks import kind_of_numbers
from boostcore.model.monitoring.profile import (
    DATES,
    LENGTHS,
    LEVELS,
    MOST_RELATED,
    MOST_SUMMARIES,
    NUMBERS,
    Profile,
    Summary,
    known_values,
    margin_of,
    tally,
)

FEW_ROWS = 5  # Nothing is told of a value that fewer rows hold.
LEAST_VALUES = 20  # A column with fewer gets no cuts.
MOST_COLUMNS = MOST_SUMMARIES // 2  # A column of text can have two summaries.
MOST_LEVELS, MOST_OUTPUTS = 64, 1024
PERCENTILES = np.array([1, 2, *range(5, 100, 5), 98, 99])
# The ranks of a column vary too much from batch to batch if one value has more of its rows.
MOST_TIED = 0.9


def profile_of(model: Ensemble) -> Profile | None:
    """Return a model's profile, which is computed on first use."""
    if (sample := model.card.sample) is None:
        return model.card.profile
    if (profile := vars(model).get("_profile")) is None:  # Threads that race find equal ones.
        profile = vars(model)["_profile"] = _profile(model, sample)
    return profile


def _profile(model: Ensemble, sample: RowSample) -> Profile:
    schema, n_sampled = model.schema, sample.matrix.n_rows
    shares = rows.importance_shares(model)
    # Rounding hides the last bits of a sum, which may differ from one NumPy to the next.
    ranked = np.argsort(-shares.astype(np.float32), kind="stable")[:MOST_COLUMNS].tolist()
    kept = sample.kept.setdefault(schema.names, {})  # A name can mark a column of time.
    if new := [it for it in ranked if it not in kept]:
        for column, cells in zip(new, rows.read_cells(sample.matrix, new), strict=True):
            kept[column] = list(_summarise(schema, column, cells, sample))
    summaries = [summary for column in ranked for summary in kept[column]]
    related = [it.column for it in summaries if _varies(it, n_sampled)][:MOST_RELATED]
    main, predictions = [*rows.read_cells(sample.matrix, related)], None
    if n_sampled >= LEAST_VALUES and model.n_outputs <= MOST_OUTPUTS:
        responses = rows.some_responses(model, sample.matrix, sample.texts)
        predictions = np.array([_summarise_response(model, it) for it in responses.T])
    return Profile(
        sample.n_rows,
        n_sampled,
        rows.equal_share(sample.matrix),
        tuple(sorted(summaries, key=lambda it: (it.column, it.kind))),
        np.array(related, np.int32),
        np.round(rows.rank_correlations(main) * 256) / 256 + 0.0,
        np.round(rows.order_shares(main) * 256) / 256,
        predictions,
    )


def _summarise(
    schema: Schema, column: int, cells: NDArray[Any], sample: RowSample
) -> Iterator[Summary]:
    if column in sample.texts:
        yield _summarise_numbers(
            column, LENGTHS, known_values(rows.text_lengths(sample.texts[column]))
        )
    feature, values = schema.features.get(column, NUMBER), known_values(cells)
    if feature.levels:
        yield _summarise_levels(column, feature, values, sample)
    elif feature.kind == "date":
        yield _summarise_numbers(column, DATES, values)
    elif feature.kind != "empty":
        name, in_order = feature_label(schema, column), cells[cells == cells]
        is_told = len(values) >= LEAST_VALUES
        kind = kind_of_numbers(name, values, in_order, sample.n_rows) if is_told else NUMBERS
        yield _summarise_numbers(column, kind, values)


def _varies(summary: Summary, n_sampled: int) -> bool:
    most = max(summary.counts.max(), n_sampled - summary.counts.sum())
    return summary.kind in (NUMBERS, LEVELS) and bool(most <= MOST_TIED * n_sampled)


def _summarise_numbers(column: int, kind: int, values: Floats) -> Summary:
    cuts = np.zeros(0)
    if len(values) >= LEAST_VALUES:
        low, high = _range_of(values)
        inner = _inner_cuts(values)
        cuts = np.concatenate([[low], inner[(low <= inner) & (inner < high)], [high]])
    return Summary(column, kind, cuts, tally(kind, cuts, values))


def _inner_cuts(values: Floats) -> Floats:
    """Return cuts near the percentiles. A common value gets a narrow bin of its own."""
    marks = [values[PERCENTILES * len(values) // 100], values[[FEW_ROWS - 1, -FEW_ROWS]]]
    # Where most rows hold one value, such as 0, the others need percentiles of their own.
    if 0 < len(others := values[values != values[len(values) // 2]]) < len(values) / 2:
        marks.append(others[PERCENTILES[2::2] * len(others) // 100])
    marked = np.unique(np.concatenate(marks))
    starts, stops = np.searchsorted(values, marked), np.searchsorted(values, marked, "right")
    is_common, places = stops - starts >= FEW_ROWS, [0]
    for place in stops[~is_common].tolist():
        if places[-1] + FEW_ROWS <= place <= len(values) - FEW_ROWS:
            places.append(place)
    # Beside a common value, a cut halfway would give the neighbour away.
    chosen = np.array(places[1:], np.intp)
    chosen = chosen[values[chosen] != values[chosen + FEW_ROWS - 1]]
    below, above = values[chosen - 1], values[chosen]
    # A power of two of at most half the gap. Rounding to it keeps a cut off both neighbours.
    units = np.ldexp(0.25, np.maximum(np.frexp(above - below)[1], -1000))
    between = np.clip(np.round((below + above) / 2 / units) * units, below, above)
    common = marked[is_common]
    margins = np.minimum(margin_of(common), (values[-1] - values[0]) / 1024)
    cuts: Floats = np.unique(np.concatenate([between, common - margins, common + margins])) + 0.0
    return cuts


def _range_of(values: Floats) -> tuple[float, float]:
    return -_upper_end(-values[::-1]) + 0.0, _upper_end(values)


def _upper_end(values: Floats) -> float:
    end = float(values[-FEW_ROWS])
    start = int(np.searchsorted(values, end))
    if np.searchsorted(values, end, "right") - start >= FEW_ROWS:
        return end
    reach = end - float(values[min(len(values) // 2, start - 1)])
    unit = Fraction(10) ** (int(f"{reach:e}".partition("e")[2]) - 1)
    return float((Fraction(end) // unit + 1) * unit)


def _summarise_levels(column: int, feature: Feature, codes: Floats, sample: RowSample) -> Summary:
    levels, counts = np.unique(codes, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    cuts = np.sort(levels[common[counts[common] >= FEW_ROWS]])
    n_sampled, n_levels = sample.matrix.n_rows, len(feature.levels)
    if is_pruned(feature):
        # The rarest of the levels that were kept stand in for the texts that just failed to be.
        n_rare = int(counts[counts <= FEW_ROWS].sum())
        share = min(n_rare / n_sampled, FEW_ROWS * n_levels / sample.n_rows)
    else:
        # New levels come ever more slowly. So their rate is at most that in the rows which were not
        # sampled, and at most the sample's share of levels with one row (Good and Turing).
        n_single, n_others = int((counts == 1).sum()), max(n_levels - len(levels), 0)
        share = (n_others + n_single / 4) / (sample.n_rows - n_sampled + n_sampled / 4)
    return Summary(column, LEVELS, cuts, tally(LEVELS, cuts, codes), min(share, 1.0))


def is_pruned(feature: Feature) -> bool:
    """Tell whether training read some values as missing, since they were too rare to be levels."""
    return feature.pruned or len(feature.levels) == MAX_LEVELS


def _summarise_response(model: Ensemble, responses: Floats) -> tuple[float, ...]:
    values = np.sort(responses) + 0.0
    low, high = _range_of(values)
    if model.classes is not None:  # A rare class has its few large probabilities by right.
        low, high = min(low, 0.0), max(high, 1.0)
    if low == high:
        return low, high, low, 0.0
    shares = ((values.clip(low, high) - low) / (high - low)).tolist()
    mean = math.fsum(shares) / len(shares)
    deviation = math.sqrt(math.fsum((it - mean) * (it - mean) for it in shares) / len(shares))
    mean, deviation = (float(np.float32(it)) * (high - low) for it in (mean, deviation))
    return low, high, low + mean, deviation
