"""A Booster's training: a `NewtonLearner` that takes a round whenever it is asked to.

A model that the training goes on from is not the learner's concern. As in LightGBM, its scores are
offsets, and its trees are put in front of the new ones.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.data.encoding import NUMBER
from boostcore.data.row_sample import RowSample, sample_of
from boostcore.data.source import MemorySource
from boostcore.engine.base.matrix import Matrix, private_copy
from boostcore.engine.base.trees import LEAF
from boostcore.learners.newton import isolation
from boostcore.learners.newton.kept_scores import KeptScores
from boostcore.learners.newton.learner import NewtonLearner
from boostcore.learners.newton.refit import refit_leaves
from boostcore.lightgbm.booster.fitted import Fitted, Seen, Trained, followed_by
from boostcore.lightgbm.booster.prediction import leaves
from boostcore.lightgbm.data.columns import Columns, width_error
from boostcore.lightgbm.data.features import without_missing
from boostcore.lightgbm.data.fields import queries_of
from boostcore.lightgbm.data.rows import Rows
from boostcore.lightgbm.errors import LightGBMError, as_lightgbm_errors
from boostcore.lightgbm.log import native_info, native_warning
from boostcore.lightgbm.objectives import CUSTOM, make_metrics, make_objective, start_scores
from boostcore.lightgbm.parameters.reading import settings_of, write_section
from boostcore.lightgbm.parameters.translation import (
    summarise_bins,
    threads_of,
    translate,
    tree_settings,
)
from boostcore.model.card.card import card_of_fit
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.metrics.lightgbm.catalogue import NAMES, check_labels
from boostcore.training.evaluation import Scorer

# It takes raw scores, and returns their gradients and hessians.
Derivatives = Callable[[Floats], Any]


@dataclass
class Watched:
    """Validation rows. Their scores, rows by outputs, are those of the current model."""

    rows: Rows
    matrix: Matrix
    offsets: Floats | None
    scores: Floats
    scorer: Scorer


class _UsersLoss:
    """Passes the learner's call on to the function that the user has given for this round."""

    function: Derivatives | None = None

    def __call__(self, scores: Floats, rows: Any) -> tuple[Floats, Floats]:
        assert self.function is not None
        result = self.function(scores)
        try:
            gradients, hessians = (np.asarray(part, np.float64) for part in result)
        except (TypeError, ValueError):
            raise TypeError(
                f"the objective returned {show(result)}; return (gradient, hessian)"
            ) from None
        if not gradients.size == hessians.size == scores.size:
            raise ValueError(
                f"Lengths of gradient ({gradients.size}) and Hessian ({hessians.size}) don't match "
                f"training data length ({len(scores)}) * number of models per one iteration "
                f"({scores.size // len(scores)})"
            )
        # A flat array holds one class after another.
        gradients, hessians = (
            it.reshape(scores.shape, order="F") if it.ndim == 1 else it
            for it in (gradients, hessians)
        )
        return gradients, hessians


