"""An XGB estimator's Booster: the one that it hands out, saves, loads and shows to callbacks."""

import json
import math
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType, SimpleNamespace
from typing import Any, Self

import numpy as np

from boostcore.common.handle import record_of
from boostcore.data.declarations import check_missing
from boostcore.engine.base.trees import Trees
from boostcore.estimators.base import Classifier
from boostcore.interop.xgboost.document import parse_json
from boostcore.model.card.card import BLANK
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.training.loop import History, Log, Training
from boostcore.xgboost import callback
from boostcore.xgboost.booster import files
from boostcore.xgboost.booster.booster import Booster, booster_of
from boostcore.xgboost.booster.driving import Relay
from boostcore.xgboost.booster.state import Origin, State
from boostcore.xgboost.checks.errors import as_xgboost_error
from boostcore.xgboost.checks.leniency import TABLE, read_options
from boostcore.xgboost.fitting import BoostingLearner, boost
from boostcore.xgboost.matrix.categories import spare_levels
from boostcore.xgboost.matrix.tables import types_by_schema, types_of
from boostcore.xgboost.wrappers.keywords import NOT_FOR_TRAIN, Keywords

NOTED = ("attributes", "feature_names", "feature_types", "spare_levels", "n_rounds")
# The model decides these, whatever the estimator's parameters have since become.
OF_THE_MODEL = (
    "objective",
    "num_class",
    "booster",
    "num_parallel_tree",
    "multi_strategy",
    "base_score",
)
# A fit that continues a Booster takes the other parameters from it, unless it has its own.
NOT_INHERITED = {"objective", "num_class", "base_score", "updater", "n_jobs", "device", "verbosity"}


