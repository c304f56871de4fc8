from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import boostcore
from boostcore import plot
from tests.model.reference import random_model, rows_for

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")  # a machine may have no Chinese font
NAMES = ["price in $^$", "two\nlines", "城市", 7]


@pytest.fixture(scope="module")
def trained():
    rng = np.random.default_rng(0)
    columns = [*rng.normal(size=(2, 400)), rng.choice(["北京", "$_$", "Oslo"], 400), np.arange(400)]
    X = pd.DataFrame(dict(zip(NAMES, columns, strict=True)))
    signal = columns[0] + columns[1] + 3 * (columns[2] == "$_$") + rng.normal(size=400)
    y = np.array(["$^$", "b", "c"])[np.digitize(signal, [0, 2])]
    X.iloc[3, 1] = np.nan
    estimator = boostcore.XGBClassifier(
        max_depth=3, early_stopping_rounds=3, eval_metric=["merror", "mlogloss"]
    )
    sets = [(X[:300], y[:300]), (X[300:], y[300:])]
    return estimator.fit(*sets[0], eval_set=sets, verbose=False), X


def drawn(ax, texts):
    """Return the texts once the figure has been rendered, which fails on a broken formula."""
    ax.figure.canvas.draw()
    return [text.get_text() for text in texts]


def widths(ax):
    return [bar.get_width() for bar in ax.patches]


def test_the_learning_curve_shows_each_set_and_the_best_round(trained):
    estimator, _ = trained
    for metric, shown in [(None, "mlogloss"), ("merror", "merror")]:
        *curves, best = plot.learning_curve(estimator, metric=metric).lines
        expected = [scores[shown] for scores in estimator.evals_result().values()]
        assert [list(curve.get_ydata()) for curve in curves] == expected
        assert best.get_xdata()[0] == estimator.best_iteration
    ax = plot.learning_curve({"_$^$": {"$_$": [3, 2]}})
    assert drawn(ax, [*ax.get_legend().get_texts(), ax.yaxis.label]) == ["_$^$", "$_$"]


@pytest.mark.parametrize("kind", [None, "weight", "shap"])
def test_importance_ranks_the_features(trained, kind):
    estimator, X = trained
    if kind == "shap":
        ax = plot.importance(estimator, X, max_features=3)
        amounts = np.abs(estimator.model_.shap_values(X)).mean(axis=0).sum(axis=1)
    else:
        ax = plot.importance(estimator.model_, kind=kind, max_features=3)
        amounts = estimator.model_.feature_importances(kind or "gain")
    order = np.argsort(-amounts, kind="stable")[:3]
    assert drawn(ax, ax.get_yticklabels()) == [str(NAMES[feature]) for feature in order]
    assert_allclose(widths(ax), amounts[order])


def test_contributions_lead_from_the_expected_score_to_the_rows(trained):
    estimator, X = trained
    model = estimator.model_
    ax = plot.contributions(estimator, X, 3, output="$^$", max_features=2)
    values = sorted(model.shap_values(X)[3, :, 0], key=abs, reverse=True)
    assert_allclose(widths(ax), [*values[:2], sum(values[2:])])
    top, _, bottom = ax.patches
    assert_allclose(bottom.get_x(), model.expected_value[0])
    assert_allclose(top.get_x() + top.get_width(), model.predict(X, raw=True)[3, 0])
    assert drawn(ax, ax.get_yticklabels())[-1] == "2 other features"

    ax = plot.contributions(model, X.iloc[3].to_dict())
    expected = {"two\nlines = missing", f"城市 = {X['城市'][3]}", "7 = 3"}
    assert expected < set(drawn(ax, ax.get_yticklabels()))
    assert ax.get_xlabel() == f"raw score of class {estimator.predict(X)[3]}"


def test_shap_plots_take_a_background_and_offsets(trained):
    estimator, X = trained
    model, others = estimator.model_, X[100:130]
    offsets = np.arange(3.0 * len(X)).reshape(-1, 3) / 10
    values = model.shap_values(X, background=others)
    ax = plot.importance(model, X, background=others)
    assert_allclose(widths(ax), sorted(np.abs(values).mean(axis=0).sum(axis=1), reverse=True))
    ax = plot.contributions(model, X, 3, background=others, base_margin=offsets, output="$^$")
    assert_allclose(widths(ax), sorted(values[3, :, 0], key=abs, reverse=True), atol=1e-12)
    end = ax.patches[0].get_x() + ax.patches[0].get_width()
    assert_allclose(end, model.predict(X, raw=True, base_margin=offsets)[3, 0])
    with pytest.raises(ValueError, match="give X too"):
        plot.importance(model, background=others)


def test_a_date_is_shown_as_a_date():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=20)})
    model = boostcore.XGBRegressor(n_estimators=1, max_depth=1).fit(X, np.arange(20) >= 10)
    assert plot.contributions(model, X, 4).get_yticklabels()[0].get_text() == "day = 2020-01-05"
    assert any(text.get_text().startswith("day ≤ 2020-01-10") for text in plot.tree(model).texts)


