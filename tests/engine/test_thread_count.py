"""Which limits bound the number of threads."""

import os
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import boostcore
from boostcore.engine.runtime import thread_count
from boostcore.engine.runtime.thread_count import MAX_THREADS, resolve_threads
from boostcore.engine.runtime.threads import has_openmp

needs_openmp = pytest.mark.skipif(not has_openmp(), reason="a serial build has one thread")


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have 16 processors, of which a quota allows 6."""
    monkeypatch.setattr(thread_count, "has_openmp", lambda: True)
    monkeypatch.setattr(thread_count, "openmp_thread_limit", lambda: 16)
    monkeypatch.setattr(thread_count, "_OPENMP_DEFAULT", 16)
    monkeypatch.setattr(thread_count, "_usable_processors", lambda: 16)
    monkeypatch.setattr(thread_count, "_quota_processors", lambda: 6)


@pytest.mark.parametrize(
    ("n_jobs", "expected"),
    [
        (None, 6),
        (0, 6),
        (-1, 6),
        (-2, 5),
        (-99, 1),
        (np.int64(3), 3),
        (40, 40),
        (10**9, MAX_THREADS),
    ],
)
def test_the_meaning_of_n_jobs(machine, n_jobs, expected):
    assert resolve_threads(n_jobs) == expected


def test_a_serial_build_has_one_thread(machine, monkeypatch):
    monkeypatch.setattr(thread_count, "has_openmp", lambda: False)
    assert resolve_threads(8) == resolve_threads(None) == 1


def test_n_jobs_must_be_an_integer():
    with pytest.raises(TypeError, match=r"n_jobs is 2\.5"):
        resolve_threads(2.5)


@needs_openmp
def test_threadpool_limits_hold_while_active():
    limit = 1 if thread_count._OPENMP_DEFAULT > 1 else 2
    with threadpool_limits(limit):
        assert resolve_threads(8) == limit
        assert resolve_threads(None) <= limit
    assert resolve_threads(8) == 8


@needs_openmp
def test_the_environment_sets_only_the_default():
    program = (
        "from boostcore.engine.runtime.thread_count import resolve_threads as threads\n"
        "assert (threads(None), threads(8)) == (1, 8)"
    )
    subprocess.run(
        [sys.executable, "-c", program],
        check=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        cwd=Path(boostcore.__path__[0]).parent,
    )


def test_a_joblib_workers_limit_holds():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        counts = joblib.Parallel(2)(joblib.delayed(resolve_threads)(n) for n in (None, 8))
    assert counts == [1, 1]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity on this system")
def test_affinity_is_read_at_each_call():
    before = os.sched_getaffinity(0)
    resolve_threads(None)
    os.sched_setaffinity(0, {min(before)})
    try:
        assert resolve_threads(None) == 1
    finally:
        os.sched_setaffinity(0, before)


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, MAX_THREADS),
        ("0::/pod/app", {"pod/cpu.max": "3000 1000", "pod/app/cpu.max": "8000 1000"}, 3),
        (
            "4:cpu,cpuacct:/host/id",
            {"cpu/cpu.cfs_quota_us": "500", "cpu/cpu.cfs_period_us": "1000"},
            1,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, MAX_THREADS),
        ("", {}, MAX_THREADS),
    ],
)
def test_the_tightest_container_quota_is_found(tmp_path, groups, files, expected):
    contents = {f"sys/fs/cgroup/{name}": f"{text}\n" for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert thread_count._quota_processors(str(tmp_path)) == expected
