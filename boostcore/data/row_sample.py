"""The few training rows from which a model's profile is computed.

The rows of positive weight are cut into equal stretches, and each gives the row that a hash of its
number chooses. So the sample is spread over the whole table, keeps its order, and is the same
however the table is divided among batches or machines.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask
from boostcore.data.raw_columns import Texts
from boostcore.engine.base.matrix import Matrix, private_copy, stack_rows
from boostcore.engine.base.sampling import uniform

MOST_ROWS, LEAST_ROWS = 4096, 200
MOST_CELLS = 1 << 19  # so that a wide table gives fewer rows
SAMPLE_DRAWS = 0x5A3

Numbers = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class RowSample:
    """A copy of some of a table's ``n_rows`` rows of positive weight. It is never stored.

    ``texts`` has their cells in the columns whose text a model reads. ``kept`` has what was found
    of them for one model, and serves the next, such as each checkpoint of a fit.
    """

    matrix: Matrix
    n_rows: int
    texts: Mapping[int, Texts] = field(default_factory=dict)
    kept: dict[Any, Any] = field(default_factory=dict, init=False)


@lru_cache(maxsize=16)  # A search fits many models on tables of one size.
def spread_rows(n_rows: int, size: int) -> Numbers:
    """Return the ascending numbers of at most ``size`` of so many rows."""
    size = min(size, n_rows)
    ends = np.arange(size + 1) * n_rows // size
    numbers: Numbers = ends[:-1] + (uniform(size, SAMPLE_DRAWS) * np.diff(ends)).astype(np.intp)
    numbers.flags.writeable = False
    return numbers


def sampled_ranks(n_used: int, n_features: int) -> Numbers:
    """Return the places of the sampled rows among all that have a positive weight."""
    return spread_rows(n_used, min(max(MOST_CELLS // n_features, LEAST_ROWS), MOST_ROWS))


def rows_of_part(ranks: Numbers, n_rows: int, used: Mask | None, n_before: int = 0) -> Numbers:
    """Return the sampled rows of a part that follows ``n_before`` rows of positive weight."""
    own = None if used is None else np.flatnonzero(used)
    ends = n_before, n_before + (n_rows if own is None else len(own))
    places = ranks[slice(*np.searchsorted(ranks, ends))] - n_before
    return places if own is None else own[places]


def sample_of(
    matrix: Matrix, used: Mask | None, texts: Mapping[int, Texts] | None = None
) -> RowSample:
    """Sample a table that is in memory."""
    n_used = matrix.n_rows if used is None else int(np.count_nonzero(used))
    rows = rows_of_part(sampled_ranks(n_used, matrix.n_features), matrix.n_rows, used)
    taken = private_copy(matrix) if len(rows) == matrix.n_rows else matrix.take(rows)
    return RowSample(taken, n_used, {at: it.take(rows) for at, it in (texts or {}).items()})


def join_samples(pieces: Sequence[Matrix], n_used: int) -> RowSample:
    """Join the sampled rows of consecutive parts."""
    size = sum(it.n_rows for it in pieces)
    return RowSample(stack_rows(pieces, size, pieces[0].n_features), n_used)
