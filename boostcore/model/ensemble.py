"""The checked parts of a model, and the scores that they give to encoded rows."""

import copy
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.handle import Handle
from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.data.schema import Schema, data_behind
from boostcore.data.targets.tables import read_offsets
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.engine.predict import links
from boostcore.engine.predict.linear import LinearPredictor
from boostcore.engine.predict.predictor import Predictor, RowScorer
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.model import validation
from boostcore.model.card.card import BLANK, Card, why_no_intervals
from boostcore.model.derived import Derived, column_shares
from boostcore.model.display import feature_label
from boostcore.model.extracted.extraction import Extraction
from boostcore.model.links import LOGIT_SCALES, SHARED_SCORES, logit_scale, respond
from boostcore.model.marginals.distribution import Marginals, ranked_columns
from boostcore.model.marginals.from_covers import recover_marginals
from boostcore.model.median import staged_medians
from boostcore.model.smooth import Smooth

if TYPE_CHECKING:  # Serving never needs the SHAP kernels, so they are loaded on first use.
    from boostcore.engine.shap.background import BackgroundExplainer
    from boostcore.engine.shap.explainer import Explainer

# One compiled call from a table and n_jobs to a result, or to None if it takes the long way.
Shortcut = Callable[[Any, Any], Floats | None]
# For so few rows, finding all leaves at once is quicker than making a predictor for each round.
FEW_STAGED_ROWS, MOST_STAGED_VALUES = 256, 1 << 21


def _no_shortcut(X: Any, n_jobs: Any) -> None:
    return None


class Caches:
    """Gives a class with slots the dictionary in which its cached properties are kept."""


