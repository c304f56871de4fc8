"""The parts of the plain pictures that XGBoost's and LightGBM's plotting functions both draw."""

from collections.abc import Sequence
from io import BytesIO
from typing import TYPE_CHECKING, Any

from boostcore.plot.canvas import literal, load_pyplot, open_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plain_axes(ax: "Axes | None", figsize: Any = None, dpi: float | None = None) -> "Axes":
    """Return the caller's axes, or those of a new figure with matplotlib's own layout."""
    return open_axes(load_pyplot().subplots(figsize=figsize, dpi=dpi)[1] if ax is None else ax)


def ranked_bars(
    ax: "Axes", names: Sequence[str], values: Sequence[float], texts: Sequence[str], **style: Any
) -> None:
    """Draw a named horizontal bar for each value, from the bottom up, with any text at its end."""
    places, largest = range(len(values)), max(values)
    ax.barh(places, values, **style)
    # A fixed gap would push the texts of small values out of the picture.
    gap = min(1.0, largest / 100)
    for place, text in enumerate(texts):
        ax.text(values[place] + gap, place, text, va="center")
    ax.set_yticks(places, names, **literal())
    ax.set(xlim=(0, largest * 1.1 or 1), ylim=(-1, len(values)))


def load_graphviz() -> Any:
    """Return the graphviz package, or say how to get it."""
    try:
        import graphviz
    except ImportError as error:
        raise ImportError(
            "You must install graphviz to plot a tree this way: pip install graphviz. "
            "boostcore.plot.tree draws one without it."
        ) from error
    return graphviz


def show_graph(graph: Any, ax: "Axes | None", figsize: Any = None, dpi: Any = None) -> "Axes":
    """Let Graphviz draw a graph, and show the image on axes."""
    image = load_pyplot().imread(BytesIO(graph.pipe(format="png")))
    ax = plain_axes(ax, figsize, dpi)
    ax.imshow(image)
    ax.set_axis_off()
    return ax
