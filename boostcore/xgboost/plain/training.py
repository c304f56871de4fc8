"""The plain way to train: a dict of parameters and a Dataset in, a Model out."""

from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from boostcore.callback import gather_callbacks, progress_callbacks
from boostcore.common.handle import record_of
from boostcore.common.messages import naming
from boostcore.data.dataset import Dataset
from boostcore.data.training_data import TrainingData
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.model.model import Model
from boostcore.parameters.declarations import ParameterTable, refuse_arguments
from boostcore.parameters.domains import Flag
from boostcore.training.evaluation import ValidationSet
from boostcore.xgboost import callback, parameters, refusals
from boostcore.xgboost.checks.labels import labels_of, read_targets
from boostcore.xgboost.checks.leniency import as_dict
from boostcore.xgboost.checks.unused import refuse_unused
from boostcore.xgboost.fitting import as_read_before, boost, make_learner, read_model
from boostcore.xgboost.translation import with_defaults

PARAMETERS = ParameterTable(
    parameters.TRAINING, (*refusals.PARAMETERS, *refusals.MISPLACED_IN_TRAIN)
)
NUM_BOOST_ROUND = replace(parameters.N_ESTIMATORS, name="num_boost_round", default=10)


def train(
    params: Mapping[str, Any] | Iterable[tuple[str, Any]],
    dtrain: Dataset,
    num_boost_round: int = 10,
    evals: Iterable[tuple[Dataset, str]] | None = None,
    *,
    obj: Callable[..., Any] | None = None,
    early_stopping_rounds: int | None = None,
    maximize: bool | None = None,
    evals_result: MutableMapping[str, dict[str, list[float]]] | None = None,
    verbose_eval: bool | int | None = None,
    xgb_model: Any = None,
    callbacks: Sequence[Any] | None = None,
    custom_metric: Callable[..., Any] | None = None,
    **unsupported: Any,
) -> Model:
    """Train a model by second-order boosting.

    Parameters
    ----------
    params : dict, or list of (name, value)
        The parameters, under XGBoost's names. In a list, ``eval_metric`` may repeat.
    dtrain : Dataset
        The training rows.
    num_boost_round : int, default=10
        The most rounds.
    evals : list of (Dataset, name), optional
        Validation sets to score after each round.
    obj : callable, optional
        ``obj(raw_scores, rows)`` returns the gradients and hessians of a custom loss, with the
        weights applied. ``rows`` has ``get_label`` and ``get_weight``. The objective in ``params``
        still gives the start, the link and the default metric.
    early_stopping_rounds : int, optional
        Stop once the last metric on the last validation set has not improved for this many rounds.
        The model ends at the best round, which for trees is ``model.n_rounds - 1``.
    maximize : bool, optional
        Whether early stopping seeks a high score. By default, the metric says.
    evals_result : dict, optional
        Its content is replaced by each round's score, by validation set and then by metric.
    verbose_eval : bool or int, optional
        True shows a progress bar, an integer n prints the scores of every n-th round, and False
        shows nothing. By default a bar appears in a terminal or a notebook after two seconds.
    xgb_model : Model, fitted estimator or path, optional
        A model to add the rounds to. It is left as it is.
    callbacks : list of boostcore.callback.TrainingCallback, optional
    custom_metric : callable, optional
        ``custom_metric(predictions, rows)`` returns (name, score), or a list of them. With ``obj``
        it gets raw scores.
    **unsupported
        XGBoost's other arguments raise an error that says what to use instead.

    Returns
    -------
    Model

    Examples
    --------
    >>> import boostcore
    >>> rows = boostcore.Dataset([[0.0], [1.0], [2.0], [3.0]], [0.0, 0.0, 4.0, 4.0])
    >>> model = boostcore.train({"eta": 1, "lambda": 0}, rows, 1)
    >>> model.predict([[0.5], [2.5]])
    array([0., 4.])
    """
    refuse_arguments(train, unsupported, refusals.TRAIN_ARGUMENTS)
    options = read_options(params, dtrain, obj, custom_metric)
    n_rounds = NUM_BOOST_ROUND.read(num_boost_round)
    patience = parameters.EARLY_STOPPING_ROUNDS.read(early_stopping_rounds)
    if evals_result is not None and not isinstance(evals_result, MutableMapping):
        raise TypeError(f"evals_result is a {type(evals_result).__name__}; pass a dict")
    maximize = None if maximize is None else Flag().read("maximize", maximize)
    chosen = read_callbacks(callbacks, patience, maximize)
    data, previous = as_read_before(record_of(dtrain), read_model(xgb_model), chosen)
    validation_sets = _validation_sets(evals or (), dtrain, data, options.objective)
    chosen += progress_callbacks("verbose_eval", verbose_eval, bool(validation_sets))
    learner = make_learner(
        options,
        data,
        read_targets(data, options, previous),
        chosen,
        validation_sets=validation_sets,
        previous=previous,
        loss=obj,
        metrics=[] if custom_metric is None else [custom_metric],
        trained_with="boostcore.train",
    )
    outcome = boost(options, learner, n_rounds, chosen)
    if evals_result is not None:
        evals_result.clear()
        evals_result.update(outcome.run.history)
    return Model(outcome.model)


def read_options(params: Any, dtrain: Any, obj: Any, custom_metric: Any) -> SimpleNamespace:
    """Check the arguments that `train` and `cv` share, and return the parameters."""
    given = as_dict(params)
    options = SimpleNamespace(**PARAMETERS.read(given))
    if not isinstance(dtrain, Dataset):
        raise TypeError(f"dtrain is a {type(dtrain).__name__}; pass boostcore.Dataset(X, y)")
    if (snapshot := record_of(dtrain).source.snapshot) is not None:
        snapshot.check_matrix(resolve_threads(options.n_jobs))
    for name, function in (("obj", obj), ("custom_metric", custom_metric)):
        if function is not None and not callable(function):
            raise TypeError(f"{name} is a {type(function).__name__}; pass a function")
    if obj is not None and given.get("objective") is None and (options.num_class or 0) > 1:
        options.objective = "multi:softprob"
    refuse_unused(options, obj is not None)
    return with_defaults(options)


def read_callbacks(given: Any, patience: int | None, maximize: bool | None) -> list[Any]:
    """Return the callbacks of `train` or `cv`, neither of which has a Booster to show them."""
    callbacks = gather_callbacks(given, patience, maximize)
    for entry in callbacks:
        if isinstance(entry, callback.EarlyStopping | callback.TrainingCheckPoint):
            raise TypeError(
                f"callbacks holds XGBoost's {type(entry).__name__}, which needs a Booster; use "
                "that of boostcore.callback, or boostcore.xgboost.train"
            )
    return callbacks


def _validation_sets(
    evals: Iterable[Any], given: Dataset, data: TrainingData, objective: str
) -> list[ValidationSet]:
    """Encode the sets as ``data`` is, which holds the rows that the user has ``given``."""
    sets: dict[str, ValidationSet] = {}
    for entry in evals:
        match entry:
            case (Dataset() as dataset, str() as name):
                if name in sets:
                    raise ValueError(f"evals has two sets named {name!r}; give each its own name")
                rows = record_of(dataset)
                with naming(f"the validation set {name!r}"):
                    features = data.source if dataset is given else rows.source.encode(data.schema)
                    labels = labels_of(rows, objective)
                sets[name] = ValidationSet(
                    name, features, labels, rows.weights, rows.base_margin, rows.queries
                )
            case _:
                raise TypeError("evals must be a list of (Dataset, name) pairs")
    return list(sets.values())
