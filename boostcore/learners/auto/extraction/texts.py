"""Which columns of text have words, lengths or amounts that tell something about the target.

Each is judged by what it adds to a quick model of the table as it is. So a name that only repeats
other columns is left out, and the effect of a text is not lost in that of a stronger column.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from zlib import crc32

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.raw_columns import RawColumns, Texts
from boostcore.data.schema import Schema
from boostcore.engine.base.sampling import uniform
from boostcore.engine.smooth.line_steps import RowScores
from boostcore.learners.auto.booster import CROSS_FIT_SEED, cross_fit
from boostcore.learners.auto.extraction.word_scores import fit_word_scores
from boostcore.learners.auto.folds import Fold, Numbers, hold_out
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.smooth.problem import Problem
from boostcore.learners.side_by_side import Job, Steps, take_turns
from boostcore.model.extracted.base import Extractor
from boostcore.model.extracted.texts import Amount, Length, LevelAmount, TextExtractor, first_amount
from boostcore.model.extracted.words import split_words

Found = tuple[Extractor, Floats]  # with its numbers by training rows

LEAST_ROWS = 40
# A column is open if so many rows, and this share of them, have a text of their own. New rows will
# then often have texts that are no levels.
LEAST_SINGLES, SINGLE_SHARE = 20, 0.02
GLIMPSE = 500  # so many texts show whether a column has words that differ
FOLDS, FEWER_FOLDS, MOST_SCORES = 5, 2, 1 << 21  # rows times outputs
LEAST_VALUES = 6  # With fewer different amounts, the levels do as well.
SERIAL_GAP, SERIAL_SHARE = 4, 0.95  # between serial numbers, and of the rows that have their own
SURPRISE = 3.5  # in standard errors, of the correlation between a number and the errors


def open_texts(rows: Fold, schema: Schema, table: RawColumns) -> dict[int, Texts]:
    """Return the columns whose texts are too varied for their levels to tell all."""
    found = {}
    for column, feature in schema.features.items():
        if len(rows) < LEAST_ROWS or not (feature.pruned or feature.kind == "text"):
            continue
        if feature.pruned or len(feature.levels) >= LEAST_SINGLES:
            texts = table.texts(column)
            counts = np.bincount(texts.places[rows.origins] + 1)[1:]
            is_open = (counts == 1).sum() >= max(LEAST_SINGLES, SINGLE_SHARE * len(rows))
            if (is_open or feature.pruned) and (
                _has_words(texts.values) or _has_amounts(texts.values)
            ):
                found[column] = texts
    return found


def _has_words(texts: Sequence[str]) -> bool:
    """Tell whether texts differ in more than their digits, as "ID-17" and "ID-18" do not."""
    words = (split_words(it) for it in texts[:: len(texts) // GLIMPSE + 1])
    return len({tuple(it for it in own if not it.isdecimal()) for own in words}) > 1


def _has_amounts(texts: Sequence[str]) -> bool:
    amounts = np.array(list(map(first_amount, texts[:: len(texts) // GLIMPSE + 1])))
    return len(np.unique(amounts[~np.isnan(amounts)])) >= LEAST_VALUES


def fingerprints(texts: Texts) -> Floats:
    """Return a number for each row that is the same only for the same text."""
    plain = (it.strip().casefold().encode(errors="replace") for it in texts.values)
    return np.array([*map(crc32, plain), math.nan])[texts.places]


def find_in_texts(
    rows: Fold, schema: Schema, texts: dict[int, Texts], settings: AutoSettings
) -> list[Found]:
    """Return what is worth extracting from these open texts, and from the levels of any others."""
    texts = {column: _of_rows(own, rows) for column, own in texts.items()}
    numbers = list(_numbers_in(rows, schema, texts))
    n_outputs = settings.make_objective(rows.targets).n_outputs
    n_folds = FOLDS if len(rows) * n_outputs <= MOST_SCORES else FEWER_FOLDS
    if len(rows) < LEAST_ROWS or not (texts or numbers):
        return []
    if not (splits := hold_out(rows, None, CROSS_FIT_SEED, n_folds)):
        return []
    plain = Problem(rows, splits, settings, refits=True)
    found = [(it, cells) for it, cells, sets in numbers if _follows(plain, cells[0], sets)]
    if not (texts := {at: own for at, own in texts.items() if _has_words(own.values)}):
        return found
    problem = Problem(_after_quick_model(rows, texts, settings), splits, settings, refits=True)

    # Texts that were hashed by then may run over, to reach their first solution.
    deadline = (time.monotonic() + settings.deadline) / 2

    def fit(column: int, job: Job[Found | None]) -> Steps[Found | None]:
        return fit_word_scores(problem, column, texts[column], deadline)

    jobs = [Job(partial(fit, column)) for column in texts]
    for _ in take_turns(jobs, settings.threads, settings.deadline, rotates=False):
        pass
    return found + [job.result for job in jobs if job.has_ended and job.result]


def _of_rows(texts: Texts, rows: Fold) -> Texts:
    """Return the texts of these rows alone, in an order that no reader of the table decides."""
    places = texts.places[rows.origins]
    used = sorted(np.unique(places[places >= 0]).tolist(), key=texts.values.__getitem__)
    renumbered = np.full(len(texts.values) + 1, -1)
    renumbered[used] = np.arange(len(used))
    return Texts([texts.values[it] for it in used], renumbered[places])


def _numbers_in(
    rows: Fold, schema: Schema, texts: dict[int, Texts]
) -> Iterator[tuple[Extractor, Floats, Numbers]]:
    """Yield the extractors that give varied numbers, with those and each row's text or level."""
    for column, feature in schema.features.items():
        offered: list[TextExtractor] = []
        if column in texts:
            values, places = texts[column]
            offered = [Amount(column), *[Length(column)] * _has_words(values)]
        elif feature.kind == "text" and len(feature.levels) >= LEAST_VALUES:
            offered, values = [LevelAmount(column, feature.levels)], list(map(str, feature.levels))
            places = np.nan_to_num(rows.column(column), nan=-1).astype(np.intp)
        for extractor in offered:
            cells = np.append(extractor.of_texts(values), np.nan)[places]
            known = cells[~np.isnan(cells)]
            if len(np.unique(known)) >= LEAST_VALUES and not _are_serial(known):
                yield extractor, cells[None], places


