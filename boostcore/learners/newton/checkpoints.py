"""The state of a fit between two rounds, as bytes from which it goes on exactly.

The scores are stored, since under dropout and the linear booster their rounding depends on the way
by which they were reached. Random draws have no state: they follow from the seed and the round.
"""

import hashlib
from contextlib import suppress
from typing import Any

import numpy as np

from boostcore.data.dataset import Dataset
from boostcore.data.schema import Schema
from boostcore.data.targets.queries import Queries
from boostcore.engine.base.trees import Trees
from boostcore.learners.newton.learner import Fit
from boostcore.learners.newton.tree_booster import NewtonBooster
from boostcore.learners.newton.warm_start import with_schema
from boostcore.model import container, storage
from boostcore.model.model import Model
from boostcore.training.driver import Training
from boostcore.xgboost.translation import has_default

# A job may resume with other values of these.
FREE_OPTIONS = ("n_jobs", "verbosity", "n_estimators", "callbacks", "importance_type")
HASHED_ROWS = 1 << 14  # at a time, so that a strided table is never copied whole
# Raise this when the same table or xgb_model comes to be read otherwise. A job keeps the edition in
# which it began, however often it resumes. It is 1 where absent.
EDITION = 2
FIELDS = {"job", "edition", "rounds", "rate", "best", "columns"}


def describe_job(fit: Fit) -> dict[str, str]:
    """Return what a checkpoint must share with the fit that resumes from it."""
    job = {name: repr(it) for name, it in vars(fit.options).items() if name not in FREE_OPTIONS}
    objective, dataset = fit.objective, fit.dataset
    job["the training data"] = _digest(
        [
            _outline(dataset._schema),
            dataset._matrix.source,
            *(objective.values, objective.weights, fit.offsets, _numbers(dataset._queries)),
        ]
    )
    job["the validation data"] = _digest(
        [
            [it.name, it.targets.values, it.targets.weights, _numbers(it.targets.queries)]
            for it in fit.scorers
        ]
        + [[matrix.source, offsets] for matrix, offsets, _ in fit.others]
    )
    job["xgb_model"] = _digest(None if fit.previous is None else _as_array(fit.previous))
    return job


def dump(training: Training, job: dict[str, str], edition: int) -> bytes:
    """Return the state after the last finished round."""
    fit, run = training._only_fit(), training._run
    columns = [[name, metric] for name, metrics in run.history.items() for metric in metrics]
    fields = {
        "job": job,
        "edition": edition,
        "rounds": len(run.rounds),
        "rate": training._rate,
        "best": None if run.best_round is None else [run.best_round, repr(run.best_score)],
        "columns": columns,
    }
    arrays = {
        "latest": _as_array(fit.latest()),
        "history": np.array([run.history[name][metric] for name, metric in columns]),
        "tree_weights": fit.booster.tree_weights,
        **_scores_of(fit),
    }
    if run.best_round is not None:
        arrays["best"] = _as_array(fit.best())
    return container.pack(fields, arrays)


def restore(training: Training, job: dict[str, str], data: bytes) -> int:
    """Put a fit that has not begun into the state that `dump` wrote, and return its edition.

    Raise ValueError if the state is of another fit.
    """
    fit, run = training._only_fit(), training._run
    fields, arrays = _unpack(data)
    saved, latest = fields["job"], storage.from_bytes(arrays["latest"].tobytes())
    # A parameter that was added after the checkpoint was written had, in effect, its default.
    added = [it for it in vars(fit.options) if it not in saved and has_default(fit.options, it)]
    changed = [name for name in job if saved.get(name) != job[name] and name not in added]
    if latest._schema != fit.dataset._schema and "the training data" not in changed:
        changed.append("the training data")
    if changed:
        raise ValueError(f"it is of a fit that differs in {' and '.join(changed)}")
    if fields["rounds"] > run.planned_rounds:
        raise ValueError(f"it has {fields['rounds']} rounds, but {run.planned_rounds} are wanted")
    if fields["edition"] == 1 and isinstance(fit.booster, NewtonBooster):
        fit.booster.bin_without_class_weights()
    fit.booster.adopt(latest, arrays["tree_weights"])
    fit.finish_round()
    for name, scores in _scores_of(fit).items():
        scores[:] = arrays[name]
    run.rounds.extend([Trees.empty()] * fields["rounds"])
    for (name, metric), line in zip(fields["columns"], arrays["history"], strict=True):
        run.history.setdefault(name, {})[metric] = line.tolist()
    if fields["best"] is not None:
        best = storage.from_bytes(arrays["best"].tobytes())
        fit.best = lambda: best
        run.best_round, run.best_score = fields["best"][0], float(fields["best"][1])
    training._rate = fields["rate"]
    return int(fields["edition"])


