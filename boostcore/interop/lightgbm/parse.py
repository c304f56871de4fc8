"""Read the untrusted text of a model file. Whatever is returned is a sound `ModelFile`.

No declared size is trusted: each is compared with the numbers that are really there, so time and
memory grow with the length of the text alone. Each field is converted for all trees at once.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from boostcore.common.limits import MAX_CLASSES, MAX_FEATURES
from boostcore.common.messages import show
from boostcore.common.types import Floats, Mask
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.interop.float32 import nearest
from boostcore.interop.lightgbm.arrays import (
    CATEGORICAL,
    MISSING_SHIFT,
    MISSING_TYPES,
    WORD_BITS,
    TreeArrays,
)
from boostcore.interop.lightgbm.columns import read_info
from boostcore.interop.lightgbm.lines import find_lines, read_numbers
from boostcore.interop.lightgbm.numbering import check_children
from boostcore.interop.lightgbm.objectives import read_objective
from boostcore.interop.lightgbm.record import NOTE_KEY, PANDAS_KEY, VERSION, ModelFile
from boostcore.interop.runs import Integers, starts_of
from boostcore.model.validation import MAX_NODES

MOST_INTEGER = 2**31 - 1
_FIRST_LINES = (b"tree", b"gbdt", b"dart")
_END = b"\nend of trees"
_END_SINCE = 3  # the version from which every file marks the end of its trees
_KEYS = (
    *("num_leaves", "num_cat", "split_feature", "split_gain", "threshold", "decision_type"),
    *("left_child", "right_child", "leaf_value", "leaf_weight", "leaf_count", "internal_value"),
    *("internal_weight", "internal_count", "cat_boundaries", "cat_threshold", "is_linear"),
    "shrinkage",
)


@contextmanager
def reading(subject: str = "the text") -> Iterator[None]:
    """Make an error say what could not be read."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot read {subject} as a LightGBM model: {error}") from None


def read_model(path: str | os.PathLike[str]) -> ModelFile:
    """Return the model in a file."""
    data = Path(path).expanduser().read_bytes()
    with reading(repr(os.fspath(path))):
        return _parse(data)


def parse_model(text: str | bytes | bytearray) -> ModelFile:
    """Return the model in the contents of a file."""
    with reading():
        return _parse(text.encode() if isinstance(text, str) else bytes(text))


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError(f"{name} is not valid JSON") from None


def _parse(data: bytes) -> ModelFile:
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if b"\r" in data:  # this search is far quicker than that for two bytes
        data = data.replace(b"\r\n", b"\n")
    if data[:64].partition(b"\n")[0].strip() not in _FIRST_LINES:
        raise ValueError(
            "it does not begin with the line 'tree'. A pickle, or the JSON of dump_model, is not "
            "a model file; write one with save_model"
        )
    keys = [key.encode() for key in _KEYS]
    firsts, bounds, stop = find_lines(data, len(data), keys, _END[1:])
    end = stop - 1
    if stop == len(data):
        # In the oldest files the trees have no mark, and end at whatever section follows them.
        marks = (b"\nfeature_importances:\n", b"\nfeature importances:\n", b"\npandas_categ")
        end = next((at for mark in marks if (at := data.find(mark)) >= 0), len(data))
        firsts, bounds, stop = find_lines(data, end + 1, keys, _END[1:])
    head, lengths = (
        data[: firsts[0] if len(firsts) else stop],
        np.diff(firsts, append=stop).tolist(),
    )
    header = {key: value for key, _, value in (it.partition("=") for it in _lines(head))}
    version = _count({"version": header.get("version", "v2")[1:]}, "version", 0, MOST_INTEGER)
    if version > VERSION:
        raise ValueError(f"its format has version {version}; upgrade boostcore")
    if not (data.startswith(_END, end) or (version < _END_SINCE and end < len(data))):
        raise ValueError("it is cut short before the end of its trees")

    n_features = _count(header, "max_feature_idx", 0, MAX_FEATURES - 1) + 1
    n_outputs = _count(header, "num_class", 1, MAX_CLASSES)
    if "num_tree_per_iteration" in header:
        n_outputs = _count(header, "num_tree_per_iteration", 1, MAX_CLASSES)
    objective = header.get("objective")
    read_objective(objective, n_outputs)
    infos = _words(header, "feature_infos", n_features)
    for info in set(infos):
        read_info(info)
    constraints = []
    if "monotone_constraints" in header:
        constraints = _words(header, "monotone_constraints", n_features)
        if not set(constraints) <= {"-1", "0", "1"}:
            raise ValueError("'monotone_constraints' holds something other than -1, 0 and 1")
    if len(lengths) % n_outputs:
        raise ValueError(f"its {len(lengths):,} trees do not make whole iterations of {n_outputs}")
    names = _words(header, "feature_names", n_features)
    trees = _TreeReader(data, bounds).read(n_features)
    if "tree_sizes" in header:
        _check_sizes(header["tree_sizes"].split(), lengths)
    tail = _lines(data[end:])
    return ModelFile(
        trees=trees,
        feature_names=names,
        feature_infos=infos,
        n_outputs=n_outputs,
        objective=objective,
        average_output="average_output" in header,
        monotone_constraints=list(map(int, constraints)),
        parameters=_read_parameters(_section(tail, "parameters")),
        pandas_categorical=_read_levels(tail),
        label_index=_count(header, "label_index", -1, MOST_INTEGER),
        parser="".join(f"{line}\n" for line in _section(tail, "parser")),
        note=_last_entry(tail, NOTE_KEY) or "",
    )


