"""A table with its labels and weights, prepared once for any number of fits."""

import math
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.messages import refuse_keywords
from boostcore.data.readers.tables import count_rows
from boostcore.data.readers.values import show
from boostcore.data.schema import Schema
from boostcore.data.snapshots import Snapshot, copy_values
from boostcore.data.targets.queries import read_queries
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.tables import check_bounds, check_columns
from boostcore.data.targets.vectors import check_weights
from boostcore.engine.base.matrix import Matrix, private_copy
from boostcore.engine.base.sampling import sample_rows
from boostcore.engine.grow.settings import ThresholdPlacement
from boostcore.engine.hist.bin_edges import find_edges
from boostcore.engine.hist.blocks import BinnedBlocks
from boostcore.engine.runtime.cluster import Cluster

FEATURE_TYPES = ("c", "q", "float", "int", "i")
# Enough to alternate between a few bin counts, while a search over many cannot fill the memory.
KEPT_BLOCKS = 3
DMATRIX_ADVICE = {
    "feature_names": "Name them in a frame: pandas.DataFrame(X, columns=feature_names).",
    "feature_weights": "Features are drawn uniformly. Use colsample_bytree.",
    "max_bin": "Put it in the parameters of train.",
    "nthread": "Put it in the parameters of train.",
    "ref": "Validation rows are always read as the training rows are. Leave it out.",
    "silent": "A Dataset prints nothing. Leave it out.",
}

Blocks = TypeVar("Blocks")
Floats = NDArray[np.float64]


