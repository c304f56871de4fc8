"""What a model of two features predicts over their plane."""

from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from boostcore.common.handle import record_of
from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.model.model import Model
from boostcore.plot.canvas import add_legend, check_count, distinct_colours, literal, open_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARGIN = 0.08  # of each feature's range
MOST_LEGEND_ENTRIES = 12


def decision_boundary(
    model: Any, X: Any, y: Any = None, *, resolution: int = 300, ax: "Axes | None" = None
) -> "Axes":
    """Colour the plane of two numeric features by the prediction, and draw the rows on it.

    Parameters
    ----------
    model : Model or fitted estimator
        A classifier, or a regressor with one output. Any scikit-learn estimator will do.
    X : array or data frame, shape (rows, 2)
        The rows, which also set the limits. One with a missing value is not drawn.
    y : array-like, optional
        The rows' labels or targets, which colour them.
    resolution : int, default=300
        The number of predictions along each axis.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not hasattr(model, "predict"):
        raise TypeError(f"model is a {type(model).__name__}; give a Model or a fitted estimator")
    check_count("resolution", resolution, 2)
    points, names = _read_points(X, model)
    classes = model.classes if isinstance(model, Model) else getattr(model, "classes_", None)
    frame = nw.from_native(X, eager_only=True, pass_through=True)

    def predict(grid: Floats) -> NDArray[Any]:
        table: Any = grid
        if isinstance(frame, nw.DataFrame):
            columns = dict(zip(frame.columns, grid.T, strict=True))
            table = nw.from_dict(columns, backend=frame.implementation).to_native()
        return _predict_colours(model, table, classes)

    corners = _corners(points)
    predict(corners)  # A model that cannot be drawn fails here, before a figure is opened.
    shades = None if y is None else _read_shades(y, len(points), classes)
    ax = open_axes(ax)
    style = _colour_scale(classes)
    across, up = np.meshgrid(*(np.linspace(low, high, resolution) for low, high in corners.T))
    colours = predict(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
    alpha = 0.8 if classes is None else 0.3
    surface = ax.pcolormesh(across, up, colours, alpha=alpha, rasterized=True, **style)
    colouring = {"c": shades, "cmap": surface.cmap, "norm": surface.norm}
    marks = {"c": "white"} if shades is None else colouring
    ax.scatter(points[:, 0], points[:, 1], s=22, edgecolors="black", linewidths=0.5, **marks)
    if names is not None:
        ax.set_xlabel(str(names[0]), **literal())
        ax.set_ylabel(str(names[1]), **literal())
    if classes is None:
        ax.figure.colorbar(surface, ax=ax, label="prediction")
    elif len(classes) <= MOST_LEGEND_ENTRIES:
        from matplotlib.patches import Patch

        # A fixed place, since looking for the best one would test every patch of the mesh.
        patches = [Patch(color=colour) for colour in style["cmap"].colors]
        add_legend(ax, patches, list(classes), "upper right")
    return ax


def _read_points(X: Any, model: Any) -> tuple[Floats, tuple[Any, ...] | None]:
    own = getattr(model, "model_", model)
    missing = record_of(own).schema.missing if isinstance(own, Model) else np.nan
    schema, matrix = Schema.infer(X, missing=missing)
    if schema.n_features != 2:
        raise ValueError(f"X has {schema.n_features} features; a decision boundary needs 2")
    if schema.category_counts.any():
        raise ValueError("X has a categorical feature; a decision boundary needs 2 numeric ones")
    return matrix.to_dense(), schema.names


def _corners(points: Floats) -> Floats:
    finite = np.ma.masked_invalid(points)
    if not finite.count(axis=0).all():
        raise ValueError("X has a feature without any finite value, so the plot has no limits")
    low, high = finite.min(axis=0).data, finite.max(axis=0).data
    margin = np.where(high > low, MARGIN * (high - low), 1.0)
    return np.array([low - margin, high + margin])


def _predict_colours(model: Any, table: Any, classes: NDArray[Any] | None) -> NDArray[Any]:
    """Return each row's prediction, or the position of its class."""
    if isinstance(model, Model) and classes is not None:
        scores = model.predict(table, raw=True).reshape(-1, model.n_outputs)
        return record_of(model).probabilities(scores).argmax(axis=1)
    predictions = np.asarray(model.predict(table))
    if predictions.size != len(predictions):
        raise ValueError(f"the model has {predictions.shape[1]} outputs; this plot shows one")
    return _read_shades(predictions, len(predictions), classes)


def _read_shades(y: Any, n_rows: int, classes: NDArray[Any] | None) -> NDArray[Any]:
    values = np.asarray(y).ravel()
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(values)} values")
    if classes is None:
        return values.astype(np.float64)
    positions = {label: position for position, label in enumerate(np.asarray(classes).tolist())}
    try:
        return np.array([positions[label] for label in values.tolist()])
    except KeyError as error:
        raise ValueError(f"y has the label {error}, which is not a class of the model") from None


def _colour_scale(classes: NDArray[Any] | None) -> dict[str, Any]:
    from matplotlib.colors import ListedColormap

    if classes is None:
        return {"cmap": "viridis"}
    colours = ListedColormap(distinct_colours(len(classes)))
    return {"cmap": colours, "vmin": -0.5, "vmax": len(classes) - 0.5}
