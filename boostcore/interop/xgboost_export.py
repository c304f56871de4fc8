"""Write a model as XGBoost's document, in a form that old and new releases read alike."""

import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.values import show
from boostcore.engine.predict_links import exp, logistic
from boostcore.engine.trees import LEAF, NODE_DTYPE, Trees
from boostcore.interop import documents, float32, xgboost_notes
from boostcore.interop import xgboost_columns as columns
from boostcore.interop.documents import Document
from boostcore.interop.xgboost_objectives import OBJECTIVES, SORTED
from boostcore.interop.xgboost_trees import write_trees
from boostcore.model.files import write_atomically
from boostcore.model.model import LOGIT_SCALES, Model

VERSION = [3, 4, 0]
# The raw scores that survive being stored as a float32 response.
STORABLE_SCORES = {"logistic": (-12.0, 3.0), "exp": (-80.0, 80.0)}
# XGBoost's JSON parser knows no escape for these.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def to_xgboost(model: Any, path: str | os.PathLike[str] | None = None) -> Any:
    """Convert a model to XGBoost's format. Writing a file does not need XGBoost.

    Parameters
    ----------
    model : Model or fitted estimator
    path : str or path, optional
        The file to write: JSON if its name ends in ``.json``, otherwise UBJSON. An existing file
        is replaced in one step, so it stays whole if saving fails.

    Returns
    -------
    xgboost.Booster or None
        A booster if there is no ``path``.

    Raises
    ------
    ValueError
        If XGBoost cannot express the model.

    Warns
    -----
    UserWarning
        If float32 is too coarse for the model, or XGBoost must be told its ``missing`` number.
    """
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    model = model._fitted_model() if hasattr(model, "_fitted_model") else model
    if not isinstance(model, Model):
        raise TypeError(f"model is a {type(model).__name__}; give a boostcore model or estimator")
    document = make_document(model, parameters)
    if (missing := model._schema.missing) == missing:
        advice = "pass it with the data"
        if model._category_counts.any() and missing >= 0:
            advice = "put NaN for it in the data, or XGBoost takes a category's code for it"
        warnings.warn(
            f"XGBoost's format has no place for missing={missing}; {advice}", stacklevel=2
        )
    if path is not None:
        return write_document(document, path)
    import xgboost

    return xgboost.Booster(model_file=bytearray(documents.encode(document, binary=True)))


def write_document(document: Document, path: str | os.PathLike[str]) -> None:
    """Write the encoding that the file's name asks for, as XGBoost does."""
    binary = Path(path).suffix != ".json"
    for name in () if binary else document["learner"]["feature_names"]:
        if _CONTROL_CHARACTERS.search(name):
            raise ValueError(f"XGBoost cannot read the name {show(name)} from JSON; write a .ubj")
    write_atomically(documents.encode(document, binary), Path(path).expanduser())


def make_document(model: Model, parameters: Mapping[str, Any]) -> Document:
    """Return a model's document. ``parameters`` may hold the objective's settings."""
    if model._tree_weights is not None:
        raise ValueError(
            "XGBoost cannot express a weighted median of trees, which is how AdaBoostRegressor "
            "predicts. Use to_onnx or save."
        )
    if model._derived is not None:
        raise ValueError(
            "XGBoost cannot express derived features, such as this model's "
            f"{model._derived.labels(model._schema)[0]!r}. Use to_onnx or save, or train with "
            "combine_columns=False and category_statistics=False."
        )
    schema, n_outputs = model._schema, model.n_outputs
    names, levels = columns.write_names(schema), columns.levels_for_xgboost(schema)
    if len(set(names)) < len(names):
        raise ValueError("XGBoost cannot express an integer name beside the same name as text")
    objective = _choose_objective(model)
    link = OBJECTIVES[objective].link
    scale = LOGIT_SCALES.get(model._link, 1.0)
    base_score, stored = _header_score(model, scale, link)
    remainder = model._base_score * scale - stored
    if model._coefficients is None:
        booster = _tree_booster(model, levels, scale, remainder)
    else:
        booster = _linear_booster(model, model._coefficients * scale, remainder)
    _check_precision(model)
    float32.warn_if_blurred(model, "XGBoost")

    typed = range(model.n_features if names or levels else 0)
    learner = {
        "attributes": xgboost_notes.describe(model, objective),
        "feature_names": names,
        "feature_types": ["c" if position in levels else "float" for position in typed],
        "gradient_booster": booster,
        "learner_model_param": {
            "base_score": base_score,
            "boost_from_average": "0",
            "num_class": str(n_outputs if link == "softmax" else 0),
            "num_feature": str(model.n_features),
            "num_target": str(1 if link == "softmax" else n_outputs),
        },
        "objective": _objective_entry(objective, n_outputs, parameters),
    }
    return {"learner": learner, "version": VERSION}


def _choose_objective(model: Model) -> str:
    """Return the model's own objective if XGBoost would predict alike, or else a stand-in."""
    if model._link == SORTED:
        return "reg:quantileerror"
    link = "logistic" if model._link in LOGIT_SCALES else model._link
    # XGBoost reorders several quantiles or expectiles, and multi:softmax hides the probabilities.
    unlike = {"multi:softmax"}
    if model.n_outputs > 1:
        unlike |= {"reg:quantileerror", "reg:expectileerror"}
    suitable = [name for name in OBJECTIVES if OBJECTIVES[name].link == link and name not in unlike]
    if not suitable:
        raise ValueError(f"XGBoost cannot express the link function {link!r}")
    return model.objective if model.objective in suitable else suitable[0]


