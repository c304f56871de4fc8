"""Checks that a model's parts fit together. Kernels rely on them and check no bounds."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.engine.base.trees import NODE_DTYPE, Trees
from boostcore.engine.predict.check_trees import check_structure
from boostcore.model.container import MAYBE_NEWER
from boostcore.model.links import LINKS, WITHOUT_CLASSES, logit_scale

# The predictor numbers nodes, and the words of category sets, with 32 bits.
MAX_NODES = 2**31 - 1
MAX_TOTAL_WEIGHT = 1e308


def checked_array(
    name: str, array: Any, dtype: DTypeLike, shape: tuple[int | None, ...]
) -> NDArray[Any]:
    """Return a read-only, contiguous form of a finite array. None in ``shape`` is any length."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise ValueError(f"{name} must be an array of {np.dtype(dtype)}")
    if array.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    ):
        expected = ", ".join("any" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} has shape {array.shape}, not ({expected})")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    view = np.require(array, requirements=["C", "A", "E"]).view()
    view.flags.writeable = False
    return view


def checked_trees(trees: Trees, n_outputs: int, category_counts: NDArray[np.int32]) -> Trees:
    """Return a read-only form of sound trees."""
    nodes = checked_array("nodes", trees.nodes, NODE_DTYPE, (None,))
    values = checked_array("node values", trees.values, np.float64, (len(nodes), None))
    outputs = checked_array("tree outputs", trees.outputs, np.int32, (None,))
    starts = checked_array("tree starts", trees.starts, np.int64, (len(outputs) + 1,))
    categories = checked_array("categories", trees.categories, np.int32, (None,))
    width = values.shape[1]
    if len(nodes) > MAX_NODES:
        raise ValueError(f"a model holds at most {MAX_NODES:,} nodes")
    if width not in (1, n_outputs):
        raise ValueError(f"a leaf holds {width} values, but the model has {n_outputs} outputs")
    if starts[0] != 0 or starts[-1] != len(nodes) or (starts[1:] <= starts[:-1]).any():
        raise ValueError("tree starts must rise from 0 to the number of nodes")
    if ((outputs < 0) | (outputs > n_outputs - width)).any():
        raise ValueError("a tree adds to an output that the model does not have")
    trees = Trees(nodes, values, starts, outputs, categories)
    check_structure(trees, category_counts)
    if category_counts.max(initial=0) > MAX_LEVELS:  # Otherwise no node needs a second look.
        check_levels(category_counts[nodes["feature"][nodes["category_count"] > 0]])
    return trees


def check_levels(category_counts: NDArray[np.int32]) -> None:
    """Raise ValueError unless splits and coefficients may read features of so many levels."""
    if (category_counts > MAX_LEVELS).any():
        raise ValueError(f"only a table may read a feature of more than {MAX_LEVELS:,} levels")


def checked_classes(classes: Any, link: str, n_outputs: int) -> NDArray[Any]:
    """Return a read-only copy of labels whose number suits the outputs."""
    classes = np.array(classes)
    if link in WITHOUT_CLASSES:
        raise ValueError(f"a model with the {link} link has no classes")
    binary = n_outputs == 1 and link != "softmax"
    if classes.shape != (2 if binary else n_outputs,) or len(classes) < 2:
        raise ValueError(f"{classes.size} classes do not suit {n_outputs} {link} outputs")
    classes.flags.writeable = False
    return classes


def checked_tree_weights(weights: Any, trees: Trees, n_outputs: int) -> Floats:
    """Return a read-only form of the weights of a median over trees."""
    weights = checked_array("tree weights", weights, np.float64, (len(trees),))
    if n_outputs != 1:
        raise ValueError("a weighted median of trees has one output")
    if (weights < 0).any():
        raise ValueError("tree weights must not be negative")
    if len(weights) and weights.max() > MAX_TOTAL_WEIGHT / len(weights):
        raise ValueError("tree weights are too large to add up")
    return weights


def check_settings(link: Any, objective: Any, trees_per_round: Any, n_trees: int) -> None:
    """Raise ValueError unless the model's plain values are sound."""
    if not isinstance(link, str) or not (link in LINKS or logit_scale(link)):
        raise ValueError(f"the link {show(link)} is not one of {', '.join(LINKS)}{MAYBE_NEWER}")
    if not isinstance(objective, str):
        raise ValueError("the objective must be a name")
    if isinstance(trees_per_round, bool) or not isinstance(trees_per_round, int | np.integer):
        raise ValueError("trees_per_round must be an integer")
    if not 1 <= trees_per_round <= MAX_NODES or n_trees % trees_per_round:
        raise ValueError(f"{n_trees} trees do not make whole rounds of {trees_per_round}")
