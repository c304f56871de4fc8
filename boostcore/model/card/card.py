"""The record of all that a model knows and does not need for a prediction."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from boostcore.data.row_sample import RowSample
from boostcore.engine.base.trees import Trees
from boostcore.model.card.intervals import Calibration
from boostcore.model.card.values import recorded
from boostcore.model.monitoring.profile import Profile

# These parameters cannot change a model, and so must not change its bytes.
UNRECORDED = frozenset(
    {"n_jobs", "device", "verbose", "verbosity", "callbacks", "validate_parameters"}
    | {"importance_type", "warm_start", "oob_score"}
)


@dataclass(frozen=True, eq=False)
class Card:
    """A model card. Its dicts hold plain JSON data, and nobody changes them.

    Attributes
    ----------
    trained_with : str or None
        The name of the estimator or function.
    sample : RowSample or None
        What a fit leaves in place of a ``profile``. Most fits, such as those of a search, are never
        saved or asked for a check, so the profile is computed only when it is needed.
    intervals : tuple
        A `Calibration` for each output, or nothing.
    made_for : (Trees, link) or None
        What the intervals and the profile's predictions describe. None is whatever model gets
        this card next.
    """

    trained_with: str | None = None
    settings: Mapping[str, Any] | None = None
    chosen: Mapping[str, Any] | None = None
    metadata: Mapping[str, Any] | None = None
    sample: RowSample | None = None
    profile: Profile | None = None
    intervals: tuple[Calibration, ...] = ()
    made_for: tuple[Trees, str] | None = None

    def moved_to(self, given: Trees, checked: Trees, link: str) -> "Card":
        """Return the card of a model that is being made of these trees."""
        if self.profile is None and not self.intervals:
            return self
        if self.made_for is None or (self.made_for[0] is given and self.made_for[1] == link):
            return replace(self, made_for=(checked, link))
        profile = self.profile and replace(self.profile, predictions=None)
        return replace(self, profile=profile, intervals=(), made_for=None)


BLANK = Card()


def card_of_fit(
    trained_with: str, parameters: Mapping[str, Any], sample: RowSample | None, **known: Any
) -> Card:
    """Return the card of a fit with these checked parameters, on the rows of this sample."""
    settings = {name: recorded(it) for name, it in parameters.items() if name not in UNRECORDED}
    return Card(trained_with, settings, sample=sample, **known)


def why_no_intervals(card: Card, is_classifier: bool) -> str:
    """Return the message for a model that is asked for intervals and has none."""
    if is_classifier:
        return "a classifier has no intervals: predict gives its probabilities"
    if card.trained_with is None:
        return (
            "this model has no intervals. It was imported from another library, or saved by a "
            "release that stored none. Train a BoostRegressor, or open a pickle of one, and save "
            "its model_."
        )
    if card.trained_with != "BoostRegressor":
        return f"a model from {card.trained_with} has no intervals; one from BoostRegressor has"
    return (
        "predict_interval needs errors on held-out rows, but fit had too few rows to spare, was "
        "stopped before its first round, or gave this model to a callback"
    )
