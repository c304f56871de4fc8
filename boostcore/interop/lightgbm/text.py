"""Write a `ModelFile` as the text that LightGBM would write, to the last character."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.interop.lightgbm.arrays import TreeArrays
from boostcore.interop.lightgbm.lines import write_trees
from boostcore.interop.lightgbm.record import NOTE_KEY, PANDAS_KEY, VERSION, ModelFile
from boostcore.interop.runs import Integers, spans, starts_of

# Whatever decides a prediction is exact. The rest has six digits.
_EXACT, _SHORT, _WHOLE = 17, 6, 0


def model_text(
    file: ModelFile,
    start_iteration: int = 0,
    num_iteration: int = -1,
    importance_type: str = "split",
) -> str:
    """Return the text of some iterations of a model."""
    return model_bytes(file, start_iteration, num_iteration, importance_type).decode()


def model_bytes(
    file: ModelFile,
    start_iteration: int = 0,
    num_iteration: int = -1,
    importance_type: str = "split",
) -> bytes:
    """Return what `model_text` does, in UTF-8."""
    blocks, sizes = _tree_blocks(file.iterations(start_iteration, num_iteration).trees)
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
    header.append(f"tree_sizes={' '.join(map(str, sizes))}")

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
    return b"".join(["\n".join(header).encode(), b"\n\n", blocks, "\n".join(tail).encode()])


def _one_line(value: str) -> str:
    return value.replace("\n", " ").replace("\r", " ")


def _plain_level(level: Any) -> Any:
    if isinstance(level, np.integer | np.floating | np.bool_):
        return level.item()
    raise ValueError(
        f"LightGBM's file cannot hold the category {level!r}; convert it to text or a number"
    )


def _line(
    key: str, digits: int, values: NDArray[Any], starts: Integers, needs: Integers | None = None
) -> tuple[bytes, int, NDArray[Any], Integers, Integers | None]:
    numbers = np.ascontiguousarray(values, np.float64 if digits else np.int64)
    return f"{key}=".encode(), digits, numbers, starts.astype(np.int64), needs


def _tree_blocks(trees: TreeArrays) -> tuple[memoryview, list[int]]:
    each, splits, leaves = np.arange(len(trees) + 1), trees.split_starts, trees.leaf_starts
    is_categorical = trees.is_categorical
    set_numbers = starts_of(is_categorical)
    set_starts = set_numbers[splits]
    n_sets = np.diff(set_starts)
    own_numbers = set_numbers[:-1] - set_starts[trees.split_trees]
    word_starts = starts_of(trees.word_count[is_categorical])
    n_bounds = np.where(n_sets > 0, n_sets + 1, 0)
    bounds = word_starts[spans(set_starts[:-1], n_bounds)]
    bounds -= np.repeat(word_starts[set_starts[:-1]], n_bounds)
    is_unstated = (trees.num_leaves == 1) & np.isnan(trees.leaf_weight[leaves[:-1]])
    weights = np.delete(trees.leaf_weight, leaves[:-1][is_unstated])
    columns = [
        _line("Tree", _WHOLE, each, each),
        _line("num_leaves", _WHOLE, trees.num_leaves, each),
        _line("num_cat", _WHOLE, n_sets, each),
        _line("split_feature", _WHOLE, trees.split_feature, splits),
        _line("split_gain", _SHORT, trees.split_gain, splits),
        _line("threshold", _EXACT, np.where(is_categorical, own_numbers, trees.threshold), splits),
        _line("decision_type", _WHOLE, trees.decision_type, splits),
        _line("left_child", _WHOLE, trees.left_child, splits),
        _line("right_child", _WHOLE, trees.right_child, splits),
        _line("leaf_value", _EXACT, trees.leaf_value, leaves),
        _line("leaf_weight", _EXACT, weights, leaves - starts_of(is_unstated)),
        _line("leaf_count", _WHOLE, trees.leaf_count, leaves),
        _line("internal_value", _SHORT, trees.internal_value, splits),
        _line("internal_weight", _SHORT, trees.internal_weight, splits),
        _line("internal_count", _WHOLE, trees.internal_count, splits),
        _line("cat_boundaries", _WHOLE, bounds, starts_of(n_bounds), needs=n_sets),
        _line("cat_threshold", _WHOLE, trees.words, word_starts[set_starts], needs=n_sets),
        _line("is_linear=0\nshrinkage", _SHORT, trees.shrinkage, each),
    ]
    return write_trees(columns, len(trees))
