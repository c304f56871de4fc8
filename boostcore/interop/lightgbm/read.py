"""Make a model of LightGBM's file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boostcore.common.limits import MAX_LEVELS
from boostcore.data.readers.names import name_column
from boostcore.data.schema import Schema
from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.interop.lightgbm import columns
from boostcore.interop.lightgbm.arrays import MISSING_SHIFT, NAN_MISSING, ZERO_MISSING
from boostcore.interop.lightgbm.columns import Recoding
from boostcore.interop.lightgbm.frames import place_levels
from boostcore.interop.lightgbm.notes import read_note
from boostcore.interop.lightgbm.objectives import CLASSIFIERS, read_objective
from boostcore.interop.lightgbm.parse import parse_model, read_model, reading
from boostcore.interop.lightgbm.record import ModelFile
from boostcore.interop.lightgbm.to_nodes import to_trees
from boostcore.interop.runs import Integers, distinct
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model

Levels = Mapping[int, Sequence[Any]]  # for each category column, the level of each code


def from_lightgbm(source: Any, *, categories: Mapping[Any, Sequence[Any]] | None = None) -> Model:
    """Convert a LightGBM model. Reading a file does not need LightGBM.

    The result matches a frame's columns by name and its categories by value. A column that
    LightGBM was given as integer codes takes those codes.

    Parameters
    ----------
    source : Booster, fitted LightGBM estimator, path, str or bytes
        A file or its contents are the text of ``save_model``. A booster or an estimator gives the
        iterations that it predicts with, which end at its best one after early stopping.
    categories : dict, optional
        For the name or position of each category column, its levels in the order of their codes,
        such as ``frame["city"].cat.categories``. They replace all those in the file, so with
        ``{}`` every column takes plain codes.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the model is damaged, or has linear trees.
    """
    file = file_of(source)
    with reading("the source"):
        model = to_ensemble(file, categories)
    if model.classes is not None and hasattr(source, "classes_"):
        labels = np.asarray(source.classes_)
        if labels.shape == model.classes.shape:
            model = replace(model, classes=classes_from_state(classes_to_state(labels)))
    return Model(model)


def file_of(source: Any) -> ModelFile:
    """Return the file of any source that `from_lightgbm` takes."""
    booster = source.booster_ if hasattr(type(source), "booster_") else source
    if hasattr(booster, "model_to_string"):
        return parse_model(booster.model_to_string())
    if isinstance(source, bytes | bytearray) or (isinstance(source, str) and "\n" in source):
        return parse_model(source)
    if isinstance(source, str | os.PathLike):
        return read_model(source)
    raise TypeError(
        f"source is a {type(source).__name__}; give a LightGBM booster or estimator, a path, or "
        "the text of a model file"
    )


def to_ensemble(file: ModelFile, categories: Mapping[Any, Sequence[Any]] | None = None) -> Ensemble:
    """Return the model that predicts from a user's table what LightGBM does."""
    objective = read_objective(file.objective, file.n_outputs)
    note = read_note(file)
    names = columns.read_names(file.feature_names)
    if categories is not None:
        given = {
            columns.find_column(key, names, file.n_features, "categories"): list(levels)
            for key, levels in categories.items()
        }
        schema, recodings = _read_columns(file, names, given)
    elif note is not None:
        schema = note.schema
        lists = columns.frame_levels(schema, set(note.code_columns))
        recodings = columns.recodings_of(schema, columns.codes_in(schema, lists))
        if not np.isin(file.trees.split_feature[file.trees.is_categorical], list(recodings)).all():
            raise ValueError("the line 'boostcore' does not suit its trees")
    else:
        schema, recodings = _read_frame(file, names)
    trees, schema, _ = to_trees(file.trees, file.n_outputs, schema, recodings)
    if file.average_output and file.n_iterations:
        trees = replace(trees, values=trees.values / file.n_iterations)
    classes = np.arange(max(file.n_outputs, 2)) if objective.name in CLASSIFIERS else None
    return Ensemble(
        schema=schema,
        trees=trees,
        base_score=np.zeros(file.n_outputs),
        link=objective.link,
        objective=note.objective if note else objective.name,
        trees_per_round=file.n_outputs,
        classes=note.classes if note else classes,
    )


