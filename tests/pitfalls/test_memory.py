"""Memory is bounded, is given back, and raises MemoryError when it runs out."""

import ctypes
import gc
import pickle

import numpy as np
import pytest
from scipy import sparse

import boostcore
from tests.pitfalls.subjects import KINDS, TREE_METHODS, each_with_method
from tests.safety.children import (
    MEGABYTE,
    capped,
    in_child,
    needs_plain_memory,
    spare_memory,
    status,
)
from tests.safety.estimators import fit, make, table

pytestmark = needs_plain_memory
every_estimator = pytest.mark.parametrize("kind", KINDS)


class HeapCounts(ctypes.Structure):
    NAMES = ("heap", "chunks", "fast", "maps", "mapped", "peak", "idle", "in_use", "free", "top")
    _fields_ = [(name, ctypes.c_size_t) for name in NAMES]


@pytest.fixture(scope="module")
def library():
    library = ctypes.CDLL(None)
    if not hasattr(library, "mallinfo2"):
        pytest.skip("needs the GNU C library, 2.33 or later")
    library.mallinfo2.restype = HeapCounts
    library.malloc.restype = ctypes.c_void_p
    return library


def allocated_bytes(library):
    """What malloc has handed out. Unlike resident memory, this shows even a small leak."""
    gc.collect()
    counts = library.mallinfo2()
    return counts.in_use + counts.mapped


def first_success(library, action, size):
    """Run an action with more and more memory. Return its result, and how often it failed."""
    import resource

    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    for failures in range(100):
        used = status("VmSize")
        limits = used + int(size * 1.15**failures), hard
        try:
            with capped("RLIMIT_AS", used):
                # What malloc could hand out without a new mapping would escape the cap.
                while library.malloc(1 << 14):
                    pass
                resource.setrlimit(resource.RLIMIT_AS, limits)
                return action(), failures
        except MemoryError:
            continue
    raise AssertionError("no amount of memory was enough")


@every_estimator
def test_a_wide_table_needs_bounded_memory(kind):
    X, signal = table(200, 50_000)
    estimator = make(kind, n_estimators=1, tree_method="hist", max_depth=6, n_jobs=2)

    def peak():
        before = status("VmRSS")
        fit(estimator, X, signal)
        return status("VmHWM") - before

    # One node's histogram takes 160 MB, so keeping that of every node would take gigabytes.
    assert in_child(peak) < 700 * MEGABYTE


@every_estimator
def test_thirty_fits_leave_no_memory_behind(kind, library):
    X, signal = table(1500, 8)
    X[:, 1:5] *= np.abs(X[:, 1:5]) > 1.5

    def cycle(count):
        for turn in range(count):
            data = sparse.csr_array(X) if turn % 2 else X
            estimator = make(kind, tree_method=TREE_METHODS[turn % 3], n_estimators=2, n_jobs=2)
            pickle.loads(pickle.dumps(fit(estimator, data, signal))).predict(data)
        return allocated_bytes(library)

    settled = cycle(6)
    # One forgotten array of a number per row would be 180 KB in all.
    assert cycle(30) - settled < 100_000


@each_with_method(KINDS)
def test_a_fit_under_any_cap_is_whole_or_a_memory_error(kind, method, library):
    X, signal = table(20_000, 6)
    parameters = {"tree_method": method, "n_estimators": 2, "max_depth": 5, "n_jobs": 3}
    expected = fit(make(kind, **parameters), X, signal, 3).predict(X)
    estimator = make(kind, **parameters)

    def fit_afresh():
        assert not [name for name in vars(estimator) if name.endswith("_")]
        return fit(estimator, X, signal, 3)

    fitted, failures = in_child(lambda: first_success(library, fit_afresh, MEGABYTE / 4))
    assert failures > 0
    assert np.array_equal(fitted.predict(X), expected)


@pytest.mark.parametrize("action", ["predict", "apply", "shap_values"])
def test_a_model_under_any_cap_answers_or_raises_memory_error(action, library):
    X, signal = table(30_000, 6)
    model = boostcore.XGBRegressor(n_estimators=10, max_depth=3).fit(X, signal).model_
    saved = pickle.dumps(model)

    def answer():
        return getattr(pickle.loads(saved), action)(X, n_jobs=3)

    expected = getattr(model, action)(X)
    result, failures = in_child(lambda: first_success(library, answer, MEGABYTE / 32))
    assert failures > 0
    assert np.array_equal(result, expected)


@pytest.mark.parametrize("megabytes", [30, 45, 70])
def test_threads_that_cannot_start_are_done_without(megabytes):
    X, signal = table(2000, 64)

    def fit_on(n_jobs):
        return pickle.dumps(make(boostcore.XGBRegressor, n_jobs=n_jobs).fit(X, signal).model_)

    def fit_without_room_for_all_stacks():
        with spare_memory(megabytes * MEGABYTE):
            return fit_on(64)

    expected = fit_on(1)
    assert in_child(fit_without_room_for_all_stacks) == expected
