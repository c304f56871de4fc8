"""Fuzz the reader of LightGBM's files: ``python -m tests.interop.lightgbm.fuzz --seconds 120``.

Each seed makes up a file and damages it. Loading must then raise ValueError, or give a model that
saves again and finds the leaves that a plain walk does. ``--first SEED --count 1`` repeats a case.
"""

import json
import random
import re
import warnings
from collections import Counter

import numpy as np

from boostcore.common.handle import record_of
from boostcore.engine.base.matrix import Matrix
from boostcore.interop import from_lightgbm
from boostcore.interop.lightgbm.arrays import NEAR_ZERO
from boostcore.interop.lightgbm.dump import dump_model
from boostcore.interop.lightgbm.parse import parse_model
from boostcore.interop.lightgbm.read import stored_ensemble
from boostcore.interop.lightgbm.text import model_text
from boostcore.interop.lightgbm.write import export
from boostcore.model.model import Model
from tests.model import fuzz
from tests.model.reference import add_leaves, probing_rows, walk
from tests.records import from_bytes, to_bytes

THRESHOLDS = [0.0, NEAR_ZERO, -NEAR_ZERO, 1e-40, -1e-40, -1.5, 0.5, 1.0, 2.5, np.inf, -np.inf]
CELLS = [*THRESHOLDS, np.nan, -1.0, 2.0, 3.0, 1e-30, -1e-30]
CODES = [0, 1, 2, 3, 31, 32, 33, 63, 64, 500, -1, np.nan]
OBJECTIVES = {
    1: ["regression", "quantile sqrt", "binary sigmoid:0.5", "poisson", "cross_entropy_lambda"],
    2: ["multiclass num_class:2", "multiclassova num_class:2 sigmoid:1"],
}
WORDS = [*map(str, fuzz.INTEGERS + fuzz.FLOATS), "", "x", "-", "1e999", "0x1", "9" * 5000, "\x00"]
WORDS += ["null", "true", "[]", "{}", '""', '"a"', "[[]]", "[" * 3000, "é", "\n", "\r", "=", ":"]
LINES = ["Tree=9", "end of trees", "average_output", "parameters:", "parser:", "is_linear=1", ""]
LINES += ["boostcore:{}", "pandas_categorical:[[1]]", "version=v2", "tree_sizes=", "num_cat=1"]


def made_up_tree(rng, is_categorical):
    """Return the lines of a sound tree with any mixture of decision types."""
    n_splits = rng.choice([0, 1, 2, 5, 9])
    children, slots = [], {0: None}
    for split in range(n_splits):
        leaf = rng.choice(list(slots))
        if slots[leaf] is not None:
            children[slots[leaf][0]][slots[leaf][1]] = split
        children.append([~leaf, ~(split + 1)])
        slots[leaf], slots[split + 1] = (split, 0), (split, 1)
    features = [rng.randrange(len(is_categorical)) for _ in children]
    thresholds, bounds, words = [], [0], []
    for feature in features:
        thresholds.append(len(bounds) - 1 if is_categorical[feature] else rng.choice(THRESHOLDS))
        if is_categorical[feature]:
            words += [rng.choice([0, 1, rng.getrandbits(32)]) for _ in range(rng.choice([1, 2]))]
            bounds.append(len(words))
    lines = {
        "num_leaves": [n_splits + 1],
        "num_cat": [len(bounds) - 1],
        "split_feature": features,
        "split_gain": [rng.random() for _ in features],
        "threshold": thresholds,
        "decision_type": [2 * rng.randrange(6) + is_categorical[it] for it in features],
        "left_child": [left for left, _ in children],
        "right_child": [right for _, right in children],
        "leaf_value": [rng.gauss(0, 1) for _ in slots],
        "leaf_weight": [1 + rng.random() for _ in slots],
        "leaf_count": [rng.randrange(1, 9) for _ in slots],
        "internal_value": [0] * n_splits,
        "internal_weight": [9] * n_splits,
        "internal_count": [20] * n_splits,
    } | ({"cat_boundaries": bounds, "cat_threshold": words} if words else {})
    return [f"{key}={' '.join(map(str, values))}" for key, values in lines.items()]


