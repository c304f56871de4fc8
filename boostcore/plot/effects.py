"""How one column moves the raw score."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.encoding import NUMBER
from boostcore.data.row_sample import spread_rows
from boostcore.model.background import read_background
from boostcore.model.display import decode_cell, feature_label, spell
from boostcore.model.ensemble import Ensemble
from boostcore.model.explanation import output_labels
from boostcore.model.monitoring.rows import read_cells, text_columns, text_lengths
from boostcore.model.sparse_values import sparse_values
from boostcore.plot.canvas import (
    check_count,
    choose_output,
    literal,
    model_of,
    open_axes,
    open_bars,
    short_label,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LEVELS, MOST_BANDS, ROWS_PER_BAND = 10, 20, 25
DOTS: dict[str, Any] = {"s": 9, "alpha": 0.35, "linewidths": 0, "color": "tab:blue"}
DRAWN_SECONDS = 1e10  # Dates further from 1970, such as 9999-12-31, stand for "none".


def dependence(
    model: Any,
    X: Any,
    feature: Any,
    *,
    background: Any = None,
    output: Any = None,
    max_rows: int = 2000,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each row's SHAP value for one column against its value there, and their means.

    A category has a line for each of its most common levels, and free text is placed by its length.
    The vertical scatter at one value comes from interactions with other columns.

    Parameters
    ----------
    model : Model or fitted estimator
    X : array, data frame, sparse matrix or Dataset
        The rows to draw.
    feature : str or int
        The column's name, or else its position.
    background : array, data frame, sparse matrix or Dataset, optional
        The rows that SHAP values compare with, as for `Model.shap_values`.
    output : class or int, optional
        Whose raw score to draw if the model has several. The default is the one that the column
        moves most.
    max_rows : int, default=2000
        Of more rows, so many are taken evenly.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = model_of(model)
    check_count("max_rows", max_rows, 1)
    column, matrix = _find_column(model, feature), model.encode(X)
    rows = spread_rows(matrix.n_rows, max_rows)
    matrix = matrix.by_rows().take(rows)
    values = sparse_values(model, matrix, read_background(model, background), None)
    (cells,) = read_cells(matrix, [column])
    if is_free_text(model, column):
        assert model.extracted is not None
        cells = text_lengths(model.extracted.texts(model.schema, X)[column].take(rows))
    effects = np.hstack([it[:, [column]].toarray() for it in values])
    return draw_dependence(ax, model, column, cells, effects, output)


def is_free_text(model: Ensemble, column: int) -> bool:
    """Tell whether a column has words that the model reads, and no levels."""
    return column in text_columns(model) and not model.schema.levels(column)


def draw_dependence(
    ax: "Axes | None",
    model: Ensemble,
    column: int,
    cells: NDArray[Any],
    effects: Floats,
    output: Any,
    limits: Floats | None = None,
) -> "Axes":
    """Do what `dependence` does, for a column's cells and its SHAP values by output."""
    chosen = choose_output(model, output, int(np.abs(effects).sum(axis=0).argmax()))
    name, subject = short_label(feature_label(model.schema, column), 48), "effect on the raw score"
    if model.classes is not None or model.n_outputs > 1:
        noun = "output " if model.classes is None else "class "
        subject = f"effect on the score of {noun}{short_label(output_labels(model)[chosen], 16)}"
    if model.schema.levels(column):
        ax = _draw_levels(ax, model, column, cells, effects[:, chosen])
        ax.set_ylabel(name, **literal())
        ax.set_xlabel(subject, **literal())
        ax.set_xlim(*() if limits is None else limits)
        return ax
    ax, kind = open_axes(ax, (5.5, 3.8)), model.schema.features.get(column, NUMBER).kind
    _draw_numbers(ax, cells.astype(np.float64), effects[:, chosen], kind == "date")
    name += " (characters)" if is_free_text(model, column) else " (seconds)" * (kind == "duration")
    ax.set_xlabel(name, **literal())
    ax.set_ylabel(subject, **literal())
    ax.set_ylim(*() if limits is None else limits)
    return ax


