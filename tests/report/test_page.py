"""The report's figures are right, and every kind of model gets one."""

import base64
import html
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics

import boostcore
from tests.model.card.tables import fitted, loans
from tests.records import without_card

pytest.importorskip("jinja2")
pyplot = pytest.importorskip("matplotlib.pyplot")
X, Y = loans(600, seed=1)


@pytest.fixture
def report(tmp_path):
    def write(model, *arguments, **options):
        model.report(tmp_path / "report.html", *arguments, **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def table(page, section):
    """Return the rows of a section's first table, by their first cells."""
    part = page.partition(f'<section id="{section}">')[2].partition("</section>")[0]
    rows = (re.findall(r"<td[^>]*>(.*?)</td>", it) for it in part.split("<tr>"))
    return {html.unescape(it[0]): list(map(html.unescape, it[1:])) for it in rows if it}


def scores(page):
    return {name: float(cells[0]) for name, cells in table(page, "scores").items()}


def pictures(page):
    """Return the texts in each picture, which must be sound XML."""
    sources = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    return [" ".join(ElementTree.fromstring(base64.b64decode(it)).itertext()) for it in sources]


def test_a_classifiers_scores_are_scikit_learns(report):
    model, y, weights = fitted("XGBClassifier").model_, Y > 12, 1 + np.arange(600) % 3
    found, p = scores(report(model, X, y, sample_weight=weights)), model.predict(X)
    expected = {
        "Log loss": metrics.log_loss(y, p, sample_weight=weights),
        "AUC": metrics.roc_auc_score(y, p, sample_weight=weights),
        "Accuracy": metrics.accuracy_score(y, p > 0.5, sample_weight=weights),
        "Brier score": metrics.brier_score_loss(y, p, sample_weight=weights),
        "Average precision": metrics.average_precision_score(y, p, sample_weight=weights),
    }
    assert found == pytest.approx(expected, rel=1e-3)


def test_a_regressors_page_has_every_part(report):
    model = fitted("BoostRegressor").model_.with_metadata(owner="risk")
    page, p = report(model, X, Y, title="Loans"), model.predict(X)
    found, (low, high) = scores(page), model.predict_interval(X).T
    assert_allclose(
        [found[it] for it in ("RMSE", "Mean absolute error", "R²", "Coverage of the 90% interval")],
        [
            metrics.root_mean_squared_error(Y, p),
            metrics.mean_absolute_error(Y, p),
            metrics.r2_score(Y, p),
            np.mean((low <= Y) & (high >= Y)),
        ],
        rtol=1e-3,
    )
    is_noisy = X["town"] == "Oslo"
    values, n_rows, loss, *_ = table(page, "segments")["town"]
    assert (values, int(n_rows)) == ("Oslo", is_noisy.sum())
    assert_allclose(float(loss), np.abs(Y - p)[is_noisy].mean(), rtol=1e-2)
    worst = np.abs(Y - p).argmax()
    assert (
        f"The worst miss: row {worst}," in page
        and f"this row: {p[worst]:.4g}" in pictures(page)[-1]
    )
    for text in (
        "<h1>Loans",
        "BoostRegressor",
        "3,000 rows",
        "<dd>risk",
        "n_shapes",
        "OK: the batch",
    ):
        assert text in page
    assert len(pictures(page)) == 11
    assert not re.search(r"<script|<link(?! rel=\"icon\")|https?:|url\(|@import", page)
    assert report(boostcore.load(model.to_bytes()), X, Y, title="Loans") == page
    assert not pyplot.get_fignums()


def test_drift_is_reported(report):
    page = report(fitted().model_, X.assign(rate=X["rate"] / 100, income=None))
    assert list(table(page, "drift")) == ["rate", "income"]
    assert "given no targets" in page


NUMBERS = np.random.default_rng(0).normal(size=(200, 12))
AMOUNTS = NUMBERS[:, 0] + NUMBERS[:, 1] / 2
GRADES = np.digitize(AMOUNTS, [-0.5, 0.5])
PAIRS = np.column_stack([AMOUNTS, NUMBERS[:, 2]])
KINDS = {
    "classes": ("XGBClassifier", {}, NUMBERS, np.array(list("abc"))[GRADES], {}, "Log loss"),
    "labels": ("XGBClassifier", {}, NUMBERS, (PAIRS > 0) * 1, {}, "AUC of output 1"),
    "sparse": (
        "RandomForestClassifier",
        {},
        sparse.csc_array(NUMBERS.clip(0)),
        GRADES,
        {},
        "Accuracy",
    ),
    "linear": ("XGBRegressor", {"booster": "gblinear"}, NUMBERS, AMOUNTS, {}, "RMSE"),
    "median": ("AdaBoostRegressor", {}, NUMBERS[:, :3], AMOUNTS, {}, "RMSE"),
    "wide median": ("AdaBoostRegressor", {}, NUMBERS, AMOUNTS, {}, "RMSE"),
    "quantiles": (
        "BoostRegressor",
        {"loss": "quantile", "quantile": [0.1, 0.9]},
        NUMBERS,
        AMOUNTS,
        {},
        "Pinball loss at 0.1",
    ),
    "quantile": (
        "LGBMRegressor",
        {"objective": "quantile", "alpha": 0.3, "verbose": -1},
        NUMBERS,
        AMOUNTS,
        {},
        "Pinball loss at 0.3",
    ),
    "targets": ("BoostRegressor", {}, NUMBERS, PAIRS, {}, "Coverage of the 80% interval"),
    "offsets": (
        "BoostRegressor",
        {"loss": "poisson"},
        NUMBERS,
        GRADES,
        {"base_margin": NUMBERS[:, 3] / 9},
        "Bias",
    ),
    "ranking": ("XGBRanker", {}, NUMBERS, GRADES, {"qid": np.arange(200) // 10}, "NDCG at 10"),
    "constant": ("XGBRegressor", {"verbosity": 0}, NUMBERS[:1], AMOUNTS[:1], {}, "RMSE"),
    "survival": ("XGBRegressor", {"objective": "survival:cox"}, NUMBERS, AMOUNTS, {}, None),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_gets_a_page(kind, report):
    name, parameters, rows, y, further, score = KINDS[kind]
    model = getattr(boostcore, name)(n_estimators=3, **parameters).fit(rows, y, **further).model_
    page = report(model, rows, y, **further)
    assert pictures(page)
    assert np.isfinite(scores(page)[score]) if score else "cannot be compared" in page


def test_margins_of_a_custom_loss_and_unknown_quantiles_are_not_scored_as_means(report):
    def logistic(scores, rows):
        chances = 1 / (1 + np.exp(-scores))
        return chances - rows.get_label(), chances * (1 - chances)

    model = boostcore.train({}, boostcore.Dataset(NUMBERS, (AMOUNTS > 0) * 1), 2, obj=logistic)
    page = report(model, NUMBERS, (AMOUNTS > 0) * 1)
    assert "<dd>a custom loss" in page and "cannot be compared" in page
    high = boostcore.XGBRegressor(n_estimators=2, objective="reg:quantileerror", quantile_alpha=0.9)
    bare = boostcore.load(without_card(high.fit(NUMBERS, AMOUNTS).model_))
    expected = {"Share below the prediction": np.mean(high.predict(NUMBERS) >= AMOUNTS)}
    assert scores(report(bare, NUMBERS, AMOUNTS)) == expected


def test_a_rare_label_is_left_out_and_a_rare_level_is_not_shown(report):
    rows = pd.DataFrame({"kind": pd.Categorical(["Aaron Rare", *["usual", "other"] * 50])})
    model = boostcore.XGBClassifier(n_estimators=2).fit(rows, ["a", *"ab" * 50]).model_
    page = report(model, rows[1:], ["z", *("ab" * 50)[1:]])
    assert "in 1 of 100 rows" in page and scores(page)["Accuracy"] == 1
    assert "Aaron" not in page + model._repr_html_() and "other, usual and 1 more" in page


def test_ndcg_is_scikit_learns_and_takes_negative_grades(report):
    queries = np.arange(200) // 20
    model = boostcore.XGBRanker(n_estimators=2).fit(NUMBERS, GRADES, qid=queries).model_
    found = scores(report(model, NUMBERS, GRADES - 1, qid=queries))["NDCG at 10"]
    gains, predictions = (it.reshape(10, 20) for it in (2.0**GRADES - 1, model.predict(NUMBERS)))
    assert_allclose(found, metrics.ndcg_score(gains, predictions, k=10), rtol=1e-3)


def test_a_dataset_brings_its_labels_and_an_old_file_says_what_it_lacks(report):
    assert scores(report(fitted().model_, boostcore.Dataset(X, Y))) == scores(
        report(fitted().model_, X, Y)
    )
    old = boostcore.load(Path(__file__).parents[1] / "model/fixtures/version-1-derived.boost")
    page = report(old, [[None] * old.n_features] * 3)
    assert "<dt>Lacks" in page and "no profile of its training rows" in page


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, Y[:5] > 12), {}, "inconsistent"),
        ((X, pd.Series(["maybe"] * 600)), {}, "maybe"),
        ((X.drop(columns="rate"), Y > 12), {}, "rate"),
        ((X, Y > 12), {"qid": np.zeros(600)}, "qid is for a ranking model"),
    ],
    ids=range(4),
)
def test_bad_input_leaves_the_old_page(arguments, options, message, tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(ValueError, match=message):
        fitted("XGBClassifier").model_.report(path, *arguments, **options)
    assert [it.read_text() for it in tmp_path.iterdir()] == ["old"]
