"""Losses and metrics that the user writes in Python, with XGBoost's signatures."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries
from boostcore.engine.base.sampling import uniform
from boostcore.objectives.base import Targets

# Both take the predictions and then `CustomData`.
LossFunction = Callable[[Floats, Any], Any]
MetricFunction = Callable[[Floats, Any], Any]
Derivatives = Callable[[Floats, int], tuple[Floats, Floats | None]]

ORDER_SURPRISE = 3.0  # in standard deviations
TIE_DRAWS = 0  # a seed


class CustomData:
    """What a custom function is told of the rows, under the method names of XGBoost's DMatrix.

    ``kept`` chooses a part of the rows, as in a fold of cross-validation.
    """

    def __init__(
        self,
        targets: Targets,
        margin: Floats | None,
        n_features: int,
        kept: NDArray[np.bool_] | None,
    ) -> None:
        self.targets = targets
        self._margin = margin
        self._n_features = n_features
        self.kept = slice(None) if kept is None else kept

    def get_label(self) -> Floats:
        """Return the targets. A class is given by its position among the classes."""
        return self.targets.values[self.kept].astype(np.float64)

    def get_weight(self) -> Floats:
        """Return the weights, or an empty array if all are 1."""
        weights = self.targets.weights
        if weights is None or (weights[self.kept] == 1).all():
            return np.empty(0)
        return weights[self.kept].copy()

    def get_base_margin(self) -> Floats:
        """Return the offsets, or an empty array if there are none."""
        return np.empty(0) if self._margin is None else self._margin[self.kept].flatten()

    def get_group(self) -> NDArray[np.intp]:
        """Return the number of rows in each query, or an empty array if there are none."""
        if self.targets.queries is None:
            return np.empty(0, np.intp)
        numbers = self.targets.queries.numbers[self.kept]
        sizes = np.diff(np.flatnonzero(np.diff(numbers, prepend=-1, append=-1)))
        if len(sizes) != len(np.unique(numbers)):
            raise ValueError("get_group needs each query's rows together; sort the rows by qid")
        return sizes

    def num_row(self) -> int:
        """Return the number of rows."""
        return len(self.targets.values[self.kept])

    def num_col(self) -> int:
        """Return the number of features."""
        return self._n_features

    def own_part(self, predictions: Floats) -> Floats:
        """Return a copy of these rows' part of all rows' predictions."""
        return predictions[self.kept].copy()


class CustomLoss:
    """Calls a user's function for derivatives, in place of `Objective.derivatives`."""

    def __init__(self, function: LossFunction, rows: CustomData) -> None:
        self._function = function
        self._rows = rows

    def __call__(self, scores: Floats, threads: int) -> tuple[Floats, Floats]:
        own = _flattened(self._rows.own_part(scores.T))
        result = self._function(own, self._rows)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"the objective returned {show(result)}; return (gradient, hessian)")
        gradients, hessians = np.zeros_like(scores), np.zeros_like(scores)
        gradients.T[self._rows.kept] = _checked("gradient", result[0], own.shape)
        # Where a loss curves downwards there is no Newton step, so it counts as flat there.
        hessians.T[self._rows.kept] = _checked("hessian", result[1], own.shape).clip(0)
        return gradients, hessians


def call_metric(
    function: MetricFunction, predictions: Floats, rows: CustomData
) -> dict[str, float]:
    """Return the scores that a user's function gives to these rows' predictions, by outputs."""
    return read_scores(function(_flattened(predictions), rows))


def read_scores(result: Any) -> dict[str, float]:
    """Return what a user's metric has returned, a pair or a list of pairs, by name."""
    try:
        scores = {
            name: float(score) for name, score in (result if isinstance(result, list) else [result])
        }
    except (TypeError, ValueError):
        scores = {}
    if not scores or not all(isinstance(name, str) for name in scores):
        raise TypeError(f"the metric returned {show(result)}; return (name, number)")
    return scores


def loss_of_estimator(function: Callable[..., Any]) -> LossFunction:
    """Adapt ``function(y_true, y_pred)``. It applies weights if it takes ``sample_weight``."""
    takes_weights = "sample_weight" in inspect.signature(function).parameters

    def loss(scores: Floats, rows: CustomData) -> Any:
        weights = rows.get_weight()
        if takes_weights:
            weights = weights if len(weights) else np.ones(len(scores))
            return function(rows.get_label(), scores, sample_weight=weights)
        result = function(rows.get_label(), scores)
        if not len(weights) or not isinstance(result, tuple | list) or len(result) != 2:
            return result
        parts = zip(("gradient", "hessian"), result, strict=True)
        return [_checked(name, part, scores.shape) * weights[:, None] for name, part in parts]

    return loss