class Session:
    """The rounds on one set of rows under one set of parameters, and the rows that it scores.

    Parameters
    ----------
    options : SimpleNamespace
    rows : Rows
    earlier : Fitted or None
        The model that the training goes on from.
    own : Trained or None
        The rounds that the same Booster has added to it so far.
    is_exposed : bool
        Whether the user's code runs between the rounds, and so could change a table in place.

    Attributes
    ----------
    is_sound : bool
        False once a round has failed or was interrupted. The model is then that of the finished
        rounds, but the scores may not be.
    """

    @as_lightgbm_errors()
    def __init__(
        self,
        options: SimpleNamespace,
        rows: Rows,
        earlier: Fitted | None,
        own: Trained | None,
        is_exposed: bool,
    ) -> None:
        self.options, self.rows, self.is_exposed = options, rows, is_exposed
        self.earlier = earlier if earlier is not None and earlier.n_rounds else None
        self.watched: list[Watched] = []
        self.is_sound = True
        self.threads = threads_of(options)
        own = own if own is not None and own.n_rounds else None
        if options.boosting == "rf" and _is_forest_for(self.earlier, rows):
            assert isinstance(self.earlier, Trained)
            own, self.earlier = self.earlier, None  # The new trees join its mean.
        self._columns = rows.features.columns if own is None else own.columns
        if self.earlier is not None and own is None:
            self._columns = self._columns.numbered_like(self.earlier.columns)
        targets = _targets_of(rows)
        self.objective = make_objective(vars(options), targets, rows.fields.get("position"))
        self._metrics = make_metrics(vars(options), self.objective)
        self._check_continues(own)
        self._rates = [] if own is None else list(own.rates)
        self._n_steps, self._loss = 0, _UsersLoss()
        self._own: Trained | None = None
        self._model: Fitted | None = None
        self._learner = self._make_learner(targets, own)
        self._n_bins, has_missing, ranges = summarise_bins(self._learner.data, options)
        self._seen = Seen(has_missing, ranges)
        scores = self._learner.scores.T
        self._scorer = Scorer("", targets, scores, self.objective, self._metrics, self.threads)

    @property
    def n_own_rounds(self) -> int:
        return len(self._rates)

    @property
    def n_rounds(self) -> int:
        return len(self._rates) + (0 if self.earlier is None else self.earlier.n_rounds)

    def own(self) -> Trained:
        """Return the rounds that were added to the earlier model."""
        if self._own is None:
            learnt = self._learner.latest()
            if learnt.schema is not self._columns.schema:
                learnt = replace(learnt, schema=self._columns.schema)
            learnt = learnt if self.rows.reading.use_missing else _missing_as_zero(learnt)
            if not self._rates:
                learnt = replace(learnt, base_score=np.zeros(learnt.n_outputs))
            categorical = sorted({*self.rows.reading.categorical, *self._columns.level_numbers})
            section = write_section(self.options)
            section["categorical_feature"] = ",".join(map(str, categorical))
            rates = tuple(self._rates[: learnt.n_rounds])
            self._own = Trained(learnt, self._columns, section, rates, self._seen)
        return self._own

    def model(self) -> Fitted:
        """Return all the rounds so far."""
        if self._model is None:
            if self.earlier is None:
                self._model = self.own()
            else:
                self._model = followed_by(self.earlier, self.own()) if self._rates else self.earlier
        return self._model

    def set_options(self, options: SimpleNamespace) -> bool:
        """Take parameters that differ in no more than the rate, or else return False."""
        if vars(options) | {"learning_rate": 0} != vars(self.options) | {"learning_rate": 0}:
            return False
        self.options, self._own, self._model = options, None, None
        return True

    def step(self, derivatives: Derivatives | None) -> bool:
        """Take a round, and return whether it found any split. Without one it may not be kept."""
        if derivatives is None and self.objective.name == CUSTOM:
            raise LightGBMError("Cannot update due to null objective function.")
        learner, options = self._learner, self.options
        if not self.n_rounds and not self._n_steps:
            for score in learner.settings.start[learner.settings.start != 0]:
                native_info(f"Start training from score {score:f}")
        self._loss.function, self.is_sound = derivatives, False
        try:
            learner.step(self._n_steps, options.learning_rate)
        finally:
            self._loss.function = None
        change = learner.booster.change  # type: ignore[union-attr]
        has_split = len(change.nodes) > len(change) or options.boosting == "rf"
        if has_split or not self._rates or options.boosting == "dart":
            self._rates.append(1.0 if options.boosting == "rf" else options.learning_rate)
            learner.finish_round()
            self._own = self._model = None
            for it in self.watched:
                learner.booster.rescore(it.matrix, it.offsets, it.scores)
        self._n_steps, self.is_sound = self._n_steps + 1, True
        if not has_split:
            native_warning(
                "Stopped training because there are no more leaves that meet the split requirements"
            )
        return has_split

    def best_constant(self) -> Trained | None:
        """Return the model to go on from if the first round has found no split from a start of 0.

        LightGBM then takes the best constant after all. Under a loss such as l1, every row would
        otherwise keep the same gradient, and no later round could split either.
        """
        has_offsets = "init_score" in self.rows.fields or self.earlier is not None
        if self.options.boost_from_average or has_offsets or self.objective.name == CUSTOM:
            return None
        own = self.own()
        if own.n_rounds != 1 or len(own.learnt.trees.nodes) > own.learnt.n_trees:
            return None
        best = self.objective.best_start()
        if own.learnt.base_score.any() or not best.any():
            return None
        return replace(own, learnt=replace(own.learnt, base_score=best))

    @as_lightgbm_errors()
    def watch(self, rows: Rows, kept: KeptScores) -> Watched:
        """Return validation rows with their scores. Those in ``watched`` are kept current."""
        targets, start = _targets_of(rows), self._learner.settings.start
        for name in set(self.options.metric).intersection(NAMES):
            check_labels(name, vars(self.options), targets)
        if self.objective.n_outputs > 1 and self._metrics:
            targets = replace(
                targets, values=self.objective.checked_values(targets.values, "label")
            )
        matrix = rows.features.read_by(self._columns).by_rows()
        if not self.rows.reading.use_missing:
            matrix = without_missing(self._columns.schema, matrix)
        matrix = private_copy(matrix) if self.is_exposed else matrix
        offsets = self._offsets_of(rows, start)
        scores = kept.scores(self._learner.latest(), matrix, self.threads, offsets, self._columns)
        scorer = Scorer("", targets, scores, self.objective, self._metrics, self.threads)
        return Watched(rows, matrix, offsets, scores, scorer)

    def score(self, watched: Watched | None) -> list[tuple[str, float, bool]]:
        """Return each metric's name, value and direction. None stands for the training rows."""
        if not self._metrics:
            return []
        scores = (self._scorer if watched is None else watched.scorer).score()
        return [(it.name, scores[it.name], it.higher_is_better) for it in self._metrics]

    def predictions(self, watched: Watched | None) -> Floats:
        """Return a copy of the predictions, for a user's metric."""
        scores = self._learner.scores.T if watched is None else watched.scores
        predictions = self.objective.response(np.array(scores, order="C"))
        return predictions.ravel() if self.objective.n_outputs == 1 else predictions

    def describe(self) -> None:
        """Log what LightGBM does of the training rows."""
        if not self._n_bins.any():
            native_warning(
                "There are no meaningful features which satisfy the provided configuration. "
                "Decreasing Dataset parameters min_data_in_bin or min_data_in_leaf and "
                "re-constructing Dataset might resolve this warning."
            )
        for negative, positive in getattr(self.objective, "counts", ()):
            native_info(f"Number of positive: {positive}, number of negative: {negative}")
        native_info(f"Total Bins {self._n_bins.sum()}")
        native_info(
            f"Number of data points in the train set: {self.rows.n_rows}, number of used features: "
            f"{np.count_nonzero(self._n_bins)}"
        )
        for name in self.options.metric:
            if name not in (*NAMES, CUSTOM):
                native_warning(f"Unknown metric: {name}")

    def _make_learner(self, targets: Targets, own: Trained | None) -> NewtonLearner:
        options, objective, rows = self.options, self.objective, self.rows
        previous = None
        if own is None:
            has_offsets = "init_score" in rows.fields or self.earlier is not None
            start = start_scores(vars(options), objective, has_offsets)
        else:
            previous, start, link = own.learnt, own.learnt.base_score, objective.link
            is_same = (previous.link, previous.objective) == (link, objective.name)
            if not is_same or previous.replaced_score is not None:  # A copy checks every tree.
                previous = replace(
                    previous, link=link, objective=objective.name, replaced_score=None
                )
        kept = rows.training_data(self._columns)
        data = replace(kept, base_margin=self._offsets_of(rows, start), queries=targets.queries)
        data.kept_blocks = kept.kept_blocks
        if self.is_exposed and options.boosting == "dart":  # It reads the table in every round.
            data.source = MemorySource(None, data.schema, private_copy(data.matrix))
        loss = self._loss if objective.name == CUSTOM else None
        settings = translate(options, data, start, rows.has_own_weights, loss)
        learner = NewtonLearner(settings, objective, data, targets, previous)
        isolation.bin_now(learner)
        kept.kept_blocks = data.kept_blocks
        sample = _sample_for(self._columns, rows)
        learner.attach(card_of_fit("boostcore.lightgbm", settings_of(options), sample))
        return learner

    def _offsets_of(self, rows: Rows, start: Floats) -> Floats | None:
        """Return the scores before this training's trees, unless they are ``start`` alone."""
        offsets = _init_score_of(rows, self.objective)
        if (earlier := self.earlier) is not None:
            matrix = rows.features.read_by(earlier.columns)
            scores = earlier.sums(0, earlier.n_rounds).scores(matrix, self.threads)
            offsets = scores if offsets is None else offsets + scores
        return None if offsets is None else offsets + start

    def _check_continues(self, own: Trained | None) -> None:
        is_forest = self.options.boosting == "rf"
        if self.earlier is not None and (is_forest or self.earlier.is_forest):
            raise ValueError(
                "boosting='rf' goes on only from a forest that was trained here on the same "
                "columns, and no other boosting goes on from a forest. Train all rounds at once."
            )
        if self.earlier is not None:
            _check_same_kinds(self.earlier.ensemble, self._columns)
        for model in (self.earlier, own):
            if model is not None and model.ensemble.n_outputs != self.objective.n_outputs:
                raise ValueError(
                    f"the model has {model.ensemble.n_outputs} tree(s) in a round, so it cannot go "
                    f"on with num_class={self.objective.n_outputs}"
                )