def stored_ensemble(file: ModelFile) -> tuple[Ensemble, Integers]:
    """Return the model that adds up the file's leaves, and each node's leaf number or -1.

    It reads the numbers that LightGBM's own trees do: columns by position, and categories as codes.
    """
    with reading("the source"):
        schema, recodings = _read_columns(file, None, {})
        trees, schema, leaf_numbers = to_trees(file.trees, file.n_outputs, schema, recodings)
        model = Ensemble(
            schema=schema,
            trees=trees,
            base_score=np.zeros(file.n_outputs),
            link="identity",
            objective=read_objective(file.objective, file.n_outputs).name,
            trees_per_round=file.n_outputs,
        )
    return model, leaf_numbers


def without_zero_rule(file: ModelFile) -> tuple[ModelFile, tuple[int, ...]]:
    """Return a file that predicts the same once the zeros of these columns have become NaN.

    This is for a model with categories. A schema's missing number would hide their code 0, and
    routing the zeros through further splits can make the trees grow exponentially.
    """
    trees = file.trees
    if not trees.is_categorical.any():
        return file, ()
    has_rule = (trees.decision_type >> MISSING_SHIFT == ZERO_MISSING) & ~trees.is_categorical
    positions = np.setdiff1d(trees.split_feature[has_rule], trees.split_feature[~has_rule])
    change = np.isin(trees.split_feature, positions) * (NAN_MISSING - ZERO_MISSING)
    trees = replace(trees, decision_type=trees.decision_type + (change << MISSING_SHIFT))
    return replace(file, trees=trees), tuple(positions.tolist())


def _read_frame(file: ModelFile, names: list[str] | None) -> tuple[Schema, dict[int, Recoding]]:
    """Do what `_read_columns` does, with the levels of the category columns that the file lists."""
    if not file.pandas_categorical:
        return _read_columns(file, names, {})
    infos = list(map(columns.read_info, file.feature_infos))
    declared = {position for position, info in enumerate(infos) if info and info.codes}
    words = file.parameters.get("categorical_feature", "").split(",")
    declared |= {int(word) for word in words if word.isdecimal() and len(word) < 10}
    used = set(distinct(file.trees.split_feature).tolist())
    levels, guessed = place_levels(file.pandas_categorical, infos, declared, used)
    schema, recodings = _read_columns(file, names, levels)
    return replace(schema, guessed_categories=guessed), recodings


def _read_columns(
    file: ModelFile, names: list[str] | None, frame_levels: Levels
) -> tuple[Schema, dict[int, Recoding]]:
    """Return the schema, and the codes of each column that the trees split by its levels."""
    trees = file.trees
    numeric = set(distinct(trees.split_feature[~trees.is_categorical]).tolist())
    categorical = set(distinct(trees.split_feature[trees.is_categorical]).tolist())
    owners, codes = trees.left_codes()
    keys = distinct((trees.split_feature[owners] << 32) + codes)
    entries, recodings = [], {}
    for position in sorted(categorical | frame_levels.keys()):
        column, levels = name_column(names, position), frame_levels.get(position)
        low, high = np.searchsorted(keys, [position << 32, (position + 1) << 32])
        listed = keys[low:high] - (position << 32)
        entry: dict[str, Any] = {"kind": "empty", "levels": []}
        if levels is None:
            if position in numeric:
                raise ValueError(f"its trees split {column} both as a number and as a category")
            listed = _known_codes(listed, file.feature_infos[position])
            entry, recodings[position] = columns.level_entry(listed, listed.tolist(), column)
            entry["truncates"] = True
        else:
            if len(listed) and listed[-1] >= len(levels):
                raise ValueError(
                    f"{column} has {len(levels):,} levels, but a split has the code {listed[-1]:,}"
                )
            # A level that no split lists goes where an unknown one does, so it can be left out.
            if len(levels) <= MAX_LEVELS or position in numeric:
                listed = np.arange(len(levels))
            cells = [levels[code] for code in listed.tolist()]
            try:
                entry, recodings[position] = columns.level_entry(listed, cells, column)
            except ValueError:
                if position in numeric or position in categorical:
                    raise  # Otherwise no split reads the column, so it need not be read at all.
        entries.append({"position": position} | entry)
    state = {"n_features": file.n_features, "names": names, "missing": "nan", "features": entries}
    return Schema.from_state(state), recodings


def _known_codes(listed: Integers, info: str) -> Integers:
    """Return the codes that splits list, with 0 and the others of training if there is room."""
    described = columns.read_info(info)
    seen = np.array(described.codes if described else (), np.int64)
    known = np.union1d(np.append(listed, 0), seen[(seen >= 0) & (seen <= columns.MOST_CODE)])
    return known if len(known) <= MAX_LEVELS else np.union1d(listed, [0])
