"""Make LightGBM's file of a model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from boostcore.common.files import write_atomically
from boostcore.common.types import Mask
from boostcore.data.readers.names import name_column
from boostcore.engine.base.trees import Trees
from boostcore.interop.composite import refuse_composite
from boostcore.interop.lightgbm import columns
from boostcore.interop.lightgbm.arrays import NEAR_ZERO
from boostcore.interop.lightgbm.columns import Recoding
from boostcore.interop.lightgbm.from_nodes import in_turns, to_arrays, with_start
from boostcore.interop.lightgbm.notes import write_note
from boostcore.interop.lightgbm.objectives import write_objective
from boostcore.interop.lightgbm.read import file_of
from boostcore.interop.lightgbm.record import ModelFile
from boostcore.interop.lightgbm.text import model_bytes, model_text
from boostcore.interop.marker import Marker, is_numeric_split, route_marker
from boostcore.interop.runs import Integers
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import find_ensemble

DERIVED = "derived from the model"
MOST_ADDED_NODES = 2**21  # to route a missing number
# Counts are whole numbers, which bounds how thin the sliver of a copied subtree can be.
COPY_SHARE, LEAST_COVER = 2.0**-16, 1e-290
# A threshold this close to 0 comes from XGBoost, where it stands for 0 itself.
FLOAT32_ZERO = float(np.finfo(np.float32).smallest_subnormal)


def to_lightgbm(
    model: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    code_columns: Iterable[Any] = (),
    strict: bool = True,
) -> Any:
    """Convert a model to LightGBM's text format. Writing a file does not need LightGBM.

    Parameters
    ----------
    model : Model, Booster or fitted estimator
    path : str or path, optional
        The file to write. An existing one is replaced in one step, so it stays whole if saving
        fails.
    code_columns : sequence of str or int, optional
        The categorical columns that LightGBM will get as plain integers. In a frame, it expects
        the others to have a category type.
    strict : bool, default=True
        Refuse a model that LightGBM could hold, but would predict otherwise with. The error says
        what differs, and False accepts that.

    Returns
    -------
    lightgbm.Booster or None
        A booster if there is no ``path``.

    Raises
    ------
    ValueError
        If LightGBM cannot express the model.
    """
    if hasattr(type(model), "booster_") or hasattr(model, "model_to_string"):
        file = file_of(model)  # It knows its own parameters, codes and leaf numbers.
    elif (ensemble := find_ensemble(model)) is not None:
        file = export(ensemble, code_columns, strict)
    else:
        raise TypeError(f"model is a {type(model).__name__}; give a boostcore model or estimator")
    if path is not None:
        return write_atomically(model_bytes(file), Path(path).expanduser())
    import lightgbm

    return lightgbm.Booster(model_str=model_text(file))


def export(model: Ensemble, code_columns: Iterable[Any] = (), strict: bool = True) -> ModelFile:
    """Return the file of any model, with a note of what the format cannot hold."""
    _check_kind(model)
    schema = model.schema
    if isinstance(code_columns, str):
        code_columns = [code_columns]
    plain = {
        columns.find_column(key, schema.names, model.n_features, "code_columns")
        for key in code_columns
    }
    lists = columns.frame_levels(schema, plain)
    if strict:
        _check_agreement(model)
    file, _ = from_ensemble(
        _without_marker(model, strict),
        codes=columns.codes_in(schema, lists),
        pandas_categorical=list(map(list, lists.values())) if lists or schema.names else None,
    )
    return replace(file, note=write_note(model, sorted(plain)))


def from_ensemble(
    model: Ensemble,
    *,
    codes: Mapping[int, Any] | None = None,
    objective: str | None = DERIVED,
    feature_names: Sequence[str] | None = None,
    feature_infos: Sequence[str] | None = None,
    parameters: Mapping[str, str] | None = None,
    pandas_categorical: list[list[Any]] | None = None,
    monotone_constraints: Sequence[int] = (),
    shrinkage: Any = 1.0,
    average_output: bool = False,
    with_missing: Mask | None = None,
) -> tuple[ModelFile, Integers]:
    """Return the file of a sum of trees, and each of the model's nodes' leaf number or -1.

    Parameters
    ----------
    codes : mapping, optional
        By column, LightGBM's code for each level; see `columns.recodings_of`.
    shrinkage : float or array of shape (trees,)
        The learning rate, which the leaves already include.
    average_output : bool
        Whether the model is a mean of its rounds, whose leaves are divided by their number.
    with_missing : ndarray of bool, optional
        The columns that held missing values in training.
    objective, feature_names, feature_infos, parameters, pandas_categorical, monotone_constraints
        As in `ModelFile`.
    """
    schema, n_outputs = model.schema, model.n_outputs
    if objective == DERIVED:
        objective = write_objective(model.objective, model.link, n_outputs)
    recodings = columns.recodings_of(schema, codes or {})
    trees, sources = in_turns(model.trees, n_outputs)
    trees = with_start(trees, model.base_score, average_output)
    rates = np.ones(len(trees))
    if model.n_trees:
        rates[:] = shrinkage
    # LightGBM reports no shrinkage for a tree that holds the starting score.
    rates[:n_outputs][model.base_score != 0] = 1.0
    if with_missing is None:
        with_missing = np.zeros(model.n_features, bool)
    arrays, numbers = to_arrays(trees, recodings, rates, schema.missing == 0, with_missing)
    if feature_names is not None:
        schema = replace(schema, names=tuple(feature_names))
    file = ModelFile(
        trees=arrays,
        feature_names=columns.write_names(schema),
        feature_infos=list(feature_infos or _infos(trees, model.n_features, recodings)),
        n_outputs=n_outputs,
        objective=objective,
        average_output=average_output,
        monotone_constraints=[int(sign) for sign in monotone_constraints],
        parameters=dict(parameters or {}),
        pandas_categorical=pandas_categorical,
    )
    leaf_numbers = np.full(len(model.trees.nodes), -1, np.int64)
    leaf_numbers[sources[sources >= 0]] = numbers[sources >= 0]
    # A model that has neither trees nor a starting score needs no leaf to hold one.
    return file if model.n_trees or model.base_score.any() else file.take([]), leaf_numbers


def _infos(trees: Trees, n_features: int, recodings: Mapping[int, Recoding]) -> list[str]:
    """Describe each column. A model does not know a range, so that of the thresholds stands in."""
    splits = trees.nodes.compress(is_numeric_split(trees.nodes))
    lows, highs = np.full(n_features, np.inf), np.full(n_features, -np.inf)
    np.minimum.at(lows, splits["feature"], splits["threshold"])
    np.maximum.at(highs, splits["feature"], splits["threshold"])
    infos = [columns.UNUSED] * n_features
    for position in np.flatnonzero(lows <= highs).tolist():
        infos[position] = columns.format_info(lows[position], highs[position])
    for position, recoding in recodings.items():
        infos[position] = ":".join(map(str, [-1, *recoding.theirs.tolist()]))
    return infos


def _check_kind(model: Ensemble) -> None:
    if model.tree_weights is not None:
        raise ValueError(
            "LightGBM cannot express a weighted median of trees, which is how AdaBoostRegressor "
            "predicts. Use to_onnx or save."
        )
    refuse_composite(model, "LightGBM")
    if model.coefficients is not None:
        raise ValueError("LightGBM cannot express a linear model. Use to_xgboost, to_onnx or save.")


def _check_agreement(model: Ensemble) -> None:
    """Refuse a model with which LightGBM would predict otherwise."""
    if model.link == "sorted":
        raise ValueError(
            "LightGBM would predict otherwise where quantiles cross, since it does not sort them. "
            "Pass strict=False, and sort each row of its predictions."
        )
    nodes = model.trees.nodes
    sizes = np.abs(nodes["threshold"])
    if (tiny := nodes["feature"][(sizes > FLOAT32_ZERO) & (sizes < NEAR_ZERO)]).size:
        raise ValueError(
            f"LightGBM reads every value within 1e-35 of 0 as 0, and the model tells such values "
            f"of {name_column(model.schema.names, int(tiny[0]))} apart. Rescale the column before "
            "training, or pass strict=False to accept the difference."
        )


def _without_marker(model: Ensemble, strict: bool) -> Ensemble:
    """Return a model whose splits send its missing number with NaN. LightGBM does that for 0."""
    value, trees = model.schema.missing, model.trees
    if value != value or value == 0:
        return model
    # A float32 table holds the marker rounded, and is read as missing there too.
    with np.errstate(over="ignore"):
        rounded = float(np.float32(value))
    low, high = sorted([value, rounded if np.isfinite(rounded) and rounded else value])
    marker = Marker(
        value,
        float(np.nextafter(low, -np.inf)) if low > -np.inf else None,
        high if high < np.inf else None,
        COPY_SHARE,
        LEAST_COVER,
    )
    is_numeric = is_numeric_split(trees.nodes)
    routed = route_marker(trees.covered_by_rows(), marker, is_numeric, MOST_ADDED_NODES)
    if routed is None and strict:
        raise ValueError(
            f"LightGBM's format has no place for missing={value:g}, and routing it adds over "
            f"{MOST_ADDED_NODES:,} nodes. Train with NaN in its place, or call to_lightgbm with "
            "strict=False and give LightGBM NaN in its place."
        )
    return model if routed is None else replace(model, trees=routed[0])
