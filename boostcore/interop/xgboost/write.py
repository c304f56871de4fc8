"""Write a model as XGBoost's document, in a form that old and new releases read alike."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.files import write_atomically
from boostcore.common.messages import show, warn
from boostcore.common.types import Floats
from boostcore.data.readers.names import name_column
from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees
from boostcore.engine.predict.links import exp, logistic
from boostcore.interop import float32
from boostcore.interop.composite import refuse_composite
from boostcore.interop.float32_error import coarse_columns, error_share
from boostcore.interop.xgboost import attributes, columns
from boostcore.interop.xgboost.document import Document, encode
from boostcore.interop.xgboost.encoding import stream
from boostcore.interop.xgboost.missing import as_xgboost_reads
from boostcore.interop.xgboost.objectives import (
    OBJECTIVES,
    OLD_RANKING_GROUP,
    SORTED,
    SORTED_QUANTILES_SINCE,
)
from boostcore.interop.xgboost.read import raw_base_score
from boostcore.interop.xgboost.trees import write_trees
from boostcore.model.ensemble import Ensemble
from boostcore.model.links import LOGIT_SCALES
from boostcore.model.model import find_ensemble

VERSION = [3, 4, 0]
MOST_ERROR_SHARE = 0.01  # Casting the input may add this share of the predictions' variance.
FEWEST_SCORE_STEPS = 1000  # So many float32 values must lie between the lowest and highest score.
# The raw scores that survive being stored as a float32 response.
STORABLE_SCORES = {"logistic": (-12.0, 3.0), "exp": (-80.0, 80.0)}
# The raw scores that all releases read alike: from 3.2 on, a probability stays 1e-6 from 0 and 1.
BOUNDS = {"logistic": 13.8155, "exp": 80.0}
# XGBoost's JSON parser knows no escape for these.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def to_xgboost(
    model: Any, path: str | os.PathLike[str] | None = None, *, strict: bool = True
) -> Any:
    """Convert a model to XGBoost's format. Writing a file does not need XGBoost.

    The trees are rewritten so that XGBoost, with its default settings, agrees on a ``missing``
    number and on the absent cells of a model that was trained on sparse rows.

    Parameters
    ----------
    model : Model or fitted estimator
    path : str or path, optional
        The file to write: JSON if its name ends in ``.json``, otherwise UBJSON. An existing file
        is replaced in one step, so it stays whole if saving fails.
    strict : bool, default=True
        Refuse a model that XGBoost could hold, but would predict otherwise with. The error says
        what differs, and False accepts that.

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
        If float32 sends a few rows to a neighbouring leaf, or if a file holds several quantiles,
        which only XGBoost 3.4 and later put in order.
    """
    given, model = model, find_ensemble(model)
    if model is None:
        raise TypeError(f"model is a {type(given).__name__}; give a boostcore model or estimator")
    parameters = given.get_params() if hasattr(given, "get_params") else model.card.settings
    document = make_document(model, parameters or {}, strict)
    if strict:
        coarse = coarse_columns(model)
        if fault := float32_fault(model, coarse):
            raise ValueError(fault)
        warn_if_coarse(model, coarse)
    if path is not None:
        if strict:
            warn_if_sorted(model)
        return write_document(document, path)
    import xgboost

    release = tuple(map(int, re.findall("[0-9]+", xgboost.__version__)[:3]))
    if strict and model.link == SORTED and release < SORTED_QUANTILES_SINCE:
        raise ValueError(
            f"XGBoost {xgboost.__version__} would predict otherwise where quantiles cross, since "
            "it does not sort them. Use XGBoost 3.4 or later, or pass strict=False and sort each "
            "row of its predictions."
        )
    return xgboost.Booster(model_file=bytearray(encode(document, binary=True)))


def warn_if_sorted(model: Ensemble) -> None:
    """Warn that a file of several quantiles needs XGBoost 3.4, since any release may open it."""
    if model.link == SORTED:
        warn(
            "XGBoost needs release 3.4 to predict these quantiles in order. With 2.0 to 3.3, sort "
            "each row of its predictions."
        )


def warn_if_coarse(model: Ensemble, coarse: list[int]) -> None:
    """Name the columns in which float32 moves some rows, though too few to refuse the export."""
    if coarse:
        warn(
            f"XGBoost reads float32, which merges some values of the columns "
            f"{_show_columns(model, coarse)}, so a few rows will reach a neighbouring leaf. For "
            "exact agreement, cast those columns to float32 before training."
        )


def _show_columns(model: Ensemble, positions: list[int]) -> str:
    return show([model.schema.names[at] if model.schema.names else at for at in positions])


def float32_fault(model: Ensemble, coarse: list[int]) -> str | None:
    """Return why XGBoost's float32 would give wrong predictions, and the remedy, if it would."""
    if coarse and error_share(model, coarse) > MOST_ERROR_SHARE:
        return (
            f"XGBoost reads float32, which is too coarse for the splits on the columns "
            f"{_show_columns(model, coarse)}. Centre those columns, or cast them to float32, "
            "before training; or use to_onnx. to_xgboost with strict=False accepts the difference."
        )
    # Behind any other link, an error of float32's size in a raw score is as small in the response.
    if model.link not in ("identity", SORTED):
        return None
    size, spread = _score_range(model)
    if 0 < spread < FEWEST_SCORE_STEPS * float(np.finfo(np.float32).eps) * size:
        return (
            f"XGBoost adds in float32, which is too coarse for scores of about {size:.3g} that "
            f"vary by {spread:.3g}. Centre the target before training, or use to_onnx. to_xgboost "
            "with strict=False accepts the difference."
        )
    return None