def as_read_by(
    data: bytes, dataset: Dataset, previous: Model | None
) -> tuple[Dataset, Model | None] | None:
    """Return the rows and the model to go on from, as a job of an earlier edition read them.

    The result is None for any other checkpoint. One that is damaged, or of another job, is left for
    `restore` to refuse.
    """
    from boostcore.interop.xgboost.read import changed

    with suppress(ValueError, TypeError):
        fields, arrays = _unpack(data)
        if fields["edition"] == EDITION:
            return None
        latest = storage.from_bytes(arrays["latest"].tobytes())
        schema = Schema.from_state(latest._schema._reading_state())
        if not _is_same_table(schema, (previous or dataset)._schema):
            return None
        if previous is not None:
            # A booster that had stopped early was read up to its best round.
            n_rounds = latest.n_rounds - fields["rounds"]
            n_trees = min(max(n_rounds, 0) * previous._trees_per_round, previous.n_trees)
            trees = previous._trees.slice(0, n_trees)
            previous = changed(previous, schema=schema, trees=trees, expects_offsets=False)
        return with_schema(dataset, schema), previous
    return None


def _unpack(data: bytes) -> tuple[dict[str, Any], container.Arrays]:
    fields, arrays = container.unpack(data)
    if isinstance(fields, dict):
        fields.setdefault("edition", 1)
    container.check_keys("the header", fields, FIELDS)
    return fields, arrays


def _is_same_table(saved: Schema, own: Schema) -> bool:
    """Tell whether two schemas agree, but for the saved one's text and any last columns of it.

    Those may be the index that an Arrow table kept. Reading a table that lacks them fails.
    """
    outlines = _outline(saved), _outline(own)
    texts = {it["position"] for it in outlines[0]["features"] if it["kind"] == "text"}
    skipped = texts.union(range(own.n_features, saved.n_features))
    for outline in outlines:
        outline["features"] = [it for it in outline["features"] if it["position"] not in skipped]
        outline["names"] = outline["names"] and outline["names"][: own.n_features]
        outline["n_features"] = min(outline["n_features"], own.n_features)
    return outlines[0] == outlines[1]


def _outline(schema: Schema) -> dict[str, Any]:
    """Return the fields that a schema has always had, so that stored digests go on matching."""
    state = schema._reading_state()
    features = [
        {key: it[key] for key in ("position", "kind", "levels")} for it in state["features"]
    ]
    return {key: state[key] for key in ("n_features", "names", "missing")} | {"features": features}


def _numbers(queries: Queries | None) -> Any:
    return None if queries is None else queries.numbers


def _scores_of(fit: Fit) -> container.Arrays:
    others = {f"scores_{number}": scores for number, (*_, scores) in enumerate(fit.others)}
    return {"scores": fit.scores, **others}


def _as_array(model: Any) -> Any:
    return np.frombuffer(storage.to_bytes(model), np.uint8)


def _digest(value: Any) -> str:
    checksum = hashlib.sha256()
    if isinstance(value, np.ndarray):
        for start in range(0, len(value), HASHED_ROWS):
            checksum.update(value[start : start + HASHED_ROWS].tobytes())
    elif isinstance(value, list | tuple):
        checksum.update("".join(map(_digest, value)).encode())
    elif hasattr(value, "indptr"):
        return _digest([value.indptr, value.indices, value.data])
    else:
        checksum.update(ascii(value).encode())
    return checksum.hexdigest()
