"""Linear scores of the words of a text, such that no training row sees its own target.

A training row gets the score of a model that was fitted to the other folds. So the trees see scores
that are as good as those of new rows, which get the model of all rows.
"""

import math
import time
from collections.abc import Sequence

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.data.raw_columns import Texts
from boostcore.engine.smooth.products import SparseRows
from boostcore.learners.auto.folds import Split
from boostcore.learners.auto.smooth.problem import Problem
from boostcore.learners.auto.smooth.ridge import fit_ridge
from boostcore.learners.side_by_side import Steps
from boostcore.model.extracted.texts import WordScores
from boostcore.model.extracted.words import Bags, Integers, split_words
from boostcore.objectives.kernels.gradients import log

# A hash is kept if so many different texts have it. A rarer one could be traced to its text.
LEAST_TEXTS = 5
MOST_WEIGHTS = 1 << 21  # hashes times outputs; the commonest hashes are kept
PENALTIES = 300, 100, 30, 10, 3, 1, 0.3, 0.1
# The scores must lower the loss of texts that the other folds lack by so many standard errors.
SURPRISE = 2.5
# One text in so many is timed. Hashing takes about so many times as long as splitting does.
TIMED_STEP, HASHING_COST = 100, 5


def fit_word_scores(
    problem: Problem, column: int, texts: Texts, deadline: float
) -> Steps[tuple[WordScores, Floats] | None]:
    """Return the extractor and the training rows' scores, or None unless the words help.

    Each of the texts must be that of some row.
    """
    if deadline < math.inf and not _has_time(texts.values, deadline):
        return None
    bags, is_known = Bags.of(texts.values), texts.places >= 0
    keys, counts = _common_hashes(bags, MOST_WEIGHTS // problem.n_outputs)
    if not len(keys):
        return None
    yield
    starts, places = np.append(0, is_known.cumsum()), texts.places[is_known]
    by_text = SparseRows(starts, places, np.ones(len(places)), len(texts.values))
    rarities = 1 + log(len(texts.values) / np.minimum(counts, len(texts.values)))
    scales = rarities / np.average(rarities, weights=counts)
    factors = [by_text, *bags.factors(keys)]
    del bags
    fit = yield from fit_ridge(problem, factors, scales, PENALTIES, deadline)
    gains = problem.row_losses(fit.intercepts) - problem.row_losses(fit.held_out)
    if not is_clearly_positive(gains[_is_new(texts, problem.splits)]):
        return None
    scores = np.full((len(is_known), problem.n_outputs), np.nan)
    scores[problem.held] = fit.held_out - fit.intercepts + fit.centre
    scores[~is_known] = np.nan
    return WordScores(column, keys, fit.coefficients * problem.unit), scores.T * problem.unit


def is_clearly_positive(gains: Floats) -> bool:
    """Tell whether the mean of these gains is too far above 0 to be luck."""
    return len(gains) > 1 and gains.mean() * math.sqrt(len(gains)) > SURPRISE * gains.std()


def _has_time(texts: Sequence[str], deadline: float) -> bool:
    """Tell from a sample whether the texts can be hashed in time, since that cannot be stopped."""
    if (start := time.monotonic()) >= deadline:
        return False
    for text in texts[::TIMED_STEP]:
        split_words(text)
    return start + (time.monotonic() - start) * TIMED_STEP * HASHING_COST < deadline


def _common_hashes(bags: Bags, most: int) -> tuple[Integers, Floats]:
    """Return the ascending hashes to keep, and how many texts have each."""
    by_token = np.bincount(bags.tokens, minlength=len(bags.token_starts) - 1)
    keys, places = np.unique(bags.hashes, return_inverse=True)
    counts = np.bincount(places, by_token.repeat(np.diff(bags.token_starts))).astype(np.float64)
    commonest = np.argsort(-counts, kind="stable")[:most]
    kept = np.sort(commonest[counts[commonest] >= LEAST_TEXTS])
    return keys[kept], counts[kept]


def _is_new(texts: Texts, splits: Sequence[Split]) -> Mask:
    """Mark the held-out rows whose text their fold did not train on."""
    places = texts.places
    return np.concatenate(
        [
            (places[held] >= 0) & ~np.isin(places[held], places[training])
            for training, held in splits
        ]
    )