class Dataset:
    """Rows to train on, to validate with or to predict.

    The table is read once, and binned by the first call of `train` that needs it. Later calls with
    the same ``max_bin`` and ``n_jobs`` reuse the bins. Labels and weights are copied. The table's
    numbers are read in place, and if they are changed afterwards, using the Dataset raises
    ValueError.

    Parameters
    ----------
    data : array, data frame, sparse matrix or list of dicts
        The features. Text and category columns are categorical.
    label : array-like of shape (rows,) or (rows, outputs), optional
        Numbers or classes, or a column of numbers for each output. They are checked against the
        objective when training starts. Prediction needs none.
    weight : array-like of shape (rows,), optional
        A weight of k counts as k copies of the row. With queries, there is one weight per query,
        in ascending order of ``qid``, or the same weight in all its rows.
    base_margin : array-like of shape (rows,) or (rows, outputs), optional
        Each row's raw score before the first tree, in place of the base score.
    qid : array-like of shape (rows,), optional
        For ranking, each row's query: numbers or text, in any order.
    group : array-like of shape (queries,), optional
        In place of ``qid``, the number of rows in each of the consecutive queries.
    label_lower_bound, label_upper_bound : array-like of shape (rows,), optional
        For ``survival:aft``, the interval in which each row's time lies. 0 and inf are open ends.
    missing : float, default=nan
        A number that stands for a missing value. NaN always does.
    feature_types : sequence of str, optional
        For each column, "c" to read it as categories, or "q", "float", "int" or "i" for numbers.
    enable_categorical : bool, default=True
        False refuses a table that has a categorical column.
    **unsupported
        The other arguments of XGBoost's DMatrix raise an error that says what to use instead.
    """

    _cluster: Cluster | None = None  # the machines that hold the table's other rows
    _snapshot: Snapshot | None = None  # watches the cells that are read in place
    _borrows = False

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        qid: Any = None,
        group: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        missing: float | None = math.nan,
        feature_types: Sequence[str] | None = None,
        enable_categorical: bool = True,
        **unsupported: Any,
    ) -> None:
        refuse_keywords("Dataset", unsupported, DMATRIX_ADVICE)
        self._feature_types = feature_types[:] if type(feature_types) is list else feature_types
        self._weights = self._used_rows = self._queries = None
        if weight is not None or qid is not None or group is not None:
            n_rows = count_rows(data)
            queries = self._queries = read_queries(qid, group, n_rows)
            self._weights = (
                queries.row_weights(weight) if queries else check_weights(weight, n_rows)
            )
        if self._weights is not None and not self._weights.all():
            self._used_rows = self._weights > 0
        read = self._reader(missing)
        if self._borrows:
            self._data, (self._schema, self._matrix) = data, read(data)
        else:
            kept = self._snapshot = Snapshot(data, read)
            self._data, self._schema, self._matrix = kept.table, kept.schema, kept.matrix
        self._label = label
        warn_if_reordered(data, y=label, sample_weight=weight, base_margin=base_margin, qid=qid)
        _check_categories(self._schema, feature_types, enable_categorical)
        self._base_margin = self._bounds = None
        if base_margin is not None:
            self._base_margin = check_columns(base_margin, self.n_rows, "base_margin")
        if label_lower_bound is not None or label_upper_bound is not None:
            self._bounds = check_bounds(label_lower_bound, label_upper_bound, self.n_rows)
        self._kept_blocks: dict[Hashable, Any] = {}
        if not self._borrows:
            self._copy_row_values()

    @staticmethod
    def from_batches(
        batches: Iterable[Any] | Callable[[], Iterable[Any]],
        *,
        directory: str | os.PathLike[str] | None = None,
        missing: float | None = math.nan,
        feature_types: Sequence[str] | None = None,
        enable_categorical: bool = True,
    ) -> "Dataset":
        """Prepare a table that is too large for memory. It gives the model of the whole table.

        The batches are read once now, and twice more by the first `train` that bins them. Only one
        is held at a time. What stays is the labels, and a byte or two for each value.

        Parameters
        ----------
        batches : iterable, or function that returns one
            It must give the same batches in the same order each time. A batch is ``(X, y)``,
            ``(X, y, weight)``, or a dict of `Dataset`'s arguments that have a value for each row.
        directory : str or path, optional
            Keep the bins, weights and numeric labels in memory-mapped files in this folder, and
            not in memory. The files have no names, and go with the Dataset.
        missing, feature_types, enable_categorical
            As for `Dataset`.

        Returns
        -------
        Dataset
            For trees with ``tree_method="hist"``.
        """
        from boostcore.data.partitioned.batches import BatchedDataset

        return BatchedDataset(batches, directory, missing, feature_types, enable_categorical)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self._matrix.n_rows

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self._schema.n_features

    @property
    def feature_names(self) -> tuple[Any, ...] | None:
        """The names of the features, or None if the table has none."""
        return self._schema.names

    def __repr__(self) -> str:
        return f"<boostcore.Dataset n_rows={self.n_rows}, n_features={self.n_features}>"

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        # NumPy's own complaint would not help.
        raise TypeError(
            "a Dataset is for train and predict; here, pass the table that it was made from"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        if self._snapshot is not None:
            self._snapshot.check_table()
        lower, upper = (None, None) if self._bounds is None else self._bounds.T
        rebuild = partial(
            type(self),
            weight=self._weights,
            base_margin=self._base_margin,
            qid=None if self._queries is None else self._queries.numbers,
            label_lower_bound=lower,
            label_upper_bound=upper,
            missing=self._schema.missing,
            feature_types=self._feature_types,
        )
        return rebuild, (self._data, self._label)

    def _blocks(self, key: Hashable, build: Callable[[], Blocks]) -> Blocks:
        """Return the blocks kept under this key, or build and keep them."""
        kept = self._kept_blocks
        blocks = kept[key] if key in kept else build()
        others = [item for item in kept.items() if item[0] != key]
        # Replaced, never edited, so that fits on several threads may share a Dataset.
        self._kept_blocks = dict([*others, (key, blocks)][-KEPT_BLOCKS:])
        return blocks

    def _reader(self, missing: float | None) -> partial[tuple[Schema, Matrix]]:
        """Return the function that finds a table's schema and matrix."""
        mask = _categorical_mask(self._feature_types)
        # Rows that can be read two ways are refused only in training; a model knows the way.
        return partial(
            Schema.infer, missing=missing, categorical=mask, used_rows=self._used_rows, defers=True
        )

    def _copy_row_values(self) -> None:
        self._label = copy_values(self._label, self.n_rows)
        self._weights = copy_values(self._weights, self.n_rows)
        self._base_margin = copy_values(self._base_margin, self.n_rows)

    def _check_unchanged(self, threads: int = 1) -> None:
        """Refuse a table that was changed in place."""
        if self._snapshot is not None:
            self._snapshot.check_matrix(threads)

    def _detach(self, table: bool) -> None:
        """Copy what a user's function could change during a fit: with `table`, the features too."""
        if self._borrows:
            self._copy_row_values()
        if table and (private := private_copy(self._matrix)) is not self._matrix:
            self._matrix = private
            kept = self._kept_blocks.items()  # all but bins point into the old matrix
            self._kept_blocks = {key: it for key, it in kept if isinstance(it, BinnedBlocks)}

    def _check_method(self, booster: str, tree_method: str) -> None:
        """Refuse a way of training that cannot read these rows. A table in memory suits all."""

    def _bin(
        self, max_bin: int, placement: ThresholdPlacement, threads: int, weights: Floats | None
    ) -> BinnedBlocks:
        """Bin the rows at the quantiles of these weights."""
        columns, counts = self._matrix.by_columns(), self._schema.category_counts
        edges = find_edges(columns, weights, counts, max_bin, placement, threads)
        return BinnedBlocks(columns, *edges, counts, threads)

    def _set_aside(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return values of each row, which will only be read, from where the bins are kept."""
        return values

    def _draw_rows(self, share: float, key: int) -> NDArray[np.bool_]:
        """Return a mask that depends on the key and on each row's number in the whole table."""
        return sample_rows(self.n_rows, share, key)

    def _matrix_for(self, schema: Schema) -> Matrix:
        """Return the rows as a model with this schema reads them."""
        if schema is self._schema or schema == self._schema:
            self._check_unchanged()
            return self._matrix
        check_missing_suits(self._schema, schema)
        if self._snapshot is not None:
            self._snapshot.check_table()
        return schema.encode(self._data)


class BorrowedDataset(Dataset):
    """The rows of an estimator's fit, which uses them at once and so need not guard them.

    Parameters
    ----------
    data, label, **arguments
        As for `Dataset`.
    categorical, most_levels
        As for `Schema.infer`.
    """

    _borrows = True

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        categorical: Iterable[Any] | None = None,
        most_levels: int = MAX_LEVELS,
        **arguments: Any,
    ) -> None:
        self._categorical, self._most_levels = categorical, most_levels
        super().__init__(data, label, **arguments)

    def _reader(self, missing: float | None) -> partial[tuple[Schema, Matrix]]:
        read = partial(super()._reader(missing), most_levels=self._most_levels)
        return read if self._categorical is None else partial(read, categorical=self._categorical)


def check_missing_suits(own: Schema, trained: Schema) -> None:
    """Refuse rows that have a marker for missing values which a model does not know."""
    if own.missing != trained.missing and not math.isnan(own.missing):
        raise ValueError(
            f"this Dataset has missing={own.missing}, but the training data has "
            f"missing={trained.missing}. A model reads every table alike, so give both the same."
        )


def _categorical_mask(feature_types: Any) -> list[bool] | None:
    if feature_types is None:
        return None
    if isinstance(feature_types, str) or not hasattr(feature_types, "__len__"):
        raise TypeError(f"feature_types is {show(feature_types)}; give a list, one per column")
    for entry in feature_types:
        if entry not in FEATURE_TYPES:
            raise ValueError(f"feature_types holds {show(entry)}; use one of {FEATURE_TYPES}")
    mask = [entry == "c" for entry in feature_types]
    return mask if any(mask) else None


def _check_categories(schema: Schema, feature_types: Any, enable_categorical: bool) -> None:
    if feature_types is not None and len(feature_types) != schema.n_features:
        raise ValueError(
            f"feature_types has {len(feature_types)} entries, but X has {schema.n_features} columns"
        )
    if feature_types is None and enable_categorical:
        return
    for position in schema.category_counts.nonzero()[0].tolist():
        column = f"column {position if schema.names is None else schema.names[position]!r}"
        if not enable_categorical:
            raise ValueError(f"{column} is categorical, but enable_categorical is False")
        if feature_types[position] != "c":
            raise ValueError(
                f"{column} holds categories, but feature_types calls it "
                f"{feature_types[position]!r}. Call it 'c', or convert it to numbers."
            )