def _lines(data: bytes) -> list[str]:
    try:
        return [line for line in data.decode().split("\n") if line]
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None


def _entry(header: dict[str, str], key: str) -> str:
    if key not in header:
        raise ValueError(f"it lacks {key!r}")
    return header[key]


def _count(header: dict[str, str], key: str, least: int, most: int) -> int:
    text = _entry(header, key).strip()
    if not (re.fullmatch("-?[0-9]{1,18}", text) and least <= int(text) <= most):
        raise ValueError(f"{key!r} is {show(text)}, not a whole number from {least} to {most:,}")
    return int(text)


def _words(header: dict[str, str], key: str, count: int) -> list[str]:
    # Only the plain space separates them, so a name may hold any other kind.
    words = [word for word in _entry(header, key).split(" ") if word]
    if len(words) != count:
        raise ValueError(f"Wrong size of {key}: it has {len(words):,} entries, not {count:,}")
    return words


def _check_sizes(sizes: list[str], lengths: list[int]) -> None:
    """Compare the trees with their stated lengths, which shows a lost tree or a lost digit."""
    if len(sizes) != len(lengths):
        raise ValueError(f"'tree_sizes' lists {len(sizes):,} trees, but it has {len(lengths):,}")
    for number, (size, length) in enumerate(zip(sizes, lengths, strict=True)):
        # In old files a blank line may follow the last tree.
        if size != str(length) and (number, size) != (len(sizes) - 1, str(length - 1)):
            raise _size_error(number)


def _size_error(number: int) -> ValueError:
    return ValueError(
        f"tree {number} does not have the length that 'tree_sizes' states. If the file was edited "
        "on purpose, delete that line"
    )


def _section(tail: list[str], name: str) -> list[str]:
    if f"{name}:" not in tail:
        return []
    rest = tail[tail.index(f"{name}:") + 1 :]
    if f"end of {name}" in rest:
        return rest[: rest.index(f"end of {name}")]
    if _last_entry(rest, PANDAS_KEY) is None:
        raise ValueError(f"it is cut short within its {name}")
    return rest[:-1]  # LightGBM 2.1 did not mark the end.


def _read_parameters(lines: list[str]) -> dict[str, str]:
    entries = (line[1:-1].partition(":") for line in lines if line[0] + line[-1] == "[]")
    return {key: value.removeprefix(" ") for key, _, value in entries}


def _last_entry(tail: list[str], key: str) -> str | None:
    """Return the rest of one of the last two lines. Those before them may begin with any name."""
    found = [line[len(key) :] for line in tail[-2:] if line.startswith(key)]
    return found[-1] if found else None


def _read_levels(tail: list[str]) -> list[list[Any]] | None:
    if (text := _last_entry(tail, PANDAS_KEY)) is None:
        if PANDAS_KEY.startswith(tail[-1]):
            raise ValueError("it is cut short within its last line")
        return None
    lists = parse_json(text, "'pandas_categorical'")
    if lists is not None and not (type(lists) is list and all(type(it) is list for it in lists)):
        raise ValueError("'pandas_categorical' is not a list of lists")
    return lists


