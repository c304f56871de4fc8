"""The trained model that every method produces."""

import operator
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.notices import refuse_keywords
from boostcore.data.schema import Schema
from boostcore.engine import predict_links
from boostcore.engine.matrix import Matrix
from boostcore.engine.predict_linear import LinearPredictor
from boostcore.engine.predictor import Predictor
from boostcore.engine.shap import Explainer
from boostcore.engine.thread_count import resolve_threads
from boostcore.engine.trees import LEAF, Trees
from boostcore.model import _unpickle, explanation, table, validation
from boostcore.model.cells import feature_label
from boostcore.model.derived import Derived
from boostcore.model.median import staged_medians

Scores = NDArray[np.float64]

IMPORTANCE_KINDS = ("weight", "gain", "cover", "total_gain", "total_cover")
# What the score is multiplied by before the sigmoid.
LOGIT_SCALES = {"logistic": 1.0, "half_logit": 2.0}
BOOSTER_ADVICE = {
    "output_margin": "Use raw.",
    "iteration_range": "Use rounds. After early stopping, the model already ends at the best one.",
    "ntree_limit": "Use rounds. After early stopping, the model already ends at the best one.",
    "pred_leaf": "Use apply.",
    "pred_contribs": "Use shap_values and expected_value.",
    "pred_interactions": "Use shap_interaction_values.",
    "validate_features": "A frame's columns are matched by name, and an array's by position.",
}


