"""Loads the OpenMP runtime so that it survives a fork and sees all of the process's processors.

A runtime reads the environment and the calling thread's affinity once, when it starts. Both may
mislead it. scikit-learn sets a variable that turns off the fork handler of LLVM's runtime. And if
the user asks for binding, the first runtime in the process, such as the copy in scikit-learn's
wheel, pins the calling thread, so that any later one finds a single processor.

`forks.h` and `places.h` hold what happens at each fork and in each loop.
"""

import ctypes
import functools
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FORK_VARIABLE = "KMP_INIT_AT_FORK"
BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
RUNTIME_PATH = re.compile(rb"/.*/lib[gi]?omp5?[-.][^/\n]*$", re.MULTILINE)

_ASKS_FOR_BINDING = sys.platform == "linux" and any(map(os.environ.get, BINDING_VARIABLES))
_places: set[int] = set()  # the processors of all the places that threads are bound to


def bound_processor_count() -> int:
    """Return over how many processors OpenMP's threads are bound, or 0 if they are not."""
    if _ASKS_FOR_BINDING and not _places:
        _adopt_places(frozenset(os.sched_getaffinity(0)))
    return len(_places)


def unbind_thread() -> None:
    """Undo the pinning of this thread by a runtime that another library has just loaded."""
    if bound_processor_count():
        with suppress(OSError):
            os.sched_setaffinity(0, _places)


@functools.cache
def _adopt_places(affinity: frozenset[int]) -> None:
    """Adopt the runtimes' places, once per affinity: a runtime that is loaded later changes it."""
    from boostcore.engine.runtime import threads

    processors = _move_to_places()
    # Workers stay bound only if they can use every place and no sibling process competes for it.
    module = sys.modules.get("multiprocessing")
    is_alone = module is None or module.current_process().name == "MainProcess"
    has_all = threads.openmp_processor_count() >= len(processors)
    threads.use_processors(processors, is_alone and has_all)
    _places.update(processors)


def _start() -> None:
    with _fork_handler_chosen():
        if _ASKS_FOR_BINDING:
            _move_to_places()
        from boostcore.engine.runtime import threads

        threads.start_openmp()
    bound_processor_count()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=threads.before_fork,
            after_in_parent=threads.after_fork_in_parent,
            after_in_child=threads.after_fork_in_child,
        )


@contextmanager
def _fork_handler_chosen() -> Iterator[None]:
    """Let a runtime that starts in this block install its fork handler, wherever that works."""
    before = os.environ.pop(FORK_VARIABLE, None)
    # The handler crashes the child under each of these settings: LLVM 14's under the first, and
    # that of 19 and 23 under the second.
    lists_places = re.match(r"\s*[{!\d]", os.environ.get("OMP_PLACES", ""))
    if lists_places or "disabled" in os.environ.get("KMP_AFFINITY", "").lower():
        os.environ[FORK_VARIABLE] = "FALSE"
    try:
        yield
    finally:
        os.environ.pop(FORK_VARIABLE, None)
        if before is not None:
            os.environ[FORK_VARIABLE] = before


def _move_to_places() -> set[int]:
    """Let this thread run on the places of every loaded runtime, and return their processors."""
    processors: set[int] = set()
    for runtime in _loaded_runtimes():
        processors.update(_bound_processors(runtime))
        with suppress(OSError):  # There may be no places, or none that the system allows.
            os.sched_setaffinity(0, processors)
    return processors


def _loaded_runtimes() -> Iterator[ctypes.CDLL]:
    """Yield GNU's runtimes first: they pin a thread when loaded, the others only when called."""
    paths = set()
    with suppress(OSError):
        paths = set(RUNTIME_PATH.findall(Path("/proc/self/maps").read_bytes()))
    for path in sorted(paths, key=lambda it: (b"/libgomp" not in it, it)):
        with suppress(OSError):  # The file may have been deleted.
            yield ctypes.CDLL(os.fsdecode(path), os.RTLD_NOLOAD)


def _bound_processors(runtime: ctypes.CDLL) -> Iterator[int]:
    if hasattr(runtime, "omp_get_num_places") and runtime.omp_get_proc_bind():
        for place in range(runtime.omp_get_num_places()):
            numbers = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, numbers)
            yield from numbers


_start()