@as_lightgbm_errors()
def refitted(model: Fitted, options: SimpleNamespace, rows: Rows) -> Fitted:
    """Return the model whose leaves have moved towards their best values for other rows."""
    objective = make_objective(vars(options), _targets_of(rows), rows.fields.get("position"))
    if objective.name == CUSTOM:
        raise ValueError("Cannot refit due to null objective function.")
    if model.is_forest:
        raise ValueError("refit boosts the trees in turn, which does not suit boosting='rf'")
    file, threads = model.file, threads_of(options)
    if objective.n_outputs != file.n_outputs or not file.n_trees:
        raise ValueError(f"the model has no rounds of num_class={objective.n_outputs} to refit")
    offsets = _init_score_of(rows, objective)
    scores = np.zeros((file.n_outputs, rows.n_rows)) if offsets is None else offsets.T.copy()
    values = refit_leaves(
        objective,
        scores,
        leaves(model, 0, model.n_rounds, rows.features.read_by(model.columns), threads),
        np.split(file.trees.leaf_value, file.trees.leaf_starts[1:-1]),
        file.trees.shrinkage,
        tree_settings(options, model.columns.schema),
        options.refit_decay_rate,
        threads,
    )
    model = model.edited(file.with_leaf_values(np.concatenate(values)))
    if not isinstance(model, Trained):
        return model
    card = replace(model.learnt.card, sample=_sample_for(model.columns, rows), profile=None)
    return replace(model, learnt=model.learnt.with_card(card))