def write_document(document: Document, path: str | os.PathLike[str]) -> None:
    """Write the encoding that the file's name asks for, as XGBoost does."""
    binary = not os.fspath(path).lower().endswith(".json")
    for name in () if binary else document["learner"]["feature_names"]:
        if _CONTROL_CHARACTERS.search(name):
            raise ValueError(f"XGBoost cannot read the name {show(name)} from JSON; write a .ubj")
    write_atomically(partial(stream, document, binary), Path(path).expanduser())


def make_document(
    model: Ensemble,
    parameters: Mapping[str, Any],
    strict: bool = True,
    gives_labels: bool = False,
    spare_levels: columns.Levels | None = None,
) -> Document:
    """Return a model's document. ``parameters`` may hold the objective's settings.

    With ``gives_labels``, XGBoost predicts the best of several classes and not their probabilities.
    It takes the ``spare_levels`` of a feature for missing values.
    """
    if model.tree_weights is not None:
        raise ValueError(
            "XGBoost cannot express a weighted median of trees, which is how AdaBoostRegressor "
            "predicts. Use to_onnx or save."
        )
    refuse_composite(model, "XGBoost")
    schema, n_outputs = model.schema, model.n_outputs
    names, levels = columns.write_names(schema), columns.levels_for_xgboost(schema, spare_levels)
    if len(set(names)) < len(names):
        raise ValueError("XGBoost cannot express an integer name beside the same name as text")
    _check_range(model)
    model, schema = as_xgboost_reads(model, strict)
    objective = "multi:softmax" if gives_labels else _choose_objective(model)
    link = OBJECTIVES[objective].link
    scale = LOGIT_SCALES.get(model.link, 1.0)
    base_score, stored = _header_score(model, scale, link)
    remainder = model.base_score * scale - stored
    if model.coefficients is None:
        booster = _tree_booster(model, levels, scale, remainder)
    else:
        booster = _linear_booster(model, model.coefficients * scale, remainder)

    n_trees = len(booster["model"].get("trees", ()))
    typed = range(model.n_features if names or levels else 0)
    learner = {
        "attributes": attributes.describe(model, schema, objective, n_trees, spare_levels or {}),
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


def _choose_objective(model: Ensemble) -> str:
    """Return the model's own objective if XGBoost would predict alike, or else a stand-in."""
    if model.link == SORTED:
        return "reg:quantileerror"
    link = "logistic" if model.link in LOGIT_SCALES else model.link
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
    entry: Document = {"name": name} | ({objective.group: settings} if objective.group else {})
    return entry | OLD_RANKING_GROUP if name.startswith("rank:") else entry


def _header_score(model: Ensemble, scale: float, link: str) -> tuple[str, Floats]:
    """Return the header's base score, and the raw scores that it stands for.

    Offsets replace that score, so a model that expects them must have its own there. Any other may
    move it into the trees, since releases before 3.1 and many other readers know only one score.
    """
    scores = model.replaced_by_offsets() * scale
    low, high = STORABLE_SCORES.get(link, (-np.inf, np.inf))
    is_shared = bool((scores == scores[0]).all())
    if model.replaced_score is None and not (is_shared and low < scores[0] < high):
        scores, is_shared = np.zeros(len(scores)), True
    responses = float32.nearest(scores)
    if link in STORABLE_SCORES:
        bounded = scores.clip(-BOUNDS[link], BOUNDS[link])
        responses = float32.nearest(exp(bounded) if link == "exp" else logistic(bounded, 1.0))
        if not model.expects_offsets:
            # The trees make up for whatever the bound or the rounding takes off the score.
            read = raw_base_score(responses, link, tuple(VERSION))
            scores = np.where(np.abs(read - scores) < 1e-5, scores, read)
    texts = [str(response) for response in responses]
    return texts[0] if is_shared else f"[{','.join(texts)}]", scores


def _tree_booster(
    model: Ensemble, levels: columns.Levels, scale: float, remainder: Floats
) -> Document:
    trees = model.trees
    if scale != 1 or remainder.any():
        trees = replace(trees, values=trees.values * scale)
    per_round = model.trees_per_round
    if trees.leaf_width > 1 and len(trees.categories):
        # XGBoost 3.2 loses the categories of a tree with vector leaves when it saves or pickles it.
        trees, per_round = _scalar_trees(trees, per_round), per_round * trees.leaf_width
    ends = list(range(0, len(trees) + 1, per_round))
    width, n_outputs = trees.leaf_width, model.n_outputs
    first_outputs = np.arange(0, n_outputs, width, dtype=np.int32)
    if remainder.any():
        if not np.isin(first_outputs, trees.outputs).all():
            trees = Trees.join([trees, _lone_leaves(first_outputs, width)])
            ends.append(len(trees))
        for output, tree in zip(*np.unique(trees.outputs, return_index=True), strict=True):
            trees.values[trees.starts[tree] : trees.starts[tree + 1]] += remainder[output:][:width]
    recodings = {at: columns.recoding(model.schema, at, cells) for at, cells in levels.items()}
    parts: Document = {
        "gbtree_model_param": {
            "num_parallel_tree": str(max(1, per_round // len(first_outputs))),
            "num_trees": str(len(trees)),
        },
        "iteration_indptr": ends,
        "tree_info": trees.outputs.tolist(),
        "trees": write_trees(trees, model.n_features, recodings),
    }
    # Without levels XGBoost goes by a frame's codes, as it did with the model that it trained.
    if levels.keys() - model.schema.bare_codes:
        parts["cats"] = columns.write_levels(levels, model.n_features)
    return {"name": "gbtree", "model": parts}


def _scalar_trees(trees: Trees, per_round: int) -> Trees:
    """Return a copy of each round's trees for each value of their leaves."""
    rounds = (trees.slice(first, first + per_round) for first in range(0, len(trees), per_round))
    return Trees.join(
        [
            replace(own, values=own.values[:, [place]], outputs=own.outputs + np.int32(place))
            for own in rounds
            for place in range(trees.leaf_width)
        ]
    )


def _lone_leaves(outputs: NDArray[np.int32], width: int) -> Trees:
    nodes = np.zeros(len(outputs), NODE_DTYPE)
    nodes["feature"], nodes["cover"] = LEAF, 1
    starts = np.arange(len(outputs) + 1, dtype=np.int64)
    return Trees(nodes, np.zeros((len(outputs), width)), starts, outputs, np.empty(0, np.int32))


def _linear_booster(model: Ensemble, coefficients: Floats, remainder: Floats) -> Document:
    if model.n_trees:
        raise ValueError("XGBoost cannot express a model with both trees and a linear term")
    if model.category_counts.any():
        column = name_column(model.schema.names, int(model.category_counts.argmax()))
        raise ValueError(f"XGBoost's linear booster cannot express the categories of {column}")
    weights = float32.nearest(np.vstack([coefficients, remainder]).ravel())
    return {"name": "gblinear", "model": {"boosted_rounds": 1, "weights": weights}}


def _score_range(model: Ensemble) -> tuple[float, float]:
    """Return bounds on the size of the raw scores, and on how far the trees make them vary."""
    trees = model.trees
    highs = np.maximum.reduceat(trees.values, trees.starts[:-1])
    lows = np.minimum.reduceat(trees.values, trees.starts[:-1])
    with np.errstate(over="ignore"):
        size = np.abs(model.base_score).max() + np.maximum(highs, -lows).max(axis=1).sum()
        if model.coefficients is not None:
            size += np.abs(model.coefficients).max()
        return float(size), float((highs - lows).max(axis=1).sum())


def _check_range(model: Ensemble) -> None:
    """Refuse scores outside float32's range."""
    size, limits = _score_range(model)[0], np.finfo(np.float32)
    if size > float(limits.max) / 2 or 0 < size < float(limits.tiny / limits.eps):
        raise ValueError(
            f"XGBoost cannot express scores of about {size:.0e} in float32. Rescale the target."
        )
