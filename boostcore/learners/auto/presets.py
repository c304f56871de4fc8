"""The tree shapes that are blended, and the rules that size them."""

from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

# The parameters that override a field of the same name in every shape.
OVERRIDES = ("learning_rate", "max_depth", "min_leaf_size", "l2", "row_share", "column_share")
SMALL_ROWS, AMPLE_ROWS = 4000, 10_000
AIMED_ROUNDS = 250
LEAST_RATE, MOST_RATE = 0.025, 0.1
HIGHEST_RATE = 0.5  # of any shape, after all factors
LEAST_LEAVES = 20  # however few the rows, the least leaf size leaves room for so many
VECTOR_RATE = 1.5  # a factor on the rate, since such a tree serves only some of the classes well
# A trial only has to find a length and a weight, which larger steps do in fewer rounds.
TRIAL_RATE, MOST_TRIAL_RATE = 2.0, 0.3


@dataclass(frozen=True)
class Shape:
    """How a member grows its trees.

    Attributes
    ----------
    name : str
    max_depth : int
    min_leaf_size : float
        In rows of the average starting hessian.
    l2 : float
    column_share, tree_share, row_share : float
        The share of the features that a node and a tree draw, and of the rows that a tree does.
    learning_rate : float
    random_thresholds : int
    bins : int
    combines : bool
        Whether it sees the features that are derived from several columns.
    few_levels : bool
        Whether it sees the statistics of columns that have few enough levels to split on.
    mixtures : int
        The mixtures of the classes' gradients on which vector leaves choose their splits.
    """

    name: str
    max_depth: int
    min_leaf_size: float = 5
    l2: float = 3
    column_share: float = 1.0
    tree_share: float = 0.5
    row_share: float = 1.0
    learning_rate: float = 1.0
    random_thresholds: int = 0
    bins: int = 63
    combines: bool = True
    few_levels: bool = True
    mixtures: int = 1

    def hastened(self) -> "Shape":
        """Return the shape of a trial whose trees will not be kept."""
        rate = min(self.learning_rate * TRIAL_RATE, MOST_TRIAL_RATE)
        return replace(self, learning_rate=max(rate, self.learning_rate))

    def describe(self) -> dict[str, Any]:
        """Return what a user is shown."""
        shown = ("name", *OVERRIDES, "random_thresholds")
        return {name: getattr(self, name) for name in shown}


class Survey(NamedTuple):
    """What quick runs found out about the data.

    Attributes
    ----------
    length : float
        The rate times the rounds after which a quick run stopped improving. Noise makes it short.
    is_rich : bool
        Whether that run was still improving at its end, so that there is much to learn.
    combines : bool
        Whether combined columns clearly helped.
    """

    length: float = 10.0
    is_rich: bool = False
    combines: bool = False


def quick_shape(n_rows: int, tree_share: float) -> Shape:
    """Return the shape of the survey's runs."""
    return Shape(
        "quick", 4 if n_rows < SMALL_ROWS else 6, 10, 3, 1.0, tree_share, learning_rate=0.2, bins=31
    )


def choose_shapes(
    options: SimpleNamespace, survey: Survey, n_rows: int, n_outputs: int
) -> list[Shape]:
    """Return the shapes for this data, with the user's overrides."""
    rate = min(max(survey.length / AIMED_ROUNDS, LEAST_RATE), MOST_RATE)
    if options.n_estimators:
        rate = min(max(survey.length / options.n_estimators, rate), HIGHEST_RATE)
    shapes = _suited_shapes(survey, n_rows)[: options.n_shapes]
    return _sized(shapes, rate, options, n_rows, n_outputs)


def period_shape(options: SimpleNamespace, n_rows: int, n_outputs: int) -> Shape:
    """Return the shape of the trees that `period.py` describes."""
    shape = Shape("period", 6, tree_share=0.7, bins=255, combines=False)
    return _sized([shape], MOST_RATE, options, n_rows, n_outputs)[0]


def _sized(
    shapes: list[Shape], rate: float, options: SimpleNamespace, n_rows: int, n_outputs: int
) -> list[Shape]:
    if n_outputs > 1:
        rate *= VECTOR_RATE
        shapes = [replace(it, min_leaf_size=it.min_leaf_size / 10, l2=it.l2 / 3) for it in shapes]
    shapes = [
        replace(
            it,
            learning_rate=min(rate * it.learning_rate, HIGHEST_RATE),
            min_leaf_size=min(it.min_leaf_size, n_rows / LEAST_LEAVES),
        )
        for it in shapes
    ]
    given = {name: getattr(options, name) for name in OVERRIDES}
    given = {name: value for name, value in given.items() if value is not None}
    return [replace(it, **given) for it in shapes]


def _suited_shapes(survey: Survey, n_rows: int) -> list[Shape]:
    """Return the shapes, the most useful first. Their rates are factors on a common one."""
    is_ample = survey.is_rich and n_rows >= AMPLE_ROWS
    deeper = 2 * survey.is_rich + 2 * is_ample - (n_rows < SMALL_ROWS)
    medium = Shape("medium", 6 + 2 * is_ample, random_thresholds=2, combines=survey.combines)
    exact = Shape(
        "exact",
        4 + deeper // 2,
        learning_rate=1.5,
        column_share=0.6,
        bins=255,
        combines=survey.combines,
        few_levels=False,
    )
    if is_ample:
        return [medium, exact, Shape("deep", 7 + deeper, min_leaf_size=3, random_thresholds=1)]
    smooth = Shape("smooth", 4, learning_rate=1.5, l2=10, tree_share=0.4, random_thresholds=1)
    bare = partial(Shape, combines=False, few_levels=False)
    additive = bare("additive", 2, learning_rate=2.5, tree_share=0.3, bins=255)
    plain = bare("plain", 6, min_leaf_size=3, tree_share=0.7, random_thresholds=1, bins=127)
    return [medium, exact, smooth, additive, plain]