def _find_column(model: Ensemble, feature: Any) -> int:
    names = model.schema.names or ()
    if feature in names:
        return names.index(feature)
    if isinstance(feature, str) and not names and feature[1:].isdecimal() and feature[0] == "f":
        feature = int(feature[1:])
    if isinstance(feature, int | np.integer) and 0 <= feature < model.n_features:
        return int(feature)
    raise ValueError(
        f"feature is {feature!r}; give a column's name, or a position below {model.n_features}"
    )


def _draw_numbers(ax: "Axes", cells: Floats, effects: Floats, are_dates: bool) -> None:
    is_drawn, is_missing = np.abs(cells) < (DRAWN_SECONDS if are_dates else 1e300), np.isnan(cells)
    values, own = cells[is_drawn], effects[is_drawn]

    def placed(numbers: Floats) -> Any:
        return numbers.astype("datetime64[s]") if are_dates else numbers

    ax.axhline(0, color="grey", linewidth=0.6, zorder=0)
    ax.scatter(placed(values), own, **DOTS)
    if len(values):
        edges = np.unique(values)
        if len(edges) > MOST_BANDS:
            n_bands = min(max(len(values) // ROWS_PER_BAND, 2), MOST_BANDS)
            edges = np.quantile(values, np.arange(1, n_bands) / n_bands)
        bands = np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
        centres = np.array([np.median(values[bands == it]) for it in range(bands.max() + 1)])
        means = np.bincount(bands, own) / np.bincount(bands)
        ax.plot(placed(centres), means, color="black", linewidth=1.2, marker=".", markersize=4)
        low, middle, high = np.quantile(values, [0, 0.75, 1]).tolist()
        if (
            not are_dates and low >= 0 and high > 20 * middle > 0
        ):  # A long tail would hide the rest.
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(middle / 3)))
            ax.set_xlim(low - middle / 50, high * 1.3)
    if not len(values):
        ax.set_xticks([])
    elif ax.get_xscale() == "linear" and not are_dates:
        ax.locator_params(axis="x", nbins=5)  # Long numbers would run into each other.
    if is_missing.any():
        line = ax.axhline(
            effects[is_missing].mean(), color="tab:orange", linestyle="--", linewidth=1
        )
        ax.legend([line], ["mean where missing"], frameon=False, fontsize="small")
    if are_dates and len(values):
        from matplotlib import dates

        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    ax.spines[["top", "right"]].set_visible(False)


def _draw_levels(
    ax: "Axes | None", model: Ensemble, column: int, cells: NDArray[Any], effects: Floats
) -> "Axes":
    codes, counts = np.unique(places := np.nan_to_num(cells, nan=-1), return_counts=True)
    common = codes[np.argsort(-counts, kind="stable")[:MOST_LEVELS]].tolist()
    groups = [
        ("missing or new" if it < 0 else spell(decode_cell(model.schema, column, it)), places == it)
        for it in common
    ]
    groups.sort(key=lambda it: -effects[it[1]].mean())
    if len(codes) > len(common):
        groups.append((f"{len(codes) - len(common):,} more", ~np.isin(places, common)))
    ax = open_bars(ax, [short_label(label, 20) for label, _ in groups])
    ax.axvline(0, color="grey", linewidth=0.6, zorder=0)
    for line, (_, rows) in enumerate(groups):
        own = effects[rows]
        jitter = np.arange(len(own)) * 0.618034 % 1 - 0.5  # The golden ratio spreads them evenly.
        ax.scatter(own, line + 0.5 * jitter * (len(own) > 1), **DOTS)
        ax.vlines(own.mean(), line - 0.38, line + 0.38, color="black", linewidth=1.4)
    return ax
