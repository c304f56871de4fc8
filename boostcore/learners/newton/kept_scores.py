"""A table's scores under the last model that was continued, so that a restart adds only new trees.

A booster restarts whenever its parameters, rows or rounds are changed, which may be every round.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.source import Source
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.model.ensemble import Ensemble


class _Scored(NamedTuple):
    reading: object
    trees: Trees
    before: Floats
    after: Floats


class KeptScores:
    """The last scores of one table. Any number of threads may share them."""

    def __init__(self) -> None:
        self._last: _Scored | None = None

    def scores(
        self,
        model: Ensemble,
        matrix: Matrix,
        threads: int,
        offsets: Floats | None,
        reading: object = None,
    ) -> Floats:
        """Return a new array with the very bits of ``model.scores``.

        ``reading`` must be another object whenever the table was encoded in another way.
        """
        is_sum = (
            model.coefficients is None and model.tree_weights is None and not model.is_composite
        )
        if not (is_sum and model.n_trees):
            return model.scores(matrix, threads, None, offsets)
        before = model.base_score
        if offsets is not None:
            before = offsets + (before - model.replaced_by_offsets())
        last, trees = self._last, model.trees
        if (
            last is not None
            and last.reading is reading
            and np.array_equal(last.before, before)
            and _begins_with(trees, last.trees)
        ):
            scores = last.after.copy()
            if len(trees) > len(last.trees):
                added = trees.slice(len(last.trees), len(trees))
                model.new_predictor(added).add_scores(matrix, scores, threads)
        else:
            scores = model.scores(matrix, threads, None, offsets)
        self._last = _Scored(reading, trees, before, scores.copy())
        return scores


# These stay apart from a table's few kept blocks, among which they would push out its bins.
_OF_SOURCES: WeakKeyDictionary[Source, KeptScores] = WeakKeyDictionary()


def kept_scores_of(source: Source) -> KeptScores:
    """Return the kept scores of some training rows. They are freed with the rows."""
    return _OF_SOURCES.setdefault(source, KeptScores())


def _begins_with(trees: Trees, first: Trees) -> bool:
    pairs = (
        (trees.outputs, first.outputs),
        (trees.starts, first.starts),
        (trees.values, first.values),
        (trees.categories, first.categories),
        (trees.nodes.view(np.uint32), first.nodes.view(np.uint32)),
    )
    return all(np.array_equal(whole[: len(part)], part) for whole, part in pairs)
