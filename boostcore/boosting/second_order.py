"""Second-order boosting: each round takes a regularised Newton step on the loss.

Chen and Guestrin, "XGBoost: A Scalable Tree Boosting System", 2016.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from boostcore.boosting import diagnosis
from boostcore.boosting.evaluation import EarlyStopping, Evaluation, ValidationSet
from boostcore.boosting.linear import LinearBooster
from boostcore.boosting.newton import NewtonBooster
from boostcore.boosting.parameters import BOOSTER_DEFAULTS, BOOSTER_ONLY, BOOSTING, NUM_CLASS
from boostcore.boosting.rounds import History, Monitor, run_rounds
from boostcore.data.dataset import Dataset
from boostcore.data.values import show
from boostcore.engine.thread_count import resolve_threads
from boostcore.model.model import Model
from boostcore.objectives.catalogue import OBJECTIVES, OPTIONS
from boostcore.objectives.metrics import get_metric
from boostcore.objectives.objective import Floats, Objective, Targets

_DEFAULTS = {parameter.name: parameter.default for parameter in (*BOOSTING, NUM_CLASS)}


@dataclass(frozen=True)
class Outcome:
    """A model, and what its training recorded.

    ``intercept`` is the ``base_score`` that trees start from, or a linear model's raw score at 0.
    `Run` describes the last three fields.
    """

    model: Model
    intercept: Floats
    history: History
    best_round: int | None
    best_score: float | None


def boost(
    options: SimpleNamespace,
    dataset: Dataset,
    targets: Targets,
    n_rounds: int,
    *,
    validation_sets: Sequence[ValidationSet] = (),
    patience: int | None = None,
    maximize: bool | None = None,
    monitors: Sequence[Monitor] = (),
) -> Outcome:
    """Train a model.

    Parameters
    ----------
    options : namespace
        The checked value of each parameter.
    dataset : Dataset
    targets : Targets
        The dataset's labels, as the caller reads them.
    n_rounds : int
    validation_sets : sequence of ValidationSet
    patience : int, optional
        Turns on early stopping, by the last metric on the last validation set.
    maximize : bool, optional
        Overrides that metric's own direction.
    monitors : sequence of Monitor
        They see each round after its scores are recorded.
    """
    options = _settle_booster(options)
    threads = resolve_threads(options.n_jobs)
    objective = make_objective(options, targets)
    start = _start_scores(objective, options.base_score)
    if options.booster == "gblinear" and options.base_score is None:
        # XGBoost's linear booster starts all classes from the first one's score, so equally likely.
        start = np.full_like(start, start[0])
    scores = start[:, None].repeat(dataset.n_rows, axis=1)
    kind = LinearBooster if options.booster == "gblinear" else NewtonBooster
    booster = kind(options, dataset, objective, scores, threads)
    rescore = booster.rescore if isinstance(booster, LinearBooster) else None

    names = dict.fromkeys(options.eval_metric or [objective.default_metric])
    metrics = [get_metric(name) for name in names]
    watchers: list[Monitor] = [
        Evaluation(validation, metrics, dataset, objective, scores, threads, rescore)
        for validation in validation_sets
    ]
    if patience:
        if not validation_sets:
            raise ValueError(
                "early_stopping_rounds needs validation data: pass eval_set, or X_val and y_val, "
                "to fit, or evals to train"
            )
        maximize = metrics[-1].higher_is_better if maximize is None else maximize
        watchers.append(
            EarlyStopping(validation_sets[-1].name, metrics[-1].name, patience, maximize)
        )

    if options.verbosity and options.n_jobs != 1:
        diagnosis.warn_once_if_serial()
    if isinstance(booster, LinearBooster):
        run = run_rounds(booster.rounds(), n_rounds, [*watchers, booster, *monitors])
        parts = booster.model_parts()
        intercept = parts["base_score"].copy()
    else:
        run = run_rounds(booster.rounds(), n_rounds, [*watchers, *monitors])
        if options.verbosity and run.rounds:
            booster.diagnose(run.rounds)
        parts = {
            "trees": run.kept_trees(),
            "trees_per_round": booster.trees_per_round,
            "base_score": start,
        }
        intercept = objective.to_base_score(start)
    model = Model(
        schema=dataset._schema,
        link=objective.link,
        objective=objective.name,
        classes=objective.classes,
        **parts,
    )
    return Outcome(model, intercept, run.history, run.best_round, run.best_score)


def make_objective(options: SimpleNamespace, targets: Targets) -> Objective:
    """Set up the chosen loss, and refuse parameters that only other losses would read."""
    kind = OBJECTIVES[options.objective]
    # XGBoost writes num_class=0 where there are no classes.
    given = {name: getattr(options, name, _DEFAULTS[name]) for name in OPTIONS}
    given["num_class"] = given["num_class"] or None
    for name, value in given.items():
        if name not in kind.options and value != _DEFAULTS[name]:
            takers = ", ".join(other for other in OBJECTIVES if name in OBJECTIVES[other].options)
            raise ValueError(
                f"{name}={value} has no effect on {options.objective}. Leave it out; it is for "
                f"{takers}."
            )
    return kind(options.objective, targets, **{name: given[name] for name in kind.options})


def _settle_booster(options: SimpleNamespace) -> SimpleNamespace:
    """Refuse what the chosen booster would not read, and fill in its own defaults."""
    for booster, own in BOOSTER_ONLY.items():
        for parameter in own:
            value = getattr(options, parameter.name)
            if booster != options.booster and value != parameter.default:
                raise ValueError(
                    f"{parameter.name}={show(value)} has no effect on booster={options.booster!r}. "
                    f"Leave it out; it is for {booster!r}."
                )
    _check_method(options)
    defaults = BOOSTER_DEFAULTS[options.booster]
    unset = {name: defaults[name] for name in defaults if getattr(options, name) is None}
    return SimpleNamespace(**vars(options) | unset)


def _check_method(options: SimpleNamespace) -> None:
    if options.top_k and options.feature_selector not in ("thrifty", "greedy"):
        raise ValueError(f"top_k={options.top_k} needs feature_selector='thrifty' or 'greedy'")
    if options.proposal != _DEFAULTS["proposal"] and options.tree_method != "approx":
        raise ValueError(f"proposal={options.proposal!r} needs tree_method='approx'")
    if options.max_bin != _DEFAULTS["max_bin"] and options.tree_method == "exact":
        raise ValueError(
            f"max_bin={options.max_bin} has no effect on tree_method='exact', which tries every "
            "threshold. Leave it out."
        )


def _start_scores(objective: Objective, base_score: tuple[float, ...] | None) -> Floats:
    if base_score is None:
        return objective.best_start()
    if len(base_score) not in (1, objective.n_outputs):
        raise ValueError(
            f"base_score has {len(base_score)} values, but the model has {objective.n_outputs} "
            "output(s)"
        )
    return objective.to_start(np.full(objective.n_outputs, base_score))
