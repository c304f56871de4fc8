"""What all plots share: their arguments, axes and colours, and text drawn as it is written."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from boostcore.model.display import printable
from boostcore.model.ensemble import Ensemble
from boostcore.model.explanation import output_labels
from boostcore.model.model import find_ensemble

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


def load_pyplot() -> Any:
    """Return matplotlib's pyplot, or say how to get it."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "boostcore.plot needs matplotlib; install it with: pip install 'boostcore[plot]'"
        ) from error
    return pyplot


def open_axes(ax: "Axes | None", size: tuple[float, float] | None = None) -> "Axes":
    """Return the caller's axes, or those of a new figure of this many inches."""
    pyplot = load_pyplot()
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


def add_legend(
    ax: "Axes", handles: "Sequence[Artist]", labels: Sequence[Any], place: Any = "best"
) -> None:
    """Add a legend whose labels are drawn exactly as they are written."""
    # The names are set afterwards because matplotlib hides any that starts with an underscore.
    legend = ax.legend(handles, ["label"] * len(labels), loc=place)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **literal())


def distinct_colours(count: int) -> list[Any]:
    from matplotlib import colormaps

    if count <= 10:
        return [colormaps["tab10"](number) for number in range(count)]
    return [colormaps["turbo"](number / (count - 1)) for number in range(count)]


def model_of(source: Any) -> Ensemble:
    """Return the `Ensemble` behind a Model or a fitted estimator."""
    if (model := find_ensemble(source)) is None:
        raise TypeError(
            f"model is a {type(source).__name__}; give a boostcore Model or one of its estimators"
        )
    return model


def check_count(name: str, count: Any, least: int) -> None:
    """Raise ValueError unless an argument is an integer of at least ``least``."""
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < least:
        raise ValueError(f"{name} is {count!r}; use an integer of at least {least}")


def choose_output(model: Ensemble, output: Any, default: int) -> int:
    """Return the number of the raw score that a class or a number stands for."""
    if output is None:
        return default
    labels = output_labels(model)
    if output not in labels:
        raise ValueError(f"output is {output!r}; the model has raw scores for {labels}")
    return labels.index(output)


def short_label(name: Any, longest: int | None) -> str:
    """Return a name on one line of at most so many characters, or for None as it is."""
    if longest is None:
        return str(name)
    text = printable(" ".join(str(name)[: 8 * longest].split()))
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def open_bars(ax: "Axes | None", labels: Sequence[str]) -> "Axes":
    """Return axes with one named line for each horizontal bar, the first on top."""
    lines = [label.split("\n") for label in labels]
    longest = max(len(line) for parts in lines for line in parts)
    bar_height = 0.14 + 0.17 * max(map(len, lines))
    ax = open_axes(ax, (5.5 + 0.09 * longest, 1.3 + bar_height * len(labels)))
    ax.set_yticks(range(len(labels)), labels, **literal())
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
