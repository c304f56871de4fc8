"""The record behind a DMatrix: a table, and the values of its rows, which may be set later."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.data.declarations import FEATURE_TYPES
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.schema import Schema
from boostcore.data.targets.queries import Queries, one_query, read_queries
from boostcore.data.targets.tables import check_bounds
from boostcore.data.targets.vectors import check_weights
from boostcore.data.training_data import TrainingData, check_categories
from boostcore.engine.base.matrix import Matrix
from boostcore.xgboost.matrix import tables
from boostcore.xgboost.matrix.tables import TableSource

ROW_FIELDS = ("label", "weight", "base_margin", "label_lower_bound", "label_upper_bound")
FLOAT_FIELDS = (*ROW_FIELDS, "feature_weights")


class Rows:
    """A table with its names, types, labels, weights and queries.

    Attributes
    ----------
    values : dict
        The fields that are set, as float64 arrays that are replaced and never edited.
    max_bin : int or None
        The number of bins for a booster that names none.
    version : int
        It rises with every change, so that a booster knows when its running scores are stale.
    """

    def __init__(self, table: Any, missing: float) -> None:
        self.table, self.missing = table, missing
        self.n_rows, self.n_columns = tables.shape_of(table)
        self.values: dict[str, Floats] = {}
        self.queries: Queries | None = None
        self.names: list[str] | None = None
        self.max_bin: int | None = None
        self.version = 0
        self._declared_types: list[str] | None = None
        self._column_types = tables.types_of(table)
        self._source: TableSource | None = None
        self._data: TrainingData | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None, "_data": None}

    @property
    def source(self) -> TableSource:
        """The features as their own schema reads them. Predicting does not need that."""
        if self._source is None:
            given = self.table, self.missing, self.names, self._declared_types
            self._source = TableSource.infer(*given)
        return self._source

    @property
    def base_margin(self) -> Floats | None:
        return self.values.get("base_margin")

    @property
    def types(self) -> list[str] | None:
        """The declared type of each column, or else what a frame's columns hold."""
        known = self._column_types
        if self._declared_types is not None or known is None:
            return self._declared_types
        if None in known and self.n_rows:
            return tables.types_by_schema(self.source.schema, known)
        return [kind or "float" for kind in known]

    def encode(self, schema: Schema) -> Matrix:
        """Return the features, by position, as a model with this schema reads them."""
        if self._source is not None and schema is self._source.schema:
            return self._source.matrix
        return tables.encode_table(self.table, tables.by_position(schema, self.missing))

    def set_names(self, names: Any) -> None:
        """Name the columns, or with None take their names away."""
        if names is not None:
            names = self._read_texts("feature names", names)
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"feature_names must be unique. Duplicates found: {repeated}")
        self.names = names
        self._forget_features()

    def set_types(self, types: Any) -> None:
        """Declare each column's type. One type stands for that of all."""
        if isinstance(types, str):
            types = [types] * self.n_columns
        if types is None:
            self._column_types = None
        else:
            types = self._read_texts("feature types", types)
            if unknown := set(types).difference(FEATURE_TYPES):
                raise ValueError(f"feature_types holds {min(unknown)!r}; use {FEATURE_TYPES}")
        self._declared_types = types
        self._forget_features()

    def set_values(self, field: str, given: Any) -> None:
        """Set a field to a copy of some numbers. Without any, it is unset."""
        if field not in FLOAT_FIELDS:
            raise ValueError(f"Unknown field {show(field)}; use one of {', '.join(FLOAT_FIELDS)}")
        values = np.empty(0) if given is None else _read_numbers(field, given)
        if values.size:
            self.values[field] = self._shaped(field, values)
        else:
            self.values.pop(field, None)
        if field == "weight":
            self._data = None  # The bin edges follow the weights.
        self.version += 1

    def set_queries(self, qid: Any, group: Any) -> None:
        """Say which rows are ranked against each other."""
        self.queries = read_queries(qid, group, self.n_rows)
        self._data = None
        self.version += 1

    def training_data(self, needs_queries: bool) -> TrainingData:
        """Return the rows for a learner. If it ranks and they have no queries, they form one."""
        source, queries = self.source, self.queries_for(needs_queries)
        check_categories(source.schema, self._declared_types, enable_categorical=True)
        weights, bounds = self.row_weights(queries), self.bounds()
        used_rows = None if weights is None or weights.all() else weights > 0
        label, margin = self.values.get("label"), self.base_margin
        data = TrainingData(source, label, weights, used_rows, margin, bounds, queries)
        if self._data is not None:
            data.kept_blocks = self._data.kept_blocks
        self._data = data
        return data

    def queries_for(self, is_ranking: bool) -> Queries | None:
        """Return the queries. For a ranker, rows without any are one query."""
        if self.queries is None and is_ranking:
            return one_query(self.n_rows)
        return self.queries

    def row_weights(self, queries: Queries | None) -> Floats | None:
        """Return each row's checked weight."""
        given = self.values.get("weight")
        if queries is None or given is None:
            return check_weights(given, self.n_rows)
        return queries.row_weights(given)

    def bounds(self) -> Floats | None:
        """Return the checked interval of each row's survival time, if there is one."""
        lower, upper = map(self.values.get, ("label_lower_bound", "label_upper_bound"))
        return None if lower is None and upper is None else check_bounds(lower, upper, self.n_rows)

    def take(self, chosen: NDArray[np.intp]) -> "Rows":
        """Return some of the rows, in this order."""
        part = Rows(tables.take_rows(self.table, chosen), self.missing)
        part.set_names(self.names)
        part.set_types(self.types)
        values, queries = dict(self.values), self.queries
        if queries is not None and len(chosen):
            part.set_queries(queries.numbers[chosen], None)
            if "weight" in values and len(values["weight"]) == len(queries):
                part.set_values("weight", values.pop("weight")[np.unique(queries.numbers[chosen])])
        for field, array in values.items():
            if field == "feature_weights":
                part.set_values(field, array)
            elif len(chosen):
                if len(array) != self.n_rows:
                    raise ValueError(f"{field} has {len(array)} values for {self.n_rows} rows")
                part.set_values(field, array[chosen])
        return part

    def _forget_features(self) -> None:
        self._source = self._data = None
        self.version += 1

    def _read_texts(self, subject: str, given: Any) -> list[str]:
        if not (isinstance(given, Sequence) or hasattr(given, "tolist")):
            raise TypeError(f"Expecting a sequence of strings for {subject}, got: {type(given)}")
        if len(texts := list(given)) != self.n_columns:
            raise ValueError(
                f"{subject} must have the same length as the number of data columns, expected "
                f"{self.n_columns}, got {len(texts)}"
            )
        if not all(isinstance(text, str) for text in texts):
            raise ValueError(f"{subject} must be strings, but they are {show(texts)}")
        return list(map(str, texts))

    def _shaped(self, field: str, values: Floats) -> Floats:
        """Return a vector, or rows by outputs, of the size that this field needs."""
        if values.ndim == 2 and (values.shape[1] == 1 or len(values) == 1 != self.n_rows):
            values = values.ravel()
        if field in ("label", "base_margin"):
            # XGBoost also takes the values of several outputs as one flat array.
            if values.ndim == 1 and 0 < self.n_rows < len(values) and not len(values) % self.n_rows:
                values = values.reshape(self.n_rows, -1)
            fits = values.ndim <= 2 and len(values) == self.n_rows
        elif field == "weight":  # Weights may be those of queries that are set later.
            fits = values.ndim == 1 and len(values) <= self.n_rows
        else:
            fits = values.shape == (self.n_columns if field == "feature_weights" else self.n_rows,)
        if not fits:
            raise ValueError(
                f"Invalid size for `{field}`: it has the shape {values.shape}, and the data has "
                f"{self.n_rows} rows and {self.n_columns} columns"
            )
        if field.endswith(("weight", "weights")) and not ((values >= 0) & (values < np.inf)).all():
            raise ValueError(f"{field} must hold finite numbers that are not negative")
        return values


def _read_numbers(field: str, given: Any) -> Floats:
    array = given.toarray() if is_sparse(given) else to_array(tables.as_table(given), name=field)
    if array.dtype.kind in "cmM":
        raise ValueError(f"{field} must hold real numbers, but it holds {array.dtype}")
    try:
        return np.array(array, np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{field} must hold numbers ({error}). Number the classes from 0, or use XGBClassifier."
        ) from None
