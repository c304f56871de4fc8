"""The trained model that every method produces."""

import copy
import io
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import IO, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from boostcore.common.files import write_all, write_atomically
from boostcore.common.handle import Handle, record_of
from boostcore.common.messages import Refusal
from boostcore.common.types import Floats
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.model import display, explanation, storage
from boostcore.model.background import read_background
from boostcore.model.card import facts
from boostcore.model.card.columns import Column, describe_columns
from boostcore.model.card.values import checked_metadata
from boostcore.model.ensemble import Ensemble
from boostcore.model.monitoring.check import check_batch
from boostcore.model.monitoring.result import Check
from boostcore.parameters.declarations import refuse_arguments
from boostcore.parameters.domains import Interval

# The arguments of XGBoost's Booster.predict.
REFUSALS = (
    Refusal(("output_margin",), "Use raw.", (False,)),
    Refusal(
        ("iteration_range", "ntree_limit"),
        "Use rounds. After early stopping, the model already ends at the best one.",
        (0,),
    ),
    Refusal(("pred_leaf",), "Use apply.", (False,)),
    Refusal(("pred_contribs",), "Use shap_values and base_values.", (False,)),
    Refusal(("pred_interactions",), "Use shap_interaction_values.", (False,)),
    Refusal(
        ("validate_features",),
        "A frame's columns are matched by name, and an array's by position.",
        (True,),
    ),
)


