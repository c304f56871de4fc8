"""The part of a Booster that shows, saves and edits its trees."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.files import write_atomically
from boostcore.common.handle import Handle
from boostcore.engine.base.sampling import uniform
from boostcore.interop.lightgbm import dump
from boostcore.interop.lightgbm.text import model_text
from boostcore.lightgbm.booster.fitted import Loaded
from boostcore.lightgbm.booster.state import BoosterState
from boostcore.lightgbm.data.columns import as_json, plain_names
from boostcore.lightgbm.errors import LightGBMError, as_lightgbm_errors
from boostcore.model.model import Model

_SHUFFLE_SEED = 17


class Inspection(Handle[BoosterState]):
    """The base of `Booster`.

    Wherever ``num_iteration`` is taken, None stands for `best_iteration`, and 0 or less for all
    rounds. An ``importance_type`` is "split", which counts a feature's splits, or "gain".
    """

    best_iteration: int

    @property
    def model_(self) -> Model:
        """The rounds that `predict` uses, as a `boostcore.Model`. LightGBM lacks this."""
        model = self._record.model
        return model.model(model.range_of(0, self._count(None))[1], self.best_iteration > 0)

    @property
    def pandas_categorical(self) -> list[list[Any]] | None:
        """The categories of each such column of the training frame, by their numbers."""
        return self._record.model.columns.pandas_categorical

    @pandas_categorical.setter
    def pandas_categorical(self, listed: list[list[Any]] | None) -> None:
        if as_json(listed) != as_json(self.pandas_categorical):
            file = replace(self._record.model.file, pandas_categorical=as_json(listed))
            self._record.hold(Loaded(file))

    def current_iteration(self) -> int:
        """Return the number of rounds."""
        return self._record.n_rounds

    def num_model_per_iteration(self) -> int:
        """Return the number of trees in a round."""
        return self._record.model.ensemble.n_outputs

    def num_trees(self) -> int:
        """Return the number of trees."""
        return self.current_iteration() * self.num_model_per_iteration()

    def num_feature(self) -> int:
        """Return the number of features."""
        return len(self._record.model.columns.names)

    def feature_name(self) -> list[str]:
        """Return the names of the features, with underscores for spaces."""
        return list(self._record.model.columns.names)

    def feature_importance(
        self, importance_type: str = "split", iteration: int | None = None
    ) -> NDArray[Any]:
        """Return each feature's number of splits, or their total gain, in the first rounds."""
        totals = self._record.model.file.importances(importance_type, self._count(iteration))
        return totals.astype(np.int32) if importance_type == "split" else totals

    def lower_bound(self) -> float:
        """Return the sum of each tree's lowest leaf."""
        return self._record.model.file.bounds()[0]

    def upper_bound(self) -> float:
        """Return the sum of each tree's highest leaf."""
        return self._record.model.file.bounds()[1]

    def get_split_value_histogram(
        self, feature: int | str, bins: Any = None, xgboost_style: bool = False
    ) -> Any:
        """Count the thresholds of the splits on a numeric feature.

        Parameters
        ----------
        feature : int or str
        bins : int or str, optional
            As for `numpy.histogram`. By default, the number of distinct thresholds.
        xgboost_style : bool, default=False
            Return a table of the upper edges and counts of the bins that are not empty.

        Returns
        -------
        (counts, edges), or a table
            The table is a data frame if pandas is installed.
        """
        file = self._record.model.file.iterations(0, self._count(None))
        if isinstance(feature, str):
            names, name = self.feature_name(), plain_names([feature])[0]
            feature = names.index(name) if name in names else -1
        with as_lightgbm_errors():
            thresholds = file.thresholds(feature)
        n_distinct = len(np.unique(thresholds))
        if bins is None or (xgboost_style and isinstance(bins, int)):
            bins = max(1, n_distinct if bins is None else min(bins, n_distinct))
        counts, edges = np.histogram(thresholds, bins)
        if not xgboost_style:
            return counts, edges
        table = np.column_stack([edges[1:], counts])[counts > 0]
        try:
            import pandas
        except ImportError:
            return table
        return pandas.DataFrame(table, columns=["SplitValue", "Count"])

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """Return some rounds in LightGBM's text format."""
        file = self._record.model.file
        return model_text(file, start_iteration, self._count(num_iteration), importance_type)

    def save_model(
        self,
        filename: Any,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write `model_to_string` to a file. An existing one stays whole if that fails."""
        write_text(self.model_to_string(num_iteration, start_iteration, importance_type), filename)
        return self

    def dump_model(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
        object_hook: Callable[[dict[str, Any]], Any] | None = None,
    ) -> dict[str, Any]:
        """Return some rounds as nested dicts. ``object_hook`` replaces each, as in `json.loads`."""
        file = self._record.model.file
        dumped = dump.dump_model(file, start_iteration, self._count(num_iteration), importance_type)
        if object_hook is not None:
            listed = dumped.pop("pandas_categorical")
            dumped = json.loads(json.dumps(dumped), object_hook=object_hook)
            dumped["pandas_categorical"] = listed
        return dumped

    def trees_to_dataframe(self) -> Any:
        """Return a pandas frame with a row for each node of the rounds that `predict` uses."""
        if not self.current_iteration():
            raise LightGBMError("There are no trees in this Booster and thus nothing to parse")
        return dump.trees_to_dataframe(self._record.model.file.iterations(0, self._count(None)))

    def get_leaf_output(self, tree_id: int, leaf_id: int) -> float:
        """Return the value of a leaf."""
        with as_lightgbm_errors():
            return self._record.model.file.leaf_value(tree_id, leaf_id)

    def set_leaf_output(self, tree_id: int, leaf_id: int, value: float) -> Self:
        """Set the value of a leaf."""
        model = self._record.model
        with as_lightgbm_errors():
            self._record.hold(model.edited(model.file.with_leaf_value(tree_id, leaf_id, value)))
        return self

    def shuffle_models(self, start_iteration: int = 0, end_iteration: int = -1) -> Self:
        """Put some rounds in a random order, which is the same at each call."""
        model, width = self._record.model, self.num_model_per_iteration()
        rounds = np.arange(model.n_rounds)
        chosen = rounds[max(start_iteration, 0) : end_iteration if end_iteration > 0 else None]
        chosen[:] = chosen[np.argsort(uniform(len(chosen), _SHUFFLE_SEED))]
        order = (rounds[:, None] * width + np.arange(width)).ravel()
        self._record.hold(model.edited(model.file.take(order), order))
        return self

    def _count(self, num_iteration: int | None) -> int:
        return self.best_iteration if num_iteration is None else num_iteration


def write_text(text: str, path: Any) -> None:
    """Write a model file."""
    try:
        write_atomically(text.encode(), path)
    except OSError as error:
        fault = f"Model file {path} is not available for writes: {error.strerror}"
        raise LightGBMError(fault) from error
