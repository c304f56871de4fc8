"""One output of a Boost estimator, from the user's rows to a model and what is known of it."""

import math
import time
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from boostcore.callback import EarlyStopping, TimeBudget
from boostcore.common.messages import naming
from boostcore.common.types import Floats
from boostcore.data.raw_columns import RawColumns, Texts
from boostcore.data.row_sample import sample_of
from boostcore.data.schema import Schema
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.learners.auto import intervals
from boostcore.learners.auto.extraction.columns import Columns
from boostcore.learners.auto.extraction.search import extract
from boostcore.learners.auto.extraction.texts import fingerprints, open_texts
from boostcore.learners.auto.folds import Fold, weights_of
from boostcore.learners.auto.learner import AutoLearner, AutoResult
from boostcore.learners.auto.losses import MakeObjective, log_loss, regression_loss
from boostcore.learners.auto.preparation import prepare
from boostcore.learners.auto.presets import OVERRIDES
from boostcore.learners.auto.repeats import EqualRows
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.time_order import date_rows
from boostcore.learners.constraints import interaction_groups, monotone_directions
from boostcore.model.card.card import Card
from boostcore.model.card.intervals import Calibration
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Targets
from boostcore.training.custom import calls_user
from boostcore.training.loop import History
from boostcore.training.progress import Progress

SEARCH_TIME = 0.2  # the most of a time limit that the feature search may take
VARIANCE_POWERS = {"poisson": 1.0, "gamma": 2.0}


class Rows(NamedTuple):
    """A user's table, and its encoded rows with the targets and offsets of one output."""

    table: Any
    fold: Fold


class Outcome(NamedTuple):
    """What a fit gives for one output. ``out_of_fold`` has raw scores, rows by outputs."""

    model: Ensemble
    chosen: dict[str, Any]
    history: History
    calibration: Calibration | None
    out_of_fold: Floats | None


def fit_output(
    options: SimpleNamespace,
    schema: Schema,
    training: Rows,
    validation: Rows | None,
    class_factors: Floats | None,
    began: float,
    progress: Progress | None,
    card: Card,
) -> Outcome:
    """Train on some rows. The options have one quantile, and a time limit from ``began`` on."""
    counted = _counted_rows(training.fold, class_factors)
    _loss(options, counted.targets)(counted.targets)  # checks y before any is capped
    settings = _translate(options, _loss(options, counted.targets), schema, began)
    settings = replace(settings, progress=progress)
    table, texts = None, dict[int, Texts]()
    if not (counted.matrix.is_sparse or (counted.is_wide and not schema.features)):
        table = RawColumns(schema, training.table)
        texts = open_texts(counted, schema, table) if settings.reads_texts else {}
    # Rows that differ only in a text are no copies, unless that text turns out to tell nothing.
    for is_first in (True, False):
        unread = [fingerprints(own) for at, own in texts.items() if schema.features[at].pruned]
        marks = [it[counted.origins] for it in unread]
        rows, findings = prepare(counted, class_factors, settings, marks)
        settings = replace(settings, make_objective=_loss(options, rows.targets))
        index = getattr(training.table, "index", None)
        is_ordered = options.time_ordered if validation is None else False
        rows, date_column, sorted_by = date_rows(rows, schema, index, is_ordered)
        columns = Columns(schema)
        if table is not None:
            rows, columns = extract(rows, schema, table, texts, settings)
        read = columns.extracted.owners if columns.extracted else []
        if not (is_first and marks) or texts.keys() & read:
            break
        texts = {}
    if columns.extracted is None:
        schema.warn_if_unreadable()
    if columns.extracted is not None and table is not None:
        card = _with_texts(card, training.fold, table, columns.extracted.text_columns)
    settings = replace(columns.constrain(settings), card=card)
    if settings.monotone and settings.make_objective(rows.targets).n_outputs > 1:
        raise ValueError("monotone_constraints needs two classes, since more have no order")
    if validation is not None:
        with naming("the validation set 'X_val'"):
            rows = rows.with_held_out(_judges(validation, columns, class_factors, settings))
    callbacks = options.callbacks or ()
    if calls_user(callbacks):  # Their code could change X or y in place, so train on a copy.
        rows = rows.take(*np.split(np.arange(len(rows)), [rows.n_training]))

    result, history = AutoLearner(settings, columns, rows, date_column, callbacks).fit()
    model, chosen = result.model, result.chosen | findings | {"sorted_by": sorted_by}
    if validation is not None:
        chosen["held_out"] = "X_val"
    if rows.offsets is not None:
        usual = np.average(rows.offsets[:, : rows.n_training], 1, weights_of(rows.training))
        base_score = model.base_score + usual
        model = replace(model, base_score=base_score, replaced_score=usual, expects_offsets=True)
    calibration = _calibrate(rows, result, settings)
    out_of_fold = _out_of_fold(training, unread, rows, result, model) if options.n_folds else None
    return Outcome(model, chosen, history, calibration, out_of_fold)


def _with_texts(card: Card, rows: Fold, table: RawColumns, columns: list[int]) -> Card:
    """Return a card whose sample has the texts of these columns."""
    if not columns:
        return card
    texts = {it: table.texts(it) for it in columns}
    return replace(card, sample=sample_of(rows.matrix, weights_of(rows.targets) > 0, texts))


