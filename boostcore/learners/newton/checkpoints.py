"""The state of a fit between two rounds, as bytes from which it goes on exactly.

The scores are stored, since under dropout and the linear booster their rounding depends on the way
by which they were reached. Random draws have no state: they follow from the seed and the round.
"""

import hashlib
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from boostcore.data.schema import Schema
from boostcore.data.targets.queries import Queries
from boostcore.data.training_data import TrainingData
from boostcore.learners.newton.learner import NewtonLearner
from boostcore.learners.newton.tree_booster import TreeBooster
from boostcore.model import container, storage
from boostcore.model.card.card import BLANK
from boostcore.model.ensemble import Ensemble
from boostcore.training.loop import Run

PREVIOUS = "xgb_model"  # the key under which stored checkpoints hold the model that was continued
HASHED_ROWS = 1 << 14  # at a time, so that a strided table is never copied whole
# Raise this when the same table or earlier model comes to be read otherwise. A job keeps the
# edition in which it began, however often it resumes. It is 1 where absent.
EDITION = 2
FIELDS = {"job", "edition", "rounds", "rate", "best", "columns"}


def describe_job(run: Run) -> dict[str, str]:
    """Return what a checkpoint must share with the fit that resumes from it."""
    learner = _learner_of(run)
    job = {name: it.text for name, it in learner.settings.state_parameters().items()}
    objective, data = learner.objective, learner.data
    job["the training data"] = _digest(
        [
            _outline(data.schema),
            data.source.contents(),
            *(objective.values, objective.weights, learner.offsets, _numbers(data.queries)),
        ]
    )
    job["the validation data"] = _digest(
        [
            [it.name, it.targets.values, it.targets.weights, _numbers(it.targets.queries)]
            for it in learner.scorers
        ]
        + [[matrix.source, offsets] for matrix, offsets, _ in learner.others]
    )
    job[PREVIOUS] = _digest(None if learner.previous is None else _as_array(learner.previous))
    return job


def dump(run: Run, job: dict[str, str], edition: int) -> bytes:
    """Return the state after the last finished round."""
    learner = _learner_of(run)
    columns = [[name, metric] for name, metrics in run.history.items() for metric in metrics]
    fields = {
        "job": job,
        "edition": edition,
        "rounds": run.n_rounds,
        "rate": run.rate,
        "best": None if run.best_round is None else [run.best_round, repr(run.best_score)],
        "columns": columns,
    }
    arrays = {
        "latest": _as_array(learner.latest()),
        "history": np.array([run.history[name][metric] for name, metric in columns]),
        "tree_weights": learner.booster.tree_weights,
        **_scores_of(learner),
    }
    if run.best_round is not None:
        arrays["best"] = _as_array(learner.best())
    return container.pack(fields, arrays)


def restore(run: Run, job: dict[str, str], data: bytes) -> int:
    """Put a fit that has not begun into the state that `dump` wrote, and return its edition.

    Raise ValueError if the state is of another fit.
    """
    learner = _learner_of(run)
    fields, arrays = _unpack(data)
    saved, latest = fields["job"], storage.from_bytes(arrays["latest"].tobytes())
    stated = learner.settings.state_parameters()
    # A parameter that was added after the checkpoint was written had, in effect, its default.
    added = [name for name, it in stated.items() if name not in saved and it.is_default]
    changed = [name for name in job if saved.get(name) != job[name] and name not in added]
    if latest.schema != learner.data.schema and "the training data" not in changed:
        changed.append("the training data")
    if changed:
        raise ValueError(f"it is of a fit that differs in {' and '.join(changed)}")
    if fields["rounds"] > run.planned_rounds:
        raise ValueError(f"it has {fields['rounds']} rounds, but {run.planned_rounds} are wanted")
    if fields["edition"] == 1 and isinstance(learner.booster, TreeBooster):
        learner.booster.bin_without_class_weights()
    learner.booster.adopt(latest, arrays["tree_weights"])
    learner.finish_round()
    for name, scores in _scores_of(learner).items():
        scores[:] = arrays[name]
    run.n_rounds = fields["rounds"]
    for (name, metric), line in zip(fields["columns"], arrays["history"], strict=True):
        run.history.setdefault(name, {})[metric] = line.tolist()
    if fields["best"] is not None:
        best = storage.from_bytes(arrays["best"].tobytes())
        best = best.with_card(learner.latest().card)
        learner.best = lambda: best
        run.best_round, run.best_score = fields["best"][0], float(fields["best"][1])
    run.rate = fields["rate"]
    return int(fields["edition"])


def as_read_by(
    state: bytes, data: TrainingData, previous: Ensemble | None
) -> tuple[TrainingData, Ensemble | None] | None:
    """Return the rows and the model to go on from, as a job of an earlier edition read them.

    The result is None for any other checkpoint. One that is damaged, or of another job, is left for
    `restore` to refuse.
    """
    with suppress(ValueError, TypeError):
        fields, arrays = _unpack(state)
        if fields["edition"] == EDITION:
            return None
        latest = storage.from_bytes(arrays["latest"].tobytes())
        schema = Schema.from_state(latest.schema.reading_state())
        if not _is_same_table(schema, (previous or data).schema):
            return None
        if previous is not None:
            # A booster that had stopped early was read up to its best round.
            n_rounds = latest.n_rounds - fields["rounds"]
            n_trees = min(max(n_rounds, 0) * previous.trees_per_round, previous.n_trees)
            trees = previous.trees.slice(0, n_trees)
            previous = replace(previous, schema=schema, trees=trees, expects_offsets=False)
        return data.with_schema(schema), previous
    return None


def _learner_of(run: Run) -> NewtonLearner:
    if not isinstance(learner := run.only_learner(), NewtonLearner):
        raise ValueError(
            "TrainingCheckPoint is for train and the XGB estimators, whose fits can resume. In "
            "any other fit, call model.save_model in a callback of your own."
        )
    return learner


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
    state = schema.reading_state()
    features = [
        {key: it[key] for key in ("position", "kind", "levels")} for it in state["features"]
    ]
    return {key: state[key] for key in ("n_features", "names", "missing")} | {"features": features}


def _numbers(queries: Queries | None) -> Any:
    return None if queries is None else queries.numbers


def _scores_of(learner: NewtonLearner) -> container.Arrays:
    others = {f"scores_{number}": scores for number, (*_, scores) in enumerate(learner.others)}
    return {"scores": learner.scores, **others}


def _as_array(model: Ensemble) -> Any:
    """Leave the card out: a fit that resumes makes its own."""
    return np.frombuffer(storage.to_bytes(model.with_card(BLANK)), np.uint8)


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
