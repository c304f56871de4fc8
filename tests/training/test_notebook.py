"""What a real Jupyter kernel is sent while a model trains, and when one is displayed."""

from pathlib import Path

import pytest

import boostcore

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")

CELLS = {
    "start": """
import numpy as np, pandas as pd, boostcore
from boostcore.training import progress
X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["<b>size", "noise"])
y = X["<b>size"] * 2
progress.QUIET_SECONDS = 1e6
""",
    "short": "quick = boostcore.XGBRegressor().fit(X, y)",
    "long": """
progress.QUIET_SECONDS, progress.REFRESH_SECONDS = 1e-9, 0
assert boostcore.XGBRegressor().fit(X, y).model_.to_bytes() == quick.model_.to_bytes()
""",
    "stages": """
model = boostcore.BoostRegressor(n_estimators=5, smooth_members=True).fit(X, y).model_
""",
    "silenced": "boostcore.BoostRegressor(n_estimators=5, verbose=False).fit(X, y);",
    "asked for": "boostcore.train({}, boostcore.Dataset(X, y), 7, verbose_eval=True);",
    "model": "model",
    "check": "model.check(X * 100)",
}


@pytest.fixture(scope="module")
def cells():
    """Return each cell's final outputs, and all the HTML that it was sent on the way."""
    sent = {number: [] for number in range(len(CELLS))}

    class Client(nbclient.NotebookClient):
        def process_message(self, msg, cell, cell_index):
            if page := msg["content"].get("data", {}).get("text/html"):
                sent[cell_index].append(page)
            return super().process_message(msg, cell, cell_index)

    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    Client(book, timeout=300).execute(cwd=Path(boostcore.__path__[0]).parent)
    return {name: (book.cells[at].outputs, sent[at]) for at, name in enumerate(CELLS)}


@pytest.mark.parametrize("name", ["short", "silenced"])
def test_a_short_or_silenced_fit_shows_nothing(cells, name):
    assert cells[name] == ([], [])


def test_a_long_fit_shows_one_bar_that_advances_and_goes(cells):
    (output,), sent = cells["long"]
    assert 'value="2" max="100"' in sent[0] and 'value="100" max="100"' in sent[-1]
    assert output["data"]["text/html"] == ""


def test_the_stages_of_a_default_fit_share_one_bar(cells):
    outputs, sent = cells["stages"]
    stages = [it.partition("</progress> ")[2].partition(":")[0] for it in sent]
    expected = [
        "Searching for features",
        "Training",
        "Training smooth members",
        "Training on all rows",
    ]
    assert len(outputs) == 1 and list(dict.fromkeys(stages)) == expected


def test_a_bar_that_was_asked_for_stays(cells):
    (output,), _ = cells["asked for"]
    assert "7/7 rounds" in output["data"]["text/plain"]


def test_a_model_and_a_check_are_displayed_as_tables(cells):
    (model,), (check,) = cells["model"][1], cells["check"][1]
    assert "400 rows of 2 columns" in model and "n_estimators" in model and "Not OK" in check
    assert all(it.rindex("&lt;b&gt;size") > 0 and "<b>size" not in it for it in (model, check))
