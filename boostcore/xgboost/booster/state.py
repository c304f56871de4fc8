"""The record behind a Booster: its parameters, its notes, and its model as it grows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import Trees
from boostcore.interop.xgboost.columns import Levels
from boostcore.learners.newton.kept_scores import KeptScores
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.parameters.domains import NON_NEGATIVE, Words
from boostcore.parameters.shared import N_JOBS
from boostcore.training.loop import Run, Training
from boostcore.xgboost.booster.fit import Fit, Loss, Watched, make_scorer, score_anew
from boostcore.xgboost.checks import leniency
from boostcore.xgboost.checks.errors import XGBoostError, as_xgboost_error
from boostcore.xgboost.checks.unused import without_unused
from boostcore.xgboost.config import get_config
from boostcore.xgboost.fitting import is_revision
from boostcore.xgboost.matrix import tables
from boostcore.xgboost.matrix.categories import spare_levels
from boostcore.xgboost.matrix.rows import Rows
from boostcore.xgboost.translation import with_defaults


class Origin(NamedTuple):
    """The file of XGBoost's that a model was read from, and which of its trees the model has.

    XGBoost numbers nodes and categories in its own way, which dumps and leaf numbers must keep.
    """

    data: bytes
    trees: tuple[int, ...] | None = None  # None stands for all


@dataclass(eq=False)
class State:
    """Everything that a `Booster` knows.

    Attributes
    ----------
    params : dict
        As they were given, but by their main names. They are checked when a round needs them.
    attributes : dict of str to str
    spare_levels : dict
        By feature, the declared levels that no training row had. Files and dumps number them too.
    n_rounds : int
        The number of rounds, which a linear model does not hold itself.
    revised : Ensemble or None
        The model whose rounds ``process_type="update"`` has begun to take over.
    cached : Rows or None
        The rows that give a booster without any round its columns.
    fit : Fit or None
        The learner of the last round, while it may serve the next.
    run : Run or None
        An estimator's fit, while this booster shows it to callbacks.
    is_reported : bool
        Whether the warning about parameters that are not used has had its turn.
    on_change : callable or None
        It is told when the model, its names or its best round have changed.
    kept : mapping
        What spares a later learner most of the scoring of each validation table.
    """

    params: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    feature_names: list[str] | None = None
    feature_types: list[str] | None = None
    spare_levels: Levels = field(default_factory=dict)
    n_rounds: int = 0
    origin: Origin | None = None
    revised: Ensemble | None = None
    cached: Rows | None = None
    fit: Fit | None = None
    run: Run | None = None
    is_reported: bool = False
    on_change: Callable[["State"], None] | None = None
    kept: WeakKeyDictionary[Rows, KeptScores] = field(default_factory=WeakKeyDictionary)
    _model: Ensemble | None = None
    _options: SimpleNamespace | None = None
    _reading: tuple[Schema, float, Schema] | None = None

    @property
    def has_model(self) -> bool:
        """Whether there is a model, or anything to make one of."""
        return any(it is not None for it in (self._model, self.fit, self.run, self.cached))

    @property
    def model(self) -> Ensemble:
        """The model of all finished rounds."""
        if self.run is not None:
            return self.run.only_learner().latest()
        if self.fit is None and self._model is None:
            if self.cached is None:
                raise XGBoostError("this Booster has no model yet; train it, or call load_model")
            # Whoever predicts before the first round is about to bring gradients of their own.
            self.prepare(self.cached, is_custom=True)
        model = self._model if self.fit is None else self.fit.model()
        assert model is not None
        return model

    @property
    def n_jobs(self) -> int | None:
        """The most threads for predicting."""
        if (given := self.params.get("n_jobs")) is None:
            return get_config()["nthread"] or None
        return given if type(given) is int else N_JOBS.read(leniency.from_text(N_JOBS, given))

    def hold(self, model: Ensemble, n_rounds: int | None = None) -> None:
        """Take a model, and the parameters that follow from it, in place of any other."""
        self._model, self.fit, self.run, self.origin, self._options = model, None, None, None, None
        self.cached = self.revised = None
        self.n_rounds = model.n_rounds if n_rounds is None else n_rounds
        self.params = {
            name: value for name, value in self.params.items() if name != "base_score"
        } | _params_of(model, self.params)

    def reading(self, missing: float) -> Schema:
        """Return the model's schema for a table by position. The last one is remembered."""
        schema, kept = self.model.schema, self._reading
        if kept is None or kept[0] is not schema or repr(kept[1]) != repr(missing):
            kept = self._reading = schema, missing, tables.by_position(schema, missing)
        return kept[2]

    def set_params(self, given: Mapping[str, Any], adds_metrics: bool = True) -> None:
        """Change parameters. As in XGBoost, a metric is added to those that there are."""
        values = {name: it for name, it in leniency.by_main_name(given).items() if it is not None}
        if "eval_metric" in values:
            with as_xgboost_error(TypeError):
                named = Words().read("eval_metric", values["eval_metric"])
            before = self.params.get("eval_metric", ()) if adds_metrics else ()
            values["eval_metric"] = list(dict.fromkeys([*before, *named]))
        changed = {name for name in values if not _is_same(values[name], self.params.get(name))}
        if self.run is not None:
            Training(self.run).set_param({name: values[name] for name in changed})
        elif changed == {"learning_rate"} and self._options is not None:
            rate = leniency.from_text(leniency.TABLE["learning_rate"], values["learning_rate"])
            with as_xgboost_error(TypeError):
                self._options.learning_rate = NON_NEGATIVE.read("learning_rate", rate)
        elif changed:
            self.release()
            self._options = None
            self.is_reported &= changed <= self.params.keys()
        self.params |= values

    def options(self, is_custom: bool = False, warns: bool = True) -> SimpleNamespace:
        """Return the checked parameters. Those that are not used are reported once."""
        if self._options is not None:
            return self._options
        given, warns = dict(self.params), warns and not self.is_reported
        with as_xgboost_error(TypeError):
            options = leniency.read_options(given, warns=warns)
            if "objective" not in given and (options.num_class or 0) > 1:
                options.objective = "multi:softmax"
            options = with_defaults(without_unused(options, is_custom, warns))
            options.num_target = int(given.get("num_target", 1))
        self.is_reported |= warns
        return options

    def prepare(self, rows: Rows, is_custom: bool) -> Fit:
        """Return a learner that can take the next round on these rows."""
        if self.run is not None:
            raise XGBoostError("a callback cannot add rounds to the model of an estimator's fit")
        if self.fit is None or not self.fit.suits(rows, is_custom):
            self.release()
            if rows.max_bin is not None and self.params.get("tree_method") != "exact":
                self.params.setdefault("max_bin", rows.max_bin)
            self._options = None
            options = self.options(is_custom)
            with as_xgboost_error():
                self.fit = Fit(options, rows, self._model, is_custom, self.revised)
            self.spare_levels = self.spare_levels | spare_levels(rows.table, self.fit.schema)
            self.params.setdefault("objective", options.objective)
            self._options = options
        return self.fit

    def advance(self, rows: Rows, loss: Loss | None) -> None:
        """Add a round. If that fails, the model stays as it was."""
        fit = self.prepare(rows, loss is not None)
        try:
            fit.step(self.options().learning_rate, loss)
        except BaseException:
            self.release()  # The learner's scores may be halfway.
            raise
        self.n_rounds, self.origin, self.cached = self.next_round(fit) + 1, None, None
        self.revised = (self.revised or self._model) if is_revision(fit.options) else None
        self.announce_change()

    def next_round(self, fit: Fit) -> int:
        """Return the number of the round that a fit takes next. A revision starts again at 0."""
        return 0 if is_revision(fit.options) and self.revised is None else self.n_rounds

    def announce_change(self) -> None:
        """Tell the estimator that follows this booster, if there is one."""
        if self.on_change is not None:
            self.on_change(self)

    def release(self, keeps_start: bool = False) -> None:
        """Let go of the learner. One that took no round is forgotten, unless ``keeps_start``."""
        if (fit := self.fit) is not None:
            if fit.n_rounds or (keeps_start and self._model is None):
                self._model, self.cached = fit.model(), None
            self.fit = None

    def raw_scores(self, rows: Rows) -> Floats:
        """Return the raw scores of rows that will be asked for again. They must not be changed."""
        return self._watch(rows).scores

    def _watch(self, rows: Rows) -> Watched:
        kept = self.kept.setdefault(rows, KeptScores())
        if self.fit is not None:
            return self.fit.watch(rows, kept)
        return score_anew(self.model, rows, self.n_jobs, kept)

    def measure(self, rows: Rows, name: str) -> dict[str, float]:
        """Return the value of each built-in metric."""
        options, fit = self.options(warns=False), self.fit
        if not options.eval_metric and options.disable_default_eval_metric:
            return {}
        if fit is None:
            return make_scorer(options, None, rows, name, self.raw_scores(rows)).score()
        if (watched := self._watch(rows)).scorer is None:
            watched.scorer = make_scorer(options, fit.learner.objective, rows, name, watched.scores)
        return watched.scorer.score()

    def adopt_columns(self, rows: Rows) -> None:
        """Take the names and types of a table if there are none yet, and otherwise check them."""
        if self.feature_names is None:
            self.feature_names = rows.names
        tables.check_names(self.feature_names, rows.names)
        if self.feature_types is None:
            self.feature_types = rows.types

    def copied(self) -> "State":
        """Return a state that shares nothing that can change, and has no learner."""
        copy = State(dict(self.params), dict(self.attributes), self.feature_names)
        copy.feature_types, copy.spare_levels = self.feature_types, self.spare_levels
        if self.has_model and (self._model or self.run or self.n_rounds):
            copy.hold(self.model, self.n_rounds)
            copy.params, copy.origin = dict(self.params), self.origin
        return copy

    def of_rounds(self, rounds: range) -> "State":
        """Return a copy that has only these rounds of trees."""
        copy, model = self.copied(), self.model
        size = model.trees_per_round
        if rounds.step == 1:
            trees = model.trees.slice(rounds.start * size, rounds.stop * size)
        else:
            trees = Trees.join([model.trees.slice(it * size, (it + 1) * size) for it in rounds])
        copy.hold(replace(model, trees=trees))
        if (origin := self.origin) is not None:
            numbers = origin.trees or range(model.n_trees)
            kept = (numbers[it * size + place] for it in rounds for place in range(size))
            copy.origin = origin if len(trees) == model.n_trees else Origin(origin.data, (*kept,))
        for name in ("best_iteration", "best_score"):
            copy.attributes.pop(name, None)
        return copy


def _is_same(first: Any, second: Any) -> bool:
    return first is second or (isinstance(first, str | int | float) and first == second) is True


def _params_of(model: Ensemble, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters that further rounds of a model must have."""
    params: dict[str, Any] = {"num_class": model.n_outputs if model.link == "softmax" else 0}
    is_softmax = given.get("objective") == "multi:softmax" and model.link == "softmax"
    if model.objective in OBJECTIVES and not is_softmax:
        params["objective"] = model.objective
    if model.coefficients is not None:
        return params | {"booster": "gblinear"}
    if given.get("booster") == "gblinear":
        params["booster"] = "gbtree"
    if model.n_trees:
        width = model.trees.leaf_width
        params["num_parallel_tree"] = max(1, model.trees_per_round * width // model.n_outputs)
        params["multi_strategy"] = "multi_output_tree" if width > 1 else "one_output_per_tree"
    return params