class HasBooster(Keywords):
    """Keeps what a Booster has beyond ``model_``, and makes the Booster when it is asked for.

    ``_surplus`` holds the rounds that early stopping dropped from ``model_``, and ``_notes`` the
    booster's attributes, names and types. ``_inherited`` has the parameters that came from the
    model that was continued or loaded. Pickles of earlier releases have none of them.
    """

    _history: History
    _best_round: int | None
    _best_score: float | None
    _surplus: Model | None = None
    _notes: dict[str, Any] | None = None
    _inherited: Mapping[str, Any] = MappingProxyType({})
    _booster: Booster | None = None

    def get_booster(self) -> Booster:
        """Return the model as a Booster, which as in XGBoost has the rounds after the best too.

        It is the same object until the next ``fit``, and the estimator follows it if it takes more
        rounds, loads another model, or is given other ``feature_names`` or a ``best_iteration``.
        """
        if self._booster is None:
            state = State()
            state.set_params(self._params_with(self._inherited))
            files.hold_model(state, self._with_surplus())
            state.attributes = _best_as_attributes(self._best_round, self._best_score)
            notes = dict(self._notes or {})
            state.attributes |= notes.pop("attributes", {})
            state.origin = Origin(*origin) if (origin := notes.pop("origin", None)) else None
            vars(state).update(notes)
            self._follow(booster_of(state))
        assert self._booster is not None
        return self._booster

    @property
    def _Booster(self) -> Booster:
        """XGBoost's private name for it, which programs set to wrap a trained Booster."""
        return self.get_booster()

    @_Booster.setter
    def _Booster(self, booster: Booster) -> None:
        self._adopt(record_of(booster), {})
        self._inherited = _heritable(record_of(booster))
        self._follow(booster)

    def set_params(self, **params: Any) -> Self:
        super().set_params(**params)
        if "missing" in params and self.__sklearn_is_fitted__():
            with suppress(TypeError, ValueError):  # As in XGBoost, it applies to predictions too.
                self.model_ = Model(
                    _with_missing(self._ensemble(), check_missing(params["missing"]))
                )
        if self._booster is not None:
            given = self._params_with(self._inherited)
            with suppress(ValueError):  # Only the next fit judges the values.
                changed = {name: it for name, it in given.items() if name not in OF_THE_MODEL}
                record_of(self._booster).set_params(changed, adds_metrics=False)
        return self

    set_params.__doc__ = Keywords.set_params.__doc__

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Write ``model_`` in XGBoost's format.

        XGBoost reads the file as its own. The file also holds the model in float64, with its
        labels, names and levels, so `load_model` restores every prediction to the last bit.

        Parameters
        ----------
        fname : str or path
            JSON if the name ends in ``.json``, otherwise UBJSON. An existing file is replaced in
            one step, so it stays whole if saving fails.

        Raises
        ------
        ValueError
            If XGBoost cannot express the model. ``model_.save`` takes every model.

        Warns
        -----
        UserWarning
            If float32 is too coarse for the model, so that XGBoost will refuse the file, and
            wherever `boostcore.interop.to_xgboost` warns.
        """
        whole = record_of(self.get_booster())
        is_cut = self._surplus is not None
        state = whole.of_rounds(range(self._ensemble().n_rounds)) if is_cut else whole.copied()
        note = json.dumps({"_estimator_type": self._get_type()})
        state.attributes = whole.attributes | {"scikit_learn": note}
        files.save(state, fname)

    def load_model(self, fname: str | os.PathLike[str] | bytes | bytearray) -> None:
        """Become fitted with a model that XGBoost or `save_model` wrote.

        Of the parameters, ``booster``, ``objective`` and ``missing`` follow the file, and so does
        ``feature_types`` if an array had categories. If loading fails, the estimator stays as it
        was.

        Parameters
        ----------
        fname : str, path or bytes
            A JSON or UBJSON file, or its contents.

        Raises
        ------
        ValueError
            If the model is damaged, or uses something that boostcore cannot express.
        TypeError
            If it is the model of another kind of estimator.
        """
        state, missing = State(), check_missing(self._given()["missing"])
        with as_xgboost_error(FileNotFoundError):
            files.load(state, fname, None if math.isnan(missing) else missing)
            note = parse_json(state.attributes.pop("scikit_learn", "{}"), "'scikit_learn'").entries
        if note.get("_estimator_type") not in (None, self._get_type()):
            raise TypeError(
                f"{type(self).__name__} cannot hold a model of a {note['_estimator_type']}"
            )
        self._adopt(state, {}, sets_parameters=True)
        self._inherited = _heritable(state)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if (booster := state.pop("_booster", None)) is not None:
            state["_notes"] = _notes_of(record_of(booster))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_Booster" not in state:
            return super().__setstate__(state)
        # This is a pickle of XGBoost's own estimator. Before 1.6, it kept the labels too.
        own = {it.name for it in self._parameters} | {"kwargs"}
        fitted = {"_Booster", "_le", "_features_count", "best_iteration", "best_score"}
        super().__setstate__(
            {
                key: it
                for key, it in state.items()
                if key in own or not (key in fitted or key[-1] == "_")
            }
        )
        held = record_of(state["_Booster"]).copied()
        model = _with_missing(held.model, check_missing(state.get("missing")))
        if model.classes is not None and np.shape(state.get("classes_", ())) == model.classes.shape:
            model = replace(model, classes=np.asarray(state["classes_"]))
        origin = held.origin
        held.hold(model, held.n_rounds)
        held.origin = origin
        history = state.get("evals_result_") or {}
        self._adopt(held, {name: dict(metrics) for name, metrics in history.items()})

    def _get_type(self) -> str:
        return "classifier" if isinstance(self, Classifier) else "regressor"

    def _inherit(self, options: SimpleNamespace, xgb_model: Any) -> dict[str, Any]:
        """Set the options that are left open to those of a continued Booster, and return them."""
        if isinstance(xgb_model, str | os.PathLike | bytes | bytearray):
            with suppress(ValueError):  # A file has the settings of its objective.
                xgb_model = Booster(model_file=xgb_model)
        elif isinstance(xgb_model, HasBooster):
            xgb_model = xgb_model.get_booster()
        if not isinstance(xgb_model, Booster):
            return {}
        given = _heritable(record_of(xgb_model))
        chosen = {name: it for name, it in given.items() if self._is_left_open(name)}
        checked = vars(read_options(chosen, warns=False))
        inherited = {name: checked[name] for name in chosen}
        vars(options).update(inherited)
        return inherited

    def _params_with(self, inherited: Mapping[str, Any]) -> dict[str, Any]:
        """Return a Booster's parameters: the estimator's own, and else the ``inherited`` ones."""
        still_open = {name: it for name, it in inherited.items() if self._is_left_open(name)}
        return self._booster_params() | still_open

    def _boost(
        self,
        options: SimpleNamespace,
        learner: BoostingLearner,
        callbacks: Sequence[Any],
        inherited: dict[str, Any],
        table: Any = None,
    ) -> Self:
        """Run a fit that is set up, and become fitted. ``table`` holds its training rows."""
        theirs = [it for it in callbacks if isinstance(it, callback.TrainingCallback)]
        ours = [it for it in callbacks if not isinstance(it, callback.TrainingCallback)]
        view = View(theirs, self._params_with(inherited)) if theirs else None
        model, intercept, run = boost(
            options, learner, options.n_estimators, ours + [view] * bool(view)
        )
        whole, best, notes = learner.latest(), (run.best_iteration, run.best_score), {}
        if view is not None:
            state = record_of(view.model)
            whole, notes = state.model, _notes_of(state)
            state.hold(whole, state.n_rounds)  # A callback may keep this booster.
            if run.best_round is None:
                best = _best_of(state)
                model = _up_to(whole, best[0])
        types = None if model.schema.names is None else types_of(table)
        types = types if len(types or ()) == model.n_features else None
        if options.feature_types or types:
            notes["feature_types"] = types_by_schema(model.schema, options.feature_types or types)
        notes["spare_levels"] = spare_levels(table, model.schema)
        notes.pop("n_rounds", None)
        if model.coefficients is not None:
            notes["n_rounds"] = run.n_rounds if run.best_round is None else run.best_round + 1
        # Under dropout, later rounds have rescaled the trees that the best model has.
        surplus = None if options.rate_drop or options.one_drop else _surplus(whole, model)
        found = {"intercept_": intercept, "_history": run.history, "_inherited": inherited}
        return self._become(model, surplus, best, notes, **found)

    def _adopt(self, state: State, history: History, sets_parameters: bool = False) -> None:
        """Become fitted with a booster's model."""
        whole, best = (
            self._suited(self._with_own_missing(files.named_model(state))),
            _best_of(state),
        )
        model = _up_to(whole, best[0])
        start = model.base_score
        if model.coefficients is None and model.link in ("logistic", "exp"):
            start = model.response(start[None])[0]
        parameters = self._parameters_of(model, state) if sets_parameters else {}
        # XGBoost 1 names a best round without early stopping too, but then gives no score.
        best = (None, None) if best[1] is None and model is whole else best
        given = {"intercept_": start.copy(), "_history": history, **parameters}
        self._become(model, _surplus(whole, model), best, _notes_of(state), **given)

    def _become(
        self,
        model: Ensemble,
        surplus: Model | None,
        best: tuple[int | None, float | None],
        notes: dict[str, Any],
        **attributes: Any,
    ) -> Self:
        if self._booster is not None:
            record_of(self._booster).on_change = None
        attributes |= {"_best_round": best[0], "_best_score": best[1], "_booster": None}
        # Every fit sets the same attributes. Any others are those of a user's subclass, and stay.
        self.__dict__.update(attributes, model_=Model(model), _surplus=surplus, _notes=notes)
        return self

    def _follow(self, booster: Booster) -> None:
        """Keep a booster, and take its model whenever that changes."""
        self._booster, owner = booster, weakref.WeakMethod(self._on_change)
        record_of(booster).on_change = _telling(owner)

    def _on_change(self, state: State) -> None:
        booster = self._booster
        assert booster is not None
        self._adopt(state, self._history)
        self._follow(booster)

    def _with_surplus(self) -> Ensemble:
        model = self._ensemble()
        if self._surplus is None:
            return model
        return replace(model, trees=Trees.join([model.trees, record_of(self._surplus).trees]))

    def _with_own_missing(self, model: Ensemble) -> Ensemble:
        """Give the parameter ``missing`` to a model of a DMatrix, which holds no such number."""
        if model.schema.absent_is_missing and math.isnan(model.schema.missing):
            return _with_missing(model, check_missing(self._given()["missing"]))
        return model

    def _suited(self, model: Ensemble) -> Ensemble:
        """Return the model as this kind of estimator would have trained it."""
        is_classifier = isinstance(self, Classifier)
        gives_odds = model.objective in ("binary:logitraw", "binary:logistic", "reg:logistic")
        if is_classifier and model.classes is None and (gives_odds or model.link == "step"):
            classes = np.arange(2) if model.n_outputs == 1 else None  # several are labels
            return replace(model, link="logistic" if gives_odds else "step", classes=classes)
        if is_classifier and model.classes is None and model.link == "softmax":
            return replace(model, classes=np.arange(model.n_outputs))
        wants_classes = str(self._given()["objective"]).startswith("multi:")
        if (
            model.classes is None
            if is_classifier
            else model.link == "softmax" and not wants_classes
        ):
            raise TypeError(f"{type(self).__name__} cannot hold a model of {model.objective}")
        return model

    def _parameters_of(self, model: Ensemble, state: State) -> dict[str, Any]:
        parameters: dict[str, Any] = {}
        if (model.coefficients is not None) != (self._given()["booster"] == "gblinear"):
            parameters["booster"] = "gbtree" if model.coefficients is None else "gblinear"
        if not math.isnan(model.schema.missing):
            parameters["missing"] = model.schema.missing
        # An array has no types of its own, so the next fit needs to be told them too.
        if model.schema.names is None and model.category_counts.any():
            parameters["feature_types"] = state.feature_types
        # A loss that we predict with but do not train leaves the parameter alone.
        with suppress(ValueError):
            objective = state.params.get("objective", model.objective)
            parameters["objective"] = self._parameters["objective"].read(objective)
        return parameters


