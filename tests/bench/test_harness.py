import gzip
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from bench import trials, workloads
from bench.__main__ import main
from bench.contenders import BOOSTCORE, CATBOOST, XGBOOST, Settings
from bench.report import format_suite
from bench.results import Result, mean_ratio
from bench.suites.catalogue import HIST, SUITES
from bench.trials import Sample

TINY = ["--scale", "0.0002", "--threads", "1", "--repeats", "2"]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(trials, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(trials, "SINGLE_ROWS", 3)


def run(tmp_path, *arguments):
    path = tmp_path / "results.json"
    main([*TINY, "--json", str(path), *arguments])
    return json.loads(path.read_text())


def result(our_loss=1.0, **seconds):
    samples = {
        label: [Sample(value, our_loss if label == "boostcore" else 1.0) for value in values]
        for label, values in seconds.items()
    }
    return Result(HIST[0], (10, 2), samples)


def test_synthetic_workloads_run_and_real_ones_are_reported_as_skipped(tmp_path, capsys):
    record = run(tmp_path, "--contenders", "boostcore", "xgboost")
    (dense,) = record["suites"]["hist"]["results"]
    assert dense["shape"] == [200, 28]
    for name in ("boostcore", "xgboost"):
        assert len(dense["contenders"][name]["samples"]) == 2
    assert {"boostcore", "xgboost"} <= record["environment"]["versions"].keys()
    printed = capsys.readouterr().out
    assert "| dense " in printed
    assert "Skipped hist/protein: it needs --data." in printed


def test_real_workloads_are_read_from_the_folder(tmp_path):
    values = np.random.default_rng(0).normal(size=(50, 3))
    pd.DataFrame(values, columns=["a", "b", "target"]).to_parquet(tmp_path / "concrete.parquet")
    arguments = ["--data", str(tmp_path), "--workloads", "concrete", "--contenders", "xgboost"]
    assert run(tmp_path, *arguments)["suites"]["hist"]["results"][0]["shape"] == [40, 2]


@pytest.mark.filterwarnings("ignore:(?s).*gblinear.*:UserWarning")
@pytest.mark.parametrize("suite", ["linear", "leafwise", "predict", "shap"])
def test_other_suites_run(tmp_path, suite):
    record = run(tmp_path, "--suites", suite, "--contenders", "xgboost", "boostcore")
    assert record["suites"][suite]["results"]
    for case in record["suites"][suite]["results"]:
        assert all(np.isfinite(readings["loss"]) for readings in case["contenders"].values())


@pytest.mark.parametrize(
    ("suite", "workload", "scale"),
    [
        ("validation", "auc", "0.0002"),
        ("files", "load_ubj", "0.004"),
        ("wide", "integers", "0.6"),
        ("wide", "sparse_shap", "0.05"),
        ("boost", "hashed", "0.02"),
    ],
)
def test_the_suites_of_work_around_a_fit_run(tmp_path, suite, workload, scale):
    chosen = ["--suites", suite, "--workloads", workload, "--scale", scale, "--repeats", "1"]
    (case,) = run(tmp_path, *chosen, "--contenders", "boostcore")["suites"][suite]["results"]
    assert case["contenders"]["boostcore"]["median"] > 0


def test_the_exact_suite_races_every_method_against_its_peer(tmp_path, capsys):
    rng = np.random.default_rng(0)
    for name in ("higgs_small", "protein", "flights"):
        table = pd.DataFrame({"a": rng.normal(size=50), "target": np.arange(50) % 2})
        table.to_parquet(tmp_path / f"{name}.parquet")
    with gzip.open(tmp_path / "banking77.svm.gz", "wb") as file:
        dump_svmlight_file(rng.poisson(0.5, (90, 9)), np.arange(90) % 3, file)
    record = run(tmp_path, "--suites", "exact", "--data", str(tmp_path), "--repeats", "1")
    results = record["suites"]["exact"]["results"]
    assert [case["workload"] for case in results] == [case.name for case in SUITES["exact"].cases]
    assert all(case["ratio"] > 0 and np.isfinite(case["excess_loss"]) for case in results)
    assert "times as long on sparse_4x as on sparse_1x" in capsys.readouterr().out


@pytest.mark.skipif(not trials.PROCESS_STATUS.exists(), reason="needs Linux")
def test_memory_is_measured_in_a_fresh_process():
    sample = trials.peak_memory(BOOSTCORE, workloads.dense(2_000), Settings(2, 3), 1)()
    assert sample.value >= 0
    assert np.isfinite(sample.loss)


def test_an_absent_peer_is_left_out_with_a_note(tmp_path, monkeypatch):
    case = replace(HIST[0], contenders=(XGBOOST, replace(CATBOOST, module="no_such_library")))
    monkeypatch.setitem(SUITES, "hist", replace(SUITES["hist"], cases=(case,)))
    record = run(tmp_path)
    assert "Left out catboost: it is not installed." in record["notes"]
    assert list(record["suites"]["hist"]["results"][0]["contenders"]) == ["xgboost"]


def test_the_ratio_is_against_the_fastest_peer():
    race = result(boostcore=[1, 2, 9], xgboost=[8, 8, 8], lightgbm=[5, 6, 7])
    assert (race.best_peer, race.ratio) == ("lightgbm", 3)
    assert race.ratio_to(XGBOOST.label) == 4
    assert race.ratio_to(CATBOOST.label) is None


def test_a_time_counts_only_when_the_loss_is_within_the_margin():
    results = [
        result(boostcore=[1], xgboost=[2]),
        result(1.009, boostcore=[1], xgboost=[8]),
        result(1.011, boostcore=[1], xgboost=[100]),
        result(boostcore=[1], lightgbm=[100]),
    ]
    assert mean_ratio(results) == pytest.approx(4)
    table = format_suite(SUITES["hist"], results)
    for text in (BOOSTCORE.label, "NO, +1.10%", "unknown without xgboost", "4.00x", "2 of 4"):
        assert text in table


@pytest.mark.parametrize(
    "arguments", [["--workloads", "batch"], ["--repeats", "0"], ["--data", "no/such/folder"]]
)
def test_bad_options_are_refused_before_anything_runs(arguments, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert "error:" in capsys.readouterr().err


def test_scaling_multiplies_the_rows_and_the_columns_in_turn(tmp_path, capsys):
    results = run(tmp_path, "--suites", "scaling")["suites"]["scaling"]["results"]
    assert [each["shape"] for each in results] == [[200, 28], [2000, 28], [200, 280]]
    assert "times as long on columns_10x as on base" in capsys.readouterr().out


def test_the_growth_of_memory_counts_that_of_the_input():
    suite = SUITES["scaling_memory"]
    results = [
        Result(suite.cases[0], (100, 28), {"boostcore": [Sample(0.5, 1.0)]}),
        Result(suite.cases[1], (1000, 28), {"boostcore": [Sample(0.4, 1.0)]}),
    ]
    assert "8.00 times as much memory on rows_10x" in format_suite(suite, results)
