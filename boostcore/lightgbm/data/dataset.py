"""LightGBM's Dataset: a table with its labels, which is read when it is first needed."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.handle import Handle, record_of
from boostcore.lightgbm.data import rows as records
from boostcore.lightgbm.data.binary_files import write_binary
from boostcore.lightgbm.data.fields import FIELD_TYPES, check_name, show_field
from boostcore.lightgbm.data.rows import DATASET_PARAMETERS, DatasetState, Reading, Rows, is_auto
from boostcore.lightgbm.data.sources import side_by_side, take_rows
from boostcore.lightgbm.errors import LightGBMError
from boostcore.lightgbm.log import log_warning
from boostcore.lightgbm.parameters.aliases import overridden, without
from boostcore.lightgbm.parameters.reading import spell, with_defaults
from boostcore.lightgbm.parameters.translation import summarise_bins

_ARGUMENTS = ("data", "reference", "feature_name", *FIELD_TYPES)


class Dataset(Handle[DatasetState]):
    """Rows to train on or to validate with.

    Nothing is read before `construct`, which training calls. The table and the labels are then
    copied. A table of over 2**24 cells is read in place instead, and if it is changed afterwards,
    training on the Dataset raises ValueError.

    Parameters
    ----------
    data : array, data frame, sparse matrix, Sequence, list of arrays or of Sequences, or path
        The features. A file holds CSV, TSV or LibSVM text, or comes from `save_binary`.
    label : array-like of shape (rows,), optional
    reference : Dataset, optional
        The rows whose columns, categories and bins these are to share.
    weight : array-like of shape (rows,), optional
    group : array-like of shape (queries,), optional
        For ranking, the number of rows in each of the consecutive queries.
    init_score : array-like of shape (rows,) or (rows, classes), optional
        Each row's raw score before the first tree. Predictions do not include it.
    feature_name : list of str, or "auto"
        "auto" takes the names of a frame.
    categorical_feature : list of str or int, or "auto"
        The columns that hold categories. "auto" takes a frame's unordered category columns, and
        None takes none.
    params : dict, optional
        Parameters on how to read and bin the table.
    free_raw_data : bool, default=True
        Whether the attribute ``data`` becomes None once the Dataset is constructed.
    position : array-like of shape (rows,), optional
        For ranking, the place at which each row was shown.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        reference: "Dataset | None" = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        position: Any = None,
    ) -> None:
        self._record = DatasetState()
        self.data, self.reference, self.free_raw_data = data, reference, free_raw_data
        self.label, self.weight, self.init_score = label, weight, init_score
        self.group, self.position = group, position
        self.feature_name, self.categorical_feature = feature_name, categorical_feature
        self.params = copy.deepcopy(params)
        self.used_indices: list[int] | None = None
        self.pandas_categorical: list[list[Any]] | None = None

    def construct(self) -> Self:
        """Read and check the table and the fields, unless that has been done."""
        if self._record.rows is not None:
            return self
        like = None
        if self.reference is not None:
            if not isinstance(self.reference, Dataset):
                raise TypeError("Reference dataset should be None or dataset instance")
            like = rows_of(self.reference)
            self.params = overridden(self.reference.get_params(), self.params or {})
        for name in _ARGUMENTS:
            if name in (self.params or ()):
                log_warning(
                    f"{name} keyword has been found in `params` and will be ignored.\nPlease use "
                    f"{name} argument of the Dataset constructor to pass this parameter."
                )
        is_part = like is not None and self.used_indices is not None
        self._adopt(self._take_part(like) if like and is_part else self._read(like))
        if self.free_raw_data:
            self.data = None
        elif is_part and self.reference is not None and self.reference.data is not None:
            self.get_data()
        return self

    def create_valid(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        params: dict[str, Any] | None = None,
        position: Any = None,
    ) -> "Dataset":
        """Return a Dataset that has this one as its reference."""
        fields = label, self, weight, group, init_score
        return Dataset(data, *fields, "auto", "auto", params, self.free_raw_data, position)

    def subset(
        self, used_indices: Iterable[int], params: dict[str, Any] | None = None
    ) -> "Dataset":
        """Return some rows, in ascending order of their numbers. They share this Dataset's bins."""
        part = self.create_valid(None, params=self.params if params is None else params)
        part.feature_name, part.categorical_feature = self.feature_name, self.categorical_feature
        if isinstance(used_indices, np.ndarray) and used_indices.ndim == 1:
            # Sorting NumPy's scalars one by one would take longer than a fold's first rounds.
            part.used_indices = np.sort(used_indices).tolist()
        else:
            part.used_indices = sorted(used_indices)
        return part

    def save_binary(self, filename: Any) -> Self:
        """Write the rows and their fields to a file that only boostcore's Dataset reads."""
        rows = rows_of(self)
        params = without("categorical_feature", self.get_params())
        texts = {name: spell(name, value) for name, value in params.items()}
        write_binary(filename, rows.features, rows.fields, texts)
        return self

    def get_params(self) -> dict[str, Any]:
        """Return those of the parameters that say how to read and bin the table."""
        return {name: it for name, it in (self.params or {}).items() if name in DATASET_PARAMETERS}

    def get_data(self) -> Any:
        """Return the user's table, or for a subset its rows of that table."""
        self._rows("get data")
        if self.data is None and self.used_indices is not None and self.reference is not None:
            self.data = take_rows(self.reference.get_data(), self.used_indices)
        if self.data is None:
            raise LightGBMError(
                "Cannot call `get_data` after freed raw data, set free_raw_data=False when "
                "construct Dataset to avoid this."
            )
        return self.data

    def get_field(self, field_name: str) -> NDArray[Any] | None:
        """Return a copy of a field, or None. "group" gives the row at which each query starts."""
        rows, name = self._rows(f"get {field_name}"), check_name(field_name)
        values = show_field(name, rows.fields)
        if name == "group" and values is not None:
            return np.concatenate(([0], values)).cumsum().astype(np.int32)
        return np.zeros(rows.n_rows, np.float32) if name == "label" and values is None else values

    def set_field(self, field_name: str, data: Any) -> Self:
        """Set "label", "weight", "init_score", "group" or "position". None removes the field."""
        rows, name = self._rows(f"set {field_name}"), check_name(field_name)
        rows = self._record.rows = rows.with_field(name, data)
        setattr(self, name, show_field(name, rows.fields))
        return self

    def get_label(self) -> Any:
        """Return the labels: as they were given, or once constructed as float32."""
        return self._get("label")

    def get_weight(self) -> Any:
        """Return the weights, or None."""
        return self._get("weight")

    def get_init_score(self) -> Any:
        """Return the initial scores, or None."""
        return self._get("init_score")

    def get_group(self) -> Any:
        """Return the number of rows in each query, or None."""
        return self._get("group")

    def get_position(self) -> Any:
        """Return the positions, or None. Once constructed, they are numbered from 0."""
        return self._get("position")

    def set_label(self, label: Any) -> Self:
        """Set the labels."""
        return self._set("label", label)

    def set_weight(self, weight: Any) -> Self:
        """Set the weights, or remove them with None."""
        return self._set("weight", weight)

    def set_init_score(self, init_score: Any) -> Self:
        """Set the initial scores, or remove them with None."""
        return self._set("init_score", init_score)

    def set_group(self, group: Any) -> Self:
        """Set the number of rows in each query."""
        return self._set("group", group)

    def set_position(self, position: Any) -> Self:
        """Set the place at which each row was shown."""
        return self._set("position", position)

    def get_feature_name(self) -> list[str]:
        """Return the names of the features, with underscores for spaces."""
        return list(self._rows("get feature_name").features.columns.names)

    def set_feature_name(self, feature_name: Any) -> Self:
        """Name the features. "auto" leaves their names as they are."""
        if not is_auto(feature_name):
            if self._record.rows is not None:
                self._record.rows = self._record.rows.with_names(list(feature_name))
            self.feature_name = feature_name
        return self

    def set_categorical_feature(self, categorical_feature: Any) -> Self:
        """Choose the categorical columns for the fits to come. "auto" leaves them as they are."""
        if is_auto(categorical_feature):
            return self
        old, self.categorical_feature = self.categorical_feature, categorical_feature
        if not is_auto(old) and list(np.ravel(old)) != list(np.ravel(categorical_feature)):
            log_warning(
                "categorical_feature in Dataset is overridden.\nNew categorical_feature is "
                f"{list(categorical_feature)}"
            )
        if self._record.rows is not None:
            self.params = without("categorical_feature", self.params or {})
        return self

    def set_reference(self, reference: "Dataset") -> Self:
        """Let these rows share the columns, categories and bins of others."""
        if not self.get_ref_chain() & reference.get_ref_chain() and self.used_indices is None:
            self.reference = reference
        return self

    def get_ref_chain(self, ref_limit: int = 100) -> set["Dataset"]:
        """Return this Dataset, its reference, the reference of that, and so on."""
        chain: set[Dataset] = set()
        link: Any = self
        while isinstance(link, Dataset) and link not in chain and len(chain) < ref_limit:
            chain.add(link)
            link = link.reference
        return chain

    def num_data(self) -> int:
        """Return the number of rows."""
        return self._rows("get num_data").n_rows

    def num_feature(self) -> int:
        """Return the number of features."""
        return self._rows("get num_feature").features.matrix.n_features

    def feature_num_bin(self, feature: int | str) -> int:
        """Return the number of bins of a feature, or 0 if it has too few to be split."""
        rows, names = self._rows("get feature_num_bin"), self.get_feature_name()
        position = names.index(feature) if isinstance(feature, str) else feature
        if not 0 <= position < len(names):
            raise LightGBMError(
                f"Tried to retrieve number of bins for feature index {position}, but the valid "
                f"feature indices are [0, {len(names) - 1}]."
            )
        n_bins = summarise_bins(rows.training_data(), with_defaults(self.params or {}))[0]
        return int(n_bins[position])

    def add_features_from(self, other: "Dataset") -> Self:
        """Add another Dataset's columns to these rows. Both must be constructed."""
        own, theirs = self._record.rows, record_of(other).rows
        if own is None or theirs is None:
            raise ValueError(
                "Both source and target Datasets must be constructed before adding features"
            )
        joined = records.join_columns(own, theirs)
        self.data, self.reference, self.used_indices = (
            side_by_side(self.data, other.data),
            None,
            None,
        )
        self.categorical_feature = "auto"
        self.params = without("categorical_feature", self.params or {})
        self._adopt(joined)
        return self

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _record=replace(self._record))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Return the state before construction, since bins are quickly made again."""
        state, rows = dict(vars(self)), self._record.rows
        if rows is not None:
            state |= rows.fields
            if self.used_indices is None:
                if rows.features.snapshot is not None:
                    rows.features.snapshot.check_table()
                state["data"] = rows.features.table
        return state | {"_record": replace(self._record, rows=None)}

    def _rows(self, purpose: str) -> Rows:
        if self._record.rows is None:
            raise LightGBMError(f"Cannot {purpose} before construct Dataset. Call construct().")
        return self._record.rows

    def _get(self, name: str) -> Any:
        if getattr(self, name) is None:
            values = self.get_field(name)
            setattr(
                self, name, np.diff(values) if name == "group" and values is not None else values
            )
        return getattr(self, name)

    def _set(self, name: str, given: Any) -> Self:
        if self._record.rows is not None:
            return self.set_field(name, given)
        setattr(self, name, given)
        return self

    def _read(self, like: Rows | None) -> Rows:
        opened = records.open_data(self.data, self.params or {}, like)
        self.params = overridden(opened.params, self.params or {})
        names = opened.names if is_auto(self.feature_name) else list(self.feature_name)
        how = like or records.choose_reading(
            opened.table, names, self.categorical_feature, self.params
        )
        if isinstance(how, Reading):
            records.warn_if_overridden(self.params, how)
        given = {name: getattr(self, name) for name in FIELD_TYPES}
        rows = records.read_rows(opened, given, how, self._record)
        return rows if names is None else rows.with_names(names)

    def _take_part(self, whole: Rows) -> Rows:
        numbers = np.asarray(self.used_indices)
        if numbers.dtype.kind not in "iu" or not 0 <= numbers.min() <= numbers.max() < whole.n_rows:
            raise LightGBMError(f"used_indices must hold row numbers from 0 to {whole.n_rows - 1}")
        rows = whole.take(numbers.astype(np.intp))
        for name in FIELD_TYPES:
            if getattr(self, name) is not None:
                rows = rows.with_field(name, getattr(self, name))
        return rows

    def _adopt(self, rows: Rows) -> None:
        _keep(self, rows)
        for name in FIELD_TYPES:
            setattr(self, name, show_field(name, rows.fields))


def _keep(dataset: Dataset, rows: Rows) -> None:
    """Give a Dataset its rows, and show in its attributes how they were read."""
    record_of(dataset).rows = rows
    columns = rows.features.columns
    dataset.feature_name, dataset.pandas_categorical = (
        list(columns.names),
        columns.pandas_categorical,
    )
    if categorical := list(rows.reading.categorical):
        dataset.params = overridden(dataset.params or {}, {"categorical_column": categorical})


def rows_of(dataset: Dataset) -> Rows:
    """Return the record of a Dataset, which is constructed if need be."""
    rows = record_of(dataset.construct()).rows
    assert rows is not None
    return rows


def checked_rows(dataset: Dataset, threads: int) -> Rows:
    """Do what `rows_of` does, and refuse a table that has changed since it was read."""
    if (rows := record_of(dataset).rows) is not None:
        rows.features.check(threads)
    return rows_of(dataset)


def training_rows(dataset: Dataset, params: Mapping[str, Any], threads: int) -> Rows:
    """Return the rows for a fit, after the Dataset has taken over the parameters that it keeps."""
    own = {name: it for name, it in params.items() if name in DATASET_PARAMETERS and it is not None}
    dataset.params = overridden(dataset.params or {}, own)
    rows, chosen = checked_rows(dataset, threads), dataset.categorical_feature
    if dataset.reference is not None and is_auto(chosen):
        chosen = ()  # The parameters hold the choice of the reference, which overrides the types.
    names = rows.features.columns.names
    reading = records.choose_reading(rows.features.table, names, chosen, dataset.params or {})
    _keep(dataset, rows if reading == rows.reading else rows.read_again(reading))
    return rows_of(dataset)


def for_estimator(dataset: Dataset, has_own_weights: bool = True) -> Dataset:
    """Mark a Dataset that serves one fit, which begins at once, so that its table is not copied.

    ``has_own_weights`` is False where its weights come from those of the classes alone.
    """
    state = record_of(dataset)
    state.is_transient, state.has_own_weights = True, has_own_weights
    return dataset
