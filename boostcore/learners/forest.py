"""Random forests: the mean of deep trees, each grown on its own sample of the rows.

Breiman, "Random Forests", 2001.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.data.schema import Schema
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.learners import FEATURE_DRAWS, ROW_DRAWS
from boostcore.learners.bootstrap import count_draws
from boostcore.learners.cart import CartSettings, TreeTarget, grow_trees, rescaled, split_weights
from boostcore.learners.leaf_tallies import LeafTallies
from boostcore.model.ensemble import Ensemble
from boostcore.training.loop import Learner, RoundScores

# Threads wait for each other after a batch, so it gives each several trees if their inputs fit.
BATCH_BYTES = 1 << 26
MOST_TREES_PER_THREAD = 16


@dataclass(frozen=True)
class ForestSettings:
    """One fit of a forest."""

    cart: CartSettings
    seed: int
    n_trees: int  # Those of an earlier fit count too.
    n_draws: int  # The size of a tree's sample. 0 gives every tree all rows, with their weights.
    balances_samples: bool  # Whether the classes get equal weights within each sample.


class ForestTask(NamedTuple):
    """What a forest is to predict."""

    impurity: str
    target: TreeTarget
    truth: NDArray[Any]  # Numbers or class codes, outputs by rows.
    weights: Floats | None  # The rows' weights, times those of their classes.
    classes: Sequence[NDArray[Any]] = ()  # The labels of each output.

    @property
    def model_classes(self) -> NDArray[Any] | None:
        """The classes if a model can hold them, which takes two or more of a single output."""
        return self.classes[0] if len(self.classes) == 1 and len(self.classes[0]) > 1 else None


class Sample(NamedTuple):
    """What is needed to repeat one tree's draw of the rows. With no draws, each row counts once."""

    n_rows: int
    chances: Floats | None
    n_draws: int
    key: int

    def counts(self) -> Floats:
        """Return how often each row is in the sample."""
        return count_draws(*self) if self.n_draws else np.ones(self.n_rows)


class ForestLearner(Learner):
    """Adds a tree in each round, to those of the ``previous`` forest if there is one.

    Trees grow side by side, so one round grows a whole batch and the next few have nothing to do.
    ``samples`` holds the draw of each new tree, and ``tallies`` the sums of their leaves.
    """

    def __init__(
        self,
        settings: ForestSettings,
        data: TrainingData,
        task: ForestTask,
        previous: Ensemble | None,
    ) -> None:
        self._schema, self._task, self._previous = data.schema, task, previous
        self.first_round = 0 if previous is None else previous.n_trees
        n_rows, n_draws, weights = data.n_rows, settings.n_draws, task.weights
        chances, self._factors = None, weights
        if n_draws and weights is not None:
            # The samples outlive the fit, so they must not share the caller's array.
            chances, self._factors = split_weights(weights.copy())
        self._total_weight = float(n_draws or (n_rows if weights is None else exact_sum(weights)))
        row_key = derive_key(settings.seed, ROW_DRAWS)
        numbers = range(self.first_round, settings.n_trees)
        self.samples = [Sample(n_rows, chances, n_draws, derive_key(row_key, it)) for it in numbers]
        self._feature_key = derive_key(settings.seed, FEATURE_DRAWS)

        self._balanced = list(task.truth) if settings.balances_samples else []
        for codes in self._balanced:  # Bin edges follow the weights that a tree has on average.
            weights = (1.0 if weights is None else weights) / np.bincount(codes)[codes]
        self._builder = settings.cart.builder(data, self._total_weight, task.target, weights)
        threads, tree_bytes = settings.cart.threads, n_rows * 8 * (1 + task.target.width)
        per_thread = min(max(BATCH_BYTES // (threads * tree_bytes), 1), MOST_TREES_PER_THREAD)
        self._batch_size = threads * per_thread
        self._batches: list[Trees] = []
        self.tallies = LeafTallies(threads)

    def step(self, number: int, rate: float) -> RoundScores:
        if number % self._batch_size == 0:
            batch = self.samples[number : number + self._batch_size]
            weights = np.array([self._row_weights(sample) for sample in batch])
            target, first = self._task.target, self.first_round + number
            self._batches.append(
                grow_trees(self._builder, self.tallies, target, weights, self._feature_key, first)
            )
        return {}

    def latest(self) -> Ensemble:
        """Return the forest, and end the fit: joining the trees needs the builder's memory."""
        del self._builder
        return assemble_forest(self._schema, self._task, self._previous, self._batches)

    def _row_weights(self, sample: Sample) -> Floats:
        counts = sample.counts()
        weights = counts if self._factors is None else counts * self._factors
        for codes in self._balanced:
            weights = weights / np.maximum(np.bincount(codes, counts), 1.0)[codes]
        return weights if weights is counts else rescaled(weights, self._total_weight)


def assemble_forest(
    schema: Schema, task: ForestTask, previous: Ensemble | None, batches: list[Trees]
) -> Ensemble:
    """Return the mean of the previous forest's trees and the new ones, and empty ``batches``."""
    if previous is not None:
        batches.insert(0, _measured_from(task.target.origin, previous))
    return Ensemble(
        schema=schema,
        trees=_average(batches),
        base_score=task.target.origin,
        link="identity",
        objective=f"forest:{task.impurity}",
        trees_per_round=1,
        classes=task.model_classes,
    )


def join_forests(forests: Sequence[Ensemble]) -> Ensemble:
    """Return the mean of all the trees of forests that have the same columns and outputs."""
    origin = forests[0].base_score
    return replace(forests[0], trees=_average([_measured_from(origin, it) for it in forests]))


def _measured_from(origin: Floats, forest: Ensemble) -> Trees:
    """Return a forest's trees as they were grown. Other targets may have another origin."""
    trees = unaveraged(forest.trees, forest.n_trees)
    trees.values[...] += forest.base_score - origin
    return trees


def _average(batches: list[Trees]) -> Trees:
    trees = Trees.join(batches)
    batches.clear()
    # The values are divided in place, since they can fill the memory.
    np.divide(_shorten(trees.values), len(trees), out=trees.values)
    return trees


def unaveraged(trees: Trees, n_trees: int) -> Trees:
    """Undo the division by a forest's ``n_trees``, to the last bit, for some of its trees."""
    return replace(trees, values=_shorten(trees.values * n_trees))


def out_of_bag_scores(
    model: Ensemble, samples: Sequence[Sample], matrix: Matrix, threads: int
) -> tuple[Floats, Mask]:
    """Return each row's mean score from the trees that did not draw it, and whether it has any."""
    matrix = matrix.by_rows()
    sums, n_trees = np.zeros((matrix.n_rows, model.n_outputs)), np.zeros((matrix.n_rows, 1))
    for number, sample in enumerate(samples):
        tree = unaveraged(model.trees.slice(number, number + 1), model.n_trees)
        rows = np.flatnonzero(sample.counts() == 0)
        if len(rows):
            leaves = model.new_predictor(tree).leaves(matrix.take(rows), threads)
            sums[rows] += tree.values[leaves[:, 0]]
            n_trees[rows] += 1
    return model.base_score + sums / np.maximum(n_trees, 1), n_trees[:, 0] > 0


def _shorten(values: Floats) -> Floats:
    """Round off the last three bits in place. Dividing and multiplying back cannot disturb more."""
    bits = values.view(np.int64)
    bits += 4
    bits &= ~7
    return values
