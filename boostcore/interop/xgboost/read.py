"""Read XGBoost's models, from release 1.0 on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_CLASSES, MAX_FEATURES
from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.data.declarations import check_missing
from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.interop.runs import Integers
from boostcore.interop.xgboost import attributes, columns, exact
from boostcore.interop.xgboost.document import Section, opened, parse_json
from boostcore.interop.xgboost.entries import TreeEntries
from boostcore.interop.xgboost.objectives import OBJECTIVES, SORTED, SORTED_QUANTILES_SINCE
from boostcore.interop.xgboost.trees import (
    ForeignTrees,
    join_trees,
    largest_codes,
    read_trees,
    route_as_missing,
)
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.model.validation import MAX_NODES
from boostcore.objectives.kernels.gradients import log
from boostcore.objectives.losses.logistic import LEAST_PRIOR

NEWEST_MAJOR_VERSION = 3
RAW_LOGIT_BASE_SINCE = (1, 3, 1)
BOUNDED_LOGIT_BASE_SINCE = (3, 2, 0)


def from_xgboost(
    source: Any,
    *,
    missing: float | None = None,
    categories: Mapping[Any, Sequence[Any]] | None = None,
    all_rounds: bool | None = None,
) -> Model:
    """Convert an XGBoost model. Reading a file does not need XGBoost.

    The result reads a table as XGBoost does: a cell that a sparse matrix does not store is missing.

    Parameters
    ----------
    source : Booster, fitted XGBoost estimator, path or bytes
        A file or its contents are JSON or UBJSON, from XGBoost 1.0 or later.
    missing : float, optional
        A number that stands for a missing value, which XGBoost's files do not record. By default
        it is the estimator's ``missing``, or NaN.
    categories : dict, optional
        For a column's name or position, its levels in the order of their codes, such as
        ``frame["city"].cat.categories``. XGBoost stores them only since 3.1. A column that has
        neither takes its codes as plain numbers.
    all_rounds : bool, optional
        Whether to keep the rounds after ``best_iteration``. By default the source decides: a
        booster predicts with all its rounds, an estimator up to its best, and a file as the one
        that saved it.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the model is damaged, or uses something that boostcore cannot express.
    """
    is_estimator = hasattr(source, "get_booster")
    if missing is None and is_estimator:
        missing = source.missing
    if all_rounds is None and (is_estimator or hasattr(source, "save_raw")):
        all_rounds = not is_estimator
    if missing is not None:
        missing = check_missing(missing)
    with opened(source) as document:
        return Model(read_model(document, missing, categories, all_rounds))


def read_model(
    document: Section,
    missing: float | None,
    categories: Mapping[Any, Sequence[Any]] | None = None,
    all_rounds: bool | None = None,
) -> Ensemble:
    """Return the model in a document. The other arguments are those of `from_xgboost`."""
    version = tuple(document.integers("version", 3).tolist())
    if version[0] > NEWEST_MAJOR_VERSION:
        raise ValueError(f"XGBoost {version[0]} wrote it; upgrade boostcore")
    learner = document.section("learner")
    if all_rounds is None:
        all_rounds = "scikit_learn" not in learner.section("attributes", {})
    if missing is None:
        missing = _noted_marker(learner)
    model = None if categories else exact.read_exact_model(learner)
    # If another missing number is given, the exact copy would forget its own. XGBoost's trees were
    # rewritten to route that number, so those are read instead.
    if model is None or not (
        missing in (None, model.schema.missing) or math.isnan(model.schema.missing)
    ):
        model = _convert(learner, version, missing, categories or {}, all_rounds)
    elif not all_rounds and (best := best_iteration(learner)) is not None:
        model = replace(model, trees=model.trees.slice(0, _trees_up_to(model, best)))
    if missing is None:
        return model
    return replace(model, schema=replace(model.schema, missing=float(missing)))


def _trees_up_to(model: Ensemble, last_round: int) -> int:
    return min(model.n_trees, (last_round + 1) * model.trees_per_round)


def _convert(
    learner: Section,
    version: tuple[int, ...],
    missing: float | None,
    categories: Mapping[Any, Sequence[Any]],
    all_rounds: bool,
) -> Ensemble:
    sizes = learner.section("learner_model_param")
    n_features = sizes.count("num_feature", MAX_FEATURES)
    n_outputs = max(
        1, sizes.count("num_class", MAX_CLASSES, 0), sizes.count("num_target", MAX_CLASSES, 1)
    )
    objective, link = _read_objective(learner, n_outputs, version)
    was_logit = objective == "binary:logitraw" and version < RAW_LOGIT_BASE_SINCE
    base_score = _read_base_score(sizes, n_outputs, "logistic" if was_logit else link, version)

    booster = learner.section("gradient_booster")
    kind = booster.get("name", str)
    if kind not in ("gbtree", "dart", "gblinear"):
        raise ValueError(f"its booster {show(kind)} is unknown")
    parts = (booster.section("gbtree") if kind == "dart" else booster).section("model")
    coefficients, replaced_score = None, base_score
    if kind == "gblinear":
        weights = parts.floats("weights", (n_features + 1) * n_outputs).reshape(-1, n_outputs)
        # The linear booster starts every output from the first base score.
        replaced_score = np.full(n_outputs, base_score[0])
        coefficients, base_score = weights[:-1], base_score[0] + weights[-1]
        trees = read_trees(TreeEntries([]), n_features, n_outputs)
        outputs, trees_per_round = np.empty(0, np.int64), 1
    else:
        outputs = _read_outputs(parts, n_outputs)
        ends = _round_ends(parts, learner, outputs, n_outputs)
        if not all_rounds and (best := best_iteration(learner)) is not None:
            ends = ends[: best + 2]
        outputs = outputs[: ends[-1]]
        trees = _read_trees(booster, parts, len(outputs), n_features, n_outputs)
        trees_per_round = math.gcd(*ends.tolist()) or 1

    listed = largest_codes(trees)
    described = attributes.read_description(learner, n_features, objective)
    if described is None or categories:
        schema, levels = columns.read_schema(
            learner, parts, n_features, version, categories, listed
        )
        if missing is not None:
            columns.check_missing_levels(schema, {at: levels[at] for at in listed}, missing)
            trees = route_as_missing(trees, missing, levels)
    else:
        schema = described.schema
        levels = columns.levels_for_xgboost(schema, described.spare_levels)
        if missing is None:
            described.check_marker(len(outputs))
    classes = described.classes if described else _read_classes(learner, objective, n_outputs)
    recodings = {at: columns.recoding(schema, at, cells) for at, cells in levels.items()}
    return Ensemble(
        schema=schema,
        trees=join_trees(trees, outputs, recodings, schema.names),
        base_score=base_score,
        link=link,
        objective=described.objective if described else objective,
        trees_per_round=trees_per_round,
        classes=classes,
        coefficients=coefficients,
        replaced_score=replaced_score,
        expects_offsets=described is not None and described.expects_offsets,
    )


def best_iteration(learner: Section) -> int | None:
    """Return the round that early stopping chose, if it was used."""
    notes = learner.section("attributes", {})
    return notes.count("best_iteration", MAX_NODES) if "best_iteration" in notes else None


def _estimator_notes(learner: Section) -> Section:
    """Return the attribute in which the estimators of XGBoost 1 kept labels and parameters."""
    text = learner.section("attributes", {}).get("scikit_learn", str, "{}")
    return parse_json(text, "'scikit_learn'")


def _noted_marker(learner: Section) -> float | None:
    marker = _estimator_notes(learner).entries.get("missing")
    return check_missing(marker) if type(marker) in (int, float) and marker == marker else None


def _read_objective(learner: Section, n_outputs: int, version: tuple[int, ...]) -> tuple[str, str]:
    name = learner.section("objective").get("name", str)
    name = "reg:squarederror" if name == "reg:linear" else name
    if name not in OBJECTIVES:
        raise ValueError(f"boostcore has no link function for its objective {show(name)}")
    if n_outputs > 1 and name == "reg:expectileerror":
        raise ValueError(f"boostcore has no link function for {name!r} with several expectiles")
    if n_outputs > 1 and name == "reg:quantileerror" and version >= SORTED_QUANTILES_SINCE:
        return name, SORTED
    return name, OBJECTIVES[name].link


def _read_base_score(sizes: Section, n_outputs: int, link: str, version: tuple[int, ...]) -> Floats:
    """Return raw scores. The file has one response, or since XGBoost 3.1 one for each output."""
    scores = sizes.number_list("base_score")
    if len(scores) not in (1, n_outputs):
        raise sizes.fault("base_score", f"has {len(scores):,} values for {n_outputs} outputs")
    allowed = {"logistic": (scores >= 0) & (scores <= 1), "exp": scores > 0}
    if not allowed.get(link, np.isfinite(scores)).all():
        raise sizes.fault("base_score", f"is outside the range of the {link} link")
    return np.full(n_outputs, raw_base_score(scores, link, version), dtype=np.float64)


def raw_base_score(
    responses: NDArray[np.float32], link: str, version: tuple[int, ...]
) -> NDArray[Any]:
    """Return the raw scores that this release of XGBoost makes of its base score."""
    if link != "logistic":
        return log(responses) if link == "exp" else responses
    if version >= BOUNDED_LOGIT_BASE_SINCE:
        responses = responses.clip(LEAST_PRIOR, 1 - LEAST_PRIOR)
    # The odds are taken in float32, as XGBoost does, which matters for probabilities near 1.
    with np.errstate(divide="ignore", over="ignore"):  # the model refuses an infinite score
        return -log(1 / responses - 1)


def _read_outputs(parts: Section, n_outputs: int) -> Integers:
    entries = parts.get("trees", list)
    if parts.section("gbtree_model_param").count("num_trees", MAX_NODES) != len(entries):
        raise ValueError(f"'num_trees' does not match its {len(entries):,} trees")
    outputs = parts.integers("tree_info", len(entries))
    if ((outputs < 0) | (outputs >= n_outputs)).any():
        raise ValueError("a tree adds to an output that the model does not have")
    return outputs


def _read_trees(
    booster: Section, parts: Section, count: int, n_features: int, n_outputs: int
) -> ForeignTrees:
    """Read the first ``count`` trees."""
    entries = parts.get("trees", list)
    trees = read_trees(TreeEntries(entries[:count]), n_features, n_outputs)
    # DART was a booster of its own, and has become an option of the tree booster.
    for holder in (booster, parts):
        if "weight_drop" in holder:
            weights = holder.floats("weight_drop", len(entries))[:count]
            with np.errstate(invalid="ignore"):
                trees.values[:] *= np.repeat(weights, np.diff(trees.starts))[:, None]
            break
    return trees


def _round_ends(parts: Section, learner: Section, outputs: Integers, n_outputs: int) -> Integers:
    """Return 0, and then the number of trees after each round."""
    if "iteration_indptr" in parts:
        ends = parts.integers("iteration_indptr")
    else:
        step = n_outputs * _parallel_trees(parts, learner, outputs)
        ends = np.arange(0, len(outputs) + 1, step)
    if not len(ends) or ends[0] or ends[-1] != len(outputs) or (ends[1:] < ends[:-1]).any():
        raise ValueError(f"its {len(outputs):,} trees do not make whole rounds")
    return ends


def _parallel_trees(parts: Section, learner: Section, outputs: Integers) -> int:
    """Return ``num_parallel_tree``, of which files before XGBoost 1.6 have only traces."""
    if stated := parts.section("gbtree_model_param").count("num_parallel_tree", MAX_NODES, 0):
        return stated
    if outputs.any():
        return max(1, int(np.argmax(outputs > 0)))
    best_trees = learner.section("attributes", {}).count("best_ntree_limit", MAX_NODES, 0)
    return max(1, best_trees // ((best_iteration(learner) or 0) + 1))


def _read_classes(learner: Section, objective: str, n_outputs: int) -> NDArray[Any] | None:
    is_binary = objective == "binary:logistic" and n_outputs == 1
    if not (is_binary or objective.startswith("multi:")):
        return None
    labels = _estimator_notes(learner).get("classes_", list, [])
    count = max(2, n_outputs)
    if len(labels) == count and set(map(type, labels)) in ({str}, {int}, {float}, {bool}):
        classes = np.array(labels, dtype=object if isinstance(labels[0], str) else None)
        return classes_from_state(classes_to_state(classes))
    return np.arange(count)
