import shutil
import sys

import pytest

from bench import boost_scaling, scaling, trials
from bench.scaling import Loop, Recording

OVERHEAD = scaling.LOOP_SECONDS + 2 * scaling.SECONDS_PER_THREAD


def test_each_task_goes_to_the_first_free_thread():
    assert scaling.loop_seconds([3, 1, 1, 2], 2) == 4 + OVERHEAD
    assert scaling.loop_seconds([3, 1, 1, 2], 1) == 7


def test_a_replay_takes_each_tasks_median_and_names_the_stage_that_loses_most():
    def recording(serial, slow):
        return Recording(serial, [Loop("even", 2, [4, slow]), Loop("lopsided", 2, [5, 1])])

    result = scaling.replay([recording(1, 4), recording(9, 4), recording(1, 90)], 2)
    assert result.seconds == pytest.approx(1 + 4 + 5 + 2 * OVERHEAD)
    assert result.limit() == ("lopsided", pytest.approx(2 + OVERHEAD))


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("addr2line"), reason="names loops")
def test_the_command_names_the_engines_loops(capsys, monkeypatch):
    monkeypatch.setattr(trials, "SETTLE_SECONDS", 0)
    scaling.main(["--scale", "0.002", "--repeats", "1", "--cores", "16", "--stages"])
    printed = capsys.readouterr().out
    assert "dense: 2 threads really took" in printed
    assert "routing.route_part" in printed
    assert "Skipped flights: it needs --data." in printed


def test_the_boost_estimators_scheduler_runs_against_the_simulated_clock(capsys, monkeypatch):
    monkeypatch.setattr(trials, "SETTLE_SECONDS", 0)
    boost_scaling.main(["--workloads", "dense", "--scale", "0.0003", "--cores", "8"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    assert [row[0] for row in rows] == ["1", "2", "8"]
    assert all(float(row[1]) > 0 for row in rows)
