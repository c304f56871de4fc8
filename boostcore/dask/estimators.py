"""The XGB estimators, for Dask's arrays and frames."""

import copy
import math
from collections.abc import Callable
from contextlib import closing
from types import SimpleNamespace
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from distributed import Client, get_client
from sklearn.base import is_classifier

from boostcore.callback import gather_callbacks
from boostcore.dask import partitions
from boostcore.dask.client_learner import TRAINING, ClientLearner
from boostcore.dask.refusals import refuse_undistributed
from boostcore.dask.worker_learner import Job
from boostcore.data.declarations import categorical_mask
from boostcore.data.partitioned import parts
from boostcore.data.source import check_missing_suits
from boostcore.data.targets.label_checks import warn_if_continuous
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.training_data import check_categories, read_training_data
from boostcore.estimators.validation_data import list_validation_sets
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.parameters.declarations import refuse_arguments
from boostcore.training.custom import MetricFunction
from boostcore.xgboost import estimators as xgb
from boostcore.xgboost import refusals
from boostcore.xgboost.checks.unused import without_unused
from boostcore.xgboost.fitting import card_of, read_model
from boostcore.xgboost.translation import with_defaults
from boostcore.xgboost.wrappers.base import show_progress


class DaskModel(xgb.XGBModel):
    """What the two Dask estimators share.

    Attributes
    ----------
    client : distributed.Client or None
        Set it, as in ``xgboost.dask``, to choose the cluster. Copies and pickles leave it out.
    """

    client: Client | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: it for name, it in super().__getstate__().items() if name != "client"}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        eval_set: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        base_margin_val: Any = None,
        verbose: bool | int | None = None,
        xgb_model: Any = None,
        client: Client | None = None,
        **unsupported: Any,
    ) -> Self:
        """Train on the workers that hold the rows. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : Dask array or frame
            The features. Text and category columns are categorical.
        y, sample_weight, base_margin : Dask array, series or frame
            In the same partitions as ``X``. Arrays of known length are cut to match.
        eval_set, sample_weight_eval_set, base_margin_eval_set : list, optional
            As for `boostcore.XGBRegressor.fit`, but of Dask collections.
        X_val, y_val, sample_weight_val, base_margin_val : optional
            One more validation set, after those.
        verbose, xgb_model, **unsupported
            As for `boostcore.XGBRegressor.fit`.
        client : distributed.Client, optional
            By default, the attribute ``client``, or else the current one.

        Returns
        -------
        self

        Raises
        ------
        WorkerLostError
            If a worker is lost, and the others cannot take over its rows.
        """
        refuse_arguments(DaskModel.fit, unsupported, refusals.FIT_ARGUMENTS)
        options = self._read_parameters(warns=True)
        inherited = self._inherit(options, xgb_model)
        refuse_undistributed(options)
        metrics = self._take_functions(options)[1]
        previous = read_model(xgb_model)
        last = X_val, y_val, sample_weight_val, base_margin_val
        entries = {TRAINING: (X, y, sample_weight, base_margin)} | list_validation_sets(
            eval_set, sample_weight_eval_set, base_margin_eval_set, last
        )
        if any(entry[1] is None for entry in entries.values()):
            raise ValueError("boostcore requires y to be passed, but the target y is None")
        tables = {
            name: dict(zip(partitions.ARGUMENTS, entry, strict=True))
            for name, entry in entries.items()
        }
        callbacks = gather_callbacks(options.callbacks, options.early_stopping_rounds)
        callbacks += show_progress(verbose, eval_set, len(tables) > 1)
        options.callbacks = None  # They run here, and need not survive pickling.

        with closing(ClientLearner(_find_client(client or self.client), tables)) as learner:
            job = self._plan(learner, options, metrics, previous)
            learner.begin(job, card_of(self._own_name(), job.options, None))
            return self._boost(job.options, learner, callbacks, inherited)

    def predict(self, X: Any, output_margin: bool = False, **options: Any) -> Any:
        """Predict lazily, one partition at a time.

        Parameters
        ----------
        X : Dask array or frame
            Any other table is predicted at once.
        output_margin, **options
            As for `boostcore.XGBRegressor.predict`. ``base_margin`` is cut like ``X``.

        Returns
        -------
        Dask array for an array; for a frame, a Dask series or frame with its index
        """
        return self._lazily(xgb.XGBModel.predict, X, output_margin=output_margin, **options)

    def apply(self, X: Any, iteration_range: Any = None) -> Any:
        """Find the leaf that each row reaches in each tree, as lazily as `predict`."""
        return self._lazily(xgb.XGBModel.apply, X, iteration_range=iteration_range)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return a classifier's accuracy or a regressor's R², from predictions brought here."""
        predictions = self.predict(X)
        if partitions.is_lazy(X):
            table = partitions.split({"data": predictions, "label": y, "weight": sample_weight})
            read = dask.compute(*map(dask.delayed(_read), table), optimize_graph=False)
            values = parts.join_values([it for it in read if it])
            predictions, y, sample_weight = values["data"], values["label"], values.get("weight")
        else:
            warn_if_reordered(X, y=y, sample_weight=sample_weight)
        return self._measure(y, predictions, sample_weight)

    def _plan(
        self,
        learner: ClientLearner,
        options: SimpleNamespace,
        metrics: list[MetricFunction],
        previous: Ensemble | None,
    ) -> Job:
        """Agree on the columns and the classes, and set the options that depend on them."""
        has_classes, classes = is_classifier(self), None
        mask = categorical_mask(options.feature_types)
        reading = partitions.Reading(options.missing, mask, has_classes)
        summaries, layouts = learner.summarise(reading)
        summary = partitions.merge_summaries(summaries)
        if counted := summary.uncounted():
            summary = partitions.merge_summaries(
                learner.count_values(reading._replace(counted=counted))
            )
        schema = summary.schema(defers=previous is not None)
        check_categories(schema, options.feature_types, options.enable_categorical)
        if previous is not None:
            check_missing_suits(schema, previous.schema)
            schema = previous.schema.continued_on(schema)
        if has_classes:
            seen = [{"label": it.labels} for it in summaries if it.labels is not None]
            labels = parts.join_values(seen)["label"]
            examples = read_training_data(np.zeros((len(labels), 1)), labels)
            classes = self._read_targets(examples, options, previous).classes
            if classes is not None and previous is None:
                warn_if_continuous(classes, layouts[0].n_used)
        options = with_defaults(without_unused(options, has_custom_loss=False))
        handle = None if previous is None else Model(previous)  # which can be pickled
        return Job(options, schema, has_classes, classes, layouts, metrics, handle)

    def _missing_row(self, X: Any) -> Any:
        """Return one row of missing values, with the columns of X as far as they are known."""
        if X.ndim != 2:
            raise ValueError(f"X has {X.ndim} dimension(s); pass a table of rows and columns")
        if isinstance(X, da.Array):
            width = self.n_features_in_ if math.isnan(X.shape[1]) else X.shape[1]
            return np.full((1, width), math.nan)
        import pandas as pd

        return pd.DataFrame(math.nan, index=[0], columns=X.columns)

    def _lazily(self, method: Callable[..., Any], X: Any, **options: Any) -> Any:
        if not partitions.is_lazy(X):
            return method(self, X, **options)
        margin = options.pop("base_margin", None)
        # This shows the result's type and width, and any fault in the columns or the options.
        empty = method(self, self._missing_row(X), **options)[:0]
        fitted = copy.copy(self)
        fitted.__dict__.update(callbacks=None, eval_metric=None, _history={}, _booster=None)
        shared = dask.delayed(_Predictor(fitted, method, options, empty), traverse=False)
        if margin is None and not isinstance(X, da.Array):
            # Only so does Dask know that the result lines up with X, and assign it without a join.
            with dask.config.set({"dataframe.convert-string": False}):
                meta = _indexed(empty, X._meta)
                return X.map_partitions(_predict_frame, shared, meta=meta, enforce_metadata=False)
        table = partitions.split({"data": X, "base_margin": margin})
        results = [dask.delayed(_Predictor.__call__)(shared, partition) for partition in table]
        if isinstance(X, da.Array):
            blocks = [
                da.from_delayed(result, (n_rows, *empty.shape[1:]), meta=empty)
                for result, n_rows in zip(results, X.chunks[0], strict=True)
            ]
            return da.concatenate(blocks)
        from dask.dataframe import from_delayed

        with dask.config.set({"dataframe.convert-string": False}):
            return from_delayed(results, _indexed(empty, X._meta), X.divisions, verify_meta=False)


class XGBClassifier(DaskModel, xgb.XGBClassifier):
    """`boostcore.XGBClassifier` for a Dask cluster, with the same parameters and the same model.

    ``n_jobs`` counts threads on each worker, and by default is the worker's own number.
    """

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Any = None,
        **options: Any,
    ) -> Any:
        """Predict the probability of each class, as lazily as `predict`."""
        options |= {"validate_features": validate_features, "iteration_range": iteration_range}
        return self._lazily(xgb.XGBClassifier.predict_proba, X, base_margin=base_margin, **options)

    def decision_function(self, X: Any, **options: Any) -> Any:
        """Predict logits, as lazily as `predict`."""
        return self._lazily(xgb.XGBClassifier.decision_function, X, **options)


class XGBRegressor(DaskModel, xgb.XGBRegressor):
    """`boostcore.XGBRegressor` for a Dask cluster, with the same parameters and the same model.

    ``n_jobs`` counts threads on each worker, and by default is the worker's own number.
    """


class _Predictor:
    """A fitted estimator's method, which goes to each worker once."""

    def __init__(
        self, fitted: DaskModel, method: Callable[..., Any], options: dict[str, Any], empty: Any
    ) -> None:
        self._fitted, self._method, self._options, self._empty = fitted, method, options, empty

    def __call__(self, partition: partitions.Partition) -> Any:
        X, result = partition["data"], self._empty
        if parts.count_rows(X):
            margin = {key: value for key, value in partition.items() if key != "data"}
            result = self._method(self._fitted, X, **self._options, **margin)
        return _indexed(result, X) if hasattr(X, "iloc") else result


def _predict_frame(frame: Any, predictor: _Predictor) -> Any:
    return predictor({"data": frame})


def _indexed(values: Any, frame: Any) -> Any:
    import pandas as pd

    kind = pd.Series if values.ndim == 1 else pd.DataFrame
    return kind(values, index=frame.index, dtype=values.dtype if values.dtype == object else None)


def _read(partition: partitions.Partition) -> parts.Values:
    predictions = np.asarray(partition["data"])
    values = parts.read_values(partition, len(predictions))
    return values | {"data": predictions} if values else {}


def _find_client(client: Client | None) -> Client:
    try:
        client = client or get_client()
    except ValueError:
        raise ValueError(
            "there is no Dask client. Make one first: distributed.Client(cluster)"
        ) from None
    if client.asynchronous:
        raise ValueError("fit waits for the workers, so it needs a client that is not asynchronous")
    return client
