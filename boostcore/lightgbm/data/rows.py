"""The record behind a Dataset, and its construction from what the user gave."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import count_rows, is_frame, labels_of
from boostcore.data.schema import Schema
from boostcore.data.snapshots import copy_values
from boostcore.data.source import MemorySource
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.matrix import Matrix
from boostcore.lightgbm.data.binary_files import is_binary, read_binary
from boostcore.lightgbm.data.columns import Columns, is_pandas
from boostcore.lightgbm.data.features import (
    Features,
    find_positions,
    read_features,
    read_like,
    split_columns,
    without_missing,
)
from boostcore.lightgbm.data.fields import Fields, read_field, take_fields
from boostcore.lightgbm.data.sources import gather, is_path, side_by_side
from boostcore.lightgbm.data.text_files import FileTable, read_training_file
from boostcore.lightgbm.errors import LightGBMError
from boostcore.lightgbm.log import log_warning
from boostcore.lightgbm.parameters.aliases import ConfigAliases
from boostcore.lightgbm.parameters.reading import with_defaults

# The parameters that a Dataset keeps, and passes on to every Booster that trains on it.
DATASET_PARAMETERS = ConfigAliases.get(
    *("max_bin", "max_bin_by_feature", "min_data_in_bin", "bin_construct_sample_cnt"),
    *("categorical_feature", "use_missing", "zero_as_missing", "feature_pre_filter"),
    *("header", "label_column", "weight_column", "group_column", "ignore_column"),
    *("data_random_seed", "enable_bundle", "is_enable_sparse", "pre_partition", "two_round"),
    *("forcedbins_filename", "linear_tree", "precise_float_parser"),
)
# A Dataset reads a larger table in place, since a copy could exhaust the memory.
MOST_COPIED_CELLS = 2**24


class Reading(NamedTuple):
    """The choices that decide what a table's cells mean. Text is categorical in any case."""

    categorical: tuple[int, ...]
    use_missing: bool
    zero_as_missing: bool


@dataclass(eq=False)
class Rows:
    """A constructed Dataset. A change makes a new record, so a fit keeps the one that it began on.

    Attributes
    ----------
    binned_like : Rows or None
        The rows whose bin edges these share.
    kept : list of TrainingData
        It holds the result of `training_data`, whose bins serve while the same rows count.
    """

    features: Features
    fields: Fields
    reading: Reading
    has_own_weights: bool = True
    binned_like: "Rows | None" = None
    kept: list[TrainingData] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return self.features.matrix.n_rows

    def training_data(self, columns: Columns | None = None) -> TrainingData:
        """Return the features and weights for a learner, read by these columns or their own."""
        own = self.features.columns
        if columns is not None and not columns.reads_like(own):
            return self._training_data(columns.schema, self.features.read_by(columns))
        if not self.kept:
            data = self._training_data(own.schema, self.features.matrix)
            if self.binned_like is not None:
                data.edges_from = self.binned_like.training_data()
            self.kept.append(data)
        return self.kept[0]

    def take(self, numbers: NDArray[np.intp]) -> "Rows":
        """Return a copy of some rows, which shares the bin edges of all."""
        self.features.check()
        features, fields = self.features.take(numbers), take_fields(self.fields, numbers)
        return replace(self, features=features, fields=fields, binned_like=self, kept=[])

    def with_field(self, name: str, given: Any) -> "Rows":
        """Return these rows with another value of a field, or for None without it."""
        fields = {key: values for key, values in self.fields.items() if key != name}
        if given is not None:
            fields[name] = read_field(name, given, self.n_rows)
        kept = self.kept
        if name == "weight":
            kept = [it for data in kept if (it := _reweighted(data, fields.get(name))) is not None]
        return replace(self, fields=fields, kept=kept)

    def with_names(self, names: Any) -> "Rows":
        """Return these rows with other names for their features."""
        columns = self.features.columns.renamed(names)
        return replace(self, features=replace(self.features, columns=columns))

    def read_again(self, reading: Reading) -> "Rows":
        """Return the same rows of the same table, read by other choices."""
        old = self.features
        if old.snapshot is not None:
            old.snapshot.check_table()
        new = _read(old.table, reading, None, old.snapshot is not None)
        new = _with_listed(new, old.columns.pandas_categorical)
        new = new if old.rows is None else new.take(old.rows)
        rows = replace(self, features=new, reading=reading, binned_like=None, kept=[])
        return rows.with_names(old.columns.names)

    def _training_data(self, schema: Schema, matrix: Matrix) -> TrainingData:
        if not self.reading.use_missing:
            matrix = without_missing(schema, matrix)
        weights = self.fields.get("weight")
        return TrainingData(MemorySource(None, schema, matrix), None, weights, _used_rows(weights))


@dataclass
class DatasetState:
    """What a Dataset keeps beside its public attributes.

    Attributes
    ----------
    rows : Rows or None
        None until it is constructed.
    is_transient : bool
        Whether it serves one fit that begins at once, so that its table needs no watching.
    """

    rows: Rows | None = None
    is_transient: bool = False
    has_own_weights: bool = True


def open_data(data: Any, params: Mapping[str, Any], reference: Rows | None) -> FileTable:
    """Return the table that ``data`` stands for, with whatever else a file says of it."""
    if data is None:
        raise TypeError("Cannot initialize Dataset from NoneType")
    if not is_path(data):
        return FileTable(gather(data))
    if is_binary(data):
        return read_binary(data)
    width = None if reference is None else reference.features.matrix.n_features
    return read_training_file(data, with_defaults(params), width)