@pytest.mark.parametrize("own_axes", [False, True])
def test_a_tree_shows_every_node_and_no_boxes_overlap(trained, figures, own_axes):
    estimator, _ = trained
    given = figures.subplots(figsize=(5, 3))[1] if own_axes else None
    ax = plot.tree(estimator, 2, ax=given)
    boxes = [text for text in ax.texts if text.get_bbox_patch()]
    nodes = estimator.model_.trees_to_dataframe().query("tree == 2")
    texts = drawn(ax, boxes)
    assert len(texts) == len(nodes)
    for node in nodes.itertuples():
        start = f"{node.value:.4g}" if node.left < 0 else str(node.feature)
        assert any(text.startswith(start) for text in texts)
    assert "城市" in "".join(texts)
    assert ax.get_title() == "tree 2, for class c"
    extents = [box.get_bbox_patch().get_window_extent() for box in boxes]
    assert not any(first.overlaps(second) for first, second in combinations(extents, 2))


def test_a_deep_tree_is_cut_and_a_lone_leaf_is_drawn():
    model = random_model(sizes=(400, 0), n_outputs=6, width=6)
    ax = plot.tree(model, max_depth=2)
    ends = [text for text in drawn(ax, ax.texts) if "leaves" in text or "2 more" in text]
    assert sum(int(text.split()[0]) if "leaves" in text else 1 for text in ends) == 401
    assert len(plot.tree(model, 1).texts) == 1
    with pytest.raises(ValueError, match="lower max_depth"):
        plot.tree(model, max_depth=400)


@pytest.mark.parametrize("as_pandas", [True, False])
def test_the_curve_of_a_cross_validation_has_bands(trained, as_pandas):
    _, X = trained
    rows = boostcore.Dataset(X, X[7])
    result = boostcore.cv({}, rows, 4, metrics=["mae", "tweedie-nloglik@1.2"], as_pandas=as_pandas)
    assert plot.learning_curve(result).get_ylabel() == "tweedie-nloglik@1.2"
    ax = plot.learning_curve(result, metric="mae")
    for part, line, band in zip(("train", "test"), ax.lines, ax.collections, strict=True):
        mean, spread = (np.array(result[f"{part}-mae-{it}"]) for it in ("mean", "std"))
        assert_allclose(line.get_ydata(), mean)
        assert set(band.get_paths()[0].vertices[:, 1]) == {*(mean - spread), *(mean + spread)}


def test_first_order_boosting_has_a_training_curve(trained):
    _, X = trained
    fitted = boostcore.GradientBoostingRegressor(n_estimators=4).fit(X, X[7])
    assert_allclose(plot.learning_curve(fitted).lines[0].get_ydata(), fitted.train_score_)


def test_a_linear_models_importance_is_the_size_of_its_coefficients(figures):
    model = random_model(counts=(0, 0), sizes=(), coefficients=np.array([[1.0], [-3.0]]))
    ax = plot.importance(model)
    assert [bar.get_width() for bar in ax.patches] == [3, 1]
    assert ax.get_xlabel() == "size of the coefficients"


def test_mistakes_are_named_before_a_figure_opens(trained, figures):
    estimator, X = trained
    linear = random_model(counts=(0,), sizes=(), coefficients=np.ones((1, 1)))
    mixed = random_model(counts=(0,), coefficients=np.ones((1, 1)))
    median = random_model(tree_weights=np.ones(6))
    for call, error, message in [
        (lambda: plot.learning_curve(estimator, metric="auc"), ValueError, "'merror'"),
        (lambda: plot.learning_curve({}), ValueError, "validation data"),
        (lambda: plot.learning_curve(estimator.model_), TypeError, "no history"),
        (lambda: plot.importance("model"), TypeError, "is a str"),
        (lambda: plot.importance(boostcore.XGBRegressor()), ValueError, "not fitted"),
        (lambda: plot.importance(estimator, X, kind="gain"), ValueError, "not both"),
        (lambda: plot.importance(estimator, max_features=0), ValueError, "max_features"),
        (lambda: plot.importance(linear, kind="gain"), ValueError, "only 'weight'"),
        (lambda: plot.importance(mixed), ValueError, "give X"),
        (lambda: plot.importance(estimator, ax=[]), TypeError, "Axes"),
        (lambda: plot.contributions(estimator, X), ValueError, "say which"),
        (lambda: plot.contributions(estimator, X, 400), ValueError, "400 rows"),
        (lambda: plot.contributions(estimator, X, 0, output="z"), ValueError, "output is 'z'"),
        (lambda: plot.contributions(linear, [[np.inf]]), ValueError, "infinite"),
        (lambda: plot.contributions(median, rows_for(median, 1)), ValueError, "median"),
        (lambda: plot.tree(linear), ValueError, "0 trees"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert not figures.get_fignums()


def test_long_categories_get_a_line_each():
    levels = np.arange(240) % 12
    X = pd.DataFrame({"kind": [f"customers of the segment number {it}" for it in levels]})
    ax = plot.tree(boostcore.XGBRegressor(n_estimators=1).fit(X, levels % 2))
    assert max(len(line) for it in ax.texts for line in it.get_text().split("\n")) < 40
    assert ax.figure.get_figwidth() < 8


def test_a_blend_has_the_curve_of_its_held_out_rows():
    X = np.random.default_rng(0).normal(size=(100, 2))
    fitted = boostcore.BoostRegressor(n_estimators=10).fit(X, X[:, 0])
    ax = plot.learning_curve(fitted)
    assert ax.get_ylabel() == "squared_error"
    assert list(ax.lines[0].get_ydata()) == fitted.evals_result_["held_out"]["squared_error"]
    with pytest.raises(ValueError, match="no scores were recorded"):
        plot.learning_curve(fitted.fit([[0]], [0]))
