"""What all plots share: their axes, their colours, and text that is drawn as it is written."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# matplotlib's own font has no Chinese, Japanese or Korean. These come with the common systems.
FALLBACK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "PingFang SC",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)


def open_axes(ax: "Axes | None", size: tuple[float, float] | None = None) -> "Axes":
    """Return the caller's axes, or those of a new figure of this many inches."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "boostcore.plot needs matplotlib; install it with: pip install 'boostcore[plot]'"
        ) from error
    if ax is None:
        return pyplot.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, pyplot.Axes):
        raise TypeError(f"ax is a {type(ax).__name__}; give one matplotlib Axes, or None")
    return ax


def literal() -> dict[str, Any]:
    """Return the text properties under which a user's name is never read as a formula."""
    from matplotlib import font_manager, rcParams

    installed = {font.name for font in font_manager.fontManager.ttflist}
    families = [*rcParams["font.family"], *(name for name in FALLBACK_FONTS if name in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def add_legend(ax: "Axes", handles: "Sequence[Artist]", labels: Sequence[Any]) -> None:
    """Add a legend of users' names."""
    # The names are set afterwards because matplotlib hides any that starts with an underscore.
    legend = ax.legend(handles, ["label"] * len(labels))
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **literal())


def distinct_colours(count: int) -> list[Any]:
    """Return this many colours that differ."""
    from matplotlib import colormaps

    if count <= 10:
        return [colormaps["tab10"](number) for number in range(count)]
    return [colormaps["turbo"](number / (count - 1)) for number in range(count)]
