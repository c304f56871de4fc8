import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_blobs
from sklearn.tree import DecisionTreeClassifier

import boostcore

NAMES = ["cost in $ or $^", "two\nlines"]


def blobs(count):
    X, y = make_blobs(120, centers=count, random_state=0)
    return X, np.array(["$a^$", "_b", "c"])[y]


def surface(ax):
    """Return the centres of the coloured cells, and their values."""
    corners = np.asarray(ax.collections[0].get_coordinates())
    centres = (corners[:-1, :-1] + corners[1:, 1:]) / 2
    return centres.reshape(-1, 2), np.asarray(ax.collections[0].get_array()).ravel()


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("kind", ["estimator", "model", "foreign"])
def test_the_plane_is_coloured_by_the_predicted_class(count, kind):
    X, y = blobs(count)
    fitted = DecisionTreeClassifier() if kind == "foreign" else boostcore.XGBClassifier()
    fitted.fit(X, y)
    drawn = fitted.model_ if kind == "model" else fitted
    ax = boostcore.plot.decision_boundary(drawn, X, y, resolution=20)
    centres, codes = surface(ax)
    assert list(fitted.classes_[codes.astype(int)]) == list(fitted.predict(centres))
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), X)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(fitted.classes_)
    ax.figure.canvas.draw()


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_names_the_axes_in_its_own_order(library, figures):
    X, _ = blobs(2)
    X[0, 0] = np.nan
    frame = library.DataFrame(dict(zip(NAMES, X.T, strict=True)))
    fitted = boostcore.XGBRegressor(n_estimators=5).fit(frame, X[:, 1])
    given = figures.subplots()[1]
    ax = boostcore.plot.decision_boundary(
        fitted, frame[NAMES[::-1]], X[:, 1], resolution=20, ax=given
    )
    assert ax is given
    assert [ax.get_ylabel(), ax.get_xlabel()] == NAMES
    centres, values = surface(ax)
    np.testing.assert_array_equal(values, fitted.model_.predict(centres[:, ::-1]))
    ax.figure.canvas.draw()


def test_what_cannot_be_drawn_is_refused_before_a_figure_opens(figures):
    X, y = blobs(2)
    fitted = boostcore.XGBClassifier(n_estimators=2).fit(X, y)
    for arguments, message in [
        ((fitted, np.ones((3, 3))), "3 features"),
        ((fitted, pd.DataFrame({"a": ["x", "y"], "b": [1, 2]})), "categorical"),
        ((fitted, np.full((3, 2), np.nan)), "finite"),
        ((fitted, X, y[1:]), "119 values"),
        ((fitted, X, np.zeros(120)), "not a class"),
        ((boostcore.XGBClassifier(), X), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            boostcore.plot.decision_boundary(*arguments)
    assert not figures.get_fignums()


def test_matplotlib_loads_on_use_and_its_absence_names_the_extra():
    script = """
import sys, boostcore
draw = boostcore.plot.decision_boundary
assert "matplotlib" not in sys.modules
sys.modules["matplotlib"] = None
X = [[0, 1], [1, 0]]
draw(boostcore.XGBRegressor(n_estimators=1).fit(X, [0, 1]), X)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'boostcore[plot]'" in result.stderr


def test_the_models_mark_of_a_missing_value_does_not_stretch_the_plane():
    X, y = blobs(2)
    X[0, 0] = -999
    estimator = boostcore.XGBClassifier(n_estimators=2, missing=-999).fit(X, y)
    ax = boostcore.plot.decision_boundary(estimator, X, resolution=10)
    assert surface(ax)[0][:, 0].min() > -10