class EstimatorMetric:
    """Adapts ``function(y_true, y_pred)``, such as one of scikit-learn's metrics.

    Where rows form queries, it scores each query alone, and the result is their weighted mean.
    If the order of the rows gives their labels away, the function gets tied rows shuffled. With
    ``reads_labels``, it gets the position of each row's best class in place of probabilities.
    """

    def __init__(self, function: Callable[..., Any], reads_labels: bool = False) -> None:
        self._function, self._reads_labels = function, reads_labels
        named = getattr(function, "func", function)  # a partial has no name of its own
        self.name: str = getattr(named, "__name__", type(function).__name__)

    def __call__(self, predictions: Floats, rows: CustomData) -> tuple[str, Any]:
        function, name = self._function, self.name
        weights, queries = rows.get_weight(), rows.targets.queries
        if self._reads_labels:
            predictions = predictions.argmax(axis=1).astype(np.float64)
        if queries is not None:
            labels = rows.get_label()
            if labels.ndim == predictions.ndim == 1 and _follows_order(labels, queries):
                labels = _shuffle_ties(labels, predictions, queries.numbers)
            # As in XGBoost, a query of one row cannot be out of order, and scores 1.
            scores = [
                function(labels[own], predictions[own]) if len(own) > 1 else 1.0
                for own in np.split(queries.rows, queries.starts[1:-1])
            ]
            return name, np.average(
                scores, weights=queries.firsts(weights) if len(weights) else None
            )
        extra = {"sample_weight": weights} if len(weights) else {}
        return name, function(rows.get_label(), predictions, **extra)


def _follows_order(labels: Floats, queries: Queries) -> bool:
    """Tell whether labels rise or fall along each query's rows by more than chance would."""
    sizes = np.diff(queries.starts)
    numbers, ordered = np.arange(len(sizes)).repeat(sizes), labels[queries.rows]
    places = np.arange(len(ordered)) - (queries.starts[:-1] + (sizes - 1) / 2)[numbers]
    departures = ordered - (np.bincount(numbers, ordered) / sizes)[numbers]
    # Over all orders of a query's n rows, the squared places count for n (n + 1) / 12.
    variance = (np.square(departures) * (sizes * (sizes + 1) / 12)[numbers]).sum()
    return bool((places * departures).sum() ** 2 > ORDER_SURPRISE**2 * variance)


def _shuffle_ties(labels: Floats, predictions: Floats, queries: NDArray[Any]) -> Floats:
    """Deal the labels of a query's rows of equal score out among those rows, by fixed draws."""
    by_label = np.lexsort((labels, predictions, queries))
    draws = uniform(len(labels), TIE_DRAWS)
    shuffled = by_label[np.lexsort((draws, predictions[by_label], queries[by_label]))]
    dealt = np.empty_like(labels)
    dealt[np.lexsort((predictions, queries))] = labels[shuffled]
    return dealt


def _flattened(predictions: Floats) -> Floats:
    return predictions.ravel() if predictions.shape[1] == 1 else predictions


def _checked(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    """Return finite derivatives, rows by outputs."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"the objective's {name} is {show(values)}; return numbers") from None
    n_outputs = 1 if len(shape) == 1 else shape[1]
    size = shape[0] * n_outputs
    if array.shape not in ((shape[0], n_outputs), (size,), (size, 1)):
        raise ValueError(f"the objective's {name} has shape {array.shape}, but needs {shape}")
    array = array.reshape(shape[0], n_outputs)
    if not np.isfinite(array).all():
        row = int(np.isfinite(array).all(axis=1).argmin())
        raise ValueError(f"the objective's {name} is not finite in row {row}")
    return array


def calls_user(callbacks: Sequence[Any], *functions: Any) -> bool:
    """Tell whether any of these callbacks, or a function that is not None, is the user's own.

    Such code could change the inputs of the fit in place between two rounds.
    """
    return any(it is not None for it in functions) or any(map(_is_users, callbacks))


def _is_users(callback: Any) -> bool:
    if not type(callback).__module__.startswith("boostcore."):
        return True
    return any(callable(it) and it is not print for it in vars(callback).values())
