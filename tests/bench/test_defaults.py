import json

import numpy as np
import pandas as pd

from bench.defaults import __main__ as command
from bench.defaults import tables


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
