"""What a boosting loop needs from a loss."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries
from boostcore.data.targets.vectors import check_targets
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.pending import PendingGradients

Task = Literal["regression", "binary", "multiclass", "ranking", "cox", "aft"]


@dataclass(frozen=True)
class Targets:
    """What a loss or a metric knows of each row.

    Attributes
    ----------
    values : ndarray of shape (rows,) or (rows, columns)
        Numbers, or positions in ``classes``.
    weights : ndarray of float64, or None
        None stands for 1 in every row.
    classes : ndarray or None
        The labels that the values stand for, if they are not plain numbers.
    queries : Queries or None
        Which rows are ranked against each other.
    """

    values: NDArray[Any]
    weights: Floats | None = None
    classes: NDArray[Any] | None = None
    queries: Queries | None = None


class Objective(ABC):
    """A loss on one set of training rows. It owns the arrays that its derivatives are written to.

    Parameters
    ----------
    name : str
        Which of the class's ``names`` it goes by.
    targets : Targets
        The training rows. A subclass checks that they suit it.
    **options
        The parameters that the class lists in ``options``.

    Attributes
    ----------
    names : dict of str to str
        The names that select the class, each with its default metric.
    options : tuple of str
        The parameters that only some losses take, and this one does.
    defaults : dict
        The general parameters that this loss reads too, each with its default under this loss.
    task : str
        Which metrics suit it.
    link : str
        How a `Model` turns its scores into predictions.
    n_outputs : int
        The number of scores of a row.
    refits_leaves : bool
        Whether the trees of a round take their values from `refit`, and not from a Newton step.
    largest_move : float
        The most that a leaf may add to a score or take from it, whatever the Newton step says.
    weighs_rows : bool
        Whether the rows of a query may differ in weight.
    """

    names: ClassVar[dict[str, str]]
    options: ClassVar[tuple[str, ...]] = ()
    defaults: ClassVar[dict[str, Any]] = {}
    task: ClassVar[Task]
    link: str
    n_outputs: int = 1
    refits_leaves: bool = False
    largest_move: float = math.inf
    weighs_rows: bool = False

    def __init_subclass__(cls) -> None:
        # A loss with derivatives of its own must not inherit the kernel of its parent's.
        own = vars(cls).keys()
        if own & {"derivatives", "steady_derivatives"} and "pending_derivatives" not in own:
            cls.pending_derivatives = Objective.pending_derivatives  # type: ignore[method-assign]

    def __init__(self, name: str, targets: Targets) -> None:
        self.name = name
        self.classes = targets.classes
        self.weights = targets.weights
        self.values = self.checked_values(targets.values, "y")

    @classmethod
    def read_labels(cls, labels: Any, n_rows: int) -> Floats:
        """Turn labels that are not classes, as the user gave them, into an array."""
        return check_targets(labels, n_rows)

    @property
    def stalling_targets(self) -> Floats | None:
        """The targets, if this is a quantile that `learners.newton.stalls` should look after."""
        return None

    @property
    def default_metric(self) -> str:
        """The name of the metric that scores validation data unless another is asked for."""
        return self.names[self.name]

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        """Return training or validation targets in the type that the loss reads, or refuse them."""
        return values.astype(np.float64, copy=False)

    @abstractmethod
    def best_start(self) -> Floats:
        """Return each output's score before the first tree, with the same bits on every machine."""

    @abstractmethod
    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        """Return the weighted gradients and hessians at scores of shape (outputs, rows).

        The next call overwrites them. Hessians of shape (rows,) serve every output, and None
        stands for 1 in every row.
        """

    def steady_derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        """Return what trees are grown on: `derivatives`, unless the hessians would vanish.

        The limits on a tree count in hessians, and its steps are divided by them.
        """
        return self.derivatives(scores, threads)

    def pending_derivatives(self, scores: Floats) -> PendingGradients | None:
        """Return what gives a builder the `steady_derivatives` at whatever ``scores`` then holds.

        That saves a pass over the rows. Only the most common losses offer it.
        """
        return None

    def row_losses(self, scores: Floats) -> Floats:
        """Return each row's unweighted loss at scores of shape (outputs, rows).

        Unlike a metric's value it has the same bits on every machine, so it may shape a model.
        """
        raise NotImplementedError(f"{self.name} has no loss for a single row")

    def refit(
        self,
        trees: Trees,
        leaves: NDArray[np.int32],
        scores: Floats,
        active: NDArray[np.bool_] | None,
        learning_rate: float,
        threads: int,
    ) -> None:
        """Set ``trees.values``, in place, to the learning rate times each node's best step.

        Parameters
        ----------
        trees : Trees
            One for each output, or a single tree with a value for each.
        leaves : ndarray of int32, shape (trees, rows)
        scores : ndarray of shape (outputs, rows)
            Without these trees. They are left as they are.
        active : ndarray of bool, shape (rows,), or None
            The rows that the trees were grown on.
        learning_rate : float
        threads : int
        """
        raise NotImplementedError(f"{self.name} keeps the Newton steps")

    def response(self, scores: Floats) -> Floats:
        """Turn scores of shape (rows, outputs) into what metrics read, of the same shape."""
        return scores

    def to_start(self, base_score: Floats) -> Floats:
        """Turn the ``base_score`` parameter into scores."""
        return base_score

    def to_base_score(self, start: Floats) -> Floats:
        """Undo `to_start`."""
        return start

    def gain_unit(self) -> float:
        """Return the size of one unweighted row's share of a gain, if below 1, and otherwise 1."""
        return 1.0