def _objective_entry(name: str, n_outputs: int, parameters: Mapping[str, Any]) -> Document:
    """Return the objective with its settings, which only further training reads."""
    objective = OBJECTIVES[name]
    settings = {}
    for key, default in objective.defaults:
        given: Any = parameters.get(key)
        if key == "num_class":
            settings[key] = str(n_outputs)
        elif key.endswith("_alpha"):
            evenly = np.arange(1, n_outputs + 1) / (n_outputs + 1)
            known = given is not None and np.size(given) == n_outputs
            settings[key] = str(np.sort(np.ravel(given) if known else evenly).tolist())
        else:
            settings[key] = str(int(given) if isinstance(given, bool) else given or default)
    return {"name": name} | ({objective.group: settings} if objective.group else {})


def _header_score(model: Model, scale: float, link: str) -> tuple[str, NDArray[np.float64]]:
    """Return the header's base score, and the raw scores that it stands for.

    Offsets replace it, so a model that expects them needs its own there. For any other the trees
    can hold it, since releases before 3.1 and many other readers know one for all outputs.
    """
    scores = model._replaced_by_offsets() * scale
    low, high = STORABLE_SCORES.get(link, (-np.inf, np.inf))
    is_shared = bool((scores == scores[0]).all())
    if model._replaced_score is None and not (is_shared and low < scores[0] < high):
        scores, is_shared = np.zeros(len(scores)), True
    responses = scores
    if link in STORABLE_SCORES:
        responses = exp(scores.copy()) if link == "exp" else logistic(scores.copy(), 1.0)
    texts = [str(response) for response in float32.nearest(responses)]
    return texts[0] if is_shared else f"[{','.join(texts)}]", scores


def _tree_booster(
    model: Model, levels: columns.Levels, scale: float, remainder: NDArray[np.float64]
) -> Document:
    trees = replace(model._trees, values=model._trees.values * scale)
    ends = list(range(0, len(trees) + 1, model._trees_per_round))
    width, n_outputs = trees.leaf_width, model.n_outputs
    first_outputs = np.arange(0, n_outputs, width, dtype=np.int32)
    if remainder.any():
        if not np.isin(first_outputs, trees.outputs).all():
            trees = Trees.join([trees, _lone_leaves(first_outputs, width)])
            ends.append(len(trees))
        for output, tree in zip(*np.unique(trees.outputs, return_index=True), strict=True):
            trees.values[trees.starts[tree] : trees.starts[tree + 1]] += remainder[output:][:width]
    recodings = {at: columns.recoding(model._schema, at, cells) for at, cells in levels.items()}
    parts: Document = {
        "gbtree_model_param": {
            "num_parallel_tree": str(max(1, model._trees_per_round // len(first_outputs))),
            "num_trees": str(len(trees)),
        },
        "iteration_indptr": ends,
        "tree_info": trees.outputs.tolist(),
        "trees": write_trees(trees, model.n_features, recodings),
    }
    if levels:
        parts["cats"] = columns.write_levels(levels, model.n_features)
    return {"name": "gbtree", "model": parts}


def _lone_leaves(outputs: NDArray[np.int32], width: int) -> Trees:
    nodes = np.zeros(len(outputs), NODE_DTYPE)
    nodes["feature"], nodes["cover"] = LEAF, 1
    starts = np.arange(len(outputs) + 1, dtype=np.int64)
    return Trees(nodes, np.zeros((len(outputs), width)), starts, outputs, np.empty(0, np.int32))


def _linear_booster(
    model: Model, coefficients: NDArray[np.float64], remainder: NDArray[np.float64]
) -> Document:
    if model.n_trees:
        raise ValueError("XGBoost cannot express a model with both trees and a linear term")
    if model._category_counts.any():
        column = columns.subject(model.feature_names, int(model._category_counts.argmax()))
        raise ValueError(f"XGBoost's linear booster cannot express the categories of {column}")
    weights = float32.nearest(np.vstack([coefficients, remainder]).ravel())
    return {"name": "gblinear", "model": {"boosted_rounds": 1, "weights": weights}}


def _check_precision(model: Model) -> None:
    """Refuse scores outside float32's range, and warn if its rounding would swamp them."""
    trees, limits = model._trees, np.finfo(np.float32)
    highs = np.maximum.reduceat(trees.values, trees.starts[:-1])
    lows = np.minimum.reduceat(trees.values, trees.starts[:-1])
    with np.errstate(over="ignore"):
        size = np.abs(model._base_score).max() + np.maximum(highs, -lows).max(axis=1).sum()
        spread = (highs - lows).max(axis=1).sum()
        if model._coefficients is not None:
            size += np.abs(model._coefficients).max()
    if size > limits.max / 2 or 0 < size < limits.tiny / limits.eps:
        raise ValueError(
            f"XGBoost cannot express scores of about {size:.0e} in float32. Rescale the target."
        )
    if 0 < spread < 1000 * float(limits.eps) * size:
        warnings.warn(
            f"XGBoost adds in float32, which is too coarse for scores of about {size:.3g} that "
            f"vary by {spread:.3g}. Centre the target before training.",
            stacklevel=4,
        )
