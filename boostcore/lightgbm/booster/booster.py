"""LightGBM's Booster: a model that predicts, and trains round by round while it has a Dataset."""

import copy
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from boostcore.common.handle import record_of
from boostcore.common.messages import show
from boostcore.interop.lightgbm.parse import parse_model, read_model
from boostcore.lightgbm.booster import prediction
from boostcore.lightgbm.booster.fitted import Fitted, Loaded, Trained
from boostcore.lightgbm.booster.inspection import Inspection
from boostcore.lightgbm.booster.session import Session, refitted
from boostcore.lightgbm.booster.state import BoosterState
from boostcore.lightgbm.callback import EvalResult
from boostcore.lightgbm.data.dataset import Dataset, rows_of, training_rows
from boostcore.lightgbm.data.rows import DATASET_PARAMETERS, is_auto
from boostcore.lightgbm.errors import LightGBMError, as_lightgbm_errors
from boostcore.lightgbm.log import log_warning
from boostcore.lightgbm.objectives import CUSTOM
from boostcore.lightgbm.parameters.aliases import canonical_name, find_value, overridden, without
from boostcore.lightgbm.parameters.reading import read_options, read_section, with_defaults
from boostcore.lightgbm.parameters.translation import threads_of

# What `reset_parameter` cannot change.
_FIXED = ("boosting", "num_class", "use_missing", "zero_as_missing", "categorical_feature")
_DATASETS = ("train_set", "valid_sets")


