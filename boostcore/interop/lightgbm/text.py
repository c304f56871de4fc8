"""Write a `ModelFile` as the text that LightGBM would write, to the last character."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.interop.lightgbm.arrays import TreeArrays
from boostcore.interop.lightgbm.record import NOTE_KEY, PANDAS_KEY, VERSION, ModelFile
from boostcore.interop.runs import Integers, spans, starts_of

# Whatever decides a prediction is exact. The rest has six digits.
_EXACT, _SHORT, _WHOLE = "%.17g", "%g", "%d"


def model_text(
    file: ModelFile,
    start_iteration: int = 0,
    num_iteration: int = -1,
    importance_type: str = "split",
) -> str:
    """Return the text of some iterations of a model."""
    blocks = _tree_blocks(file.iterations(start_iteration, num_iteration).trees)
    header = [
        "tree",
        f"version=v{VERSION}",
        f"num_class={file.n_outputs}",
        f"num_tree_per_iteration={file.n_outputs}",
        f"label_index={file.label_index}",
        f"max_feature_idx={file.n_features - 1}",
    ]
    if file.objective is not None:
        header.append(f"objective={file.objective}")
    if file.average_output:
        header.append("average_output")
    header.append(f"feature_names={' '.join(file.feature_names)}")
    if file.monotone_constraints:
        header.append(f"monotone_constraints={' '.join(map(str, file.monotone_constraints))}")
    header.append(f"feature_infos={' '.join(file.feature_infos)}")
    header.append(f"tree_sizes={' '.join(str(len(block)) for block in blocks)}")

    # As in LightGBM, the importances are those of the first iterations, wherever the file starts.
    importances = sorted(
        file.whole_importances(importance_type, num_iteration), key=lambda it: -it[1]
    )
    tail = ["end of trees", "", "feature_importances:"]
    tail += [f"{name}={total}" for name, total in importances]
    if file.parameters:
        entries = (f"[{key}: {_one_line(value)}]" for key, value in file.parameters.items())
        tail += ["", "parameters:", *entries, "", "end of parameters"]
    if file.parser:
        tail += ["", "parser:", file.parser, "end of parser"]
    if file.note:
        tail += ["", NOTE_KEY + file.note]
    tail += ["", PANDAS_KEY + json.dumps(file.pandas_categorical, default=_plain_level), ""]
    return "".join(["\n".join(header), "\n\n", *blocks, "\n".join(tail)])


def _one_line(value: str) -> str:
    return value.replace("\n", " ").replace("\r", " ")


def _plain_level(level: Any) -> Any:
    if isinstance(level, np.integer | np.floating | np.bool_):
        return level.item()
    raise ValueError(
        f"LightGBM's file cannot hold the category {level!r}; convert it to text or a number"
    )


def _lines(key: str, form: str, values: NDArray[Any], starts: Integers) -> list[str]:
    """Return a field's line for each tree. One formatting call spells all numbers of a tree."""
    numbers = values.tolist()
    forms = {size: f"{key}={' '.join([form] * size)}\n" for size in set(np.diff(starts).tolist())}
    return [forms[high - low] % tuple(numbers[low:high]) for low, high in pairwise(starts.tolist())]


def _tree_blocks(trees: TreeArrays) -> list[str]:
    each, splits, leaves = np.arange(len(trees) + 1), trees.split_starts, trees.leaf_starts
    is_categorical = trees.is_categorical
    set_numbers = starts_of(is_categorical)
    set_starts = set_numbers[splits]
    n_sets = np.diff(set_starts)
    own_numbers = set_numbers[:-1] - set_starts[trees.split_trees]
    word_starts = starts_of(trees.word_count[is_categorical])
    bounds = word_starts[spans(set_starts[:-1], n_sets + 1)]
    bounds -= np.repeat(word_starts[set_starts[:-1]], n_sets + 1)
    sets = zip(
        n_sets.tolist(),
        _lines("cat_boundaries", _WHOLE, bounds, starts_of(n_sets + 1)),
        _lines("cat_threshold", _WHOLE, trees.words, word_starts[set_starts]),
        strict=True,
    )
    weights = _lines("leaf_weight", _EXACT, trees.leaf_weight, leaves)
    columns = [
        _lines("Tree", _WHOLE, each, each),
        _lines("num_leaves", _WHOLE, trees.num_leaves, each),
        _lines("num_cat", _WHOLE, n_sets, each),
        _lines("split_feature", _WHOLE, trees.split_feature, splits),
        _lines("split_gain", _SHORT, trees.split_gain, splits),
        _lines("threshold", _EXACT, np.where(is_categorical, own_numbers, trees.threshold), splits),
        _lines("decision_type", _WHOLE, trees.decision_type, splits),
        _lines("left_child", _WHOLE, trees.left_child, splits),
        _lines("right_child", _WHOLE, trees.right_child, splits),
        _lines("leaf_value", _EXACT, trees.leaf_value, leaves),
        ["leaf_weight=\n" if line == "leaf_weight=nan\n" else line for line in weights],
        _lines("leaf_count", _WHOLE, trees.leaf_count, leaves),
        _lines("internal_value", _SHORT, trees.internal_value, splits),
        _lines("internal_weight", _SHORT, trees.internal_weight, splits),
        _lines("internal_count", _WHOLE, trees.internal_count, splits),
        [bounds_line + words_line if count else "" for count, bounds_line, words_line in sets],
        _lines("is_linear=0\nshrinkage", _SHORT, trees.shrinkage, each),
    ]
    return ["".join(lines) + "\n\n" for lines in zip(*columns, strict=True)]