class Model(Handle[Ensemble]):
    """A trained model. It never changes, so any number of threads may use it at once.

    Get one from `boostcore.train`, from a fitted estimator's ``model_`` or from `boostcore.load`.
    The constructor is internal.
    """

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self._record.n_features

    @property
    def feature_names(self) -> tuple[Any, ...] | None:
        """The names of the features, or None if the training data had none."""
        return self._record.schema.names

    @property
    def n_outputs(self) -> int:
        """The number of raw scores of a row."""
        return self._record.n_outputs

    @property
    def n_rounds(self) -> int:
        """The number of rounds of trees."""
        return self._record.n_rounds

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return self._record.n_trees

    @property
    def classes(self) -> NDArray[Any] | None:
        """A classifier's labels in the order of its probabilities, otherwise None."""
        return self._record.classes

    @property
    def objective(self) -> str:
        """The name of the loss that the model was trained on."""
        return self._record.objective

    @property
    def columns(self) -> tuple[Column, ...]:
        """The name, kind, levels, importance and usual range of each column, in order."""
        known = vars(self._record)
        return known.get("_columns") or known.setdefault("_columns", describe_columns(self._record))

    @property
    def trained_with(self) -> str | None:
        """The name of the estimator or function that trained it, or None as for `settings`."""
        return self._record.card.trained_with

    @property
    def settings(self) -> dict[str, Any] | None:
        """The parameters of its fit, apart from those that cannot change a model.

        It is None if the model was imported, or saved by a release that did not store them.
        """
        return _copied(self._record.card.settings)

    @property
    def chosen(self) -> dict[str, Any] | None:
        """What its fit chose: a Boost estimator's ``chosen_``, or early stopping's round."""
        card = self._record.card
        return _copied(card.chosen or (None if card.settings is None else {}))

    @property
    def metadata(self) -> dict[str, Any]:
        """A copy of what `with_metadata` was given."""
        return _copied(self._record.card.metadata) or {}

    def with_metadata(self, entries: Mapping[str, Any] | None = None, /, **more: Any) -> "Model":
        """Return the same model with notes of your own, which its file will hold.

        Parameters
        ----------
        entries : dict, optional
        **more
            They are added to the present `metadata`. Values are text, numbers, booleans, None, and
            lists and dicts of those.

        Returns
        -------
        Model
        """
        if not isinstance(entries, Mapping | None):
            raise TypeError(f"metadata is a {type(entries).__name__}; give a dict, or keywords")
        metadata = checked_metadata({**self.metadata, **(entries or {}), **more})
        return Model(self._record.with_card(replace(self._record.card, metadata=metadata or None)))

    def predict(
        self,
        X: Any,
        *,
        raw: bool = False,
        base_margin: Any = None,
        rounds: tuple[int, int] | None = None,
        n_jobs: int | None = None,
        **unsupported: Any,
    ) -> Floats:
        """Predict on the scale of the response.

        That is the value itself for regression, the second class's probability for two classes,
        and a row of probabilities for three or more.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict, list of dicts or Dataset
            The rows. A frame's columns are matched by name and its categories by value.
        raw : bool, default=False
            Return the scores before the link function, such as log odds.
        base_margin : array-like of shape (rows,) or (rows, outputs), optional
            Raw scores that take the place of the base score, or that a linear model adds to its
            own. By default they are those of ``X``, if it is a Dataset that has some.
        rounds : (start, stop), optional
            Use the trees of these rounds alone, counted from 0 and without ``stop``. The base
            score and any smooth terms are always included.
        n_jobs : int, optional
            The most threads to use; all by default. Small inputs use fewer. The result is the
            same to the last bit.
        **unsupported
            XGBoost's other arguments raise an error that says what to use instead.

        Returns
        -------
        ndarray of float64
            Of shape (rows,) for one output, otherwise (rows, outputs).
        """
        if unsupported:
            refuse_arguments(Model.predict, unsupported, REFUSALS)
        model = self._record
        is_plain = not raw and rounds is None and base_margin is None
        if not is_plain or (scores := model.quick_response(X, n_jobs)) is None:
            scores = model.scores_of(X, n_jobs, rounds, base_margin)
            if not raw:
                scores = model.response(scores, n_jobs)
        return scores.ravel() if len(model.base_score) == 1 else scores

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> Floats:
        """Predict a range for each row, as the `BoostRegressor` that trained this model does.

        Parameters
        ----------
        X, base_margin, n_jobs
            As for `predict`.
        coverage : float, default=0.9
            The share of new rows, drawn as the held-out ones were, whose target is to be in range.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, targets, 2) for several targets
            The lower and upper ends. They are infinite if too few rows were held out to vouch for
            this coverage.

        Raises
        ------
        ValueError
            If the model has no intervals. The message says why.
        """
        coverage = Interval(0, 1, "neither").read("coverage", coverage)
        model, matrix = self._record, self._record.encode(X)
        offsets = model.offsets_of(X, matrix.n_rows, base_margin)
        return model.intervals(matrix, offsets, coverage, n_jobs)

    def check(self, X: Any) -> Check:
        """Compare a batch with the profile of the training rows.

        It looks for other shares of missing values, unseen levels, values out of range, shifted
        distributions, swapped columns and shifted predictions. A difference counts if it is beyond
        chance for a batch of this size, and large enough to matter. Later dates are no problem.

        Parameters
        ----------
        X
            As for `predict`. A column that `predict` would refuse is reported as unreadable.

        Returns
        -------
        Check
            It has ``ok``, ``changed``, ``to_frame()`` and ``to_dict()``, and prints as a table.

        Raises
        ------
        ValueError
            If the model has no profile, or ``X`` lacks a column.
        """
        return check_batch(self._record, X)

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        qid: Any = None,
        title: str = "Model report",
    ) -> None:
        """Write one HTML page that describes and judges the model. This needs the ``plot`` extra.

        The page loads nothing from elsewhere. It shows the main values of a few rows of ``X``.

        Parameters
        ----------
        path : str or path
            An existing file is replaced in one step.
        X, base_margin
            As for `predict`. Give rows that the model was not trained on.
        y : array-like, optional
            Their targets. Without them the page has no scores.
        sample_weight : array-like of shape (rows,), optional
            The weights of the rows in the scores.
        qid : array-like of shape (rows,), optional
            Each row's query, which the scores of a ranking model need.
        title : str, default="Model report"
        """
        from boostcore.report.page import write_report

        write_report(self._record, path, X, y, sample_weight, base_margin, qid, title)

    def apply(self, X: Any, *, n_jobs: int | None = None) -> NDArray[np.int32]:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        X, n_jobs
            As for `predict`.

        Returns
        -------
        ndarray of int32, shape (rows, trees)
            Node numbers within each tree, whose root is 0.
        """
        model, threads = self._record, resolve_threads(n_jobs)
        chunks = model.chunks(model.encode(X), threads)
        leaves = [model.predictor().leaves(chunk, threads) for _, chunk in chunks]
        return leaves[0] if len(leaves) == 1 else np.concatenate(leaves)

    def feature_importances(self, kind: str | None = None) -> Floats:
        """Measure how much the model uses each feature.

        Parameters
        ----------
        kind : {"gain", "weight", "cover", "total_gain", "total_cover"}, optional
            ``weight`` counts the splits on the feature. ``total_gain`` sums their reduction of
            the loss and ``total_cover`` the hessians of their rows. ``gain`` and ``cover`` are
            the means per split. The default is ``gain``. A linear model has only ``weight``, the
            summed size of a feature's coefficients.

        Returns
        -------
        ndarray of float64, shape (features,)
            Not normalised, and 0 for a feature that no split uses. A split on a feature that is
            derived from several columns counts for each by how much it moves that feature.
            What is extracted from a date or a text counts for its column. A smooth term counts as
            one split with its share of the gain, and is left out of the two kinds of cover.
        """
        return explanation.feature_importances(self._record, kind)

    @property
    def expected_value(self) -> float | Floats:
        """The raw score from which `shap_values` start: a float, or an array for several outputs.

        It is the base score plus the mean of each tree's leaves, weighted by their cover. With
        derived features, extracted numbers or smooth terms, it is the mean score of the model's own
        background. For another background, or for offsets, see `base_values`.
        """
        expected = explanation.expected_scores(self._record, read_background(self._record, None), 1)
        return float(expected[0]) if self.n_outputs == 1 else expected

    def base_values(
        self, X: Any, *, background: Any = None, base_margin: Any = None, n_jobs: int | None = None
    ) -> Floats:
        """Find the raw score from which each row's `shap_values` start.

        That is the background's mean raw score, or by default `expected_value`. Where a row has an
        offset, it takes the place of the base score here as it does in `predict`.

        Parameters
        ----------
        X, base_margin, n_jobs
            As for `predict`.
        background
            As for `shap_values`.

        Returns
        -------
        ndarray of float64
            Of shape (rows,) for one output, otherwise (rows, outputs).
        """
        n_rows = self._record.encode(X).n_rows
        offsets = self._record.offsets_of(X, n_rows, base_margin)
        others = read_background(self._record, background)
        starts = explanation.base_values(self._record, n_rows, others, offsets, n_jobs)
        return starts[:, 0] if self.n_outputs == 1 else starts

    @overload
    def shap_values(
        self,
        X: Any,
        *,
        background: Any = None,
        sparse: Literal[False] = False,
        n_jobs: int | None = None,
    ) -> Floats: ...

    @overload
    def shap_values(
        self, X: Any, *, background: Any = None, sparse: bool, n_jobs: int | None = None
    ) -> Any: ...

    def shap_values(
        self, X: Any, *, background: Any = None, sparse: bool = False, n_jobs: int | None = None
    ) -> Any:
        """Divide each row's raw score among its features, by their exact Shapley values.

        A row's values and its `base_values` add up to ``predict(X, raw=True)``.

        Parameters
        ----------
        X, n_jobs
            As for `predict`.
        background : array, data frame, sparse matrix or Dataset, optional
            The rows to compare with. A feature that is unknown takes its value from each of them
            in turn, which gives interventional values. Time grows with their number, and a
            Dataset's weights count. By default, trees give path-dependent values and a linear
            model compares with a row of zeros. A model with derived features, extracted numbers or
            smooth terms compares with rows that it builds from the distribution of each column.
        sparse : bool, default=False
            Store only the values that are not 0. This suits a wide table, such as hashed text, of
            whose columns the trees use few.

        Returns
        -------
        ndarray of float64, scipy.sparse.csr_array, or list of csr_array
            Of shape (rows, features) for one output, otherwise (rows, features, outputs). The
            features are in the order of training. With ``sparse``, several outputs give a list
            with an array of (rows, features) for each.

        Raises
        ------
        ValueError
            If the model is a weighted median of trees, as `AdaBoostRegressor`'s is, and has no
            background or reads more than 20 features.
        """
        if not sparse:
            try:
                return self._shapley_values(X, background, n_jobs, pairs=False)
            except MemoryError as error:
                error.add_note("With sparse=True, shap_values stores only those that are not 0.")
                raise
        from boostcore.model.sparse_values import sparse_values  # it needs SciPy

        matrix, others = self._record.encode(X), read_background(self._record, background)
        values = sparse_values(self._record, matrix, others, n_jobs)
        return values[0] if self.n_outputs == 1 else values

    def shap_interaction_values(
        self, X: Any, *, background: Any = None, n_jobs: int | None = None
    ) -> Floats:
        """Divide each row's raw score among pairs of features.

        Each row has a symmetric matrix whose lines add up to its `shap_values`. Entries (i, j) and
        (j, i) each hold half of an interaction, and (i, i) is what remains of feature i's value.

        Parameters
        ----------
        X, background, n_jobs
            As for `shap_values`.

        Returns
        -------
        ndarray of float64
            Of shape (rows, features, features), with a last axis for several outputs.
        """
        return self._shapley_values(X, background, n_jobs, pairs=True)

    def explain(
        self, X: Any, *, background: Any = None, base_margin: Any = None, n_jobs: int | None = None
    ) -> Any:
        """Return `shap_values` in the form that ``shap.plots`` draws. This needs the shap package.

        Parameters
        ----------
        X, background, base_margin, n_jobs
            As for `base_values`.

        Returns
        -------
        shap.Explanation
            With the `base_values`, and the names of features and classes. Its ``data`` holds
            categories as codes, and its ``display_data`` as text.
        """
        return explanation.shap_explanation(self._record, X, background, base_margin, n_jobs)

    def trees_to_dataframe(self) -> Any:
        """Return the trees as a table with one row per node. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            ``tree``, ``output``, ``node`` (as from `apply`) and ``depth`` place the node. A row
            goes to the node ``left`` if its ``feature`` is at most ``threshold`` or is among
            ``categories``, to ``missing`` if it is missing, and otherwise to ``right``; all three
            are -1 in a leaf. Then come ``gain``, ``cover`` and ``value``, which is what the node
            adds to the raw score if it is a leaf. Vector leaves have ``value_0``, ``value_1``, ...
            Smooth terms are not in the table, so the leaves give only part of such a model's score.
        """
        columns = display.node_columns(self._record.trees, self._record.tree_schema())
        return display.to_pandas(columns, "Model.trees_to_dataframe")

    def to_onnx(self, *, dtype: Any = None, base_margin: bool | None = None) -> Any:
        """Export the model to ONNX. This needs the ``onnx`` extra.

        Parameters
        ----------
        dtype : {float32, float64}, optional
            The type of the input ``X`` of a model that was trained on an array. By default it is
            float32, unless that is too coarse for the model's splits.
        base_margin : bool, optional
            Whether the graph has an input for offsets. By default it has one if the model was
            trained with them.

        Returns
        -------
        onnx.ModelProto
            Its first output equals `predict`.

        Raises
        ------
        ValueError
            If ONNX cannot express the model.
        """
        from boostcore.interop.onnx.write import to_onnx

        return to_onnx(self._record, dtype, base_margin)

    def to_bytes(self) -> bytes:
        """Return what `save` writes, which `boostcore.load` reads too."""
        return storage.to_bytes(self._record)

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the model to a file that `boostcore.load` reads.

        Parameters
        ----------
        path : str, path or binary file object
            An existing file is replaced in one step, so it stays whole if saving fails. A file
            object is written from its present position, and left open.
        """
        if isinstance(path, str | bytes | os.PathLike):
            return write_atomically(self.to_bytes(), os.fsdecode(path))
        if isinstance(path, io.TextIOBase) or not hasattr(path, "write"):
            raise TypeError(
                f"path is a {type(path).__name__}; give a path, or a file open with 'wb'"
            )
        write_all(self.to_bytes(), path)

    def __repr__(self) -> str:
        fields = {"objective": self.objective, "n_features": self.n_features}
        if self.classes is not None:
            fields["n_classes"] = len(self.classes)
        elif self.n_outputs > 1:
            fields["n_outputs"] = self.n_outputs
        if self._record.coefficients is not None:
            fields["linear"] = True
        if self._record.smooth:
            fields["smooth"] = True
        if self.n_trees or self._record.coefficients is None:
            fields |= {"n_rounds": self.n_rounds, "n_trees": self.n_trees}
        return f"<boostcore.Model {', '.join(f'{key}={fields[key]!r}' for key in fields)}>"

    def _repr_html_(self) -> str:
        return facts.notebook_html(self._record)

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (self.__getstate__(),)

    # skops ignores `__reduce__`. It makes a bare object and sets its state.
    def __getstate__(self) -> bytes:
        return self.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._record = storage.from_bytes(state)

    def _shapley_values(self, X: Any, background: Any, n_jobs: int | None, pairs: bool) -> Floats:
        matrix, others = self._record.encode(X), read_background(self._record, background)
        values = explanation.column_values(self._record, matrix, others, n_jobs, pairs)
        return values[..., 0] if self.n_outputs == 1 else values


def load(path: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]) -> Model:
    """Read a model that `Model.save` or `Model.to_bytes` wrote.

    The file holds no code, and all of it is checked before it is used.

    Parameters
    ----------
    path : str, path, bytes or binary file object
        The file, or its contents. A file object is read to its end, and left open.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or needs a newer release.
    """
    if isinstance(path, str | os.PathLike):
        return Model(storage.read_file(path))
    if isinstance(path, bytes | bytearray | memoryview):
        return Model(storage.from_bytes(path))
    if not hasattr(path, "read"):
        raise TypeError(f"path is a {type(path).__name__}; give a path, bytes or a file object")
    return Model(storage.read_stream(path))


def _copied(values: Mapping[str, Any] | None) -> dict[str, Any] | None:
    return None if values is None else copy.deepcopy(dict(values))


def unpickle(data: bytes) -> Model:
    """Rebuild a pickled model."""
    return Model(storage.from_bytes(data))


def find_ensemble(source: Any) -> Ensemble | None:
    """Return the record of a `Model` or of one of our estimators, and None for anything else."""
    model = source.model_ if hasattr(type(source), "model_") else source
    return record_of(model) if isinstance(model, Model) else None
