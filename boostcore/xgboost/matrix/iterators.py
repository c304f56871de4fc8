"""Tables that come in batches."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import is_frame
from boostcore.xgboost.matrix import tables
from boostcore.xgboost.matrix.rows import ROW_FIELDS

BY_ROW = (*ROW_FIELDS, "qid", "group")
BY_COLUMN = ("feature_names", "feature_types", "feature_weights")


class DataIter(ABC):
    """The base of an iterator that gives a `DMatrix` its rows in batches.

    The batches are read once, when the DMatrix is made.

    Parameters
    ----------
    cache_prefix : str, optional
        With this, arrays of numbers are gathered in a file in the prefix's folder and not in
        memory. The file has no name, and goes with the DMatrix.
    release_data, on_host, min_cache_page_bytes
        These have no effect.
    """

    __module__ = "boostcore.xgboost.core"

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix, self.on_host = cache_prefix, on_host
        self.min_cache_page_bytes = min_cache_page_bytes

    @abstractmethod
    def reset(self) -> None:
        """Go back to before the first batch."""

    @abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool | int:
        """Call ``input_data(data=X, label=y, ...)`` with a batch, or return False at the end."""


def gather(batches: DataIter) -> tuple[Any, dict[str, Any]]:
    """Return the whole table, and the other arguments of `DMatrix.set_info`."""
    with ExitStack() as cleanup:
        spill = None
        if prefix := getattr(batches, "cache_prefix", None):
            folder = os.path.dirname(os.path.abspath(prefix))
            spill = cleanup.enter_context(tempfile.TemporaryFile(dir=folder))
        gathered = _Gathered(spill)
        batches.reset()
        while batches.next(gathered.add):
            pass
        batches.reset()
        return gathered.table(), gathered.info()


class _Gathered:
    """The batches so far. Each is copied, since an iterator may reuse its buffers."""

    def __init__(self, spill: IO[bytes] | None) -> None:
        self._spill = spill
        self._parts: list[Any] = []
        self._infos: list[dict[str, Any]] = []
        self._n_spilt = 0

    def add(self, *, data: Any, **given: Any) -> None:
        if unknown := given.keys() - {*BY_ROW, *BY_COLUMN}:
            raise TypeError(f"input_data() got an unexpected keyword argument {min(unknown)!r}")
        table = tables.own_table(data)
        info = {name: it for name, it in given.items() if it is not None}
        info |= {name: np.array(info[name]) for name in info.keys() & BY_ROW}
        if self._parts:
            first = self._parts[0]
            if tables.shape_of(table)[1] != tables.shape_of(first)[1]:
                raise ValueError("Inconsistent number of columns between the batches")
            if (is_frame(table), is_sparse(table)) != (is_frame(first), is_sparse(first)):
                raise ValueError("the batches must all be arrays, all frames or all sparse")
            tables.check_names(tables.names_of(first), tables.names_of(table))
            if info.keys() & BY_ROW != self._infos[0].keys() & BY_ROW:
                raise ValueError("every batch must have the same kinds of labels and weights")
        if self._spill and isinstance(table, np.ndarray):
            if table.dtype.kind not in "biuf":
                raise ValueError("an iterator that has a cache_prefix must give arrays of numbers")
            # The first batch decides the precision, as the file cannot be rewritten.
            is_narrow = (self._parts or [table])[0].dtype == np.float32
            self._spill.write(np.ascontiguousarray(table, np.float32 if is_narrow else float).data)
            self._n_spilt += len(table)
            table = table[:0].copy()
        self._parts.append(table)
        self._infos.append(info)

    def table(self) -> Any:
        if not self._parts:
            raise ValueError("the iterator gave no batch")
        if self._spill is None or not self._n_spilt:
            return concat(self._parts)
        self._spill.flush()
        dtype = np.float32 if self._parts[0].dtype == np.float32 else np.float64
        shape = self._n_spilt, self._parts[0].shape[1]
        return np.asarray(np.memmap(self._spill, dtype, "r", shape=shape))

    def info(self) -> dict[str, Any]:
        first = self._infos[0]
        by_row = {name: [it[name] for it in self._infos] for name in first.keys() & BY_ROW}
        return first | {name: np.concatenate(parts) for name, parts in by_row.items()}


def concat(value: Sequence[Any]) -> Any:
    """Join arrays, sparse matrices, frames or series by their rows."""
    first = value[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(value)
    if is_sparse(first):
        from scipy import sparse

        return sparse.vstack(value, format="csc" if first.format == "csc" else "csr")
    if hasattr(first, "iloc"):
        import pandas as pd

        joined = pd.concat(value)
        if first.ndim == 1:
            return joined
        # pandas keeps a categorical type only if every part has the same levels.
        return joined.astype(dict.fromkeys(first.select_dtypes("category"), "category"))
    if not is_frame(first):
        raise TypeError(f"Unknown type: {type(first)}")
    import narwhals as nw

    return nw.concat([nw.from_native(it) for it in value]).to_native()