def _are_serial(numbers: Floats) -> bool:
    """Tell whether numbers count the rows off, as in "Order 17": chance would repeat far more."""
    distinct = np.unique(numbers)
    gaps = np.diff(distinct)
    is_dense = not (distinct % 1).any() and np.median(gaps) <= SERIAL_GAP
    return bool(is_dense and len(distinct) > SERIAL_SHARE * len(numbers))


def _follows(problem: Problem, cells: Floats, sets: Numbers) -> bool:
    """Tell whether the targets rise or fall with some numbers, whose sets of rows count once."""
    is_known = ~np.isnan(cells)
    starts = problem.offsets[is_known, None].copy()
    ones = np.ones((len(starts), 1))
    errors = RowScores(*problem.family, problem.targets[is_known], ones, starts).gradients[:, 0]
    _, firsts, places, sizes = np.unique(sets[is_known], True, True, True)
    numbers = cells[is_known][firsts]
    order = np.sort(numbers)
    ranks = np.searchsorted(order, numbers) + np.searchsorted(order, numbers, "right")
    ranks = ranks - ranks.mean()
    for own in errors.T:
        means = np.bincount(places, own) / sizes
        means -= means.mean()
        squares = np.square(ranks).sum() * np.square(means).sum()
        shared = float(np.square((ranks * means).sum()))
        if shared * (len(sizes) - 2) > SURPRISE**2 * (squares - shared):
            return True
    return False


def _after_quick_model(rows: Fold, texts: dict[int, Texts], settings: AutoSettings) -> Fold:
    """Return rows whose offsets are the scores of a model without the open texts."""
    others = [it for it in range(rows.matrix.n_features) if it not in texts]
    if not others:
        return rows
    rest = replace(
        rows, matrix=rows.table(others, []), category_counts=rows.category_counts[others]
    )
    sides = uniform(len(rows), CROSS_FIT_SEED + 2) < 0.5
    if rows.related is not None:
        sides = sides[np.unique(rows.related, return_inverse=True)[1]]
    if sides.all() or not sides.any():
        return rows
    return replace(rows, offsets=cross_fit(rest, sides, np.ones(len(rows), bool), (), settings))
