"""Programs that need a fresh interpreter, because OpenMP reads its settings only once.

The arguments are the name of a program, and modules or shared libraries. The libraries are
loaded first, in that order, and the program prints its result as JSON.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np

X = np.random.default_rng(0).normal(size=(20_000, 6))
PATIENCE_SECONDS = 60  # only a hang takes this long


def fit(n_jobs=2):
    import boostcore

    model = boostcore.train({"n_jobs": n_jobs, "max_depth": 3}, boostcore.Dataset(X, X[:, 0]), 2)
    return model.predict(X, n_jobs=n_jobs).tobytes()


def threads():
    return {int(name) for name in os.listdir("/proc/self/task")}


def default_threads():
    from boostcore.engine.runtime.thread_count import resolve_threads

    return resolve_threads(None)


def forked(function):
    """Return what a function returns in a child."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        signal.alarm(PATIENCE_SECONDS)
        try:
            os.write(writer, json.dumps(function()).encode())
        finally:
            ctypes.CDLL(None).exit(0)  # unlike os._exit, this lets the runtime shut down
    os.close(writer)
    assert os.waitpid(child, 0)[1] == 0, "the child hung or crashed"
    with open(reader) as answer:
        return json.load(answer)


def forks():
    """Count the threads with which a child repeats its parent's fit, in several situations."""
    from threadpoolctl import threadpool_limits

    def refit():
        assert fit() == expected
        return len(threads())

    def keep_fitting():
        while not is_done.is_set():
            assert fit(3) == expected
            has_fitted.set()

    expected, has_fitted, is_done = fit(), threading.Event(), threading.Event()
    counts = {"child": forked(refit), "grandchild": forked(lambda: refit() and forked(refit))}
    with threadpool_limits(1, "openmp"):
        counts["limited"] = forked(refit)
    with ThreadPoolExecutor(2) as pool:
        fits = pool.submit(keep_fitting)
        try:
            assert has_fitted.wait(PATIENCE_SECONDS)
            if "libasan" in os.environ.get("LD_PRELOAD", ""):  # a child could inherit its locks
                is_done.set()
                fits.result()
            counts["beside a fit"] = min(forked(refit) for _ in range(5))
            counts["from a thread"] = pool.submit(forked, refit).result()
        finally:
            is_done.set()
        fits.result()
    refit()
    assert os.environ.get("KMP_INIT_AT_FORK") == "FALSE"
    return counts


def team():
    """Fit on the default threads, and list where the caller and its workers may run."""
    before = threads()
    # On a busy machine the engine does without threads for a moment.
    for _ in range(200):
        fit(None)
        if default_threads() == 1 or threads() - before:
            break
    return [sorted(os.sched_getaffinity(it)) for it in (0, *sorted(threads() - before))]


def places():
    """Say where the teams of this thread, another and a child run, and what a program inherits."""
    from threadpoolctl import threadpool_limits

    count = default_threads()
    inherited = int(subprocess.check_output(["nproc"], env={"PATH": os.environ["PATH"]}))
    with threadpool_limits(1, "openmp"):
        limited = default_threads()
    # The fork comes first: a thread's workers end a moment after it, and a child that is forked
    # meanwhile may inherit a held lock of AddressSanitizer's allocator.
    teams = {"main": team(), "child": forked(team)}
    with ThreadPoolExecutor(1) as pool:
        teams["thread"] = pool.submit(team).result()
    return {"count": count, "inherited": inherited, "limited": limited, **teams}


if __name__ == "__main__":
    for library in sys.argv[2:]:
        if ".so" in library:
            ctypes.CDLL(library).omp_get_max_threads()
        else:
            import_module(library)
    print(json.dumps(globals()[sys.argv[1]]()))
