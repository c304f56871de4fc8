"""Second-order boosting: each round takes a regularised Newton step on the loss.

Chen and Guestrin, "XGBoost: A Scalable Tree Boosting System", 2016.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from boostcore.boosting import diagnosis
from boostcore.boosting.blocks import Builder, make_builder
from boostcore.boosting.evaluation import EarlyStopping, Evaluation, ValidationSet
from boostcore.boosting.linear import LinearBooster
from boostcore.boosting.parameters import BOOSTER_DEFAULTS, BOOSTER_ONLY, BOOSTING, NUM_CLASS
from boostcore.boosting.rounds import History, Monitor, run_rounds
from boostcore.data.dataset import Dataset
from boostcore.data.values import show
from boostcore.engine.sampling import derive_key, sample_rows
from boostcore.engine.settings import TreeSettings
from boostcore.engine.thread_count import resolve_threads
from boostcore.engine.trees import Trees
from boostcore.model.model import Model
from boostcore.objectives.catalogue import OBJECTIVES, OPTIONS
from boostcore.objectives.metrics import get_metric
from boostcore.objectives.objective import Floats, Objective, Targets
from boostcore.objectives.sums import exact_sum

# XGBoost's guard against splits on rounding noise. It is scaled down for tiny targets or weights.
GAIN_FLOOR = 1e-6
# The independent streams of draws that a seed gives.
ROW_DRAWS, FEATURE_DRAWS = 0, 1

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
            "trees_per_round": objective.n_outputs * options.num_parallel_tree,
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


class NewtonBooster:
    """Grows round after round, and keeps ``scores``, of shape (outputs, rows), up to date."""

    def __init__(
        self,
        options: SimpleNamespace,
        dataset: Dataset,
        objective: Objective,
        scores: Floats,
        threads: int,
    ) -> None:
        self._options = options
        self._objective = objective
        self._scores = scores
        self._threads = threads
        weights = objective.weights
        self._used_rows = None if weights is None or weights.all() else weights > 0
        n_used = dataset.n_rows if weights is None else np.count_nonzero(weights)
        self._total_weight = float(n_used if weights is None else exact_sum(weights))
        mean_weight = self._total_weight / n_used
        self._gain_floor = GAIN_FLOOR * objective.gain_unit() * min(mean_weight, 1.0)
        self._dataset = dataset

    def rounds(self) -> Iterator[Trees]:
        """Yield each round's trees, those of the first output first, without end."""
        scores, n_parallel = self._scores, self._options.num_parallel_tree
        n_outputs = len(scores)
        feature_key = derive_key(self._options.random_state, FEATURE_DRAWS)
        builder = self._builder(self._settings(self._options))
        for first in count(step=n_parallel):
            gradients, hessians = self._objective.derivatives(scores, self._threads)
            layers = [
                builder.grow(
                    gradients,
                    hessians,
                    count=n_outputs,
                    key=feature_key,
                    first_tree=number * n_outputs,
                    active=self._draw_rows(number),
                    scores=scores,
                )
                for number in range(first, first + n_parallel)
            ]
            yield layers[0] if n_parallel == 1 else _join_by_output(layers)

    def diagnose(self, rounds: Sequence[Trees]) -> None:
        """Warn if the parameters kept these rounds from learning."""
        if any(map(_has_split, rounds)):
            diagnosis.warn_if_smothered(self._options.reg_lambda, self._total_weight)
        else:
            diagnosis.warn_if_blocked(self._options, self._can_split, self._total_weight)

    def _draw_rows(self, number: int) -> NDArray[np.bool_] | None:
        options, used_rows = self._options, self._used_rows
        if options.subsample == 1:
            return used_rows
        key = derive_key(derive_key(options.random_state, ROW_DRAWS), number)
        drawn = sample_rows(self._dataset.n_rows, options.subsample, key)
        return drawn if used_rows is None else drawn & used_rows

    def _can_split(self, options: SimpleNamespace) -> bool:
        stump = replace(self._settings(options), max_depth=1)
        gradients, hessians = self._objective.derivatives(self._scores, self._threads)
        builder = self._builder(stump)
        return _has_split(
            builder.grow(gradients, hessians, count=len(gradients), active=self._used_rows)
        )

    def _builder(self, settings: TreeSettings) -> Builder:
        options = self._options
        method = "hist" if options.tree_method == "auto" else options.tree_method
        return make_builder(
            self._dataset, settings, self._threads, method, options.max_bin, options.proposal
        )

    def _settings(self, options: SimpleNamespace) -> TreeSettings:
        prunes = options.tree_method == "exact"
        per_tree = _share_of(self._dataset.n_features, options.colsample_bytree)
        per_level = _share_of(per_tree, options.colsample_bylevel)
        return TreeSettings(
            convention="xgboost",
            learning_rate=options.learning_rate / options.num_parallel_tree,
            max_depth=options.max_depth,
            max_leaves=options.max_leaves,
            best_first=options.grow_policy == "lossguide",
            l1=options.reg_alpha,
            l2=options.reg_lambda,
            max_step=options.max_delta_step,
            min_child_hessian=options.min_child_weight,
            min_gain=max(0.0 if prunes else options.gamma, self._gain_floor),
            prune_gain=options.gamma if prunes else 0.0,
            features_per_tree=per_tree,
            features_per_level=per_level,
            features_per_node=_share_of(per_level, options.colsample_bynode),
            one_hot_below=options.max_cat_to_onehot,
            max_split_categories=options.max_cat_threshold,
        )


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


def _share_of(n_features: int, share: float) -> int:
    # XGBoost multiplies in float32, where 0.29 of 100 is 29 and not 28.
    return n_features if share == 1 else max(1, int(np.float32(share) * np.float32(n_features)))


def _join_by_output(layers: Sequence[Trees]) -> Trees:
    outputs = range(len(layers[0]))
    return Trees.join([layer.slice(output, output + 1) for output in outputs for layer in layers])


def _has_split(trees: Trees) -> bool:
    return len(trees.nodes) > len(trees)
