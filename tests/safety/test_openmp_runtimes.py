"""Forks and thread binding, on GNU's OpenMP runtime and on LLVM's."""

import json
import os
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import pytest

import boostcore
from boostcore.engine.runtime.openmp import BINDING_VARIABLES
from boostcore.engine.runtime.thread_count import _quota_processors
from boostcore.engine.runtime.threads import has_openmp

if sys.platform != "linux" or not has_openmp():
    pytest.skip("needs OpenMP, forks and /proc", allow_module_level=True)

PROCESSORS = sorted(os.sched_getaffinity(0))[:2]
FORKS = ("child", "grandchild", "beside a fit", "from a thread")

needs_two_processors = pytest.mark.skipif(
    min(len(PROCESSORS), _quota_processors()) < 2, reason="needs two processors"
)


@pytest.fixture
def llvm():
    """LLVM's runtime. It has GNU's functions too, so it takes over wherever it is loaded first."""
    library = find_library("omp")
    if library is None and not os.environ.get("BOOSTCORE_REQUIRE_LIBOMP"):
        pytest.skip("LLVM's libomp is not installed")
    assert library is not None
    return library


def run(program, *libraries, runtime="", processors=PROCESSORS, **variables):
    """Return the result of one of `runtime_programs`, started on these processors."""
    ignored = {*BINDING_VARIABLES, "OMP_NUM_THREADS"}
    environment = {name: value for name, value in os.environ.items() if name not in ignored}
    environment["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')} {runtime}"
    environment["PYTHONPATH"] = str(Path(boostcore.__path__[0]).parent)
    script = Path(__file__).with_name("runtime_programs.py")
    affinity = ["taskset", "--cpu-list", ",".join(map(str, processors))]
    command = [*affinity, sys.executable, "-P", script, program, *libraries]
    return json.loads(subprocess.check_output(command, env=environment | variables))


@needs_two_processors
def test_forked_children_fit_on_threads_with_llvms_runtime(llvm):
    counts = run("forks", "sklearn", runtime=llvm)
    assert counts == {**dict.fromkeys(FORKS, 2), "limited": 1}


@needs_two_processors
def test_forked_children_fit_on_threads_with_the_runtime_of_this_build():
    assert run("forks", KMP_INIT_AT_FORK="FALSE") == {**dict.fromkeys(FORKS, 2), "limited": 1}


def test_forked_children_fit_if_llvms_runtime_started_without_its_fork_handler(llvm):
    counts = run("forks", llvm, runtime=llvm, KMP_INIT_AT_FORK="FALSE")
    assert counts == dict.fromkeys((*FORKS, "limited"), 1)


@pytest.mark.parametrize(
    "setting", [{"KMP_AFFINITY": "disabled"}, {"OMP_PLACES": f"{{{PROCESSORS[0]}}}"}]
)
def test_forked_children_fit_under_settings_that_llvms_fork_handler_cannot_bear(llvm, setting):
    counts = run("forks", runtime=llvm, KMP_INIT_AT_FORK="FALSE", **setting)
    assert counts == dict.fromkeys((*FORKS, "limited"), 1)


def assert_all_processors_are_used(found):
    assert (found["count"], found["inherited"], found["limited"]) == (2, 2, 1)
    assert found["main"] == [PROCESSORS, PROCESSORS[1:]]  # the worker is bound, as was asked
    assert found["thread"] == found["child"] == [PROCESSORS, PROCESSORS]


@needs_two_processors
@pytest.mark.parametrize(
    ("variable", "value", "libraries"),
    [
        ("OMP_PROC_BIND", "true", ["sklearn"]),
        ("OMP_PROC_BIND", "true", ["boostcore.sklearn.forest"]),
        ("OMP_PLACES", "threads", []),
        ("GOMP_CPU_AFFINITY", " ".join(map(str, PROCESSORS)), []),
    ],
)
def test_binding_leaves_all_processors_in_use(variable, value, libraries):
    assert_all_processors_are_used(run("places", *libraries, **{variable: value}))


@needs_two_processors
def test_binding_by_cores_gives_a_thread_to_each_processor():
    found = run("places", OMP_PLACES="cores")
    assert (found["count"], len(found["main"])) == (2, 2)


@needs_two_processors
@pytest.mark.parametrize(
    "setting", [{"KMP_AFFINITY": "granularity=fine,compact"}, {"OMP_PROC_BIND": "true"}]
)
def test_binding_leaves_all_processors_in_use_with_llvms_runtime(llvm, setting):
    assert_all_processors_are_used(run("places", runtime=llvm, **setting))


@needs_two_processors
def test_a_runtime_that_is_loaded_later_takes_no_processor_away(llvm):
    found = run("places", "boostcore.engine", llvm, KMP_AFFINITY="granularity=fine,compact")
    assert (found["count"], found["inherited"]) == (2, 2)


@needs_two_processors
def test_a_runtime_that_another_library_loaded_on_a_pinned_thread_uses_all_processors():
    found = run("places", "sklearn", find_library("gomp"), OMP_PROC_BIND="true")
    assert found["count"] == 2
    assert {number for affinity in found["main"] for number in affinity} == set(PROCESSORS)


@needs_two_processors
def test_binding_keeps_to_the_affinity_and_to_the_places():
    last = PROCESSORS[-1:]
    for found in (
        run("places", processors=last, OMP_PROC_BIND="true"),
        run("places", OMP_PLACES=f"{{{last[0]}}}"),
    ):
        assert found["count"] == 1
        assert found["main"] == found["thread"] == found["child"] == [last]