class Model:
    """A trained model. It never changes, so any number of threads may use it at once.

    Get one from `boostcore.train`, from a fitted estimator's ``model_`` or from `boostcore.load`.
    The constructor is internal.
    """

    def __init__(
        self,
        *,
        schema: Schema,
        trees: Trees,
        base_score: Scores,
        link: str,
        objective: str,
        trees_per_round: int,
        classes: NDArray[Any] | None = None,
        coefficients: NDArray[np.float64] | None = None,
        tree_weights: NDArray[np.float64] | None = None,
        derived: Derived | None = None,
        replaced_score: Scores | None = None,
        expects_offsets: bool = False,
    ) -> None:
        base_score = validation.checked_array("base score", base_score, np.float64, (None,))
        n_outputs = len(base_score)
        if n_outputs == 0:
            raise ValueError("a model needs at least one output")
        counts = schema.category_counts
        tree_counts = counts
        if derived is not None:
            if coefficients is not None or tree_weights is not None:
                raise ValueError("only a plain sum of trees can have derived features")
            derived = derived.checked(len(counts))
            tree_counts = np.pad(counts, (0, len(derived)))
        trees = validation.checked_trees(trees, n_outputs, tree_counts)
        validation.check_settings(link, objective, trees_per_round, len(trees))
        if classes is not None:
            classes = validation.checked_classes(classes, link, n_outputs)
        if tree_weights is not None:
            tree_weights = validation.checked_tree_weights(tree_weights, trees, n_outputs)
        self._linear = None
        if coefficients is not None:
            validation.check_levels(counts)
            n_terms = len(counts) + int(counts.sum(dtype=np.int64)) - int(np.count_nonzero(counts))
            coefficients = validation.checked_array(
                "coefficients", coefficients, np.float64, (n_terms, n_outputs)
            )
            self._linear = LinearPredictor(coefficients, counts)
        if replaced_score is not None:
            replaced_score = validation.checked_array(
                "replaced score", replaced_score, np.float64, (n_outputs,)
            )

        self._schema = schema
        self._category_counts = counts
        self._derived = derived
        self._tree_counts = tree_counts  # of the columns, and then of the derived features
        self._trees = trees
        self._base_score = base_score
        self._link = link
        self._objective = objective
        self._trees_per_round = int(trees_per_round)
        self._classes = classes
        self._coefficients = coefficients
        # The part of the base score that offsets replace, in a model that may expect them.
        # Without it they replace all of it, or under a linear term none.
        self._replaced_score = replaced_score
        self._expects_offsets = expects_offsets  # whether it was trained with them
        self._tree_weights = tree_weights
        # Built on first use. Threads that race here build equal ones, and either may stay.
        self._whole_predictor: Predictor | None = None
        self._range_predictor: tuple[slice, Predictor] | None = None
        self._whole_explainer: Explainer | None = None

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self._schema.n_features

    @property
    def feature_names(self) -> tuple[Any, ...] | None:
        """The names of the features, or None if the training data had none."""
        return self._schema.names

    @property
    def n_outputs(self) -> int:
        """The number of raw scores of a row."""
        return len(self._base_score)

    @property
    def n_rounds(self) -> int:
        """The number of rounds of trees."""
        return len(self._trees) // self._trees_per_round

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return len(self._trees)

    @property
    def classes(self) -> NDArray[Any] | None:
        """A classifier's labels in the order of its probabilities, otherwise None."""
        return self._classes

    @property
    def objective(self) -> str:
        """The name of the loss that the model was trained on."""
        return self._objective

    def predict(
        self,
        X: Any,
        *,
        raw: bool = False,
        base_margin: Any = None,
        rounds: tuple[int, int] | None = None,
        n_jobs: int | None = None,
        **unsupported: Any,
    ) -> NDArray[np.float64]:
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
            score is always included.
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
            refuse_keywords("predict", unsupported, BOOSTER_ADVICE)
        scores = self._scores_of(X, n_jobs, rounds, base_margin)
        if not raw:
            scores = self._response(scores)
        return scores.ravel() if len(self._base_score) == 1 else scores

    def apply(self, X: Any, *, n_jobs: int | None = None) -> NDArray[np.int32]:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            The rows, as for `predict`.
        n_jobs : int, optional
            The most threads to use; all by default.

        Returns
        -------
        ndarray of int32, shape (rows, trees)
            Node numbers within each tree, whose root is 0.
        """
        threads = resolve_threads(n_jobs)
        chunks = self._chunks(self._schema.encode(X), threads)
        leaves = [self._predictor().leaves(chunk, threads) for _, chunk in chunks]
        return leaves[0] if len(leaves) == 1 else np.concatenate(leaves)

    def feature_importances(self, kind: str | None = None) -> NDArray[np.float64]:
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
            derived from several columns counts for each in equal parts.
        """
        if self._coefficients is not None and not self.n_trees:
            if kind not in (None, "weight"):
                raise ValueError(f"kind is {kind!r}, but a linear model has only 'weight'")
            sizes = np.maximum(self._category_counts, 1)
            return np.add.reduceat(np.abs(self._coefficients).sum(axis=1), np.cumsum(sizes) - sizes)
        kind = "gain" if kind is None else kind
        if kind not in IMPORTANCE_KINDS:
            raise ValueError(f"kind is {kind!r}; use one of {', '.join(IMPORTANCE_KINDS)}")
        nodes = self._trees.nodes
        splits = nodes["feature"] != LEAF
        features = nodes["feature"][splits]

        def total(amounts: NDArray[np.float64] | None) -> NDArray[np.float64]:
            sums = np.bincount(features, amounts, len(self._tree_counts)).astype(np.float64)
            return sums if self._derived is None else self._derived.credit_columns(sums, 0)

        counts = total(None)
        if kind == "weight":
            return counts
        totals = total(nodes[kind.removeprefix("total_")][splits])
        return totals if kind.startswith("total_") else totals / np.where(counts > 0, counts, 1)

    @property
    def expected_value(self) -> float | NDArray[np.float64]:
        """The raw score from which `shap_values` start: a float, or an array for several outputs.

        It is the base score plus the mean of each tree's leaves, weighted by their cover.
        """
        expected = self._base_score + self._explainer().means
        return float(expected[0]) if self.n_outputs == 1 else expected

    def shap_values(self, X: Any, *, n_jobs: int | None = None) -> NDArray[np.float64]:
        """Divide each row's raw score among its features, by exact path-dependent TreeSHAP.

        A row's values and `expected_value` add up to ``predict(X, raw=True)``. A linear model
        credits each feature with its term, so its point of reference is a row of zeros. The value
        of a feature that is derived from several columns is shared equally among them.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            The rows, as for `predict`.
        n_jobs : int, optional
            The most threads to use; all by default. The result is the same to the last bit.

        Returns
        -------
        ndarray of float64
            Of shape (rows, features) for one output, otherwise (rows, features, outputs). The
            features are in the order of training.

        Raises
        ------
        ValueError
            If the model is a weighted median of trees, as `AdaBoostRegressor`'s is.
        """
        values = explanation.column_values(self, self._schema.encode(X), n_jobs, pairs=False)
        return values[..., 0] if self.n_outputs == 1 else values

    def shap_interaction_values(self, X: Any, *, n_jobs: int | None = None) -> NDArray[np.float64]:
        """Divide each row's raw score among pairs of features.

        Each row has a symmetric matrix whose lines add up to its `shap_values`. Entries (i, j) and
        (j, i) each hold half of an interaction, and (i, i) is what remains of feature i's value.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            The rows, as for `predict`.
        n_jobs : int, optional
            The most threads to use; all by default. The result is the same to the last bit.

        Returns
        -------
        ndarray of float64
            Of shape (rows, features, features), with a last axis for several outputs.
        """
        values = explanation.column_values(self, self._schema.encode(X), n_jobs, pairs=True)
        return values[..., 0] if self.n_outputs == 1 else values

    def explain(self, X: Any, *, n_jobs: int | None = None) -> Any:
        """Return `shap_values` in the form that ``shap.plots`` draws. This needs the shap package.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            The rows, as for `predict`.
        n_jobs : int, optional
            The most threads to use; all by default. The result is the same to the last bit.

        Returns
        -------
        shap.Explanation
            With the names of features and classes. Its ``data`` holds categories as codes, and its
            ``display_data`` as text.
        """
        return explanation.shap_explanation(self, X, n_jobs)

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
        """
        return table.node_frame(self._trees, self._tree_schema())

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
        from boostcore.interop.onnx import to_onnx

        return to_onnx(self, dtype, base_margin)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `boostcore.load` reads.

        Parameters
        ----------
        path : str or path
            An existing file is replaced in one step, so it stays whole if saving fails.
        """
        from boostcore.model.storage import save

        save(self, path)

    def __repr__(self) -> str:
        fields = {"objective": self._objective, "n_features": self.n_features}
        if self._classes is not None:
            fields["n_classes"] = len(self._classes)
        elif self.n_outputs > 1:
            fields["n_outputs"] = self.n_outputs
        if self._coefficients is not None:
            fields["linear"] = True
        if self.n_trees or self._coefficients is None:
            fields |= {"n_rounds": self.n_rounds, "n_trees": self.n_trees}
        return f"<boostcore.Model {', '.join(f'{key}={fields[key]!r}' for key in fields)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.__getstate__(),)

    # skops calls no loader function: it makes a bare object and sets its state.
    def __getstate__(self) -> bytes:
        from boostcore.model.storage import to_bytes

        return to_bytes(self)

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(vars(_unpickle(state)))

    def _scores_of(
        self, X: Any, n_jobs: int | None, rounds: tuple[int, int] | None, base_margin: Any
    ) -> Scores:
        """Return the raw scores of a user's table, rows by outputs."""
        matrix = self._schema.encode(X)
        if base_margin is None and hasattr(type(X), "_matrix_for"):
            base_margin = X._base_margin
        if base_margin is None:
            return self._scores(matrix, n_jobs, rounds)
        from boostcore.model.offsets import read_offsets

        offsets = read_offsets(base_margin, matrix.n_rows, self.n_outputs)
        return self._scores(matrix, n_jobs, rounds, offsets)

    def _scores(
        self,
        matrix: Matrix,
        n_jobs: int | None,
        rounds: tuple[int, int] | None = None,
        offsets: Scores | None = None,
    ) -> Scores:
        """Return raw scores, rows by outputs."""
        # Asking the system for its limits would take longer than scoring one row.
        threads = 1 if n_jobs is None and matrix.n_rows == 1 else resolve_threads(n_jobs)
        chosen = None if rounds is None else self._trees_of(rounds)
        scores = self._scores_before_trees(matrix, threads, offsets)
        if self._tree_weights is None:
            if self._derived is None:
                self._predictor(chosen).add_scores(matrix, scores, threads)
            else:
                for rows, chunk in self._chunks(matrix, threads):
                    self._predictor(chosen).add_scores(chunk, scores[rows], threads)
            return scores
        weights = self._tree_weights if chosen is None else self._tree_weights[chosen]
        if len(weights):
            trees = self._trees if chosen is None else self._trees.slice(chosen.start, chosen.stop)
            leaves = self._predictor(chosen).leaves(matrix, threads)
            scores += next(staged_medians(trees, weights, leaves, [len(weights)]))
        return scores

    def _staged_scores(self, matrix: Matrix, n_jobs: int | None) -> Iterator[Scores]:
        """Yield new arrays of the raw scores after each round."""
        threads = resolve_threads(n_jobs)
        matrix = matrix.by_rows()
        scores = self._scores_before_trees(matrix, threads)
        step = self._trees_per_round
        stops = range(step, self.n_trees + 1, step)
        if self._tree_weights is None:
            chunks = list(self._chunks(matrix, threads))
            for stop in stops:
                predictor = self._new_predictor(self._trees.slice(stop - step, stop))
                for rows, chunk in chunks:
                    predictor.add_scores(chunk, scores[rows], threads)
                yield scores.copy()
        elif stops:
            leaves = self._predictor().leaves(matrix, threads)
            for medians in staged_medians(self._trees, self._tree_weights, leaves, stops):
                yield scores + medians

    def _chunks(self, matrix: Matrix, threads: int) -> Iterator[tuple[slice, Matrix]]:
        """Return runs of rows as the trees read them, with any derived features."""
        if self._derived is None:
            return iter([(slice(None), matrix)])
        return self._derived.chunks(matrix, threads)

    def _tree_schema(self) -> Schema:
        """Return a schema that names every feature that the trees split on."""
        schema = self._schema
        if self._derived is None:
            return schema
        names = [feature_label(schema, column) for column in range(self.n_features)]
        names += self._derived.labels(schema)
        return Schema(len(names), tuple(names), schema._features, schema.missing)

    def _response(self, scores: Scores) -> Scores:
        """Apply the inverse link. The identity link returns ``scores`` itself."""
        link = self._link
        if link == "identity":
            return scores
        if link == "softmax":
            return predict_links.softmax(scores)
        if link == "sorted":
            return np.sort(scores, axis=1)
        if link == "exp":
            return predict_links.exp(scores)
        return predict_links.logistic(scores, LOGIT_SCALES[link])

    def _probabilities(self, scores: Scores) -> Scores:
        """Return one column of probabilities per class, so two for a binary model."""
        binary = len(self._base_score) == 1
        if self._link == "identity":
            # A forest's sum of shares can pass 1 by a rounding error.
            shares = np.clip(scores, 0.0, 1.0)
            return np.hstack([1.0 - shares, shares]) if binary else shares
        if binary and self._link in LOGIT_SCALES:
            return predict_links.logistic_pairs(scores, LOGIT_SCALES[self._link])
        return self._response(scores)

    def _scores_before_trees(
        self, matrix: Matrix, threads: int, offsets: Scores | None = None
    ) -> Scores:
        scores = self._base_score[None].repeat(matrix.n_rows, 0)
        if offsets is not None:
            scores[:] = offsets + (self._base_score - self._replaced_by_offsets())
        if self._linear is not None:
            self._linear.add_scores(matrix, scores, threads)
        return scores

    def _replaced_by_offsets(self) -> Scores:
        if self._replaced_score is not None:
            return self._replaced_score
        # A linear model's base score is its learnt bias, which must not be lost.
        return self._base_score if self._linear is None else np.zeros(self.n_outputs)

    def _trees_of(self, rounds: tuple[int, int]) -> slice:
        try:
            start, stop = map(operator.index, rounds)
        except (TypeError, ValueError):
            raise TypeError(f"rounds is {rounds!r}; give two integers, (start, stop)") from None
        if not 0 <= start <= stop <= self.n_rounds:
            raise ValueError(f"rounds is {rounds!r}; use 0 <= start <= stop <= {self.n_rounds}")
        return slice(start * self._trees_per_round, stop * self._trees_per_round)

    def _predictor(self, chosen: slice | None = None) -> Predictor:
        """Return a predictor for all trees or for a range. The last range is remembered."""
        if chosen is None:
            if self._whole_predictor is None:
                self._whole_predictor = self._new_predictor(self._trees)
            return self._whole_predictor
        cached = self._range_predictor
        if cached is None or cached[0] != chosen:
            cached = chosen, self._new_predictor(self._trees.slice(chosen.start, chosen.stop))
            self._range_predictor = cached
        return cached[1]

    def _new_predictor(self, trees: Trees) -> Predictor:
        return Predictor(trees, self.n_outputs, self._tree_counts)

    def _explainer(self) -> Explainer:
        if self._tree_weights is not None:
            raise ValueError(
                "this model predicts a weighted median of its trees, as AdaBoostRegressor does, "
                "and TreeSHAP is exact only for a sum of trees. Use a method that needs only "
                "predictions, such as sklearn.inspection.permutation_importance."
            )
        if self._whole_explainer is None:
            self._whole_explainer = Explainer(self._trees, self.n_outputs, self._tree_counts)
        return self._whole_explainer