class Booster(Inspection):
    """A model. Give it rows to train on, a file or the text of one.

    Parameters
    ----------
    params : dict, optional
        The parameters of the training.
    train_set : Dataset, optional
        The rows that `update` trains on.
    model_file : str or path, optional
        A file from `save_model`, ours or LightGBM's.
    model_str : str, optional
        The text of such a file.

    Attributes
    ----------
    params : dict
    best_iteration : int
        The number of rounds that early stopping chose. Unless it is positive, all rounds count.
    best_score : dict
        The scores of that round or of the last, by set and then by metric.
    """

    params: dict[str, Any]
    best_score: dict[str, dict[str, float]]
    train_set: Dataset
    valid_sets: list[Dataset]
    name_valid_sets: list[str]

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        # `train`, `refit` and pickles give a Booster its model without the constructor.
        booster = super().__new__(cls)
        vars(booster).update(_record=BoosterState(), _train_data_name="training")
        booster.params, booster.best_iteration, booster.best_score = {}, -1, {}
        booster.name_valid_sets = []
        return booster

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: Any = None,
        model_str: str | None = None,
    ) -> None:
        if train_set is not None:
            start_training(self, params or {}, train_set, None, is_exposed=True)
            return
        if model_file is not None:
            self._record.hold(read_file(model_file))
        elif model_str is not None:
            self.model_from_string(model_str)
        else:
            raise TypeError(
                "Need at least one training dataset or model file or model string to create "
                "Booster instance"
            )
        if params:
            source = "string" if model_file is None else "file"
            log_warning(f"Ignoring params argument, using parameters from model {source}.")
        self.params = self._get_loaded_param()

    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        data_has_header: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Predict values, or the probabilities of the positive class or of all classes.

        Parameters
        ----------
        data : array, data frame, sparse matrix or path
            A frame holds the values of categories, and an array their numbers.
        start_iteration : int, default=0
            The first round to use. Only round 0 holds the starting score.
        num_iteration : int, optional
            The number of rounds to use; 0 or less uses all. From round 0, the default is
            `best_iteration`.
        raw_score : bool, default=False
            Return the sums of the leaves.
        pred_leaf : bool, default=False
            Return the leaf that each row reaches in each tree.
        pred_contrib : bool, default=False
            Return for each class the features' SHAP values, and after them their base value.
        data_has_header : bool, default=False
            Whether a file's first line names its columns.
        validate_features : bool, default=False
            Refuse a frame unless it has the training columns in their order.
        **kwargs
            Parameters, such as ``num_threads`` and ``pred_early_stop``.

        Returns
        -------
        ndarray
            For the SHAP values of a sparse table, a sparse matrix, or a list of one for each class.
        """
        if type(data) is np.ndarray and data.ndim == 2 and not len(data):
            flags = start_iteration, num_iteration, raw_score, pred_leaf, pred_contrib
            return self.predict(np.zeros((1, data.shape[1])), *flags, **kwargs)[:0]
        model, options = self._record.model, prediction.read_prediction_options(kwargs)
        if num_iteration is None:
            num_iteration = self.best_iteration if start_iteration <= 0 else -1
        start, stop = model.range_of(start_iteration, num_iteration)
        if validate_features:
            prediction.check_names(model, data)
        matrix = prediction.read_table(model, data, data_has_header, options)
        if pred_contrib:
            n_jobs = prediction.n_jobs_of(options)
            return prediction.contributions(model.sums(start, stop), matrix, data, n_jobs)
        if pred_leaf:
            return prediction.leaves(model, start, stop, matrix, threads_of(options))
        scores = prediction.raw_scores(model.sums(start, stop), matrix, options)
        if not raw_score:
            scores = model.respond(scores, stop - start)
        return scores.ravel() if scores.shape[1] == 1 else scores

    def update(
        self, train_set: Dataset | None = None, fobj: Callable[..., Any] | None = None
    ) -> bool:
        """Take one round.

        Parameters
        ----------
        train_set : Dataset, optional
            Other rows to train on from now on.
        fobj : callable, optional
            ``fobj(raw_scores, train_set)`` returns the gradients and hessians of a custom loss.

        Returns
        -------
        bool
            True if no split was found.
        """
        state = self._record
        session = state.training()
        rows = self.train_set if train_set is None else _checked("Training", train_set)
        if record_of(rows).rows is not session.rows:
            state.restart(rows=rows_of(rows))
        self.train_set = rows
        if fobj is not None and state.training().objective.name != CUSTOM:
            self.reset_parameter({"objective": "none"})
        session = state.training()
        has_split = session.step(None if fobj is None else lambda scores: fobj(scores, rows))
        if not has_split and (constant := session.best_constant()) is not None:
            state.restart(own=constant)
        return not has_split

    def rollback_one_iter(self) -> Self:
        """Remove the last round, unless it belongs to the model that the training went on from."""
        session = self._record.session
        if session is not None and session.n_own_rounds:
            self._record.restart(own=session.own().first_rounds(session.n_own_rounds - 1))
        return self

    def reset_parameter(self, params: Mapping[str, Any]) -> Self:
        """Change parameters for the rounds to come."""
        state = self._record
        if state.can_train:
            session = state.training()
            options = read_options(overridden(self.params, params), warns=False)
            with_defaults(params, warns=True)
            # As in LightGBM, the metrics stay those of the first objective.
            if "metric" not in map(canonical_name, params):
                options.metric = session.options.metric
            for name in _FIXED:
                if getattr(options, name) != getattr(session.options, name):
                    raise LightGBMError(f"Cannot change {name} during training")
            if not session.set_options(options):
                state.restart(options)
        self.params = overridden(self.params, params)
        return self

    def add_valid(self, data: Dataset, name: str) -> Self:
        """Add rows for `eval_valid` to score."""
        self._record.scores_of(_checked("Validation", data))
        self.valid_sets.append(data)
        self.name_valid_sets.append(name)
        return self

    def set_train_data_name(self, name: str) -> Self:
        """Name the training rows in scores."""
        self._train_data_name = name
        return self

    def eval(self, data: Dataset, name: str, feval: Any = None) -> list[EvalResult]:
        """Score some rows, which become a validation set if they are none yet.

        Parameters
        ----------
        data : Dataset
        name : str
            What the results call them.
        feval : callable or list of callable, optional
            ``feval(predictions, data)`` returns (name, score, whether higher is better), or a list
            of those. Under a custom loss it gets raw scores.
        """
        if not isinstance(data, Dataset):
            raise TypeError("Can only eval for Dataset instance")
        session = self._record.training()
        if data is not self.train_set and data not in self.valid_sets:
            self.add_valid(data, name)
        watched = self._record.scores_of(data)
        results = [EvalResult(name, *score) for score in session.score(watched)]
        for function in [feval] if callable(feval) else feval or ():
            if function is not None:
                results += _as_results(name, function(session.predictions(watched), data))
        return results

    def eval_train(self, feval: Any = None) -> list[EvalResult]:
        """Score the training rows, as `eval` does."""
        self._record.training()
        return self.eval(self.train_set, self._train_data_name, feval)

    def eval_valid(self, feval: Any = None) -> list[EvalResult]:
        """Score each validation set, as `eval` does."""
        sets = zip(getattr(self, "valid_sets", ()), self.name_valid_sets, strict=False)
        return [result for data, name in sets for result in self.eval(data, name, feval)]

    def refit(
        self,
        data: Any,
        label: Any,
        decay_rate: float = 0.9,
        reference: Dataset | None = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        dataset_params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> "Booster":
        """Return a Booster with the same splits, whose leaves are fitted to other rows.

        Parameters
        ----------
        data, label, reference, weight, group, init_score, feature_name, categorical_feature
            As for `Dataset`, which also gets ``dataset_params`` and ``free_raw_data``.
        decay_rate : float, default=0.9
            The share of a leaf's old value in its new one.
        validate_features, **kwargs
            As for `predict`.
        """
        model = self._record.model
        if validate_features:
            prediction.check_names(model, data)
        params = overridden(overridden(self.params, kwargs), dataset_params or {})
        named = find_value("categorical_feature", params)
        params = without("categorical_feature", params) | {"refit_decay_rate": decay_rate}
        chosen = named or "auto" if is_auto(categorical_feature) else categorical_feature
        own = {name: value for name, value in params.items() if name in DATASET_PARAMETERS}
        fields = label, reference, weight, group, init_score
        dataset = Dataset(data, *fields, feature_name, chosen, own, free_raw_data)
        rows = rows_of(dataset)
        if isinstance(named, list) and set(named) != set(rows.reading.categorical):
            raise LightGBMError(
                "Using refit() to change which columns are treated as categorical is not supported."
            )
        params = overridden(params, dataset.get_params())
        options = read_options(params, warns=False)
        booster = Booster.__new__(Booster)
        booster.params, booster.train_set, booster.valid_sets = params, dataset, []
        record_of(booster).hold(refitted(model, options, rows))
        record_of(booster).go_on_later(options, rows)
        return booster

    def model_from_string(self, model_str: str) -> Self:
        """Replace the model by that in the text of a model file."""
        with as_lightgbm_errors():
            self._record = BoosterState(Loaded(parse_model(model_str)))
        return self.free_dataset()

    def free_dataset(self) -> Self:
        """Let go of the rows and their bins. The Booster can then no longer train."""
        self._record = BoosterState(self._record.model)
        for name in _DATASETS:
            vars(self).pop(name, None)
        return self

    def set_network(self, machines: Any, *arguments: Any, **options: Any) -> Self:
        """Refuse LightGBM's training over sockets."""
        raise LightGBMError("set_network is not supported here. Use boostcore.dask.")

    def free_network(self) -> Self:
        """Do nothing, since there is no network."""
        return self

    def __copy__(self) -> Self:
        return self.__deepcopy__({})

    def __deepcopy__(self, memo: Any) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(copy.deepcopy(self._attributes(), memo))
        vars(twin)["_record"] = BoosterState(self._record.model)  # A model never changes.
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state, model = self._attributes(), self._record.model
        state["best_score"] = {name: OrderedDict(it) for name, it in self.best_score.items()}
        if isinstance(model, Trained):
            return state | {"_trained": model.to_state()}
        return state | {"_handle": self.model_to_string(num_iteration=-1)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Take our own state, or that of LightGBM's Booster, which holds the model as text."""
        state = {key: it for key, it in state.items() if not key.startswith("_Booster__")}
        text = state.pop("_handle", None) or state.pop("handle", None)
        if "_trained" in state:
            self._record.hold(Trained.from_state(state.pop("_trained")))
        else:
            self.model_from_string(text)
        if (listed := state.pop("pandas_categorical", None)) is not None:
            self.pandas_categorical = listed
        vars(self).update(state)

    def _attributes(self) -> dict[str, Any]:
        return {key: it for key, it in vars(self).items() if key not in ("_record", *_DATASETS)}

    def _get_loaded_param(self) -> dict[str, Any]:
        model = self._record.model
        return read_section(model.section if isinstance(model, Trained) else model.file.parameters)


def start_training(
    booster: Booster,
    params: Mapping[str, Any],
    train_set: Dataset,
    earlier: Fitted | None,
    is_exposed: bool,
) -> Booster:
    """Give a new Booster its rows. The parameters that those keep come before its own."""
    params = copy.deepcopy(overridden(params, _checked("Training", train_set).get_params()))
    threads = threads_of(read_options(params))
    rows = training_rows(train_set, params, threads)
    booster.params = overridden(params, train_set.get_params())
    options = read_options(booster.params, warns=False)
    session = record_of(booster).session = Session(options, rows, earlier, None, is_exposed)
    session.describe()
    booster.train_set, booster.valid_sets = train_set, []
    return booster


def read_file(path: Any) -> Fitted:
    """Return the model in a file."""
    try:
        with as_lightgbm_errors():
            return Loaded(read_model(path))
    except OSError as error:
        raise LightGBMError(f"Could not open {path}: {error.strerror}") from error


def _checked(role: str, data: Any) -> Dataset:
    if not isinstance(data, Dataset):
        raise TypeError(f"{role} data should be Dataset instance, met {type(data).__name__}")
    return data


def _as_results(data_name: str, returned: Any) -> list[EvalResult]:
    try:
        entries = returned if isinstance(returned, list) else [returned]
        return [EvalResult(data_name, name, score, is_up) for name, score, is_up, *_ in entries]
    except (TypeError, ValueError):
        raise TypeError(
            f"the metric returned {show(returned)}; return (name, score, is_higher_better)"
        ) from None
