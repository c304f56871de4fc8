"""The build really uses the processor's best SIMD level, and OpenMP.

Losing either changes no model, so no other test would notice. The checks run in a new process,
where nothing caps the level and no earlier loop can have paused the threads.
"""

import ctypes
import importlib
import json
import os
import platform
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import boostcore
from boostcore.engine.runtime import threads
from boostcore.engine.runtime.simd_level import SIMD_LEVEL, built_levels

PACKAGE = Path(boostcore.__path__[0])
PER_LEVEL_MARK = "# build: per SIMD level"


def in_new_process(function):
    """Call a function of this module with no SIMD or OpenMP settings, and return its result."""
    settings = ("BOOSTCORE_SIMD", "OMP_", "GOMP_", "KMP_")
    environment = {name: it for name, it in os.environ.items() if not name.startswith(settings)}
    program = (
        "import json, runpy, sys\nprint(json.dumps(runpy.run_path(sys.argv[1])[sys.argv[2]]()))"
    )
    command = [sys.executable, "-c", program, __file__, function.__name__]
    return json.loads(subprocess.check_output(command, env=environment, cwd=PACKAGE.parent))


def processor_flags():
    if sys.platform == "linux":
        return set(Path("/proc/cpuinfo").read_text().split())
    features = importlib.import_module("numpy._core._multiarray_umath").__cpu_features__
    return {name.lower() for name, is_present in features.items() if is_present}


def expected_level():
    # `make sanitize` builds only the level that this variable names, which may not be the best.
    cap = os.environ.get("BOOSTCORE_SIMD")
    if built_levels() == [cap]:
        return cap
    flags = processor_flags()
    if platform.machine().lower() not in ("x86_64", "amd64") or "avx2" not in flags:
        return "portable"
    return "avx512" if {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= flags else "avx2"


def chosen_level():
    return SIMD_LEVEL


def folders_of_per_level_modules():
    """Import each module that has the mark or, without sources, a per-level library."""
    paths = [it for it in PACKAGE.rglob("*.pyx") if PER_LEVEL_MARK in it.read_text("utf-8")]
    paths = paths or [it.parents[1] / it.name for it in PACKAGE.rglob(f"_{SIMD_LEVEL}/*.*")]
    stems = [it.relative_to(PACKAGE.parent).as_posix().partition(".")[0] for it in paths]
    names = [stem.replace("/", ".") for stem in stems]
    return {name: Path(importlib.import_module(name).__file__).parent.name for name in names}


def c_function(name, result, *arguments):
    """Return one of the C functions that `threads` exports to the kernels."""
    capsule, python = ctypes.py_object(threads.__pyx_capi__[name]), ctypes.pythonapi
    python.PyCapsule_GetName.restype = ctypes.c_char_p
    python.PyCapsule_GetPointer.restype = ctypes.c_void_p
    pointer = python.PyCapsule_GetPointer(capsule, python.PyCapsule_GetName(capsule))
    return ctypes.CFUNCTYPE(result, *arguments)(pointer)


def threads_of_three_tasks():
    """Run three tasks on a team of three, and return the system's thread id for each."""

    class Team(ctypes.Structure):
        _fields_ = (("opaque", ctypes.c_int64 * 64),)  # more room than the struct needs

    task = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)
    make_team = c_function("make_team", Team, ctypes.c_int)
    run_tasks = c_function(
        "run_tasks", ctypes.c_int, ctypes.POINTER(Team), task, ctypes.c_void_p, ctypes.c_ssize_t
    )
    ids = []
    assert run_tasks(make_team(3), task(lambda *_: ids.append(threading.get_native_id())), None, 3)
    return ids


def test_the_chosen_level_is_the_best_that_the_processor_runs():
    assert in_new_process(chosen_level) == expected_level()


def test_every_per_level_module_is_loaded_from_that_levels_folder():
    folders = in_new_process(folders_of_per_level_modules)
    assert "boostcore.engine.hist.accumulate" in folders
    assert folders == dict.fromkeys(folders, f"_{expected_level()}")


@pytest.mark.skipif(
    sys.platform == "darwin" and not threads.has_openmp(), reason="Apple's compiler lacks OpenMP"
)
def test_the_parallel_loop_runs_its_tasks_on_several_threads():
    assert threads.has_openmp()
    assert len(set(in_new_process(threads_of_three_tasks))) == 3
