"""The presets of tree settings that are blended, which users know as "shapes", and their sizes."""

from bisect import bisect
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from boostcore.common.types import Floats
from boostcore.learners.auto.folds import Fold
from boostcore.learners.auto.settings import AutoSettings

# The settings that override a field of the same name in every preset.
OVERRIDES = ("learning_rate", "max_depth", "min_leaf_size", "l2", "row_share", "column_share")
SMALL_ROWS, AMPLE_ROWS, MANY_ROWS, LARGE_ROWS = 4000, 10_000, 100_000, 400_000
AIMED_ROUNDS = 250
LEAST_RATE, MOST_RATE = 0.025, 0.1
RATE_FACTORS = 0.5, 0.7, 1.0, 1.6  # on that rate: below `AMPLE_ROWS`, and from each size on
HIGHEST_RATE = 0.5  # of any preset, after all factors
LEAST_LEAVES = 20  # however few the rows, the least leaf size leaves room for so many
VECTOR_RATE = 1.5  # a factor on the rate of a tree that all classes share, since it suits only some
# A trial only has to find a length and a weight, which larger steps do in fewer rounds.
TRIAL_RATE, MOST_TRIAL_RATE = 2.0, 0.3


@dataclass(frozen=True)
class Preset:
    """How a booster grows its trees.

    Attributes
    ----------
    name, max_depth, l2, learning_rate, random_thresholds, bins
    min_leaf_size : float
        In rows of the average starting hessian.
    column_share, tree_share, row_share : float
        The share of the features that a node and a tree draw, and of the rows that a tree does.
    combines : bool
        Whether it sees the features that are derived from several columns.
    few_levels : bool
        Whether it sees the statistics of columns that have few enough levels to split on.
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

    def for_trial(self, rows: Fold) -> "Preset":
        """Return the preset of a trial whose trees will not be kept."""
        rate = min(self.learning_rate * TRIAL_RATE / _rate_factor(rows), MOST_TRIAL_RATE)
        return replace(self, learning_rate=max(rate, self.learning_rate))

    def describe(self) -> dict[str, Any]:
        """Return what a user is shown."""
        shown = ("name", *OVERRIDES, "random_thresholds")
        return {name: getattr(self, name) for name in shown}


class SearchSummary(NamedTuple):
    """What quick runs found out about the data.

    Attributes
    ----------
    length : float
        The rate times the rounds after which a quick run stopped improving. Noise makes it short.
    is_rich : bool
        Whether that run was still improving at its end, so that there is much to learn.
    combines : bool
        Whether combined columns clearly helped.
    gains : ndarray or None
        What that run gained from each column, as if it had had all rows.
    """

    length: float = 10.0
    is_rich: bool = False
    combines: bool = False
    gains: Floats | None = None


# A few trees that go down to single neighbourhoods, as those of a random forest do.
FOREST = Preset(
    "forest",
    16,
    min_leaf_size=2,
    l2=0.5,
    column_share=0.4,
    tree_share=1.0,
    learning_rate=1.5,
    random_thresholds=1,
    bins=31,
    combines=False,
    few_levels=False,
)
# The like on samples of the rows, and with the derived features.
BAGGED = replace(
    FOREST,
    name="bagged",
    min_leaf_size=4,
    column_share=0.2,
    row_share=0.7,
    learning_rate=2.0,
    combines=True,
    few_levels=True,
)
# The trees that learn the size of a regression's errors, of which one row says little.
SPREAD_PRESET = Preset(
    "spread", 2, 30, tree_share=1.0, learning_rate=0.3, bins=31, few_levels=False
)


def quick_preset(n_rows: int, share: float) -> Preset:
    """Return the preset of quick models, each of whose trees sees this share of the features."""
    depth = 4 if n_rows < SMALL_ROWS else 6
    return Preset("quick", depth, min_leaf_size=10, tree_share=share, learning_rate=0.2, bins=31)


def choose_presets(
    settings: AutoSettings, summary: SearchSummary, rows: Fold, n_outputs: int
) -> list[Preset]:
    """Return the presets for this data, with the user's overrides."""
    n_rows = rows.n_training
    rate = min(max(summary.length / AIMED_ROUNDS, LEAST_RATE), MOST_RATE) * _rate_factor(rows)
    if settings.n_rounds:
        rate = min(max(summary.length / settings.n_rounds, rate), HIGHEST_RATE)
    presets = _suited_presets(summary, n_rows)
    presets = [it for it in presets if not (rows.is_hashed and it in (BAGGED, FOREST))]
    return [_sized(it, rate, settings, n_rows, n_outputs) for it in presets[: settings.n_presets]]


def _rate_factor(rows: Fold) -> float:
    """Small tables gain most from small steps, and there the further trees cost little."""
    factor = RATE_FACTORS[bisect((AMPLE_ROWS, MANY_ROWS, LARGE_ROWS), rows.n_training)]
    return max(factor, 1.0) if rows.is_hashed else factor


def period_preset(settings: AutoSettings, n_rows: int, n_outputs: int) -> Preset:
    """Return the preset of the trees that apply only within the period of the training rows."""
    preset = Preset("period", 6, tree_share=0.7, bins=255, combines=False)
    return _sized(preset, MOST_RATE, settings, n_rows, n_outputs)


def _sized(
    preset: Preset, rate: float, settings: AutoSettings, n_rows: int, n_outputs: int
) -> Preset:
    """Suit a preset's rate and leaves to the data, and then apply the user's overrides."""
    if n_outputs > 1:
        rate *= VECTOR_RATE
        preset = replace(preset, min_leaf_size=preset.min_leaf_size / 10, l2=preset.l2 / 3)
    sizes: dict[str, Any] = {
        "learning_rate": min(rate * preset.learning_rate, HIGHEST_RATE),
        "min_leaf_size": min(preset.min_leaf_size, n_rows / LEAST_LEAVES),
    }
    given = {name: value for name in OVERRIDES if (value := getattr(settings, name)) is not None}
    return replace(preset, **sizes | given)


def _suited_presets(summary: SearchSummary, n_rows: int) -> list[Preset]:
    """Return the presets, the most useful first. Their rates are factors on a common one."""
    is_ample = summary.is_rich and n_rows >= AMPLE_ROWS
    deeper = 2 * summary.is_rich + 2 * is_ample - (n_rows < SMALL_ROWS)
    medium = Preset("medium", 6 + 2 * is_ample, random_thresholds=2, combines=summary.combines)
    exact = Preset(
        "exact",
        4 + deeper // 2,
        learning_rate=1.5,
        column_share=0.6,
        bins=255,
        combines=summary.combines,
        few_levels=False,
    )
    smooth = Preset("smooth", 4, learning_rate=1.5, l2=10, tree_share=0.4, random_thresholds=1)
    if is_ample:
        deep = Preset("deep", 7 + deeper, min_leaf_size=3, random_thresholds=1)
        fine = replace(smooth, max_depth=6, learning_rate=2.0, bins=255)
        return [medium, exact, deep, fine, BAGGED][: 5 if n_rows < MANY_ROWS else 3]
    additive = Preset(
        "additive", 2, learning_rate=2.5, tree_share=0.3, bins=255, combines=False, few_levels=False
    )
    return [medium, exact, smooth, additive, BAGGED, FOREST][: 6 if n_rows < MANY_ROWS else 4]
