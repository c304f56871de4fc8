"""Lost workers and interrupted fits: recovery or a clear error, and nothing left behind."""

import gc
import os
import signal
import threading
import time

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, wait

import boostcore
from boostcore import callback
from boostcore.dask import WorkerLostError, XGBRegressor
from boostcore.dask.worker_learner import WorkerLearner, WorkerSource
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.hist.blocks import BinnedBlocks
from tests.dask.clusters import count_actors, spread
from tests.data.partitioned_tables import awkward_table, same_bytes
from tests.records import without_card

X, Y, WEIGHTS = awkward_table(3000)
SHARES = (0.1, 0.4, 0.5, 0.8)
PARAMETERS = {"n_estimators": 8, "subsample": 0.8, "colsample_bynode": 0.7}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Before(callback.TrainingCallback):
    def __init__(self, number, action):
        self.number, self.action = number, action

    def before_iteration(self, model, epoch, evals_log):
        if epoch == self.number:
            self.action()


def in_mid_tree(client, place, action):
    """Return a function after which a worker acts at its third next sum, within a tree."""
    address = sorted(client.nthreads())[place]

    def prepare(dask_worker):
        (actor,) = dask_worker.state.actors.values()
        exchange, calls = actor._exchange, iter(range(2))

        def add(words):
            if next(calls, None) is None:
                del exchange.add
                action()
            return type(exchange).add(exchange, words)

        exchange.add = add

    return lambda: client.run(prepare, workers=[address])


def killing(client, place):
    return Before(3, in_mid_tree(client, place, lambda: os.kill(os.getpid(), signal.SIGKILL)))


@pytest.fixture(autouse=True)
def whole_cluster(client):
    """The nanny replaces a killed worker."""
    yield
    client.wait_for_workers(3, timeout=120)
    eventually(lambda: count_actors(client) == 0)


def test_a_killed_worker_changes_nothing(client):
    expected = boostcore.XGBRegressor(**PARAMETERS).fit(
        X, Y, WEIGHTS, eval_set=[(X[:900], Y[:900])]
    )
    training = spread(client, (X, Y, WEIGHTS), SHARES, 3, recomputable=True)
    validation = spread(client, (X[:900], Y[:900]), (0.5,), 2, recomputable=True)
    estimator = XGBRegressor(callbacks=[killing(client, 0)], **PARAMETERS)
    with pytest.warns(UserWarning, match="went on from its last finished round"):
        estimator.fit(*training, eval_set=[validation])
    assert same_bytes(estimator.model_, expected.model_)
    assert estimator.evals_result() == expected.evals_result()


def test_rows_that_are_lost_for_good_leave_the_finished_rounds(client):
    estimator = XGBRegressor(callbacks=[killing(client, 1)], **PARAMETERS)
    with pytest.raises(WorkerLostError, match="3 finished rounds") as caught:
        estimator.fit(*spread(client, (X, Y), SHARES, 3))
    rest = boostcore.XGBRegressor(**PARAMETERS | {"n_estimators": 5})
    rest.fit(X, Y, xgb_model=caught.value.model)
    whole = boostcore.XGBRegressor(**PARAMETERS).fit(X, Y)
    assert without_card(rest.model_) == without_card(whole.model_)


def test_rows_that_only_the_lost_worker_may_compute_are_no_cause_to_hang(client):
    table = client.persist(da.ones((99, 2)).cumsum(0), workers=[min(client.nthreads())])
    wait(table)
    patience = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
    with patience, pytest.raises(WorkerLostError, match="no worker has been able"):
        XGBRegressor(callbacks=[killing(client, 0)]).fit(table, table[:, 0])


def test_rows_that_come_back_different_are_refused(client):
    fresh = dask.delayed(lambda: np.random.default_rng(os.getpid()).random((99, 2)))()
    table = da.from_delayed(fresh, (99, 2), float)
    table = client.persist(table, workers=[min(client.nthreads())], allow_other_workers=True)
    wait(table)
    with pytest.raises(WorkerLostError, match="changed when Dask computed it again"):
        XGBRegressor(callbacks=[killing(client, 0)]).fit(table, table[:, 0])


def test_rows_that_are_lost_before_the_first_round_leave_no_model(client):
    table, y = spread(client, (X, Y), SHARES, 3)
    address = min(client.nthreads())
    os.kill(client.run(os.getpid)[address], signal.SIGKILL)
    eventually(lambda: address not in client.nthreads())
    with pytest.raises(WorkerLostError, match="cannot compute it again") as caught:
        XGBRegressor().fit(table, y)
    assert caught.value.model is None


def test_a_worker_that_is_retired_hands_its_rows_on(client):
    address = min(client.nthreads())
    retire = Before(3, lambda: client.retire_workers([address], close_workers=False))
    lazy = spread(client, (X, Y), SHARES, 3)
    try:
        fitted = XGBRegressor(callbacks=[retire], verbosity=0, **PARAMETERS).fit(*lazy)
    finally:
        client.cluster.scale(3)
    assert same_bytes(fitted.model_, boostcore.XGBRegressor(**PARAMETERS).fit(X, Y).model_)


def count_leftovers():
    kinds = WorkerLearner, WorkerSource, BinnedBlocks, TreeBuilder
    threads = [it for it in threading.enumerate() if it.name.startswith("boostcore")]
    return len(threads) + sum(type(it) in kinds for it in gc.get_objects())


@pytest.fixture
def heeding_ctrl_c():
    """A shell's background job ignores it, and Python swallows it during a garbage collection."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()
    yield
    gc.enable()
    signal.signal(signal.SIGINT, handler)


def test_ctrl_c_in_mid_tree_frees_the_workers(client, heeding_ctrl_c):
    table = da.random.default_rng(0).random((3000, 4), chunks=(250, 4))
    own, before = os.getpid(), set(client.who_has())

    def interrupt():
        assert sum(client.run(count_leftovers).values()) > 0
        busy = sorted(client.run(lambda dask_worker: bool(dask_worker.state.actors)).items())
        place = [is_busy for _, is_busy in busy].index(True)
        in_mid_tree(client, place, lambda: (os.kill(own, signal.SIGINT), time.sleep(1)))()

    client.run(gc.collect)  # what earlier tests left
    client.run(gc.disable)  # memory must go at once, and not at some later collection
    try:
        with pytest.raises(KeyboardInterrupt):
            XGBRegressor(n_estimators=500, callbacks=[Before(2, interrupt)]).fit(table, table[:, 0])
        eventually(lambda: not any(client.run(count_leftovers).values()))
        eventually(lambda: set(client.who_has()) <= before)
    finally:
        client.run(gc.enable)


def test_a_client_that_closes_in_mid_fit_frees_the_workers(client):
    before = set(client.who_has())
    with Client(client.scheduler.address, set_as_default=False) as other:
        table = da.random.default_rng(1).random((3000, 4), chunks=(250, 4))
        estimator = XGBRegressor(callbacks=[Before(2, other.close)])
        with pytest.raises(WorkerLostError, match="2 finished rounds"):
            estimator.fit(table, table[:, 0], client=other)
    eventually(lambda: not any(client.run(count_leftovers).values()))
    eventually(lambda: set(client.who_has()) <= before)
