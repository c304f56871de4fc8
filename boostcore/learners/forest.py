"""Random forests: the mean of deep trees, each grown on its own sample of the rows.

Breiman, "Random Forests", 2001.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import warn
from boostcore.common.types import Floats
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.learners.bootstrap import count_draws
from boostcore.learners.cart import Cart, Codes, Goal, count_used, split_weights
from boostcore.learners.constraints import monotone_directions
from boostcore.model.ensemble import Ensemble
from boostcore.parameters.domains import LARGEST_COUNT
from boostcore.sklearn.tree_parameters import fit_key
from boostcore.training.monitors import progress_monitors, run_rounds

ROW_DRAWS, FEATURE_DRAWS = 0, 1
# Threads wait for each other after a batch, so it gives each several trees if their inputs fit.
BATCH_BYTES = 1 << 26
MOST_TREES_PER_THREAD = 16
FEW_DRAWS = 10


class Sample(NamedTuple):
    """How to repeat one tree's draw of the rows. No draws at all stand for every row once."""

    n_rows: int
    chances: Floats | None
    n_draws: int
    key: int

    def counts(self) -> Floats:
        """Return how often each row is in the sample."""
        return count_draws(*self) if self.n_draws else np.ones(self.n_rows)


def grow_forest(
    options: SimpleNamespace,
    data: TrainingData,
    goal: Goal,
    weights: Floats | None,
    numbers: range,
    balanced: Sequence[Codes] = (),
) -> tuple[Trees, list[Sample]]:
    """Grow the trees that have these numbers, and return them with their samples.

    Parameters
    ----------
    options, data, goal
    weights : ndarray or None
        The rows' weights, those of their classes included.
    numbers : range
    balanced : sequence of ndarray
        For each output, class codes to balance within each sample.
    """
    n_rows, key = data.n_rows, fit_key(options)
    monotone = monotone_directions(options.monotonic_cst, data.schema, "monotonic_cst")
    if monotone and goal.width > 1:
        raise ValueError("monotonic_cst needs one output, which is a number or one of two classes")
    if options.bootstrap:
        # The samples outlive the fit, so they must not share the caller's array.
        chances, factors = (None, None) if weights is None else split_weights(weights.copy())
        n_draws = _count_draws(options.max_samples, count_used(data), chances)
        total_weight = float(n_draws)
    else:
        chances, factors, n_draws = None, weights, 0
        total_weight = float(n_rows if weights is None else exact_sum(weights))
    row_key, feature_key = derive_key(key, ROW_DRAWS), derive_key(key, FEATURE_DRAWS)
    samples = [Sample(n_rows, chances, n_draws, derive_key(row_key, tree)) for tree in numbers]
    edge_weights = weights
    for codes in balanced:
        edge_weights = (1.0 if edge_weights is None else edge_weights) / np.bincount(codes)[codes]

    def tree_weights(sample: Sample) -> Floats:
        counts = sample.counts()
        own = counts if factors is None else counts * factors
        for codes in balanced:
            own = own / np.maximum(np.bincount(codes, counts), 1.0)[codes]
        return own if own is counts else own * (total_weight / float(exact_sum(own)))

    def grow_all() -> Iterator[Trees]:
        cart = Cart(
            options,
            data,
            goal,
            total_weight,
            shuffle_ties=True,
            monotone=monotone,
            edge_weights=edge_weights,
        )
        wave_bytes = cart.threads * n_rows * 8 * (1 + goal.width)
        size = cart.threads * min(max(BATCH_BYTES // wave_bytes, 1), MOST_TREES_PER_THREAD)
        for start in range(0, len(samples), size):
            batch = np.stack([tree_weights(sample) for sample in samples[start : start + size]])
            trees = cart.grow(batch, feature_key, numbers[start])
            yield from (trees.slice(tree, tree + 1) for tree in range(len(trees)))

    monitors = progress_monitors("verbose", options.verbose, has_scores=False)
    trees = run_rounds(grow_all(), len(samples), monitors).kept_trees()
    return trees, samples


def average(trees: Trees) -> None:
    """Make the sum of the trees their mean, in place, since their values can fill the memory."""
    np.divide(_shorten(trees.values), len(trees), out=trees.values)


def unaveraged(trees: Trees, n_trees: int) -> Trees:
    """Undo `average`, to the last bit, for some of a forest's trees."""
    return replace(trees, values=_shorten(trees.values * n_trees))


def out_of_bag_scores(
    model: Ensemble, samples: Sequence[Sample], matrix: Matrix, threads: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return each row's mean score from the trees that did not draw it, and whether any did not."""
    matrix = matrix.by_rows()
    sums, n_trees = np.zeros((matrix.n_rows, model.n_outputs)), np.zeros((matrix.n_rows, 1))
    for number, sample in enumerate(samples):
        tree = unaveraged(model.trees.slice(number, number + 1), model.n_trees)
        rows = np.flatnonzero(sample.counts() == 0)
        if len(rows):
            leaves = model.new_predictor(tree).leaves(matrix.take(rows), threads)
            sums[rows] += tree.values[leaves[:, 0]]
            n_trees[rows] += 1
    if not n_trees.all():
        warn(
            "Some inputs do not have OOB scores, since every tree drew them. Their predictions are "
            "0, and oob_score_ leaves them out. Use more trees to score every row."
        )
    return model.base_score + sums / np.maximum(n_trees, 1), n_trees[:, 0] > 0


def _shorten(values: Floats) -> Floats:
    """Round off the last three bits in place: more than a division and a product can disturb."""
    bits = values.view(np.int64)
    bits += 4
    bits &= ~7
    return values


def _count_draws(max_samples: float | None, n_used: int, chances: Floats | None) -> int:
    if max_samples is None:
        return n_used
    if isinstance(max_samples, int):
        return max_samples
    total = float(n_used if chances is None else exact_sum(chances))
    n_draws = max(1, int(max_samples * total))
    message = (
        f"max_samples={max_samples} of rows whose total weight is {total:.3g} makes {n_draws:.3g} "
        "draws for each tree. Give max_samples as an integer, or rescale the weights."
    )
    if n_draws > LARGEST_COUNT:
        raise ValueError(message)
    if n_draws < min(FEW_DRAWS, n_used):
        warn(message)
    return n_draws
