import json

import numpy as np
import pandas as pd
import pytest

from bench.defaults import __main__ as command
from bench.defaults import ablation, rating, raw, tables


def write_table(folder, name, rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "kind": rng.choice(["a", "b", None], rows)})
    frame = frame.astype({"kind": "category"}).assign(target=frame["x"] + rng.normal(size=rows))
    frame.to_parquet(folder / f"{name}.parquet")


def test_a_small_table_is_split_three_ways_and_a_large_one_once(tmp_path):
    write_table(tmp_path, "protein", 12_000)
    (large,) = tables.read_splits(tmp_path, "protein", "regression")
    assert (len(large.y_train), len(large.y_test)) == (9000, 3000)
    assert not set(large.y_train) & set(large.y_test)
    assert len(tables.read_splits(tmp_path, "protein", "regression", rows=400)) == 3


def test_the_command_reports_loss_time_and_coverage(tmp_path, capsys):
    write_table(tmp_path, "concrete", 400)
    options = (
        f"--workloads concrete --contenders boostcore --threads 1 --splits 1 --data {tmp_path}"
    )
    command.main([*options.split(), "--json", str(tmp_path / "out.json")])
    reading = json.loads((tmp_path / "out.json").read_text())["results"]["tables"]["concrete"][
        "boostcore"
    ]
    assert 0.8 < reading["loss"] < 1.25 and 0.8 < reading["coverage"] <= 1
    assert f"{reading['loss']:.5g}" in capsys.readouterr().out


def test_ratios_are_geometric_means_against_the_first_contender():
    results = {
        name: {"peer": {"loss": 2.0, "seconds": 10.0}, "ours": {"loss": loss, "seconds": 1.0}}
        for name, loss in (("first", 2.0), ("second", 0.5))
    }
    *_, losses, times = tables.format_results(results).splitlines()
    assert "0.500" in losses and "0.100" in times


def test_three_wins_in_four_are_worth_191_points():
    points = rating.strengths(np.array([[0, 1], [0, 1], [0, 1], [1, 0]]))
    assert points[0] - points[1] == pytest.approx(400 * np.log10(3), abs=0.5)


@pytest.fixture
def folder(tmp_path):
    for name in ("raw", "tabarena"):
        (tmp_path / name).mkdir()
        write_table(tmp_path / name, "small", 80)
    path = tmp_path / "tabarena" / "small.parquet"
    pd.read_parquet(path).assign(test=np.arange(80) >= 60).to_parquet(path)
    methods = {"method": [rating.ANCHOR, "CAT (default)"], "metric_error": [9.0, 0.1]}
    published = pd.DataFrame(methods).assign(dataset="small", problem_type="regression")
    published.to_csv(tmp_path / "tabarena" / "published.csv")
    entry = {"name": "small", "task": "regression", "time_ordered": True, "loss": {"prepared": 1}}
    (tmp_path / "raw" / "catalog.json").write_text(json.dumps([entry]))
    return tmp_path


def test_rows_in_time_order_are_tested_on_the_latest(folder):
    y = pd.read_parquet(folder / "raw" / "small.parquet")["target"]
    entry = {"name": "small", "task": "regression", "time_ordered": True}
    assert raw.read_split(folder / "raw", entry).y_test.tolist() == y[60:].tolist()


def test_every_lever_of_the_ablation_runs(folder, capsys):
    options = (
        f"--suites rating ablation --threads 1 --rows 80 --data {folder} --json {folder}/out.json"
    )
    command.main(options.split())
    results = json.loads((folder / "out.json").read_text())["results"]
    rated = rating.ratings(results["rating"], "boostcore")
    assert rated["CAT (default)"] > rated["boostcore"] > rated[rating.ANCHOR] == pytest.approx(1000)
    losses = {name: it["small"]["loss"] for name, it in results["ablation"].items()}
    assert losses[ablation.DEFAULT] == results["rating"]["small"]["boostcore"]["loss"]
    assert losses["the refit"] != losses[ablation.DEFAULT]
    assert "further folds" in capsys.readouterr().out


def test_intervals_and_the_large_table_need_no_data(capsys):
    options = "--suites intervals large --rows 300 --contenders boostcore --threads 1 --workloads"
    command.main([*options.split(), "a flag"])
    shown = capsys.readouterr().out
    assert "300 rows" in shown and "dense" in shown
