"""XGBoost's containers of rows."""

import os
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from boostcore.common.handle import Handle
from boostcore.common.messages import show
from boostcore.data.declarations import check_missing
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.xgboost.checks.errors import XGBoostError, as_xgboost_error
from boostcore.xgboost.matrix import files, iterators, tables
from boostcore.xgboost.matrix.categories import Categories
from boostcore.xgboost.matrix.rows import FLOAT_FIELDS, Rows


class DMatrix(Handle[Rows]):
    """Rows to train on, to score or to predict, with XGBoost's interface.

    It holds a copy of the table, and keeps the bins that training makes of it. A cell that a sparse
    matrix does not store is missing.

    Parameters
    ----------
    data : array, data frame, sparse matrix, DataIter or path
        A path is a file from `save_binary`, or ends in ``?format=libsvm`` or ``?format=csv``.
    label : array-like of shape (rows,) or (rows, outputs), optional
        Numbers. Classes are numbered from 0.
    weight : array-like of shape (rows,) or (queries,), optional
    base_margin : array-like of shape (rows,) or (rows, outputs), optional
        Each row's raw score before the first tree, in place of the base score.
    missing : float, default=nan
        A number that stands for a missing value in this table. NaN always does.
    feature_names : sequence of str, optional
        By default, those of a frame.
    feature_types : sequence of str, optional
        For each column, "c" for categories, or "q", "float", "int" or "i" for numbers.
    group, qid : array-like, optional
        The number of rows in each of the consecutive queries, or each row's query.
    label_lower_bound, label_upper_bound : array-like of shape (rows,), optional
        For ``survival:aft``, the interval in which each row's time lies.
    feature_weights : array-like of shape (features,), optional
        Each feature's weight in the draws of the ``colsample`` parameters.
    enable_categorical : bool, default=True
        False refuses a frame that has a categorical column.
    silent, nthread, data_split_mode
        These have no effect. The rows cannot be split by column.
    """

    __module__ = "boostcore.xgboost.core"

    def __init__(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Any = None,
        feature_types: Any = None,
        nthread: int | None = None,
        *,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = True,
        data_split_mode: int = 0,
    ) -> None:
        if data_split_mode != 0:
            raise ValueError("data_split_mode must be 0: a table cannot be split by column")
        self.missing, self.silent = check_missing(missing), silent
        self.nthread = -1 if nthread is None else nthread
        if isinstance(data, str | os.PathLike):
            with as_xgboost_error(OSError):
                self._record = files.read_file(data, self.missing)
        else:
            is_batched = isinstance(data, iterators.DataIter)
            table, info = iterators.gather(data) if is_batched else (tables.own_table(data), {})
            self._record = Rows(table, self.missing)
            self._record.set_names(tables.names_of(table))
            self.set_info(**info)
            warn_if_reordered(data, label=label, weight=weight, base_margin=base_margin, qid=qid)
        if not enable_categorical and feature_types is None and "c" in (self.feature_types or ()):
            name = (self.feature_names or [])[(self.feature_types or []).index("c")]
            raise ValueError(f"column {name!r} is categorical, but `enable_categorical` is False")
        self.set_info(
            label=label,
            weight=weight,
            base_margin=base_margin,
            group=group,
            qid=qid,
            label_lower_bound=label_lower_bound,
            label_upper_bound=label_upper_bound,
            feature_names=feature_names,
            feature_types=feature_types,
            feature_weights=feature_weights,
        )

    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_names: Any = None,
        feature_types: Any = None,
        feature_weights: Any = None,
    ) -> None:
        """Set whichever of these arguments of the constructor are not None."""
        given = label, weight, base_margin, label_lower_bound, label_upper_bound, feature_weights
        for field, values in zip(FLOAT_FIELDS, given, strict=True):
            if values is not None:
                self.set_float_info(field, values)
        if group is not None or qid is not None:
            with as_xgboost_error():
                self._record.set_queries(qid, group)
        if feature_names is not None:
            self.feature_names = feature_names
        if feature_types is not None:
            self.feature_types = feature_types

    def get_float_info(self, field: str) -> NDArray[np.floating[Any]]:
        """Return a copy of a field such as "label", or an empty array if it is not set.

        Its type is float32, as in XGBoost, unless that would lose digits.
        """
        if field not in FLOAT_FIELDS:
            raise XGBoostError(f"Unknown field {show(field)}; use one of {', '.join(FLOAT_FIELDS)}")
        values = self._record.values.get(field, np.empty(0))
        with np.errstate(over="ignore"):
            narrow = values.astype(np.float32)
        return narrow if np.array_equal(narrow, values, equal_nan=True) else values.copy()

    def set_float_info(self, field: str, data: Any) -> None:
        """Set "label", "weight", "base_margin", "feature_weights" or a bound of the label."""
        with as_xgboost_error():
            self._record.set_values(field, data)

    set_float_info_npy2d = set_float_info

    def get_uint_info(self, field: str) -> NDArray[np.uint32]:
        """Return "group_ptr": where each query begins, and where the last one ends."""
        if field != "group_ptr":
            raise XGBoostError(f"Unknown field {show(field)}; use group_ptr")
        if (queries := self._record.queries) is None:
            return np.empty(0, np.uint32)
        if (np.diff(queries.numbers) < 0).any():
            raise XGBoostError("the sizes of the groups need the rows in ascending order of qid")
        return queries.starts.astype(np.uint32)

    def set_uint_info(self, field: str, data: Any) -> None:
        """Set "group", "qid" or "group_ptr"."""
        if field not in ("group", "qid", "group_ptr"):
            raise XGBoostError(f"Unknown field {show(field)}; use group, qid or group_ptr")
        self.set_info(**{"group": np.diff(data)} if field == "group_ptr" else {field: data})

    def get_label(self) -> NDArray[np.floating[Any]]:
        """Return the labels."""
        return self.get_float_info("label")

    def get_weight(self) -> NDArray[np.floating[Any]]:
        """Return the weights, or an empty array."""
        return self.get_float_info("weight")

    def get_base_margin(self) -> NDArray[np.floating[Any]]:
        """Return the offsets, or an empty array."""
        return self.get_float_info("base_margin")

    def get_group(self) -> NDArray[np.uint32]:
        """Return the number of rows in each query, or an empty array."""
        return np.diff(self.get_uint_info("group_ptr"))

    def set_label(self, label: Any) -> None:
        """Replace the labels."""
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        """Replace the weights of the rows, or of the queries."""
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        """Replace the offsets."""
        self.set_float_info("base_margin", margin)

    def set_group(self, group: Any) -> None:
        """Give the number of rows in each of the consecutive queries."""
        self.set_info(group=group)

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the columns, or None."""
        return None if self._record.names is None else list(self._record.names)

    @feature_names.setter
    def feature_names(self, feature_names: Any) -> None:
        self._record.set_names(feature_names)

    @property
    def feature_types(self) -> list[str] | None:
        """The type of each column, or None."""
        return None if (types := self._record.types) is None else list(types)

    @feature_types.setter
    def feature_types(self, feature_types: Any) -> None:
        if not isinstance(feature_types, Categories):
            self._record.set_types(feature_types)
        elif (types := feature_types.declared_types()) is not None:
            self._record.set_types(types)

    def num_row(self) -> int:
        """Return the number of rows."""
        return self._record.n_rows

    def num_col(self) -> int:
        """Return the number of columns."""
        return self._record.n_columns

    def num_nonmissing(self) -> int:
        """Return the number of cells that are not missing."""
        return int(self.get_data().nnz)

    def get_data(self) -> Any:
        """Return the cells that are not missing, as a CSR matrix of float32.

        A level that is no number is given by its place among the ascending levels.
        """
        from scipy import sparse

        rows = self._record
        if not rows.n_rows:
            return sparse.csr_matrix((0, rows.n_columns), dtype=np.float32)
        if is_sparse(rows.table):
            stored = rows.table.tocsr()
            kept = ~np.isnan(stored.data) & (stored.data != rows.missing)
            parts = stored.data[kept], stored.indices[kept]
            starts = np.append(0, np.cumsum(kept))[stored.indptr]
        else:
            schema, cells = rows.source.schema, np.array(rows.source.matrix.to_dense())
            kept = ~np.isnan(cells)
            for position, feature in schema.features.items():
                if feature.levels and feature.kind == "number":
                    codes = cells[kept[:, position], position].astype(np.intp)
                    cells[kept[:, position], position] = np.array(feature.levels, float)[codes]
            parts, starts = (cells[kept], kept.nonzero()[1]), np.append(0, kept.sum(1).cumsum())
        with np.errstate(over="ignore"):
            return sparse.csr_matrix((*parts, starts), (rows.n_rows, rows.n_columns), np.float32)

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Return the levels of the categorical columns."""
        return Categories(self._record.source.schema, self.feature_names)

    def slice(self, rindex: Any, allow_groups: bool = False) -> "DMatrix":
        """Return a DMatrix of the rows with these numbers.

        Parameters
        ----------
        rindex : array-like of int
        allow_groups : bool, default=False
            Whether rows that form queries may be sliced. Each keeps its query.
        """
        chosen, rows = np.asarray(rindex), self._record
        if rows.queries is not None and not allow_groups:
            raise XGBoostError("slice does not support group structure without allow_groups=True")
        is_whole = chosen.dtype.kind in "iu" or (
            chosen.dtype.kind == "f" and not (chosen % 1).any()
        )
        if chosen.ndim != 1 or not is_whole or ((chosen < 0) | (chosen >= rows.n_rows)).any():
            raise XGBoostError(f"rindex must list the numbers of rows, from 0 to {rows.n_rows - 1}")
        part = DMatrix.__new__(DMatrix)  # The constructor would copy the rows again.
        part.missing, part.nthread, part.silent = self.missing, self.nthread, self.silent
        with as_xgboost_error():
            Handle.__init__(part, rows.take(chosen.astype(np.intp)))
        return part

    def save_binary(self, fname: str | os.PathLike[str], silent: bool = True) -> None:
        """Write a file that the constructor reads. Its format is boostcore's own."""
        with as_xgboost_error(OSError):
            files.write_binary(self._record, fname)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.num_row()} rows and {self.num_col()} columns>"

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        # Without this, NumPy would wrap the DMatrix as one object and fail later, obscurely.
        raise TypeError("a DMatrix is for train and Booster; here, pass the table that it holds")


class QuantileDMatrix(DMatrix):
    """A `DMatrix` under XGBoost's name for one that is binned at once.

    Here it keeps its values, so it suits every booster and tree method.

    Parameters
    ----------
    max_bin : int, optional
        The number of bins for a booster that names none.
    ref, max_quantile_batches
        These have no effect: validation rows are always read as the training rows are.
    data, label, **options
        As for `DMatrix`.
    """

    __module__ = "boostcore.xgboost.core"

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *others: Any,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        max_quantile_batches: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, label, *others, **options)
        self.max_bin = self._record.max_bin = max_bin


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """A `QuantileDMatrix` of a `DataIter`, whose ``cache_prefix`` keeps arrays out of memory."""

    __module__ = "boostcore.xgboost.core"

    def __init__(
        self, data: iterators.DataIter, *, cache_host_ratio: float | None = None, **options: Any
    ) -> None:
        super().__init__(data, **options)