# Slots are quicker to read than other attributes, which shows when one row is predicted.
@dataclass(frozen=True, eq=False, repr=False, kw_only=True, slots=True)
class Ensemble(Caches):
    """The record behind a `Model`. Making one checks that its parts fit together.

    Attributes
    ----------
    base_score : ndarray of shape (outputs,)
    coefficients : ndarray of shape (terms, outputs), optional
        The linear term.
    tree_weights : ndarray, optional
        With these, the score is the weighted median of the trees and not their sum.
    extracted : Extraction, optional
        Numbers from dates and texts. To all other parts they are columns, after the table's own.
    derived, marginals : optional
        Features that are computed from the columns, and the distribution of those columns.
    smooth : tuple of Smooth
    replaced_score : ndarray, optional
        The part of the base score that offsets replace; see `replaced_by_offsets`.
    expects_offsets : bool
        Whether the model was trained with offsets.
    card : Card
        All that no prediction needs. With other trees, it loses what was true only of these.
    category_counts, tree_counts : ndarray
        The number of levels of each column, and of each feature that the trees can split on.
    """

    schema: Schema
    trees: Trees
    base_score: Floats
    link: str
    objective: str
    trees_per_round: int
    classes: NDArray[Any] | None = None
    coefficients: Floats | None = None
    tree_weights: Floats | None = None
    extracted: Extraction | None = None
    derived: Derived | None = None
    smooth: tuple[Smooth, ...] = ()
    marginals: Marginals | None = None
    replaced_score: Floats | None = None
    expects_offsets: bool = False
    card: Card = BLANK
    category_counts: NDArray[np.int32] = field(init=False)
    tree_counts: NDArray[np.int32] = field(init=False)

    def __post_init__(self) -> None:
        def keep(name: str, checked: Any) -> None:
            """Replace a field by its checked, read-only form."""
            object.__setattr__(self, name, checked)

        def check_floats(name: str, *shape: int | None) -> None:
            if (given := getattr(self, name)) is not None:
                label = name.replace("_", " ")
                keep(name, validation.checked_array(label, given, np.float64, shape))

        check_floats("base_score", None)
        if (n_outputs := self.n_outputs) == 0:
            raise ValueError("a model needs at least one output")
        counts = self.schema.category_counts
        if self.extracted is not None:
            counts = np.pad(counts, (0, len(self.extracted)))
        keep("category_counts", counts)
        keep("tree_counts", counts)
        if self.is_composite and (self.coefficients is not None or self.tree_weights is not None):
            raise ValueError("only a plain sum of trees can have derived features or smooth terms")
        if self.derived is not None:
            keep("derived", self.derived.checked(len(counts)))
            keep("tree_counts", np.pad(counts, (0, len(self.derived))))
        keep("smooth", tuple(it.checked(counts, n_outputs) for it in self.smooth))
        if self.marginals is None and (self.extracted or self.smooth):
            raise ValueError("a model with extracted numbers or smooth terms needs marginals")
        if self.marginals is not None:
            if not self.is_composite:
                raise ValueError("only a model with derived features has marginals")
            keep("marginals", self.marginals.checked(counts))
        trees = validation.checked_trees(self.trees, n_outputs, self.tree_counts)
        keep("card", self.card.moved_to(self.trees, trees, self.link))
        keep("trees", trees)
        validation.check_settings(self.link, self.objective, self.trees_per_round, len(trees))
        keep("trees_per_round", int(self.trees_per_round))
        if self.classes is not None:
            keep("classes", validation.checked_classes(self.classes, self.link, n_outputs))
        if (weights := self.tree_weights) is not None:
            keep("tree_weights", validation.checked_tree_weights(weights, trees, n_outputs))
        if self.coefficients is not None:
            validation.check_levels(counts)
            check_floats("coefficients", int(np.maximum(counts, 1).sum(dtype=np.int64)), n_outputs)
        check_floats("replaced_score", n_outputs)

    def with_card(self, card: Card) -> "Ensemble":
        """Do what ``replace`` would, without checking every tree again."""
        model = copy.copy(self)
        object.__setattr__(model, "card", card.moved_to(self.trees, self.trees, self.link))
        return model

    def intervals(
        self, matrix: Matrix, offsets: Floats | None, coverage: float, n_jobs: int | None
    ) -> Floats:
        """Return rows by the two ends, with an axis between for several outputs."""
        if self.link == "sorted":
            raise ValueError(
                "a model of several quantiles has no intervals: predict gives its ends"
            )
        if not self.card.intervals:
            raise ValueError(why_no_intervals(self.card, self.classes is not None))
        predictions = self.response(self.scores(matrix, n_jobs, None, offsets), n_jobs).T
        pairs = zip(self.card.intervals, predictions, strict=True)
        ends = [it.ends(matrix, own, coverage, n_jobs) for it, own in pairs]
        found = ends[0] if len(ends) == 1 else np.stack(ends, axis=1)
        return found.clip(min=0.0) if self.link == "exp" else found

    @property
    def n_features(self) -> int:
        return self.schema.n_features

    @property
    def n_outputs(self) -> int:
        return len(self.base_score)

    @property
    def n_rounds(self) -> int:
        return len(self.trees) // self.trees_per_round

    @property
    def n_trees(self) -> int:
        return len(self.trees)

    @property
    def is_composite(self) -> bool:
        """Whether it has derived features, extracted numbers or smooth terms."""
        return self.derived is not None or self.extracted is not None or bool(self.smooth)

    @cached_property
    def encode(self) -> Callable[[Any], Matrix]:
        """Turns a user's table into the columns that the other methods take."""
        if self.extracted is None:
            return self.schema.encode
        return partial(self.extracted.encode, self.schema)

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """For each of those columns, the one of the user's table that it is or comes from."""
        further = self.extracted.owners if self.extracted else []
        return np.append(np.arange(self.n_features), np.array(further, np.intp))

    def scores_of(
        self, X: Any, n_jobs: int | None, rounds: tuple[int, int] | None, base_margin: Any
    ) -> Floats:
        """Return the raw scores of a user's table, rows by outputs."""
        is_plain = rounds is None and base_margin is None
        if is_plain and (scores := self.quick_scores(X, n_jobs)) is not None:
            return scores
        matrix = self.encode(X)
        if base_margin is None and not isinstance(X, Handle):
            return self.scores(matrix, n_jobs, rounds)
        return self.scores(matrix, n_jobs, rounds, self.offsets_of(X, matrix.n_rows, base_margin))

    def offsets_of(self, X: Any, n_rows: int, base_margin: Any) -> Floats | None:
        """Return the offsets that are given, or else those of a Dataset, rows by outputs."""
        if base_margin is None and (data := data_behind(X)) is not None:
            base_margin = data.base_margin
        return read_offsets(base_margin, n_rows, self.n_outputs)

    def scores(
        self,
        matrix: Matrix,
        n_jobs: int | None,
        rounds: tuple[int, int] | None = None,
        offsets: Floats | None = None,
    ) -> Floats:
        """Return raw scores, rows by outputs."""
        # Asking the system for its limits would take longer than scoring one row.
        is_one_row = matrix.n_rows == 1 and (n_jobs is None or type(n_jobs) is int)
        threads = 1 if is_one_row else resolve_threads(n_jobs)
        chosen = None if rounds is None else self.trees_of(rounds)
        scores = self._scores_before_trees(matrix, threads, offsets)
        predictor = self._whole_predictor if chosen is None else self.predictor(chosen)
        if self.tree_weights is None:
            if self.derived is None:
                predictor.add_scores(matrix, scores, threads)
            else:
                for rows, chunk in self.derived.chunks(matrix, threads):
                    predictor.add_scores(chunk, scores[rows], threads)
            return scores
        weights = self.tree_weights if chosen is None else self.tree_weights[chosen]
        if len(weights):
            trees = self.trees if chosen is None else self.trees.slice(chosen.start, chosen.stop)
            leaves = predictor.leaves(matrix, threads)
            scores += next(staged_medians(trees, weights, leaves, [len(weights)]))
        return scores

    def staged_scores(self, matrix: Matrix, n_jobs: int | None) -> Iterator[Floats]:
        """Yield new arrays of the raw scores after each round."""
        threads = resolve_threads(n_jobs)
        matrix = matrix.by_rows()
        scores = self._scores_before_trees(matrix, threads)
        step = self.trees_per_round
        stops = range(step, self.n_trees + 1, step)
        n_values = matrix.n_rows * self.n_trees * self.trees.leaf_width
        is_small = matrix.n_rows <= FEW_STAGED_ROWS and 0 < n_values <= MOST_STAGED_VALUES
        if is_small and self.tree_weights is None and self.derived is None:
            trees = self.trees
            values = trees.values[self.predictor().leaves(matrix, 1).T + trees.starts[:-1, None]]
            for tree, output in enumerate(trees.outputs.tolist()):
                scores[:, output : output + trees.leaf_width] += values[tree]
                if (tree + 1) % step == 0:
                    yield scores.copy()
        elif self.tree_weights is None:
            chunks = list(self.chunks(matrix, threads))
            for stop in stops:
                predictor = self.new_predictor(self.trees.slice(stop - step, stop))
                for rows, chunk in chunks:
                    predictor.add_scores(chunk, scores[rows], threads)
                yield scores.copy()
        elif stops:
            leaves = self.predictor().leaves(matrix, threads)
            for medians in staged_medians(self.trees, self.tree_weights, leaves, stops):
                yield scores + medians

    def chunks(self, matrix: Matrix, threads: int) -> Iterator[tuple[slice, Matrix]]:
        """Return runs of rows as the trees read them, with any derived features."""
        if self.derived is None:
            return iter([(slice(None), matrix)])
        return self.derived.chunks(matrix, threads)

    def tree_schema(self) -> Schema:
        """Return a schema that names every feature that the trees split on."""
        schema = self.extracted.widen(self.schema) if self.extracted else self.schema
        if self.derived is None:
            return schema
        names = [feature_label(schema, column) for column in range(schema.n_features)]
        names += self.derived.labels(schema)
        return Schema(len(names), tuple(names), schema.features, schema.missing)

    def response(self, scores: Floats, n_jobs: int | None = 1) -> Floats:
        """Apply the inverse link. The identity link returns ``scores`` itself."""
        return scores if self.link == "identity" else respond(self.link, scores, n_jobs)

    def probabilities(self, scores: Floats, n_jobs: int | None = 1) -> Floats:
        """Return one column of probabilities per class, so two for a binary model."""
        binary = len(self.base_score) == 1
        if self.link in ("identity", "step"):
            # A forest's sum of shares can pass 1 by a rounding error.
            shares = np.clip(self.response(scores), 0.0, 1.0)
            return np.hstack([1.0 - shares, shares]) if binary else shares
        if binary and (scale := LOGIT_SCALES.get(self.link) or logit_scale(self.link)):
            threads = resolve_threads(n_jobs) if len(scores) > SHARED_SCORES else 1
            return links.logistic_pairs(scores, scale, threads)
        return self.response(scores, n_jobs)

    def _scores_before_trees(
        self, matrix: Matrix, threads: int, offsets: Floats | None = None
    ) -> Floats:
        scores = np.empty((matrix.n_rows, len(self.base_score)))
        if offsets is None:
            scores[...] = self.base_score
        else:
            scores[:] = offsets + (self.base_score - self.replaced_by_offsets())
        if self.coefficients is not None:
            self._linear_predictor.add_scores(matrix, scores, threads)
        for block in self.smooth:
            block.kernel.add_scores(matrix, scores, block.first_output, threads)
        return scores

    def replaced_by_offsets(self) -> Floats:
        """Return the part of the base score that offsets take the place of."""
        if self.replaced_score is not None:
            return self.replaced_score
        # A linear model's base score is its learnt bias, which must not be lost.
        return self.base_score if self.coefficients is None else np.zeros(self.n_outputs)

    def trees_of(self, rounds: tuple[int, int]) -> slice:
        """Check a range of rounds, and return the numbers of its trees."""
        try:
            start, stop = map(operator.index, rounds)
        except (TypeError, ValueError):
            raise TypeError(f"rounds is {rounds!r}; give two integers, (start, stop)") from None
        if not 0 <= start <= stop <= self.n_rounds:
            raise ValueError(f"rounds is {rounds!r}; use 0 <= start <= stop <= {self.n_rounds}")
        return slice(start * self.trees_per_round, stop * self.trees_per_round)

    def predictor(self, chosen: slice | None = None) -> Predictor:
        """Return a predictor for all trees or for a range. The last range is remembered."""
        if chosen is None:
            return self._whole_predictor
        # Threads that race here build equal predictors, and either may stay.
        cached: tuple[slice, Predictor] | None = vars(self).get("_range_predictor")
        if cached is None or cached[0] != chosen:
            part = self._whole_predictor.part(chosen.start, chosen.stop)
            cached = chosen, part or self.new_predictor(self.trees.slice(chosen.start, chosen.stop))
            vars(self)["_range_predictor"] = cached
        return cached[1]

    def new_predictor(self, trees: Trees) -> Predictor:
        """Return a predictor for other trees that split on this model's features."""
        return Predictor(trees, self.n_outputs, self.tree_counts)

    @cached_property
    def _whole_predictor(self) -> Predictor:
        return self.new_predictor(self.trees)

    @cached_property
    def quick_scores(self) -> Shortcut:
        """What `scores_of` gives, for a few rows of floats."""
        return self._shortcut(None)

    @cached_property
    def quick_response(self) -> Shortcut:
        """The `response` to `quick_scores`."""
        if scale := logit_scale(self.link):
            return self._shortcut(links.logistic, scale)
        kernels = {"identity": None, "softmax": links.softmax, "exp": links.exp}
        return self._shortcut(kernels[self.link]) if self.link in kernels else _no_shortcut

    @cached_property
    def quick_probabilities(self) -> Shortcut:
        """The `probabilities` of `quick_scores`, under a logistic link or a softmax."""
        scale = logit_scale(self.link)
        if scale and self.n_outputs == 1:
            return self._shortcut(links.logistic_pairs, scale)
        return self.quick_response if scale or self.link == "softmax" else _no_shortcut

    def _shortcut(self, link: Callable[..., Floats] | None, *arguments: float) -> Shortcut:
        is_sum = self.coefficients is None and self.tree_weights is None
        if not (self.schema.is_plain and is_sum) or self.is_composite:
            return _no_shortcut
        predictor, missing = self._whole_predictor, self.schema.missing
        return RowScorer(predictor, self.base_score, missing, link, arguments).score

    @cached_property
    def _linear_predictor(self) -> LinearPredictor:
        assert self.coefficients is not None
        return LinearPredictor(self.coefficients, self.category_counts)

    @cached_property
    def path_explainer(self) -> "Explainer":
        from boostcore.engine.shap.explainer import Explainer

        if self.tree_weights is not None:
            raise ValueError(
                "this model predicts a weighted median of its trees, as AdaBoostRegressor does, "
                "so its SHAP values need rows to compare with. Pass some training rows as "
                "background, and to base_values in place of expected_value."
            )
        # The libraries that record row counts weigh a tree's paths by them.
        return Explainer(self.trees.covered_by_rows(), self.n_outputs, self.tree_counts)

    @cached_property
    def background_explainer(self) -> "BackgroundExplainer":
        from boostcore.engine.shap.background import BackgroundExplainer

        kernel = None if self.derived is None else self.derived.kernel
        owners = self.owners[self.n_features :].tolist()
        return BackgroundExplainer(self.trees, self.n_outputs, self.tree_counts, kernel, owners)

    @cached_property
    def own_background(self) -> Matrix:
        """The rows that a composite model compares others with by default."""
        n_columns = len(self.category_counts)
        ranked = ranked_columns(self.trees, self.derived or Derived(n_columns), self.smooth)
        return self.known_marginals().background(n_columns, ranked)

    def known_marginals(self) -> Marginals:
        """Return the stored marginals, or else an estimate from the tables and the covers."""
        counts = self.category_counts
        derived = self.derived or Derived(len(counts))
        return self.marginals or recover_marginals(self.trees, derived, counts)

    @cached_property
    def column_shares(self) -> list[tuple[int, int, float]]:
        return [] if self.derived is None else column_shares(self.derived, self.own_background)