class _TreeReader:
    """Converts and checks the fields of all trees."""

    def __init__(self, data: bytes, bounds: Integers) -> None:
        self._data, self._ones = data, np.ones(len(bounds), np.int64)
        self._threads = resolve_threads(None)
        self._bounds = dict(zip(_KEYS, bounds.swapaxes(0, 1).copy(), strict=True))

    def read(self, n_features: int) -> TreeArrays:
        ones = self._ones
        if self._integers("is_linear", ones, 0, 1, default=0).any():
            raise ValueError(
                "it has linear trees, whose leaves hold linear models, and boostcore's leaves hold "
                "constants. Train it with linear_tree=False"
            )
        leaves = self._integers("num_leaves", ones, 1, MAX_NODES // 2)
        # This comes first, since it proves the sizes by which absent fields are filled in.
        leaf_value = self._floats("leaf_value", leaves)
        self._require(np.isfinite(leaf_value), leaves, "has a leaf value that is not finite")
        for bounds in (self._bounds["leaf_weight"], self._bounds["leaf_count"]):
            # A tree of one leaf may leave these lines empty.
            bounds[(leaves == 1) & (bounds[:, 0] == bounds[:, 1])] = -1
        splits = leaves - 1
        most_type = (len(MISSING_TYPES) << MISSING_SHIFT) - 1
        decision_type = self._integers("decision_type", splits, 0, most_type, default=0)
        threshold = self._floats("threshold", splits)
        self._require(~np.isnan(threshold), splits, "has a NaN threshold")
        is_categorical = (decision_type & CATEGORICAL) != 0
        word_count, words = self._sets(splits, is_categorical, threshold)
        left, right = (
            self._integers(key, splits, -MOST_INTEGER, MOST_INTEGER)
            for key in ("left_child", "right_child")
        )
        check_children(left, right, splits)
        return TreeArrays(
            num_leaves=leaves,
            shrinkage=self._floats("shrinkage", ones, default=1),
            split_feature=self._integers("split_feature", splits, 0, n_features - 1),
            split_gain=nearest(self._floats("split_gain", splits, default=0)),
            threshold=np.where(is_categorical, 0.0, threshold),
            decision_type=decision_type,
            left_child=left,
            right_child=right,
            internal_value=self._floats("internal_value", splits, default=0),
            internal_weight=self._floats("internal_weight", splits, default=0),
            internal_count=self._integers("internal_count", splits, 0, MOST_INTEGER, default=0),
            leaf_value=leaf_value,
            leaf_weight=self._floats(
                "leaf_weight", leaves, default=np.where(leaves == 1, np.nan, 0)
            ),
            leaf_count=self._integers("leaf_count", leaves, 0, MOST_INTEGER, default=0),
            word_count=word_count,
            words=words.astype(np.uint32),
        )

    def _sets(
        self, splits: Integers, is_categorical: Mask, threshold: Floats
    ) -> tuple[Integers, Integers]:
        """Return each split's number of words, and the words."""
        n_sets = self._integers("num_cat", self._ones, 0, MOST_INTEGER)
        is_counted = n_sets == np.diff(starts_of(is_categorical)[starts_of(splits)])
        self._require(is_counted, self._ones, "does not have 'num_cat' categorical splits")
        set_starts = starts_of(n_sets)
        numbers = np.arange(set_starts[-1]) - np.repeat(set_starts[:-1], n_sets)
        self._require(threshold[is_categorical] == numbers, n_sets, "has a set out of its place")
        n_bounds = np.where(n_sets > 0, n_sets + 1, 0)
        bounds = self._integers("cat_boundaries", n_bounds, 0, MOST_INTEGER)
        firsts = starts_of(n_bounds)[:-1]
        lows = np.repeat(firsts, n_sets) + numbers
        counts = bounds[lows + 1] - bounds[lows]
        is_sound = (counts >= 0) & (counts <= MOST_INTEGER // WORD_BITS + 1)
        is_sound &= (numbers > 0) | (bounds[lows] == 0)
        self._require(is_sound, n_sets, "has 'cat_boundaries' that do not rise from 0")
        word_count = np.zeros(len(threshold), np.int64)
        word_count[is_categorical] = counts
        n_words = np.diff(starts_of(counts)[set_starts])
        return word_count, self._integers("cat_threshold", n_words, 0, 2**WORD_BITS - 1)

    def _floats(self, key: str, counts: Integers, default: Any = None) -> Floats:
        """Return a field of all trees. A tree that lacks it has its default for each number."""
        bounds = self._bounds[key]
        if default is None and (is_lacking := (bounds[:, 0] < 0) & (counts > 0)).any():
            raise ValueError(f"tree {is_lacking.argmax()} lacks {key!r}")
        fills = np.full(len(counts), 0 if default is None else default, np.float64)
        result = read_numbers(self._data, bounds, counts, fills, self._threads)
        if not isinstance(result, int):
            return result
        found, count = len(self._data[slice(*bounds[result])].split()), counts[result]
        if found != count:
            raise ValueError(f"{key!r} of tree {result} has {found:,} numbers, not {count:,}")
        raise ValueError(f"{key!r} of tree {result} holds something other than numbers")

    def _integers(
        self, key: str, counts: Integers, least: int, most: int, default: int | None = None
    ) -> Integers:
        values = self._floats(key, counts, default)
        is_sound = (values >= least) & (values <= most) & (values == np.floor(values))
        problem = f"has a {key!r} that is not a whole number from {least:,} to {most:,}"
        self._require(is_sound, counts, problem)
        return values.astype(np.int64)

    def _require(self, is_sound: Mask, counts: Integers, problem: str) -> None:
        """Name the first tree with an unsound entry, of which each tree has ``counts``."""
        if not is_sound.all():
            number = np.searchsorted(np.cumsum(counts), np.argmin(is_sound), side="right")
            raise ValueError(f"tree {number} {problem}")
