"""The checked parts of a model, and the scores that they give to encoded rows."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.engine.predict import links
from boostcore.engine.predict.linear import LinearPredictor
from boostcore.engine.predict.predictor import Predictor
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.engine.shap.background import BackgroundExplainer
from boostcore.engine.shap.explainer import Explainer
from boostcore.model import importance, validation
from boostcore.model.cells import feature_label
from boostcore.model.derived import Derived
from boostcore.model.marginals.distribution import Marginals, ranked_columns
from boostcore.model.marginals.from_covers import recover_marginals
from boostcore.model.median import staged_medians

Scores = NDArray[np.float64]

# What the score is multiplied by before the sigmoid.
LOGIT_SCALES = {"logistic": 1.0, "half_logit": 2.0}


class Ensemble:
    """What `Model` is made of. Its methods are the package's own, and `Model` adds the user's."""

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
        marginals: Marginals | None = None,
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
        if marginals is not None:
            if derived is None:
                raise ValueError("only a model with derived features has marginals")
            marginals = marginals.checked(counts)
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
        self._marginals = marginals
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
            return links.softmax(scores)
        if link == "sorted":
            return np.sort(scores, axis=1)
        if link == "exp":
            return links.exp(scores)
        return links.logistic(scores, LOGIT_SCALES[link])

    def _probabilities(self, scores: Scores) -> Scores:
        """Return one column of probabilities per class, so two for a binary model."""
        binary = len(self._base_score) == 1
        if self._link == "identity":
            # A forest's sum of shares can pass 1 by a rounding error.
            shares = np.clip(scores, 0.0, 1.0)
            return np.hstack([1.0 - shares, shares]) if binary else shares
        if binary and self._link in LOGIT_SCALES:
            return links.logistic_pairs(scores, LOGIT_SCALES[self._link])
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

    @cached_property
    def _path_explainer(self) -> Explainer:
        if self._tree_weights is not None:
            raise ValueError(
                "this model predicts a weighted median of its trees, as AdaBoostRegressor does, "
                "so its SHAP values need rows to compare with. Pass some training rows as "
                "background, and to base_values in place of expected_value."
            )
        return Explainer(self._trees, self.n_outputs, self._tree_counts)

    @cached_property
    def _background_explainer(self) -> BackgroundExplainer:
        deriver = None if self._derived is None else self._derived.deriver
        return BackgroundExplainer(self._trees, self.n_outputs, self._tree_counts, deriver)

    @cached_property
    def _own_background(self) -> Matrix:
        """The rows that a model with derived features compares others with by default."""
        assert self._derived is not None
        marginals = self._marginals or recover_marginals(
            self._trees, self._derived, self._category_counts
        )
        return marginals.background(self.n_features, ranked_columns(self._trees, self._derived))

    @cached_property
    def _column_shares(self) -> list[tuple[int, int, float]]:
        if self._derived is None:
            return []
        return importance.column_shares(self._derived, self._own_background)
