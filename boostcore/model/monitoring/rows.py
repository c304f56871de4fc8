"""The measures that are taken alike of a model's sampled training rows and of a later batch."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.raw_columns import RawColumns, Texts
from boostcore.data.row_sample import spread_rows
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.row_hashes import hash_rows
from boostcore.model.derived import CHUNK_CELLS
from boostcore.model.ensemble import Ensemble
from boostcore.model.explanation import feature_importances
from boostcore.model.extracted.extraction import columns_of
from boostcore.model.extracted.texts import TextExtractor
from boostcore.model.monitoring.profile import LARGEST

PREDICTED_ROWS = 1024  # They give a mean to 3% of a standard deviation.
MOST_COPIES = 0.05  # of all rows


class KnownTexts:
    """Stands in for the table from which extractors read texts."""

    def __init__(self, texts: Mapping[int, Texts]) -> None:
        self.texts = texts.__getitem__


def importance_shares(model: Ensemble) -> Floats:
    """Return each column's share of the model's gain, or of a linear model's coefficients."""
    is_linear = model.coefficients is not None and not model.n_trees
    with np.errstate(over="ignore", invalid="ignore"):
        amounts = feature_importances(model, "weight" if is_linear else "total_gain")
    amounts = np.nan_to_num(amounts).clip(0, LARGEST)
    shares: Floats = amounts / (amounts.sum() or 1.0)
    return shares


def text_columns(model: Ensemble) -> list[int]:
    """Return the columns of which a model reads more than the level."""
    return model.extracted.text_columns if model.extracted else []


def text_lengths(texts: Texts) -> Floats:
    """Return the number of characters in each row, or NaN."""
    lengths: Floats = np.array([*(len(it.strip()) for it in texts.values), np.nan])[texts.places]
    return lengths


def read_cells(matrix: Matrix, columns: Sequence[int]) -> Iterator[NDArray[Any]]:
    """Give these columns in turn, with NaN for missing cells. Few are dense at any time."""
    matrix, step = matrix.by_columns(), max(CHUNK_CELLS // matrix.n_rows, 1)
    for start in range(0, len(columns), step):
        yield from matrix.take_columns(list(columns[start : start + step])).to_dense().T


def equal_share(matrix: Matrix) -> float:
    """Return the share of the pairs of rows that are equal, and so may be copies.

    A very common row is left out. It comes from a coarse table, or from values that were lost.
    """
    counts = np.unique(hash_rows(matrix), return_counts=True)[1]
    counts = counts[counts <= MOST_COPIES * matrix.n_rows]
    return int((counts * (counts - 1)).sum()) / max(matrix.n_rows * (matrix.n_rows - 1), 1)


def rank_correlations(columns: Sequence[NDArray[Any]]) -> Floats:
    """Return Spearman's correlations, in which a missing cell has the middle rank.

    The sums are of integers, so they are the same on every machine.
    """
    ranks = np.zeros((len(columns), len(columns[0]) if len(columns) else 0), np.int64)
    for own, cells in zip(ranks, columns, strict=True):
        known = cells[is_known := cells == cells]
        _, places, counts = np.unique(known, return_inverse=True, return_counts=True)
        own[is_known] = (2 * np.cumsum(counts) - counts - len(known))[places]
    products = (ranks @ ranks.T).astype(np.float64)
    sizes = np.sqrt(np.maximum(products.diagonal(), 1))
    correlations: Floats = np.clip(products / sizes / sizes[:, None], -1, 1)
    return correlations


def order_shares(columns: Sequence[NDArray[Any]]) -> Floats:
    """Return, for each pair of columns, the share of the rows in which the first is the smaller."""
    cells = np.array(columns, np.float64).reshape(len(columns), -1 if len(columns) else 1)
    counts = [np.count_nonzero(it < cells, axis=1) for it in cells]
    shares: Floats = np.reshape(counts, (len(cells), len(cells))) / cells.shape[1]
    return shares


def some_responses(model: Ensemble, matrix: Matrix, texts: Mapping[int, Texts]) -> Floats:
    """Return the predictions, without offsets, for some of these rows. They are rows by outputs."""
    rows = spread_rows(matrix.n_rows, PREDICTED_ROWS)
    matrix = matrix.by_rows().take(rows)
    if model.extracted is not None:
        columns = columns_of(Matrix(matrix.to_dense()))
        table = cast(RawColumns, KnownTexts({at: it.take(rows) for at, it in texts.items()}))
        for extractor in model.extracted.extractors:
            own = table if isinstance(extractor, TextExtractor) else None
            columns.extend(extractor.extract(columns[extractor.column], own))
        matrix = Matrix(columns)
    with np.errstate(all="ignore"):
        responses = model.response(model.scores(matrix, 1))
    clipped: Floats = np.nan_to_num(responses).clip(-LARGEST, LARGEST)
    return clipped