def made_up_file(rng):
    """Return the text of a sound file, and rows of the numbers that its trees read."""
    is_categorical, width = [False, True, False], rng.choice([1, 2])
    lines = ["tree", "version=v4", f"num_class={width}", f"num_tree_per_iteration={width}"]
    lines += ["label_index=0", "max_feature_idx=2", f"objective={rng.choice(OBJECTIVES[width])}"]
    lines += ["average_output"] * rng.randrange(2)
    lines += ["feature_names=a b c", "feature_infos=[-1:2.5] -1:0:63:2 [0:3]", ""]
    blocks = [
        "\n".join([f"Tree={number}", *made_up_tree(rng, is_categorical), "shrinkage=1\n\n\n"])
        for number in range(width * rng.randint(1, 2))
    ]
    lines.insert(-1, f"tree_sizes={' '.join(str(len(block)) for block in blocks)}")
    levels = [[f"level {63 - code}" for code in range(64)], [2.5, 1, 7, 0]][: rng.randrange(3)]
    tail = "end of trees\n\nparameters:\n[categorical_feature: 1]\n\nend of parameters\n\n"
    tail += f"pandas_categorical:{json.dumps(levels)}\n"
    rows = [[rng.choice(CODES if it else CELLS) for it in is_categorical] for _ in range(40)]
    return "\n".join(lines) + "\n" + "".join(blocks) + tail, np.array(rows)


def damaged(rng, text):
    if rng.random() < 0.9:  # The sizes would catch nearly everything before the later checks.
        text = re.sub("tree_sizes=.*\n", "", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        lines, choice = text.split("\n"), rng.random()
        at, other = rng.randrange(len(lines)), rng.randrange(len(lines))
        at = max(0, len(lines) - rng.choice([2, 4])) if rng.random() < 0.15 else at
        words = re.split(r"([ =:,\[\]])", lines[at])
        first, second = (2 * rng.randrange(len(words) // 2 + 1) for _ in range(2))
        if choice < 0.35:
            words[first] = rng.choice(WORDS)
        elif choice < 0.55:
            words[first] = str(rng.randrange(-4, 12))
        elif choice < 0.7:
            words[first], words[second] = words[second], words[first]
        elif choice < 0.8:
            words = []
        elif choice < 0.95:
            words += ["\n", rng.choice([lines[other], rng.choice(LINES)])]
        else:
            lines, words = lines[: at + 1], words[:first]
        lines[at] = "".join(words)
        text = "\n".join(lines)
    data = bytearray(text.encode())
    if data and rng.random() < 0.1:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


def leaf_of(node, thresholds, row):
    """Walk a dumped tree by LightGBM's rules. Its own thresholds are never infinite."""
    while "split_index" in node:
        value = row[node["split_feature"]]
        value = 0.0 if abs(value) <= NEAR_ZERO else value
        is_missing = {"None": False, "NaN": value != value, "Zero": not abs(value) > 0}
        if node["decision_type"] == "==":
            goes_left = value >= 0 and f"{value:.0f}" in node["threshold"].split("||")
        elif is_missing[node["missing_type"]]:
            goes_left = node["default_left"]
        else:
            goes_left = (value if value == value else 0) <= thresholds[node["split_index"]]
        node = node["left_child" if goes_left else "right_child"]
    return node.get("leaf_index", 0)


def check_file(file, rows):
    text = model_text(file)
    assert model_text(parse_model(text)) == text
    roots = [tree["tree_structure"] for tree in dump_model(file)["tree_info"]]
    try:
        model, leaf_numbers = stored_ensemble(file)
    except ValueError:
        return
    rows = np.where(np.isin(np.arange(3), list(model.schema.features)), rows.round(), rows)
    if file.n_features == 3:
        leaves = leaf_numbers[model.trees.starts[:-1] + Model(model).apply(rows)]
        for root, first, own in zip(roots, file.trees.split_starts, leaves.T, strict=False):
            thresholds = file.trees.threshold[first:].tolist()
            assert own.tolist() == [leaf_of(root, thresholds, row) for row in rows.tolist()]


def check_model(model, seed):
    record = record_of(from_bytes(to_bytes(model)))
    X = probing_rows(np.random.default_rng(seed), record.trees, record.tree_counts, 20)
    expected = add_leaves(record.trees, walk(record.trees, X), record.base_score)
    np.testing.assert_array_equal(record.scores(Matrix(X), 1), expected)
    record.response(expected)


def run(seeds):
    """Try each seed, and count the outcomes."""
    outcomes = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        text, rows = made_up_file(rng)
        if rng.random() < 0.2:
            text = model_text(export(record_of(from_lightgbm(text)), strict=False))
        data, file, model = damaged(rng, text), None, None
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                file = parse_model(data)
                model = from_lightgbm(data)
            except ValueError:
                pass
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if file is not None:
                check_file(file, rows)
            if model is not None:
                check_model(model, seed)
        outcomes["refused" if model is None else "loaded"] += 1
    return outcomes


if __name__ == "__main__":
    fuzz.main(run, __doc__)
