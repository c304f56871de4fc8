"""The attributes with which the float64 model is restored from its float32 document.

The outline is a container that holds the model without its nodes. The residuals hold the nodes, as
their differences from the document's lists. The outline also has a checksum of the residuals, and a
digest of the document, which tells whether anything has changed it since.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import NODE_DTYPE, Trees
from boostcore.interop.runs import Integers, starts_of
from boostcore.interop.xgboost.document import Section
from boostcore.interop.xgboost.encoding import from_base64
from boostcore.interop.xgboost.entries import TreeEntries
from boostcore.interop.xgboost.residuals import checksum, most_bytes, read_nodes, write_nodes
from boostcore.interop.xgboost.spans import Span, TreeTable
from boostcore.model import container, storage
from boostcore.model.ensemble import Ensemble
from boostcore.model.validation import checked_array

OUTLINE, RESIDUALS = "boostcore_outline", "boostcore_residuals"
# Older files hold a whole second model instead.
WHOLE_COPY, WHOLE_DIGEST = "boostcore_model", "boostcore_digest"
ATTRIBUTES = (OUTLINE, RESIDUALS, WHOLE_COPY, WHOLE_DIGEST)

# The lists of a tree that decide its predictions, and whether each holds integers.
_DECISIVE = dict.fromkeys(("left_children", "split_indices", "default_left", "categories"), True)
_DECISIVE |= dict.fromkeys(("split_conditions", "leaf_weights"), False)
# All releases of XGBoost keep these as they are, unless the trees have vector leaves.
_STABLE = dict.fromkeys(("right_children", "split_type"), True)
_STABLE |= dict.fromkeys(("loss_changes", "sum_hessian", "base_weights"), False)
# So many trees' numbers stay in the cache until they are used. The digest depends on this number.
_TREES_AT_A_TIME = 128


def exact_attributes(model: Ensemble, learner: Section) -> dict[str, Any]:
    """Return the attributes that restore a model from its float32 form in ``learner``."""
    trees, digest, used = model.trees, _begin_digest(learner), 0
    room = np.empty(most_bytes(len(trees.nodes), trees.leaf_width), np.uint8)
    for part, lists in _parts(learner, trees.starts, trees.leaf_width, digest):
        used += write_nodes(trees.nodes[part], trees.values[part], lists, room[used:])
    card = storage.stored_card(model)
    bare = storage.to_bytes(replace(model, trees=Trees.empty(trees.leaf_width), card=card))
    outline = container.pack(
        {"digest": digest.hexdigest(), "checksum": checksum(room[:used])},
        {
            "model": np.frombuffer(bare, np.uint8),
            "starts": trees.starts,
            "outputs": trees.outputs,
            "categories": trees.categories,
        },
    )
    return {OUTLINE: outline, RESIDUALS: room[:used].data}


def read_exact_model(learner: Section) -> Ensemble | None:
    """Return the model that was saved, if it is there and the document has not changed since."""
    notes = learner.section("attributes", {})
    if WHOLE_COPY in notes:
        return _read_whole_copy(learner)
    if OUTLINE not in notes:
        return None
    fields, arrays = container.unpack(from_base64(notes.get(OUTLINE, str)))
    container.check_keys(repr(OUTLINE), fields, {"digest", "checksum"})
    container.check_keys(repr(OUTLINE), arrays, {"model", "starts", "outputs", "categories"})
    data = np.frombuffer(from_base64(notes.get(RESIDUALS, Span | str)), np.uint8)
    if checksum(data) != fields["checksum"]:
        raise notes.fault(RESIDUALS, "has the wrong checksum, so the file is damaged")
    model = storage.from_bytes(arrays["model"].tobytes())
    starts = checked_array("tree starts", arrays["starts"].copy(), np.int64, (None,))
    width, digest = model.trees.leaf_width, _begin_digest(learner)
    is_rising = len(starts) and starts[0] == 0 and (starts[1:] > starts[:-1]).all()
    # Each value takes at least a byte, which bounds the memory that a file can ask for.
    if not is_rising or int(starts[-1]) * width > len(data):
        raise notes.fault(OUTLINE, "lists impossible trees")
    nodes, values = np.empty(starts[-1], NODE_DTYPE), np.empty((starts[-1], width))
    for part, lists in _parts(learner, starts, width, digest):
        data = data[read_nodes(nodes[part], values[part], lists, data) :]
    if len(data):
        raise notes.fault(RESIDUALS, "has bytes after its end")
    if digest.hexdigest() != fields["digest"]:
        return None
    outputs, categories = arrays["outputs"].copy(), arrays["categories"].copy()
    if categories.size:
        counts = nodes["category_count"].astype(np.int64)
        nodes["category_start"] = np.where(counts > 0, starts_of(counts)[:-1], 0)
    trees = Trees(nodes, values, starts, outputs, categories)
    return replace(model, trees=trees, card=storage.stored_card(model))


def _parts(
    learner: Section, starts: Integers, width: int, digest: Any
) -> Iterator[tuple[slice, dict[str, NDArray[Any]]]]:
    """Yield stretches of our nodes, each with lists of its length, and add those to the digest."""
    given = learner.section("gradient_booster").section("model", {}).entries.get("trees")
    entries = given if isinstance(given, TreeTable) else _tree_entries(learner)
    n_trees = len(starts) - 1
    for first in range(0, max(n_trees, len(entries)), _TREES_AT_A_TIME):
        start, stop = (int(starts[min(it, n_trees)]) for it in (first, first + _TREES_AT_A_TIME))
        lists = {}
        for key, is_whole in (_DECISIVE | _STABLE).items():
            numbers = np.empty(0, np.int32 if is_whole else np.float32)
            if width == 1 or key in _DECISIVE:
                numbers, counts = _joined(entries, key, numbers.dtype, first)
                digest.update(b"%d %d " % (checksum(numbers), checksum(counts)))
            is_aligned = len(numbers) == stop - start
            lists[key] = numbers if is_aligned else np.zeros(stop - start, numbers.dtype)
        yield slice(start, stop), lists


def _joined(
    entries: TreeEntries | TreeTable, key: str, dtype: np.dtype[Any], first: int
) -> tuple[NDArray[Any], Integers]:
    """Return the numbers that some trees have under a key, and how many each has."""
    if isinstance(entries, TreeEntries):
        numbers, counts = entries.joined({key: dtype.kind == "i"}, dtype, first, _TREES_AT_A_TIME)
        return numbers, np.maximum(counts, 0)
    if key not in entries.columns:
        return np.empty(0, dtype), np.zeros(min(len(entries) - first, _TREES_AT_A_TIME), np.int64)
    numbers, starts = entries.columns[key]
    starts = starts[first : first + _TREES_AT_A_TIME + 1]
    return numbers[starts[0] : starts[-1]].astype(dtype, copy=False), starts[1:] - starts[:-1]


def _read_whole_copy(learner: Section) -> Ensemble | None:
    notes, entries = learner.section("attributes"), _tree_entries(learner)
    digest = _begin_digest(learner)
    for first in range(0, len(entries), _TREES_AT_A_TIME):
        numbers = entries.joined(_DECISIVE, np.float64, first, _TREES_AT_A_TIME)[0]
        digest.update(numbers.astype("<f8", copy=False).data)
    if notes.get(WHOLE_DIGEST, str) != digest.hexdigest():
        return None
    return storage.from_bytes(from_base64(notes.get(WHOLE_COPY, Span | str)))


def _tree_entries(learner: Section) -> TreeEntries:
    parts = learner.section("gradient_booster").section("model", {})
    return TreeEntries(parts.get("trees", list, []))


def _begin_digest(learner: Section) -> Any:
    """Hash what decides XGBoost's predictions beside the trees, whatever the encoding."""
    parts = learner.section("gradient_booster").section("model", {})
    base_score = learner.section("learner_model_param").number_list("base_score")
    plain = [learner.texts("feature_names"), learner.section("objective").get("name", str)]
    digest = hashlib.sha256(json.dumps([*plain, sorted(set(base_score.tolist()))]).encode())
    for key in ("weights", "tree_info", "weight_drop"):
        if key in parts:
            digest.update(parts.floats(key).astype("<f8").data)
    return digest