class View(Relay):
    """Shows an estimator's fit to XGBoost's kind of callbacks, as a Booster."""

    def __init__(self, callbacks: Sequence[Any], params: dict[str, Any]) -> None:
        super().__init__(callbacks, Booster(params))
        self._state = record_of(self.model)

    def before_training(self, model: Training) -> Training:
        run = record_of(model)
        files.hold_model(self._state, run.only_learner().latest())
        self._state.run = run
        self._catch_up(model)
        return super().before_training(model)

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        self._catch_up(model)
        return super().after_iteration(model, epoch, evals_log)

    def _catch_up(self, model: Training) -> None:
        self._state.n_rounds = model.num_boosted_rounds()
        self._state.attributes |= _best_as_attributes(model.best_iteration, model.best_score)


def _heritable(state: State) -> dict[str, Any]:
    names = {it.name for it in TABLE} - NOT_INHERITED - NOT_FOR_TRAIN
    return {name: it for name, it in state.params.items() if name in names}


def _with_missing(model: Ensemble, missing: float) -> Ensemble:
    """Return a model that reads this number as missing."""
    if repr(model.schema.missing) == repr(missing):
        return model
    return replace(model, schema=replace(model.schema, missing=missing))


def _telling(owner: "weakref.WeakMethod[Any]") -> Callable[[State], None]:
    return lambda state: (method := owner()) and method(state)


def _best_as_attributes(best_round: int | None, best_score: float | None) -> dict[str, str]:
    if best_round is None:
        return {}
    return {"best_iteration": str(best_round), "best_score": str(best_score)}


def _best_of(state: State) -> tuple[int | None, float | None]:
    number, score = map(state.attributes.get, ("best_iteration", "best_score"))
    if number is not None and not number.isdecimal():
        raise ValueError(f"the attribute best_iteration is {number!r}, which is no round")
    return None if number is None else int(number), None if score is None else float(score)


def _notes_of(state: State) -> dict[str, Any]:
    notes = {name: getattr(state, name) for name in NOTED}
    return notes | {
        "attributes": dict(state.attributes),
        "origin": state.origin and (*state.origin,),
    }


def _up_to(model: Ensemble, last_round: int | None) -> Ensemble:
    if last_round is None or last_round + 1 >= model.n_rounds:
        return model
    return replace(model, trees=model.trees.slice(0, (last_round + 1) * model.trees_per_round))


def _surplus(whole: Ensemble, model: Ensemble) -> Model | None:
    if whole.n_trees <= model.n_trees:
        return None
    return Model(replace(whole, trees=whole.trees.slice(model.n_trees, whole.n_trees), card=BLANK))