def choose_reading(table: Any, names: Any, chosen: Any, params: Mapping[str, Any]) -> Reading:
    """Decide how to read a table, given the arguments ``feature_name`` and ``categorical_feature``.

    As in LightGBM, that argument and the types of a frame come before the parameter of that name.
    """
    options = with_defaults(params)
    spellings = (
        labels_of(table) if is_frame(table) else None,
        None if is_auto(names) else list(names),
    )
    positions: list[int] = []
    if not is_auto(chosen):
        is_one = isinstance(chosen, str | int)
        positions = find_positions(split_columns(str(chosen)) if is_one else chosen, *spellings)
    elif chosen is not None and is_pandas(table):
        kinds = enumerate(table.dtypes)
        positions = [at for at, dtype in kinds if dtype.name == "category" and not dtype.ordered]
    if options.categorical_feature not in ("", "auto") and not positions:
        positions = find_positions(split_columns(options.categorical_feature), *spellings)
    return Reading(tuple(positions), options.use_missing, options.zero_as_missing)


def warn_if_overridden(params: Mapping[str, Any], reading: Reading) -> None:
    """Warn of a parameter that names other categorical columns than those that are used."""
    named = split_columns(with_defaults(params).categorical_feature)
    if named and all(type(it) is int for it in named) and set(named) != set(reading.categorical):
        log_warning("categorical_feature in param dict is overridden.")


def read_rows(
    opened: FileTable, given: Mapping[str, Any], how: Reading | Rows, state: DatasetState
) -> Rows:
    """Read a table and its ``given`` fields, by some choices or as other rows were read."""
    table = opened.table if state.is_transient else _copied_if_small(opened.table)
    is_guarded = table is opened.table and not state.is_transient
    n_rows = count_rows(table)
    values = opened.fields | {name: it for name, it in given.items() if it is not None}
    fields = {name: read_field(name, it, n_rows) for name, it in values.items()}
    warn_if_reordered(table, **{name: it for name, it in values.items() if name != "group"})
    if "weight" in fields and (fields["weight"] == 1).all():
        del fields["weight"]
    if isinstance(how, Rows):
        features = read_like(table, how.features.columns, is_guarded)
        return Rows(features, fields, how.reading, binned_like=how)
    # Other weights may be set later, unless the rows serve only one fit.
    used_rows = fields["weight"] > 0 if "weight" in fields and state.is_transient else None
    features = _read(
        table, how, None if used_rows is None or used_rows.all() else used_rows, is_guarded
    )
    return Rows(
        _with_listed(features, opened.pandas_categorical), fields, how, state.has_own_weights
    )


def join_columns(first: Rows, second: Rows) -> Rows:
    """Return the first rows with the columns of the second after their own."""
    if first.n_rows != second.n_rows:
        raise LightGBMError(
            "Cannot add features from other Dataset with a different number of rows"
        )
    left, right = first.features, second.features
    left.check()
    right.check()
    names = list(left.columns.names)
    added = (len(names) + position for position in right.columns.level_numbers)
    reading = first.reading._replace(categorical=(*left.columns.level_numbers, *added))
    taken = set(names)
    for name in right.columns.names:
        candidates = chain([name], (f"D{number}_{name}" for number in count(2)))
        names.append(next(it for it in candidates if it not in taken))
        taken.add(names[-1])
    features = _read(side_by_side(left.numbers(), right.numbers()), reading, None, False)
    listed = [it for part in (left, right) for it in part.columns.pandas_categorical or ()]
    return Rows(_with_listed(features, listed or None), first.fields, reading).with_names(names)


def is_auto(argument: Any) -> bool:
    """Tell whether ``feature_name`` or ``categorical_feature`` names no columns of its own."""
    return argument is None or (isinstance(argument, str) and argument == "auto")


def _used_rows(weights: Floats | None) -> Mask | None:
    return None if weights is None or weights.all() else weights > 0


def _reweighted(data: TrainingData, weights: Floats | None) -> TrainingData | None:
    """Return the data with other weights, if its bins still hold. They count rows, not weights."""
    before, now = data.used_rows, _used_rows(weights)
    if not (before is now if before is None or now is None else np.array_equal(before, now)):
        return None
    changed = replace(data, weights=weights)
    changed.kept_blocks = data.kept_blocks
    return changed


def _copied_if_small(table: Any) -> Any:
    """Return a copy, which frees the user to change the table, or else the table itself."""
    n_rows = count_rows(table)
    n_cells = table.nnz if is_sparse(table) else math.prod(getattr(table, "shape", ()))
    return copy_values(table, n_rows) if n_cells <= MOST_COPIED_CELLS else table


def _read(table: Any, reading: Reading, used_rows: Any, is_guarded: bool) -> Features:
    zero_as_missing = reading.zero_as_missing and reading.use_missing
    return read_features(table, reading.categorical, zero_as_missing, used_rows, is_guarded)


def _with_listed(features: Features, listed: list[list[Any]] | None) -> Features:
    """Note the categories of a frame that a table of LightGBM's numbers was made from."""
    if listed is None or features.columns.pandas_categorical is not None:
        return features
    return replace(features, columns=replace(features.columns, pandas_categorical=listed))