def _loss(options: SimpleNamespace, targets: Targets) -> MakeObjective:
    if targets.classes is not None:
        return log_loss
    return regression_loss(options.loss, targets, options.quantile[0], options.tweedie_power)


def _counted_rows(rows: Fold, class_factors: Floats | None) -> Fold:
    """Return the rows of positive weight."""
    counted = weights_of(rows.targets) > 0
    if class_factors is not None:
        counted &= class_factors[rows.targets.values] > 0
        if not counted.any():
            raise ValueError("class_weight leaves every row a weight of zero")
    return rows if counted.all() else rows.take(np.flatnonzero(counted))


def _judges(
    validation: Rows, columns: Columns, class_factors: Floats | None, settings: AutoSettings
) -> Fold:
    rows = validation.fold
    if rows.targets.classes is None:
        settings.make_objective(Targets(np.ones(1))).checked_values(rows.targets.values, "y_val")
    if columns.extracted is not None:
        matrix = columns.extracted.encode(columns.schema, validation.table)
        rows = replace(rows, matrix=matrix, category_counts=columns.named.category_counts)
    return prepare(_counted_rows(rows, class_factors), class_factors, settings, None)[0]


def _calibrate(rows: Fold, result: AutoResult, settings: AutoSettings) -> Calibration | None:
    if result.blend.held_out is None or rows.targets.classes is not None:
        return None
    targets, scores = result.blend.held_out
    if rows.n_training < len(rows):
        held = Fold.of(rows.matrix.take(result.held), rows.category_counts, targets)
    else:
        held = replace(rows.take(result.held), targets=targets)
    predictions = result.model.response(scores.reshape(-1, 1)).ravel()
    widening = result.chosen["interval_widening"]
    return intervals.calibrate(
        held, predictions, widening, result.times, result.model.schema, settings
    )


def _out_of_fold(
    training: Rows, marks: list[Floats], rows: Fold, result: AutoResult, model: Ensemble
) -> Floats:
    """Return each row's scores from the fold that held it out, or NaN if none did."""
    whole = training.fold
    scores = np.full((len(whole), model.n_outputs), np.nan)
    if result.blend.held_out is not None:
        scores[rows.origins[result.held]] = result.blend.held_out[1].T
    # A copy that became the weight of another row takes the scores of that row.
    further = [*marks, whole.targets.values.astype(np.float64)]
    further += [] if whole.offsets is None else list(whole.offsets)
    sets = EqualRows.of_matrix(whole.with_columns(further).matrix).numbers
    is_scored, by_set = ~np.isnan(scores[:, 0]), np.full_like(scores, np.nan)
    by_set[sets[is_scored]] = scores[is_scored]
    scores[~is_scored] = by_set[sets[~is_scored]]
    if (is_unused := weights_of(whole.targets) == 0).any():
        offsets = None if whole.offsets is None else whole.offsets.T
        scores[is_unused] = model.scores(model.encode(training.table), 1, None, offsets)[is_unused]
    return scores


def _translate(
    options: SimpleNamespace, make_objective: MakeObjective, schema: Schema, began: float
) -> AutoSettings:
    """Return the learner's settings for a fit that was called at the time ``began``."""
    callbacks, limit = options.callbacks or (), options.time_limit or math.inf
    # No callback is asked during the search or the refit, so a budget is a time limit as well.
    for budget in (it for it in callbacks if isinstance(it, TimeBudget)):
        limit = min(limit, time.monotonic() - began + budget.seconds)
    loss_name = getattr(options, "loss", "log_loss")
    derives = options.combine_columns or options.category_statistics
    has_own_trees = options.n_estimators is None and options.max_depth is None
    return AutoSettings(
        make_objective,
        loss_name=loss_name,
        variance_power=VARIANCE_POWERS.get(loss_name) or getattr(options, "tweedie_power", 1.0),
        monotone=monotone_directions(options.monotone_constraints, schema),
        interactions=interaction_groups(options.interaction_constraints, schema),
        n_presets=options.n_shapes,
        n_rounds=options.n_estimators,
        **{name: getattr(options, name) for name in OVERRIDES},
        combines_columns=options.combine_columns,
        encodes_targets=options.category_statistics,
        reads_dates=_switch(options.date_features, derives),
        reads_texts=_switch(options.text_features, derives),
        has_smooth_members=_switch(
            options.smooth_members, options.combine_columns and has_own_trees
        ),
        held_out_share=options.validation_share,
        n_folds=options.n_folds,
        is_order_declared=bool(options.time_ordered),
        refits=options.refit,
        calibrates=getattr(options, "calibrate", False),
        search_deadline=began + SEARCH_TIME * limit,
        deadline=began + limit,
        patience=next((it.rounds for it in callbacks if isinstance(it, EarlyStopping)), math.inf),
        seed=options.random_state,
        threads=resolve_threads(options.n_jobs),
    )


def _switch(given: bool | None, otherwise: bool) -> bool:
    return otherwise if given is None else given
