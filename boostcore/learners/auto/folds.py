"""The rows of a fit: which of them are held out, and the loss on those that decides each choice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats, Mask
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import uniform
from boostcore.learners.auto.losses import MakeObjective
from boostcore.learners.side_by_side import map_on_threads
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.row_losses import Formula, evaluate

Numbers = NDArray[np.intp]
Split = tuple[Numbers, Numbers]  # the training rows and the held-out rows of a fold

SHARE = 0.2
MOST_ROWS = 30_000  # more would not change a choice
ENOUGH_ROWS, HASHED_ROWS = 3000, 300  # further folds are held out in turn until they hold so many
MOST_FOLDS = 10  # each is a whole fit
WIDE_COLUMNS = 1000
HASHED_SHARE = 0.1  # the most cells that are not zero, in the columns that have any
THREAD_CELLS = 1 << 15  # the fewest that are worth a thread within one tree
NEWTON_STEPS = 50  # the most that an intercept takes
NEVER = -1.0  # the place of rows that no fold holds out

# A held-out row weighs at most this share of the others together, or as much as the next heaviest.
MOST_WEIGHT = 0.1
# In a regression, no row's loss counts for more than so many times that of the row at this rank.
MOST_RATIO, RANK = 4.0, 3
LEAST_CAPPED = 30  # Among fewer rows, the loss at that rank is not a large one.


@dataclass(frozen=True)
class Fold:
    """Training rows and then held-out ones, in one matrix, so that growing a tree scores both.

    Attributes
    ----------
    matrix : Matrix
    category_counts : ndarray of int32
    targets : Targets
        The weights are positive, and a typical one is 1.
    n_training : int
    origins : ndarray of int
        Each training row's number in the user's table.
    groups : ndarray of int, or None
        The user's group of each training row, numbered from 0.
    twins : ndarray of int, or None
        Without groups, the first training row whose features each one repeats, or itself.
    ages : ndarray of float, or None
        If the training rows are in time order, the share of them that are later than each.
    residuals : ndarray of shape (training rows, outputs), or None
        What the offsets leave of the targets. The statistics of categories then describe these.
    offsets : ndarray of shape (outputs, rows), or None
        What the trees start from, beside the `intercept_of` the rows.
    """

    matrix: Matrix
    category_counts: NDArray[np.int32]
    targets: Targets
    n_training: int
    origins: Numbers
    groups: Numbers | None = None
    twins: Numbers | None = None
    ages: Floats | None = None
    residuals: Floats | None = None
    offsets: Floats | None = None

    @classmethod
    def of(cls, matrix: Matrix, category_counts: NDArray[np.int32], targets: Targets) -> "Fold":
        """Return all rows of a user's table, with none held out."""
        return cls(matrix, category_counts, targets, matrix.n_rows, np.arange(matrix.n_rows))

    def __len__(self) -> int:
        return self.matrix.n_rows

    @property
    def n_cells(self) -> int:
        """The rows times the columns, or for a wide sparse matrix its rows and stored values."""
        if self.is_wide and self.matrix.is_sparse:
            return len(self) + int(self.matrix.source.nnz)
        return len(self) * self.matrix.n_features

    @cached_property
    def useful_threads(self) -> int:
        """The most threads that one pass over these rows can keep busy."""
        n_cells = self.n_cells
        if self.targets.classes is not None and len(self.targets.classes) > 2:
            n_cells += len(self) * len(self.targets.classes)
        return max(n_cells // THREAD_CELLS, 1)

    @property
    def is_wide(self) -> bool:
        """Whether the columns are too many to treat each as if it mattered."""
        return self.matrix.n_features > WIDE_COLUMNS

    @cached_property
    def is_hashed(self) -> bool:
        """Whether it is wide and mostly zeros. More folds, forests and small steps gain nothing."""
        if not self.is_wide:
            return False
        used = self.nonzero_weights[self.nonzero_weights > 0]
        return bool(used.sum() <= HASHED_SHARE * len(used) * weights_of(self.training).sum())

    @cached_property
    def nonzero_weights(self) -> Floats:
        """For each column, the weight of the training rows in which it is not zero."""
        weights = np.pad(weights_of(self.training), (0, len(self) - self.n_training))
        if not self.matrix.is_sparse:
            return np.array([weights[it != 0].sum() for it in _columns(self.matrix)])
        cells = self._by_columns.source
        columns = np.arange(cells.shape[1]).repeat(np.diff(cells.indptr))
        stored = weights[cells.indices] * (cells.data != 0)
        return np.bincount(columns, stored, cells.shape[1]).astype(np.float64)

    @cached_property
    def training(self) -> Targets:
        """The targets of the training rows."""
        return _take(self.targets, slice(self.n_training))

    @cached_property
    def held_out(self) -> Targets:
        """The targets of the others."""
        return _take(self.targets, slice(self.n_training, None))

    @property
    def related(self) -> Numbers | None:
        """A number for each training row. Rows that share one must not learn from each other."""
        return self.twins if self.groups is None else self.groups

    def column(self, number: int) -> NDArray[Any]:
        """Return one column's cells."""
        source = self._by_columns.source
        if self.matrix.is_sparse:
            source, number = source[:, [number]].toarray(), 0
        cells: NDArray[Any] = source[number] if isinstance(source, list) else source[:, number]
        return cells

    def full_columns(self) -> list[int]:
        """Return the columns in which at least half of the cells may be other than zero."""
        if not self.matrix.is_sparse:
            return list(range(self.matrix.n_features))
        return np.flatnonzero(2 * np.diff(self._by_columns.source.indptr) >= len(self)).tolist()

    def table(self, numbers: list[int], further: list[NDArray[Any]]) -> Matrix:
        """Return these columns and then further ones, ready for binning."""
        if len(numbers) == self.matrix.n_features and not further:
            return self._by_columns
        if not self.matrix.is_sparse:
            return Matrix([*map(self.column, numbers), *further])
        from scipy import sparse

        parts = [sparse.csc_matrix(column[:, None]) for column in further]
        return Matrix(sparse.hstack([self._by_columns.source[:, numbers], *parts], format="csc"))

    @cached_property
    def _by_columns(self) -> Matrix:
        return self.matrix.by_columns()

    def take(
        self, training: Numbers, held_out: Numbers | None = None, *, threads: int = 1
    ) -> "Fold":
        """Return a copy of the rows with these numbers."""
        numbers = training if held_out is None else np.concatenate([training, held_out])
        matrix = _take_rows(self.matrix, numbers, min(threads, self.useful_threads))
        targets = _take(self.targets, numbers)
        marks = self.groups, self.twins, self.ages, self.residuals
        taken: list[Any] = [None if it is None else it[training] for it in marks]
        taken.append(None if self.offsets is None else np.take(self.offsets, numbers, axis=1))
        origins = self.origins[training]
        return Fold(matrix, self.category_counts, targets, len(training), origins, *taken)

    def with_columns(self, further: list[NDArray[Any]]) -> "Fold":
        """Return these rows with further numeric columns."""
        if not further:
            return self
        counts = np.pad(self.category_counts, (0, len(further)))
        matrix = self.table(list(range(self.matrix.n_features)), further)
        return replace(self, matrix=matrix, category_counts=counts)

    def with_held_out(self, others: "Fold") -> "Fold":
        """Return these rows, followed by others that are held out."""
        matrix, joined = (
            others.matrix,
            replace(self, targets=join_targets([self.targets, others.targets])),
        )
        if self.offsets is not None and others.offsets is not None:
            joined = replace(joined, offsets=np.hstack([self.offsets, others.offsets]))
        if self.matrix.is_sparse:
            from scipy import sparse

            other = matrix.source if matrix.is_sparse else np.column_stack(_columns(matrix))
            stacked = sparse.vstack([self.matrix.source, sparse.csr_matrix(other)], format="csr")
            return replace(joined, matrix=Matrix(stacked))
        parts = zip(_columns(self.matrix), _columns(matrix), strict=True)
        columns = [np.concatenate(it) for it in parts]
        return replace(joined, matrix=Matrix(columns))


def join_targets(parts: Sequence[Targets]) -> Targets:
    """Return the targets of all parts, in order."""
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate([weights_of(part) for part in parts])
    return replace(parts[0], values=np.concatenate([it.values for it in parts]), weights=weights)


def weights_of(targets: Targets) -> Floats:
    """Return the weights, which are all 1 if the targets have none."""
    return np.ones(len(targets.values)) if targets.weights is None else targets.weights


def intercept_of(rows: Fold, make_objective: MakeObjective) -> Floats:
    """Return the constant scores that suit the training rows best, beside any offsets."""
    objective = make_objective(rows.training)
    if rows.offsets is None:
        return objective.best_start()
    offsets = rows.offsets[:, : rows.n_training]
    if objective.link == "identity":
        rest = replace(rows.training, values=rows.training.values - offsets[0])
        return make_objective(rest).best_start()
    intercept = objective.best_start() - offsets.mean(axis=1)
    for _ in range(NEWTON_STEPS):
        gradients, hessians = objective.derivatives(offsets + intercept[:, None], 1)
        assert hessians is not None
        steps = (gradients.sum(axis=1) / (hessians.sum(axis=-1) + 1e-300)).clip(-1, 1)
        intercept = intercept - steps
        if np.abs(steps).max() < 1e-6:
            break
    return intercept


def starting_scores(rows: Fold, make_objective: MakeObjective) -> Floats:
    """Return the scores before the first tree: outputs by rows, or by 1 if all rows share them."""
    intercept = intercept_of(rows, make_objective)[:, None]
    return intercept if rows.offsets is None else intercept + rows.offsets


def with_residuals(rows: Fold, make_objective: MakeObjective) -> Fold:
    """Return rows that have residuals if they have offsets: the negative gradients at the start."""
    if rows.offsets is None:
        return rows
    scores = np.ascontiguousarray(starting_scores(rows, make_objective)[:, : rows.n_training])
    gradients, _ = make_objective(replace(rows.training, weights=None)).derivatives(scores, 1)
    return replace(rows, residuals=-gradients.T)


def _columns(matrix: Matrix) -> list[NDArray[Any]]:
    source = matrix.source.toarray() if matrix.is_sparse else matrix.source
    return source if isinstance(source, list) else list(source.T)


def _take_rows(matrix: Matrix, rows: Numbers, threads: int) -> Matrix:
    source = matrix.source
    if matrix.is_sparse or threads == 1:
        return matrix.take(rows)
    if isinstance(source, list):
        return Matrix(map_on_threads(lambda column: column[rows], source, threads))
    taken = np.empty((len(rows), matrix.n_features), source.dtype)
    parts = zip(np.array_split(taken, threads), np.array_split(rows, threads), strict=True)
    map_on_threads(lambda part: np.copyto(part[0], source[part[1]]), list(parts), threads)
    return Matrix(taken)


def _take(targets: Targets, rows: slice | Numbers) -> Targets:
    weights = None if targets.weights is None else targets.weights[rows]
    return replace(targets, values=targets.values[rows], weights=weights)


def hold_out(rows: Fold, share: float | None, seed: int, n_folds: int | None = None) -> list[Split]:
    """Return the folds; none if no rows could judge a fit.

    With ``n_folds`` every row is held out once, and rows in time order in whole stretches.
    """
    targets, n_rows = rows.targets, len(rows)
    share = max(share or min(SHARE, MOST_ROWS / n_rows), min(1 / n_rows, SHARE))
    places = _places(rows, seed)
    folds = (places / share if n_folds is None else places * n_folds).astype(np.intp)
    splits = []
    most = min(max(1, int(1 / share)), MOST_FOLDS) if rows.ages is None else 1
    judges, enough = np.zeros(n_rows, bool), HASHED_ROWS if rows.is_hashed else ENOUGH_ROWS
    for fold in np.unique(folds[places != NEVER])[: n_folds or most]:
        held = folds == fold
        if targets.classes is not None:
            # A class that training would lack could only be predicted badly.
            left = np.bincount(targets.values[~held], minlength=len(targets.classes))
            held &= left[targets.values] > 0
        if held.any() and not held.all():
            splits.append((np.flatnonzero(~held), np.flatnonzero(held)))
            judges |= held
        if not n_folds and np.count_nonzero(judges) >= enough and _can_judge(targets, judges):
            break
    return splits if _can_judge(targets, judges) else []


def describe_held_out(rows: Fold, n_folds: int | None) -> str:
    """Say which of these rows `hold_out` takes."""
    if n_folds and rows.ages is not None:
        return "stretches of time"
    if rows.groups is not None:
        return "random groups" if rows.ages is None else "the latest groups"
    return "random rows" if rows.ages is None else "the latest rows"


def _can_judge(targets: Targets, held: Mask) -> bool:
    """Tell whether the rows have several classes, since one would only reward being sure of it."""
    return targets.classes is None or len(np.unique(targets.values[held])) > 1


def _places(rows: Fold, seed: int) -> Floats:
    """Return each row's place in [0, 1). The rows with the lowest places are held out first."""
    if rows.groups is not None:
        return _places_of_groups(rows.groups, rows.ages, seed)
    places = _stratified_places(rows.targets, seed) if rows.ages is None else rows.ages
    if rows.twins is None:
        return places
    is_most = np.bincount(rows.twins)[rows.twins] > len(rows) / 2
    return np.where(is_most, NEVER, places[rows.twins])


def _stratified_places(targets: Targets, seed: int) -> Floats:
    """Spread the rows over [0, 1) so that any interval has its share of each class or range."""
    n_rows = len(targets.values)
    places = np.empty(n_rows)
    # Steps of the golden ratio fill the interval evenly, however few neighbours are taken.
    steps = uniform(1, seed + 1 & 2**64 - 1) + np.arange(n_rows) * 0.6180339887498949
    # With the row's number in the low bits of its draw, the fastest sort gives one order.
    bits = n_rows.bit_length()
    draws = (uniform(n_rows, seed) * 2.0 ** (63 - bits)).astype(np.int64) << bits
    shuffled = np.sort(draws | np.arange(n_rows)) & (1 << bits) - 1
    values = targets.values
    if targets.classes is not None:
        values = values.astype(np.min_scalar_type(len(targets.classes)))  # for a radix sort
    places[shuffled[np.argsort(values[shuffled], kind="stable")]] = steps - np.floor(steps)
    return places


def _places_of_groups(groups: Numbers, ages: Floats | None, seed: int) -> Floats:
    """Lay the groups, numbered from 0, end to end: the latest first, or at random."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) < 2:
        raise ValueError("groups needs at least two distinct values, so that one can be held out")
    if ages is None:
        ranks = uniform(len(sizes), seed)
    else:
        ranks = np.ones(len(sizes))
        np.minimum.at(ranks, groups, ages)
    # Without a group that has most of the rows, too little would be left to train on.
    ranks[sizes > len(groups) / 2] = np.inf
    order = np.argsort(ranks, kind="stable")
    starts = np.empty(len(sizes))
    starts[order] = np.cumsum(sizes[order]) - sizes[order]
    return np.where(np.isinf(ranks), NEVER, starts / len(groups))[groups]


class Judge:
    """The loss on some held-out rows, taken so that no single row can decide a choice.

    ``targets`` holds those rows, with the heaviest weight cut down.
    """

    def __init__(self, make_objective: MakeObjective, targets: Targets) -> None:
        weights = targets.weights
        if weights is not None and len(weights) > 1:
            others = np.delete(weights, weights.argmax())
            limit = max(others.max(), MOST_WEIGHT * others.sum())
            targets = replace(targets, weights=np.minimum(weights, limit))
        self.targets = targets
        self._make_objective, self._objective = make_objective, make_objective(targets)

    def __call__(self, scores: Floats, threads: int = 1) -> float:
        """Return the mean loss at scores of shape (outputs, rows)."""
        values, weights = self.targets.values, self.targets.weights
        # A classifier's worst mistakes are what keeps it from growing too sure, so all count.
        if self.targets.classes is not None or len(values) < LEAST_CAPPED:
            return self.mean(scores, threads)
        with np.errstate(over="ignore", invalid="ignore"):
            losses = self._objective.row_losses(scores)
            losses = losses if weights is None else losses * weights
            limit = MOST_RATIO * np.partition(losses, -RANK)[-RANK]
            total = np.minimum(losses, limit if limit > 0 else np.inf).sum()
        return float(total / (len(values) if weights is None else weights.sum()))

    def mean(self, scores: Floats, threads: int = 1) -> float:
        """Return the mean loss, with no row's loss capped."""
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.average(self.row_losses(scores, threads), weights=self.targets.weights))

    def row_losses(self, scores: Floats, threads: int = 1) -> Floats:
        """Return each row's unweighted loss."""
        if len(scores) == 1:
            return self._objective.row_losses(scores)
        labels, losses = self.targets.values.astype(np.float64), np.empty(scores.shape[1])
        scores = np.ascontiguousarray(scores)
        evaluate(Formula.MULTINOMIAL_LOSS, 0.0, scores, labels, None, losses, threads)
        return losses

    def shift(self, scores: Floats) -> float:
        """Return what to add to all scores, which is 0 unless they are to be a quantile.

        A quantile that was fitted to the training rows lies too near the median of new ones.
        """
        return self.best_shift(scores) if self._objective.name == "reg:quantileerror" else 0.0

    def best_shift(self, scores: Floats) -> float:
        """Return the constant that suits the errors of a regression without a link."""
        errors = replace(self.targets, values=self.targets.values - scores[0])
        return float(self._make_objective(errors).best_start()[0])
