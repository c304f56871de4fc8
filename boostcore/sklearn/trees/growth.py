"""What a fit knows about its trees besides the model, which their ``tree_`` reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.learners.leaf_tallies import LeafTallies
from boostcore.sklearn import tree_parameters
from boostcore.sklearn.trees.float32_thresholds import find_near_values, sample_rows

# The parameters of scikit-learn's single trees that an ensemble passes on to them.
TREE_PARAMETERS = (
    "criterion",
    "monotonic_cst",
    *(it.name for it in tree_parameters.tree_parameters()),
)
# The key under which an unfinished record holds its rows.
SAMPLE = "sample"


@dataclass(frozen=True)
class Growth:
    """The record of the consecutive trees of one fit. An empty array says that a fact is unknown.

    An estimator keeps ``vars`` of one for each fit, since a pickle should name few classes.

    Attributes
    ----------
    first_tree : int
        The number of the first of them in the model.
    parameters : dict
        Those of `TREE_PARAMETERS` that they were grown with.
    rows, losses : ndarray of shape (leaves,)
        Each leaf's number of distinct rows and, where the targets are numbers, its impurity times
        its weight, summed over the outputs.
    shares : ndarray of shape (nodes, classes)
        The shares of the classes, where the model holds votes in their place.
    near_values : ndarray of shape (values, 2)
        As `find_near_values` returns them.
    seed : int or None
        That of the fit, or in one tree's record its ``random_state``. None gives them none.
    """

    first_tree: int = 0
    parameters: dict[str, Any] = field(default_factory=dict)
    rows: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    losses: Floats = field(default_factory=lambda: np.empty(0))
    shares: Floats = field(default_factory=lambda: np.empty((0, 0)))
    near_values: Floats = field(default_factory=lambda: np.empty((0, 2)))
    seed: int | None = None

    def of_tree(self, trees: Trees, number: int) -> Self:
        """Return the record of the model's tree of this number."""
        first, last = (trees.starts[number : number + 2] - trees.starts[self.first_tree]).tolist()
        place = number - self.first_tree  # A tree has one more leaf than it has splits.
        leaves = slice((first + place) // 2, (last + place + 1) // 2)
        own = self.rows[leaves], self.losses[leaves], self.shares[first:last]
        seed = None if self.seed is None else derive_key(self.seed, number) >> 33
        return type(self)(0, self.parameters, *own, self.near_values, seed)


def record_fit(
    first_tree: int,
    parameters: Mapping[str, Any],
    tallies: LeafTallies,
    matrix: Matrix,
    **fields: Any,
) -> dict[str, Any]:
    """Return the fields of a `Growth`, with a sample of the rows in place of the near values.

    Few programs need those, so `finish_record` finds them later.
    """
    rows, losses = tallies.totals()
    if parameters.get("monotonic_cst") is not None:
        losses = np.empty(0)  # They are measured from values that need no longer be the means.
    growth = Growth(first_tree, select_parameters(parameters), rows, losses, **fields)
    return vars(growth) | {SAMPLE: sample_rows(matrix)}


def finish_record(record: Mapping[str, Any], trees: Trees) -> dict[str, Any]:
    """Return the record of a model's last fit, with its near values and without its sample."""
    fields = dict(record)
    if (sample := fields.pop(SAMPLE)) is not None:
        nodes = trees.nodes[trees.starts[fields["first_tree"]] :]
        fields["near_values"] = find_near_values(sample, nodes)
    return fields


def select_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of an estimator's parameters that a single tree has."""
    chosen = {name: parameters[name] for name in TREE_PARAMETERS if name in parameters}
    if chosen.get("criterion") == "deprecated":
        chosen["criterion"] = "squared_error"
    return chosen


def growth_of(
    fits: Sequence[Mapping[str, Any]], trees: Trees, number: int, parameters: Mapping[str, Any]
) -> Growth:
    """Return the record of one tree. A stored pickle may have none, but has ``parameters``."""
    for fit in reversed(fits):
        if fit["first_tree"] <= number:
            return Growth(**fit).of_tree(trees, number)
    return Growth(parameters=select_parameters(parameters))
