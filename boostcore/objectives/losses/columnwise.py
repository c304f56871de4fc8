"""Losses that take each column of y as a problem of its own, with an output of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.data.targets.tables import check_columns, count_columns
from boostcore.engine.base.exact_sum import weighted_mean
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.kernels import gradients


class Columnwise(Objective):
    """A sum over rows and columns.

    Attributes
    ----------
    columns : ndarray of shape (columns, rows)
    """

    def __init__(self, name: str, targets: Targets) -> None:
        self.n_outputs = self._n_columns = count_columns(targets.values)
        super().__init__(name, targets)
        self.columns = np.ascontiguousarray(self.values.T).reshape(self._n_columns, -1)

    @classmethod
    def read_labels(cls, labels: Any, n_rows: int) -> Floats:
        if count_columns(labels) > 1:
            return check_columns(labels, n_rows, "y")
        return super().read_labels(labels, n_rows)

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if count_columns(values) != self._n_columns:
            raise ValueError(
                f"{subject} has {count_columns(values)} column(s), but the training labels have "
                f"{self._n_columns}"
            )
        return super().checked_values(values, subject)

    @cached_property
    def _both_arrays(self) -> tuple[Floats, Floats]:
        # A builder may never touch these. One large block gets fresh pages, which then cost
        # nothing, whereas two small ones would tie up freed memory that the builder could reuse.
        first, second = np.empty((2, self.n_outputs, len(self.values)))
        return first, second

    @cached_property
    def _gradients(self) -> Floats:
        return self._both_arrays[0]

    @cached_property
    def _hessians(self) -> Floats:
        return self._both_arrays[1]

    def _kernel_derivatives(
        self, loss: gradients.Loss, parameter: float, scores: Floats, threads: int
    ) -> tuple[Floats, Floats]:
        pair = self._gradients, self._hessians
        gradients.regression(loss, parameter, scores, self.columns, self.weights, *pair, threads)
        return pair

    def _means(self, columns: Floats) -> Floats:
        try:
            return np.array([weighted_mean(column, self.weights) for column in columns])
        except OverflowError:
            raise ValueError(
                "the weighted loss of y is too large for float64; scale y or its weights down"
            ) from None

    def _percentile(self, column: Floats, share: float) -> float:
        search = LineSearch(len(column), 1)
        search.assign(None, 1)
        return float(search.percentiles(column, self.weights, share)[0])