def _sample_for(columns: Columns, rows: Rows) -> RowSample:
    """Sample the rows as a `Model` will be given them, with their missing values unfilled."""
    if columns.zero_is_missing and columns.needs_recoding:  # Its trees will route the zeros.
        columns = replace(columns, zero_is_missing=())
    weights = rows.fields.get("weight")
    return sample_of(rows.features.read_by(columns), None if weights is None else weights > 0)


def _check_same_kinds(model: Ensemble, columns: Columns) -> None:
    """Refuse rows on which a column would be split both as amounts and as categories."""
    if model.n_features != len(columns.names):
        raise width_error(len(columns.names), model.n_features)
    splits = model.trees.nodes[model.trees.nodes["feature"] != LEAF]
    is_categorical = columns.schema.category_counts[splits["feature"]] > 0
    for position in splits["feature"][is_categorical != (splits["category_count"] > 0)]:
        if columns.schema.features.get(position, NUMBER).kind != "empty":
            raise ValueError(
                f"of init_model and the new rows, only one reads {columns.names[position]!r} as "
                "categories. Give the Dataset the categorical_feature that the model had."
            )


def _is_forest_for(model: Fitted | None, rows: Rows) -> bool:
    is_forest = isinstance(model, Trained) and model.is_forest
    return is_forest and model is not None and model.columns.reads_like(rows.features.columns)


def _targets_of(rows: Rows) -> Targets:
    """As in LightGBM, rows without labels have the label 0."""
    labels = rows.fields["label"] if "label" in rows.fields else np.zeros(rows.n_rows)
    return Targets(labels, rows.fields.get("weight"), None, queries_of(rows.fields))


def _init_score_of(rows: Rows, objective: Objective) -> Floats | None:
    scores = rows.fields.get("init_score")
    if scores is not None and scores.shape[1] != objective.n_outputs:
        raise ValueError(
            f"Number of class for initial score error: init_score has {scores.shape[1]} "
            f"column(s), but the model has {objective.n_outputs} output(s)"
        )
    return scores


def _missing_as_zero(model: Ensemble) -> Ensemble:
    nodes = model.trees.nodes.copy()
    is_numeric = (nodes["feature"] != LEAF) & (nodes["category_count"] == 0)
    nodes["missing_goes_left"][is_numeric] = nodes["threshold"][is_numeric] >= 0
    return replace(model, trees=replace(model.trees, nodes=nodes))
