"""What a face tells the learner that chooses its own settings."""

import math
from dataclasses import dataclass, replace

from boostcore.learners.auto.losses import MakeObjective
from boostcore.model.card.card import BLANK, Card
from boostcore.training.progress import Progress

# Limits on rounds suit rates from this one on. A lower rate stretches them, up to a point.
USUAL_RATE, MOST_STRETCH = 0.05, 50


@dataclass(frozen=True)
class AutoSettings:
    """One fit. Whatever is None, the learner chooses."""

    make_objective: MakeObjective
    loss_name: str = "loss"  # in the learning curve
    variance_power: float = 1.0  # under a log link, the power of the mean in the variance
    # The constraints by column, as `TreeSettings` describes them.
    monotone: tuple[int, ...] = ()
    interactions: tuple[tuple[int, ...], ...] = ()
    n_presets: int = 1
    n_rounds: int | None = None  # of each preset
    # These six replace the field of the same name in every `Preset`.
    learning_rate: float | None = None
    max_depth: int | None = None
    min_leaf_size: float | None = None
    l2: float | None = None
    row_share: float | None = None
    column_share: float | None = None
    combines_columns: bool = True
    encodes_targets: bool = True
    reads_dates: bool = False
    reads_texts: bool = False
    has_smooth_members: bool = False
    held_out_share: float | None = None
    n_folds: int | None = None
    is_order_declared: bool = False  # whether the user has said that the rows are in time order
    refits: bool = True
    calibrates: bool = True
    # The readings of `time.monotonic` at which the feature search and the whole fit must end.
    search_deadline: float = math.inf
    deadline: float = math.inf
    patience: float = math.inf  # that of the callback that stops early, if there is one
    seed: int = 0
    threads: int = 1
    progress: Progress | None = None
    card: Card = BLANK  # that of the models which callbacks see

    @property
    def stretch(self) -> float:
        """The factor on every limit that counts rounds."""
        return min(max(USUAL_RATE / (self.learning_rate or USUAL_RATE), 1), MOST_STRETCH)

    @property
    def is_robust(self) -> bool:
        """Whether the loss aims at a quantile or the like, and not at a mean."""
        return self.loss_name in ("absolute_error", "huber", "quantile")

    def unconstrained(self) -> "AutoSettings":
        """Return the settings of a quick model that only informs a choice."""
        return replace(self, monotone=(), interactions=())

    def may_combine(self, columns: tuple[int, ...]) -> bool:
        """Tell whether a feature that reads these columns keeps the constraints."""
        if self.monotone and any(self.monotone[column] for column in columns):
            return False
        return not self.interactions or any(set(columns) <= set(it) for it in self.interactions)
