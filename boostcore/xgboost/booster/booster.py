"""XGBoost's model object, which holds its parameters and can take more rounds."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import EllipsisType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.files import write_atomically
from boostcore.common.handle import Handle, record_of
from boostcore.data.declarations import check_missing
from boostcore.data.targets.tables import read_offsets
from boostcore.interop.xgboost import document as documents
from boostcore.model.model import Model, find_ensemble
from boostcore.xgboost.booster import configuration, dumps, evaluation, files, prediction
from boostcore.xgboost.booster.nodes import FeatureMap
from boostcore.xgboost.booster.state import State
from boostcore.xgboost.checks.errors import XGBoostError, as_xgboost_error
from boostcore.xgboost.checks.leniency import as_dict
from boostcore.xgboost.matrix import tables
from boostcore.xgboost.matrix.categories import Categories
from boostcore.xgboost.matrix.dmatrix import DMatrix
from boostcore.xgboost.objective import bind_objective

Params = Mapping[str, Any] | Iterable[tuple[str, Any]]


class Booster(Handle[State]):
    """A model with XGBoost's interface. `train` returns one.

    Parameters
    ----------
    params : dict, or list of (name, value), optional
    cache : sequence of DMatrix, optional
        The first gives the booster its features.
    model_file : path, bytearray, Booster or Model, optional
        A model to start from. Its parameters hold unless ``params`` has others.
    """

    __module__ = "boostcore.xgboost.core"

    def __init__(
        self,
        params: Params | None = None,
        cache: Sequence[DMatrix] | None = None,
        model_file: Any = None,
    ) -> None:
        state = self._record = State()
        if hasattr(model_file, "get_booster"):
            model_file = model_file.get_booster()
        if isinstance(model_file, Booster):
            state = self._record = record_of(model_file).copied()
        elif (model := find_ensemble(model_file)) is not None:
            files.hold_model(state, model)
        elif model_file is not None:
            self.load_model(model_file)
        for data in cache or ():
            state.adopt_columns(rows := evaluation.rows_of(data, "cache item"))
            if not state.has_model:
                state.cached = rows
        self.set_param(params or {})

    def set_param(self, params: Params | str, value: Any = None) -> None:
        """Set parameters, by a dict, a list of pairs, or a name and a value. None is skipped."""
        self._record.set_params({params: value} if isinstance(params, str) else as_dict(params))

    def save_config(self) -> str:
        """Return the parameters as XGBoost's nested JSON."""
        return configuration.describe(self._record)

    def load_config(self, config: str) -> None:
        """Set the parameters that `save_config` returned."""
        with as_xgboost_error():
            configuration.apply(self._record, documents.parse_json(config, "the configuration"))

    def update(self, dtrain: DMatrix, iteration: int, fobj: Any = None) -> None:
        """Add one round.

        Parameters
        ----------
        dtrain : DMatrix
        iteration : int
            The round's number, for an `Objective`. Random draws go by the model's own count.
        fobj : callable, optional
            ``fobj(raw_scores, dtrain)`` returns the gradients and hessians of a custom loss.
        """
        self._record.adopt_columns(rows := evaluation.rows_of(dtrain, "training matrix"))
        self._record.advance(
            rows, None if fobj is None else bind_objective(fobj, iteration, dtrain)
        )

    def boost(
        self, dtrain: DMatrix, iteration: int, grad: Any = None, hess: Any = None, fobj: Any = None
    ) -> None:
        """Add one round that fits these gradients and hessians, or else those of ``fobj``."""
        if (grad is None, hess is None) != (fobj is not None,) * 2:
            raise ValueError("give either grad and hess, or fobj")
        self.update(dtrain, iteration, fobj or (lambda scores, rows: (grad, hess)))

    def reset(self) -> Self:
        """Free the running scores that further rounds would use, and return the booster."""
        self._record.release(keeps_start=True)
        self._record.kept.clear()
        return self

    def eval_set(
        self,
        evals: Sequence[tuple[DMatrix, str]],
        iteration: int = 0,
        feval: Callable[..., Any] | None = None,
        output_margin: bool = True,
    ) -> str:
        """Score some sets, and return a line such as ``[0]\\ttest-rmse:0.25``.

        ``feval(predictions, data)`` adds a metric. It gets raw scores if ``output_margin``.
        """
        scores = evaluation.score_sets(self._record, evals, feval, output_margin)
        cells = (f"\t{name}-{metric}:{value!r}" for name, metric, value in scores)
        return f"[{iteration}]{''.join(cells)}"

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        """Score one set, as `eval_set` does."""
        return self.eval_set([(data, name)], iteration)

    def predict(
        self,
        data: DMatrix,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> NDArray[Any]:
        """Predict with all rounds, even those after `best_iteration`.

        Parameters
        ----------
        data : DMatrix
        output_margin : bool, default=False
            Return raw scores, such as log odds.
        pred_leaf : bool, default=False
            Return each row's leaf in each tree.
        pred_contribs, pred_interactions : bool, default=False
            Return the SHAP values of features or of their pairs, with the bias as a last feature.
        approx_contribs : bool, default=False
            Credit each split on a row's path instead, which is quicker and no SHAP value.
        validate_features : bool, default=True
            Refuse columns whose names are not the booster's. Columns are read by position.
        training : bool, default=False
            This has no effect. Under DART, it is `update` that gives a loss the thinned scores.
        iteration_range : (start, stop), default=(0, 0)
            Use these rounds alone, counted from 0 and without ``stop``. A stop of 0 is the end.
        strict_shape : bool, default=False
            Keep the axis of outputs even if there is one. Leaves get the axes rows, rounds,
            outputs and parallel trees.

        Returns
        -------
        ndarray
        """
        if not isinstance(data, DMatrix):
            raise TypeError(f"Expecting data to be a DMatrix object, got: {type(data)}")
        if sum(map(bool, (output_margin, pred_leaf, pred_contribs, pred_interactions))) > 1:
            raise ValueError("One type of prediction at a time.")
        state, rows = self._record, record_of(data)
        if not rows.n_rows:
            absent = DMatrix(np.full((1, rows.n_columns), math.nan))
            kinds = output_margin, pred_leaf, pred_contribs, approx_contribs, pred_interactions
            return self.predict(absent, *kinds, False, False, iteration_range, strict_shape)[:0]
        if validate_features:
            tables.check_names(state.feature_names, rows.names)
        is_plain = not (pred_leaf or pred_contribs or pred_interactions)
        with as_xgboost_error():
            rounds = prediction.read_rounds(state, iteration_range)
            if is_plain and rounds is None and state.fit and (watched := state.fit.find(rows)):
                scores = watched.scores.copy(order="C")
                return prediction.from_scores(state, scores, output_margin, strict_shape)
            model, matrix = (
                state.model,
                tables.encode_table(rows.table, state.reading(rows.missing)),
            )
            if pred_leaf:
                return prediction.leaves(state, matrix, rounds, strict_shape)
            offsets = read_offsets(rows.base_margin, rows.n_rows, model.n_outputs)
            if is_plain:
                scores = model.scores(matrix, state.n_jobs, rounds, offsets)
                return prediction.from_scores(state, scores, output_margin, strict_shape)
            manner = {"is_approximate": approx_contribs, "is_strict": strict_shape}
            pairs = bool(pred_interactions)
            return prediction.contributions(state, matrix, offsets, rounds, pairs=pairs, **manner)

    def inplace_predict(
        self,
        data: Any,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float = math.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> NDArray[Any]:
        """Predict an array, a frame or a sparse matrix without copying it.

        Parameters
        ----------
        data, missing, base_margin
            As for `DMatrix`.
        predict_type : {"value", "margin"}, default="value"
            Whether to return predictions or raw scores.
        iteration_range, validate_features, strict_shape
            As for `predict`. An array needs no names.

        Returns
        -------
        ndarray
        """
        if predict_type not in ("value", "margin"):
            raise ValueError(f"predict_type is {predict_type!r}; use 'value' or 'margin'")
        state = self._record
        if type(data) is not np.ndarray:
            data = tables.as_table(data)
            if validate_features and (names := tables.names_of(data)) is not None:
                tables.check_names(state.feature_names, names)
        elif data.ndim == 1:
            data = data[:, None]
        model, schema = state.model, state.reading(check_missing(missing))
        shape: tuple[int, ...] = getattr(data, "shape", ())
        if len(shape) == 2 and shape[1] != model.n_features and not hasattr(data, "column_names"):
            raise ValueError(
                f"Feature shape mismatch, expected: {model.n_features}, got {shape[1]}"
            )
        if shape[:1] == (0,):
            scores = np.empty((0, model.n_outputs))
        else:
            matrix, rounds = schema.encode(data), prediction.read_rounds(state, iteration_range)
            offsets = read_offsets(base_margin, matrix.n_rows, model.n_outputs)
            scores = model.scores(matrix, state.n_jobs, rounds, offsets)
        return prediction.from_scores(state, scores, predict_type == "margin", strict_shape)

    def attr(self, key: str) -> str | None:
        """Return an attribute, or None if it is not set."""
        return self._record.attributes.get(key)

    def attributes(self) -> dict[str, str]:
        """Return all attributes. They are saved with the model."""
        return dict(self._record.attributes)

    def set_attr(self, **kwargs: Any) -> None:
        """Set attributes to the text of these values. None deletes one."""
        if reserved := kwargs.keys() & files.OWN_ATTRIBUTES:
            raise XGBoostError(f"the attribute {min(reserved)!r} belongs to the model's file")
        for key, value in kwargs.items():
            if value is None:
                self._record.attributes.pop(key, None)
            else:
                self._record.attributes[key] = str(value)
        if kwargs.keys() & {"best_iteration", "best_score"}:
            self._record.announce_change()

    @property
    def best_iteration(self) -> int:
        """The round, counted from 0, that early stopping chose."""
        return int(self._noted("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int | None) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        """The validation score at `best_iteration`."""
        return float(self._noted("best_score"))

    @best_score.setter
    def best_score(self, score: float | None) -> None:
        self.set_attr(best_score=score)

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the features, or None."""
        return _as_texts(self._record.feature_names)

    @feature_names.setter
    def feature_names(self, features: Iterable[str] | None) -> None:
        self._record.feature_names = _as_texts(features)
        self._record.announce_change()

    @property
    def feature_types(self) -> list[str] | None:
        """The type of each feature, or None."""
        return _as_texts(self._record.feature_types)

    @feature_types.setter
    def feature_types(self, features: Iterable[str] | None) -> None:
        self._record.feature_types = _as_texts(features)

    def num_boosted_rounds(self) -> int:
        """Return the number of rounds."""
        state = self._record
        return state.n_rounds if state.fit is None else state.next_round(state.fit)

    def num_features(self) -> int:
        """Return the number of features, which is 0 before there is any data or model."""
        state = self._record
        if state.cached is not None:
            return state.cached.n_columns
        return state.model.n_features if state.has_model else 0

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Return the levels of the categorical features."""
        return Categories(self._record.model.schema, self.feature_names)

    def to_model(self) -> Model:
        """Return a `boostcore.Model` of all rounds, which explains, plots and exports itself."""
        return Model(files.named_model(self._record))

    def get_score(self, fmap: FeatureMap = "", importance_type: str = "weight") -> dict[str, Any]:
        """Return the importance of each feature that a split uses.

        Parameters
        ----------
        fmap : str or path, optional
            A file that names the features, with a line ``number name type`` for each.
        importance_type : {"weight", "gain", "cover", "total_gain", "total_cover"}
            As for `boostcore.Model.feature_importances`. A linear model gives its coefficients.
        """
        with as_xgboost_error(OSError):
            return dumps.importances(self._record, fmap, importance_type)

    def get_fscore(self, fmap: FeatureMap = "") -> dict[str, Any]:
        """Return the number of splits on each feature that has any."""
        return self.get_score(fmap)

    def get_dump(
        self, fmap: FeatureMap = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Return each tree as "text", "json" or "dot", with gains and covers if ``with_stats``."""
        with as_xgboost_error(OSError):
            return dumps.dump(self._record, fmap, with_stats, dump_format)

    def dump_model(
        self, fout: Any, fmap: FeatureMap = "", with_stats: bool = False, dump_format: str = "text"
    ) -> None:
        """Write what `get_dump` returns to a path or an open file. It cannot be loaded again."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        else:
            text = "".join(f"booster[{number}]:\n{tree}" for number, tree in enumerate(trees))
        if isinstance(fout, str | os.PathLike):
            write_atomically(text.encode(), Path(fout).expanduser())
        else:
            fout.write(text)

    def trees_to_dataframe(self, fmap: FeatureMap = "") -> Any:
        """Return a pandas frame with a row for each node. A leaf's value is in the column Gain."""
        return dumps.table(self._record, fmap)

    def get_split_value_histogram(
        self, feature: str, fmap: FeatureMap = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """Bin the values of a feature's splits, and return each bin's upper edge and count."""
        values = dumps.split_values(self._record, feature, fmap)
        n_distinct = len(set(values))
        counts, edges = np.histogram(
            values, max(min(n_distinct, n_distinct if bins is None else bins), 1)
        )
        table = np.column_stack([edges[1:], counts])[counts > 0]
        if not as_pandas:
            return table
        import pandas as pd

        return pd.DataFrame(table, columns=["SplitValue", "Count"])

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Write XGBoost's format: JSON if the name ends in ``.json``, and otherwise UBJSON.

        The file also holds the model in float64, so `load_model` restores every bit. An existing
        file is replaced in one step.
        """
        if not isinstance(fname, str | os.PathLike):
            raise TypeError("fname must be a string or os PathLike")
        with as_xgboost_error(OSError):
            files.save(self._record, fname)

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """Return what `save_model` would write, as "ubj" or "json"."""
        if raw_format not in ("ubj", "json"):
            raise XGBoostError(f"raw_format is {raw_format!r}; use 'ubj' or 'json'")
        with as_xgboost_error():
            document = files.make_document(self._record, warns=False)
            return bytearray(documents.encode(document, binary=raw_format == "ubj"))

    def load_model(self, fname: str | os.PathLike[str] | bytes | bytearray) -> None:
        """Take the model in a file of XGBoost's or boostcore's, or in the bytes of one."""
        state = self._record
        with as_xgboost_error(OSError):
            files.load(state, fname)
        state.announce_change()

    def copy(self) -> "Booster":
        """Return a booster that goes its own way from here."""
        return Booster(model_file=self)

    def __copy__(self) -> "Booster":
        return self.copy()

    def __deepcopy__(self, memo: Any) -> "Booster":
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        others = {name: value for name, value in vars(self).items() if name != "_record"}
        return others | {"_record": files.to_pickled(self._record)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        others = dict(state)
        if "handle" in others:
            self._record = files.from_xgboosts_pickle(others.pop("handle"))
        else:
            self._record = files.from_pickled(others.pop("_record"))
        for name, value in others.items():  # XGBoost 1 kept the names and the best round here.
            setattr(self, name, value)

    def __getitem__(self, val: int | np.integer[Any] | slice | EllipsisType) -> "Booster":
        """Return a booster of one round or of a slice of the rounds."""
        state = self._record
        if state.model.coefficients is not None:
            raise XGBoostError("Slice is not supported by the current booster.")
        return booster_of(state.of_rounds(_read_slice(val, state.n_rounds)))

    def __iter__(self) -> Iterator["Booster"]:
        return (self[number] for number in range(self.num_boosted_rounds()))

    def __repr__(self) -> str:
        return f"<Booster of {self.num_boosted_rounds()} rounds on {self.num_features()} features>"

    def _noted(self, name: str) -> str:
        if (text := self.attr(name)) is None:
            raise AttributeError(f"`{name}` is only defined when early stopping is used.")
        return text


def booster_of(state: State) -> Booster:
    """Return a handle on a state."""
    booster = Booster.__new__(Booster)
    Handle.__init__(booster, state)
    return booster


def _as_texts(features: Iterable[str] | None) -> list[str] | None:
    return None if features is None else list(map(str, features)) or None


def _read_slice(given: Any, n_rounds: int) -> range:
    if isinstance(given, tuple):
        raise ValueError("Only supports slicing through 1 dimension.")
    if isinstance(given, int | np.integer):
        given = slice(given, given + 1)
    elif given is ...:
        given = slice(None)
    elif not isinstance(given, slice):
        raise TypeError(
            f"a booster's rounds are chosen by an integer or a slice, not {type(given)}"
        )
    start = 0 if given.start in (None, ...) else given.start
    stop, step = (
        0 if given.stop in (None, ...) else given.stop,
        1 if given.step is None else given.step,
    )
    if given.stop not in (None, ...) and stop < start:
        raise ValueError(f"Invalid slice {given}: it ends before it starts")
    if start < 0 or step < 1:
        raise XGBoostError("a slice of rounds needs a start >= 0 and a step >= 1")
    if max(start, stop) > n_rounds:
        raise IndexError("Layer index out of range")
    if not (rounds := range(start, stop or n_rounds, step)):
        raise XGBoostError("Empty slice is not allowed.")
    return rounds
