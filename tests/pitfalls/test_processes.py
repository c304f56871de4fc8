"""Threads, forks and signals, for every estimator and its model."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import boostcore
from boostcore import XGBClassifier
from boostcore.common.handle import record_of
from boostcore.common.lazy import cached_property
from boostcore.engine.runtime import thread_count
from boostcore.engine.runtime.threads import has_openmp
from tests.pitfalls.subjects import KINDS, each_with_method, spelt_for, without_warnings
from tests.safety.children import IS_SANITIZED, in_child, needs_linux, status
from tests.safety.estimators import fit, make, table

every_estimator = pytest.mark.parametrize("kind", KINDS)
needs_openmp = pytest.mark.skipif(not has_openmp(), reason="a serial build has one thread")

X, SIGNAL = table(10_000, 6)  # enough for rows, as well as columns, to be shared among threads


def work(kind, n_jobs):
    """Fit and predict, and return all that came of it."""
    estimator = fit(make(kind, n_jobs=n_jobs, max_depth=4), X, SIGNAL)
    model = estimator.model_
    results = [estimator.predict(X), model.predict(X, n_jobs=n_jobs), model.apply(X, n_jobs=n_jobs)]
    if record_of(model).tree_weights is None:
        results.append(model.shap_values(X[:500], n_jobs=n_jobs))
    return [pickle.dumps(model), *(result.tobytes() for result in results)]


@each_with_method(KINDS)
def test_the_thread_count_changes_no_byte_of_the_file(kind, method, tmp_path):
    twins = X[:, [0, 5, 2, 0, 5]]
    weights = np.random.default_rng(0).integers(0, 4, len(X)) / 3
    sampling = {"subsample": 0.7, "colsample_bynode": 0.6, "max_features": 0.6, "max_depth": 5}
    sampling |= {"subsample_freq": 1}
    files = set()
    for n_jobs in (1, 2, 3, 8):
        estimator = make(kind, n_jobs=n_jobs, tree_method=method, n_estimators=2, **sampling)
        fit(estimator, twins, SIGNAL, 3, sample_weight=weights).model_.save(tmp_path / "model")
        files.add((tmp_path / "model").read_bytes())
    assert len(files) == 1


@without_warnings
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_thread_count_changes_no_byte_on_a_large_table_with_missing_values(problem, n_classes):
    X, y = problem(n_classes, rows=40_000, missing=0.05)
    X = np.hstack([X, X, X + np.random.default_rng(0).random(X.shape, dtype=np.float32)])
    weights = np.arange(len(y)) % 7 / 3
    classifier = XGBClassifier(n_estimators=2, subsample=0.7, colsample_bynode=0.7)
    files = {
        pickle.dumps(classifier.set_params(n_jobs=threads).fit(X, y, weights).model_)
        for threads in (1, 2, 3, 8)
    }
    assert len(files) == 1


@needs_linux
@every_estimator
def test_a_child_and_a_grandchild_use_threads_after_their_parents_did(kind):
    expected = work(kind, 3)
    assert in_child(lambda: [work(kind, 3), in_child(lambda: work(kind, 2))]) == [expected] * 2
    assert work(kind, 3) == expected


@needs_linux
def test_a_fork_from_one_thread_while_another_fits():
    expected = work(boostcore.XGBRegressor, 2)

    def fit_and_fork():
        work(boostcore.XGBRegressor, 2)
        return in_child(lambda: work(boostcore.XGBRegressor, 2))

    with ThreadPoolExecutor(2) as pool:
        fits = pool.submit(lambda: [work(boostcore.XGBRegressor, 2) for _ in range(5)])
        if IS_SANITIZED:  # a child could inherit a held lock of AddressSanitizer's allocator
            fits.result()
        assert pool.submit(fit_and_fork).result() == expected
        assert fits.result() == [expected] * 5


def test_one_fit_never_waits_for_a_lazy_attribute_of_another():
    both_inside = threading.Barrier(2, timeout=60)

    class Holder:
        @cached_property
        def value(self):
            return both_inside.wait()

    with ThreadPoolExecutor(2) as pool:
        holders = [Holder(), Holder()]
        assert set(pool.map(lambda it: it.value, holders)) == {0, 1}
    assert {it.value for it in holders} == {0, 1}


def threads_after(action):
    """OpenMP keeps the threads that it starts, so a child that has one never started any."""
    return in_child(lambda: (action(), status("Threads"))[1])


@needs_linux
@needs_openmp
@every_estimator
def test_n_jobs_is_the_most_threads(kind):
    assert threads_after(lambda: work(kind, 1)) == 1
    assert threads_after(lambda: work(kind, 2)) == 2


@needs_linux
@every_estimator
def test_a_quota_the_affinity_and_threadpoolctl_hold(kind, monkeypatch):
    def pinned():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        work(kind, None)

    def limited():
        with threadpool_limits(1, "openmp"):
            work(kind, None)
            return status("Threads")  # lifting the limit wakes the threads of BLAS

    assert threads_after(pinned) == in_child(limited) == 1
    monkeypatch.setattr(thread_count, "_quota_processors", lambda: 1)
    assert threads_after(lambda: work(kind, None)) == 1


def threads_started_by_all():
    before = status("Threads")
    for kind in KINDS:
        work(kind, 8)
    return status("Threads") - before


@needs_linux
def test_a_joblib_worker_keeps_to_its_share():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(threads_started_by_all)()]) == [0]


@needs_linux
@every_estimator
def test_small_work_wakes_few_threads_or_none(kind):
    def fit_rows(rows):
        return threads_after(lambda: fit(make(kind, n_jobs=64), X[:rows], SIGNAL[:rows]))

    assert fit_rows(100) <= X.shape[1]
    assert fit_rows(10_000) <= X.shape[1]
    estimator = fit(make(kind, n_jobs=8), X[:500], SIGNAL[:500])
    assert threads_after(lambda: (estimator.predict(X[:1]), estimator.model_.predict(X[:1]))) == 1


@every_estimator
def test_python_threads_share_an_estimator_and_fit_side_by_side(kind):
    def fitted(_=None):
        return fit(make(kind, n_jobs=2), X[:2000], SIGNAL[:2000])

    batches = [X[: 1 + 97 * i**2] for i in range(8)] * 3
    alone, shared = fitted(), fitted()
    with ThreadPoolExecutor(6) as pool:
        fits = pool.map(fitted, range(3))
        for batch, result in zip(batches, pool.map(shared.predict, batches), strict=True):
            assert np.array_equal(result, alone.predict(batch))
        assert {pickle.dumps(each.model_) for each in fits} == {pickle.dumps(alone.model_)}


@contextmanager
def interrupted():
    """Expect Ctrl-C to end the block. It is pressed once the block has run for a moment."""
    signal.signal(signal.SIGVTALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        yield


@needs_linux
@every_estimator
def test_ctrl_c_ends_a_fit_and_leaves_the_estimator_as_it_was(kind):
    def check():
        estimator = make(kind, n_jobs=2)
        first = pickle.dumps(fit(estimator, X[:200], SIGNAL[:200]).model_)
        for each in (estimator, make(kind, n_jobs=2)):
            before = dict(vars(each.set_params(**spelt_for(kind, n_estimators=10**6, **endless))))
            with interrupted():
                fit(each, X, SIGNAL)
            assert vars(each).keys() == before.keys()
            assert all(vars(each)[name] is value for name, value in before.items())
        again = fit(make(kind, n_jobs=2), X[:200], SIGNAL[:200])
        assert pickle.dumps(again.model_) == first

    # AdaBoost would otherwise reach a learner that is no better than chance, and stop.
    endless = {"learning_rate": 1e-4} if "learning_rate" in kind().get_params() else {}
    in_child(check)


@needs_linux
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("phase", ["binning", "predict", "shap_values"])
def test_ctrl_c_reaches_a_single_call_that_would_take_long(phase, n_jobs):
    def check():
        if phase == "binning":
            # Overlapping windows make a huge table of little memory.
            series = np.zeros(1_200_000, np.float32)
            huge = np.lib.stride_tricks.sliding_window_view(series, 200_000)
            with interrupted():
                boostcore.XGBRegressor(n_jobs=n_jobs).fit(huge, np.arange(len(huge)))
            return
        rows = np.broadcast_to(X[:1], (5_000_000, X.shape[1]))
        with interrupted():
            getattr(model, phase)(rows, n_jobs=n_jobs)

    estimator = boostcore.XGBRegressor(n_estimators=1, num_parallel_tree=3000, subsample=0.5)
    model = None if phase == "binning" else estimator.fit(X[:60], SIGNAL[:60]).model_
    in_child(check)
