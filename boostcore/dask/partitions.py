"""Dask's arrays and frames as lists of partitions, and what can be learnt from each by itself."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_CLASSES
from boostcore.common.messages import naming
from boostcore.data.partitioned import parts
from boostcore.data.partitioned.schema_summary import SchemaSummary
from boostcore.data.targets.row_order import is_reordered
from boostcore.data.targets.vectors import read_label_column

ARGUMENTS = {"data": "X", "label": "y", "weight": "sample_weight", "base_margin": "base_margin"}

# One partition of each collection, by the names of `Dataset`'s arguments.
Partition = dict[str, Any]


class PartitionSummary(NamedTuple):
    """What a partition holds. Only training rows get their columns and labels summarised."""

    n_rows: int
    n_used: int
    columns: SchemaSummary | None = None
    labels: NDArray[Any] | None = None
    reordered: tuple[str, ...] = ()  # the arguments whose index is that of X in another order


class Reading(NamedTuple):
    """How training rows are read."""

    missing: float | None
    categorical: list[bool] | None
    has_classes: bool
    counted: frozenset[int] = frozenset()


def split(collections: Mapping[str, Any]) -> list[Partition]:
    """Cut collections with the same rows into delayed partitions. Any that is None is left out."""
    X, columns = collections["data"], {}
    for key, collection in collections.items():
        if collection is not None or key == "data":
            columns[key] = _delayed(collection, X, ARGUMENTS[key])
            if len(columns[key]) != len(columns["data"]):
                raise ValueError(
                    f"X has {len(columns['data'])} partitions but {ARGUMENTS[key]} has "
                    f"{len(columns[key])}. Cut them alike, as columns of one frame are."
                )
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def summarise(given: Partition, subject: str, reading: Reading | None) -> PartitionSummary:
    """Check a partition, and sum it up."""
    with naming(subject):
        n_rows = parts.count_rows(given["data"])
        values = parts.read_values(given, n_rows)
        used = parts.used_rows(values)
        n_used = n_rows if used is None else int(np.count_nonzero(used))
        X = given["data"]
        reordered = tuple(ARGUMENTS[key] for key, it in given.items() if is_reordered(X, it))
        if reading is None or n_rows == 0:
            return PartitionSummary(n_rows, n_used, reordered=reordered)
        summary = SchemaSummary.of(
            X, reading.missing, reading.categorical, used, counted=reading.counted
        )
        labels = _distinct_labels(values["label"], used) if reading.has_classes else None
    return PartitionSummary(n_rows, n_used, summary, labels, reordered)


def merge_summaries(partitions: Sequence[PartitionSummary]) -> SchemaSummary:
    """Return the summary of the whole training table."""
    summary, *others = (it.columns for it in partitions if it.columns is not None)
    for other in others:
        summary.absorb(other)
    return summary


def first_row(given: Partition) -> Partition:
    """Return a partition's first row."""
    rows = {key: it.iloc if hasattr(it, "iloc") else it for key, it in given.items()}
    return {key: it[:1].copy() for key, it in rows.items()}


def is_lazy(X: Any) -> bool:
    """Tell whether this is a Dask array, frame or series."""
    return dask.is_dask_collection(X) and hasattr(X, "to_delayed") and hasattr(X, "ndim")


def _delayed(collection: Any, X: Any, name: str) -> Sequence[Any]:
    if not is_lazy(collection):
        raise TypeError(
            f"{name} is a {type(collection).__name__}; pass a Dask array or frame, or use the "
            "estimators of boostcore itself"
        )
    # Optimised one by one, two columns of a shuffled frame would each get a shuffle of their own,
    # and their rows might come in different orders.
    if not isinstance(collection, da.Array):
        delayed: list[Any] = collection.to_delayed(optimize_graph=False)
        return delayed
    if collection.ndim not in (1, 2):
        raise ValueError(f"{name} has {collection.ndim} dimensions; it needs one entry per row")
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    if isinstance(X, da.Array) and not np.isnan(X.shape[0] + collection.shape[0]):
        if X.shape[0] != collection.shape[0]:
            raise ValueError(
                f"Found inconsistent numbers of samples: X has {X.shape[0]} rows but {name} has "
                f"{collection.shape[0]}"
            )
        collection = collection.rechunk({0: X.chunks[0]})
    return list(collection.to_delayed(optimize_graph=False).ravel())


def _distinct_labels(labels: NDArray[Any], used: NDArray[np.bool_] | None) -> NDArray[Any]:
    """Return rows from which the same classes follow as from all."""
    if labels.ndim > 1:
        return labels[:1]
    factor = read_label_column(labels, "y").factor
    rows = np.arange(len(labels)) if used is None else np.flatnonzero(used)
    row_of_slot = np.full(factor.size, -1)
    row_of_slot[factor.slots[rows]] = rows
    return labels[row_of_slot[row_of_slot >= 0][: MAX_CLASSES + 1]]
