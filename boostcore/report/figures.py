"""The report's plots, as pictures that stand in the page itself."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boostcore.data.row_sample import spread_rows
from boostcore.model.display import printable
from boostcore.plot.effects import DOTS
from boostcore.plot.outcomes import Outcomes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH = 4.6  # inches, at which the labels are still legible on a phone
RESIDUAL_ROWS = 1500
# The browser draws the text, so it finds a font for any script.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "report", "font.size": 9.5}


class Figure(NamedTuple):
    """A picture as a data URL, and what it shows."""

    source: str
    caption: str


def make_figure(draw: Callable[["Axes"], object], caption: str, height: float = 3.2) -> Figure:
    """Draw on a figure of its own, apart from pyplot's figures and the user's style."""
    from matplotlib import figure, style, text

    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        picture, buffer = figure.Figure((WIDTH, height), layout="constrained"), io.BytesIO()
        draw(picture.subplots())
        for label in picture.findobj(text.Text):
            label.set_text(printable(label.get_text()))
            label.set_fontfamily([*label.get_fontfamily(), "sans-serif"])
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        picture.savefig(buffer, format="svg", metadata=blank)
    return Figure(
        f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}", caption
    )


def draw_residuals(ax: "Axes", outcomes: Outcomes, output: int) -> None:
    """Draw the errors against the predictions."""
    used = np.flatnonzero(outcomes.weights)
    errors = (outcomes.observed - outcomes.predicted)[used, output]
    rows = used[
        np.union1d(spread_rows(len(used), RESIDUAL_ROWS), [errors.argmin(), errors.argmax()])
    ]
    predicted = outcomes.predicted[rows, output]
    ax.axhline(0, color="grey", linewidth=0.6, zorder=0)
    ax.scatter(predicted, outcomes.observed[rows, output] - predicted, **DOTS)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel="prediction", ylabel="target less prediction")
    ax.spines[["top", "right"]].set_visible(False)


def draw_probabilities(ax: "Axes", outcomes: Outcomes) -> None:
    """Draw the probabilities that the rows' own classes were given."""
    own = (outcomes.predicted * outcomes.observed).sum(axis=1)
    ax.hist(
        own, bins=20, range=(0, 1), weights=outcomes.weights / outcomes.weights.sum(), rwidth=0.9
    )
    ax.set(xlabel="probability of the row's own class", ylabel="share of the rows")
    ax.spines[["top", "right"]].set_visible(False)
