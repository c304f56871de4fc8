"""LightGBM's plots show what real LightGBM's show for the same model."""

import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

import boostcore.lightgbm as lgb
from tests.interop.lightgbm.boosters import booster_of, lightgbm, table, train
from tests.interop.samples import frame
from tests.plot.conftest import figures  # noqa: F401

SHOWN = ["split_gain", "internal_value", "internal_weight", "internal_count", "leaf_weight"]
SHOWN += ["leaf_count", "data_percentage"]
HISTORY = {"_a": {"l1": [3, 2, 1], "$x^$": [9, 4, 1]}, "b": {"l1": [4, 3, 3], "$x^$": [9, 6, 5]}}
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def both(theirs):
    return lgb.Booster(model_str=theirs.model_to_string()), theirs


def assert_alike(ours, theirs):
    def words(ax):
        ticks = [text.get_text() for text in [*ax.get_yticklabels(), *ax.texts]]
        return [ax.get_title(), ax.get_xlabel(), ax.get_ylabel(), *ticks]

    def numbers(ax):
        shapes = [bar.get_bbox().bounds for bar in ax.patches] + [
            it.get_xydata() for it in ax.lines
        ]
        return [*ax.get_xlim(), *ax.get_ylim(), *np.ravel(shapes)]

    assert words(ours) == words(theirs)
    assert_allclose(numbers(ours), numbers(theirs), rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"importance_type": "gain", "precision": 1, "xlabel": "by @importance_type@"},
        {"max_num_features": 2, "height": 0.5, "title": None, "xlim": (0, 99)},
        {"ignore_zero": False, "ylim": (0, 3)},
    ],
)
def test_importances(options):
    ours, theirs = both(booster_of("plain"))
    assert_alike(lgb.plot_importance(ours, **options), lightgbm.plot_importance(theirs, **options))


@pytest.mark.parametrize(("feature", "bins"), [(0, None), ("Column_0", 3)])
def test_thresholds(feature, bins):
    ours, theirs = both(booster_of("plain"))
    drawn = lgb.plot_split_value_histogram(ours, feature, bins)
    assert_alike(drawn, lightgbm.plot_split_value_histogram(theirs, feature, bins))


def test_metrics():
    options = {"metric": "l1", "dataset_names": ["b"], "ylabel": "mean @metric@"}
    assert_alike(lgb.plot_metric(HISTORY, **options), lightgbm.plot_metric(HISTORY, **options))
    with pytest.warns(UserWarning, match="More than one metric"):
        ax = lgb.plot_metric(HISTORY)
    ax.figure.canvas.draw()  # The name would be a faulty formula.
    assert ax.get_ylabel() == "$x^$"
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a", "b"]


def test_an_estimator_is_drawn_with_its_own_settings():
    X, y = table()
    estimator = lgb.LGBMRegressor(n_estimators=3, importance_type="gain", verbose=-1)
    estimator.fit(X, y, eval_set=[(X, y)])
    widths = [bar.get_width() for bar in lgb.plot_importance(estimator, ignore_zero=False).patches]
    assert_allclose(widths, np.sort(estimator.feature_importances_))
    (scores,) = estimator.evals_result_.values()
    assert_allclose(lgb.plot_metric(estimator).lines[0].get_ydata(), scores["l2"])


def test_a_bad_argument_leaves_no_figure(figures):  # noqa: F811
    booster, lone = both(booster_of("plain"))[0], both(booster_of("lone leaf"))[0]
    for call, error in (
        (lambda: lgb.plot_importance(HISTORY), TypeError),
        (lambda: lgb.plot_importance(booster, xlim=[0, 1]), TypeError),
        (lambda: lgb.plot_importance(lone), ValueError),
        (lambda: lgb.plot_split_value_histogram(lone, 0), ValueError),
        (lambda: lgb.plot_metric(booster), TypeError),
        (lambda: lgb.plot_metric({}), ValueError),
        (lambda: lgb.plot_metric(HISTORY, "auc"), KeyError),
        (lambda: lgb.plot_tree(booster, tree_index=5), IndexError),
        (lambda: lgb.plot_tree(booster, example_case=table()[0]), ValueError),
    ):
        with pytest.raises(error):
            call()
    assert not figures.get_fignums()


def parts(graph):
    """Each node and edge, with its label, whether it is on the path, and any colour."""
    pattern = r"label=(<.*>|yes|no)|( color=blue)|(#[df]{6})|(tooltip=\S+\d)"
    lines = [line for line in graph.body if "label=" in line and "legend" not in line]
    return {line.partition("[")[0]: re.findall(pattern, line) for line in lines}


@pytest.mark.parametrize("case", ["plain", "monotone", "zero as missing", "ova"])
def test_graphs(case):
    pytest.importorskip("graphviz")
    (ours, theirs), X = both(booster_of(case)), table()[0]
    for index in (0, 1, 4, -1):
        options = {"show_info": SHOWN, "example_case": X[[index]], "max_category_values": 3}
        drawn = lgb.create_tree_digraph(ours, index, **options)
        assert parts(drawn) == parts(lightgbm.create_tree_digraph(theirs, index, **options))


def test_a_tree_of_one_leaf_is_drawn():
    pytest.importorskip("graphviz")
    booster = both(booster_of("lone leaf"))[0]
    graph = lgb.create_tree_digraph(booster, show_info=SHOWN, example_case=table()[0][:1])
    assert "count: 400" in graph.source


def test_names_stay_text():
    pytest.importorskip("graphviz")
    X, y = frame()
    X.columns = ["<b>&amp;", "$x^$", "a<5", "</B>>"]
    booster = both(train(X, y, num_leaves=15))[0]
    graph = lgb.create_tree_digraph(booster, example_case=X[:1])
    labels = [re.search("label=<(.*)>", line) for line in graph.body]
    shown = {ElementTree.fromstring(f"<a>{it[1]}</a>")[0].text for it in labels if it}
    assert shown >= set(X.columns)
    lgb.plot_importance(booster).figure.canvas.draw()


@needs_dot
def test_graphviz_draws_the_tree():
    pytest.importorskip("graphviz")
    ax = lgb.plot_tree(both(booster_of("monotone"))[0], figsize=(7, 3), show_info=SHOWN)
    assert ax.images and tuple(ax.figure.get_size_inches()) == (7, 3)
