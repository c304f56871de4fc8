"""A table with its labels and weights, prepared once for any number of fits."""

import copy
import math
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NoReturn

from boostcore.common.handle import Handle
from boostcore.common.messages import Refusal
from boostcore.data.partitioned.batches import BatchSource, read_batches
from boostcore.data.training_data import TrainingData, read_training_data
from boostcore.parameters.declarations import refuse_arguments

# The other arguments of XGBoost's DMatrix.
REFUSALS = (
    Refusal(
        ("feature_names",), "Name them in a frame: pandas.DataFrame(X, columns=feature_names)."
    ),
    Refusal(("feature_weights",), "Put it in the parameters of train."),
    Refusal(("max_bin", "nthread"), "Put it in the parameters of train."),
    Refusal(("ref",), "Validation rows are always read as the training rows are. Leave it out."),
    Refusal(("silent",), "A Dataset prints nothing. Leave it out.", (False, True)),
)


class Dataset(Handle[TrainingData]):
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
        refuse_arguments(Dataset, unsupported, REFUSALS)
        self._record = read_training_data(
            data,
            label,
            weight=weight,
            base_margin=base_margin,
            qid=qid,
            group=group,
            bounds=(label_lower_bound, label_upper_bound),
            missing=missing,
            feature_types=feature_types,
            enable_categorical=enable_categorical,
            is_guarded=True,
        )
        self._record.feature_types = copy.copy(feature_types)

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
        return BatchedDataset(batches, directory, missing, feature_types, enable_categorical)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self._record.n_rows

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self._record.n_features

    @property
    def feature_names(self) -> tuple[Any, ...] | None:
        """The names of the features, or None if the table has none."""
        return self._record.schema.names

    def __repr__(self) -> str:
        return f"<boostcore.Dataset n_rows={self.n_rows}, n_features={self.n_features}>"

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        # Without this, NumPy would wrap the Dataset as one object and fail later, obscurely.
        raise TypeError(
            "a Dataset is for train and predict; here, pass the table that it was made from"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        data, source = self._record, self._record.source
        missing, types = data.schema.missing, data.feature_types
        if isinstance(source, BatchSource):
            return BatchedDataset, (source.batches, source.directory, missing, types, True)
        if source.snapshot is not None:
            source.snapshot.check_table()
        lower, upper = (None, None) if data.bounds is None else data.bounds.T
        rebuild = partial(
            type(self),
            weight=data.weights,
            base_margin=data.base_margin,
            qid=None if data.queries is None else data.queries.numbers,
            label_lower_bound=lower,
            label_upper_bound=upper,
            missing=missing,
            feature_types=types,
        )
        return rebuild, (source.table, data.label)


def BatchedDataset(
    batches: Any, directory: Any, missing: Any, feature_types: Any, enable_categorical: bool
) -> Dataset:
    """Do what `Dataset.from_batches` does. Pickles of such a Dataset name this function."""
    data = read_batches(batches, directory, missing, feature_types, enable_categorical)
    dataset = Dataset.__new__(Dataset)
    Handle.__init__(dataset, data)  # `Dataset.__init__` takes a table in memory.
    return dataset
