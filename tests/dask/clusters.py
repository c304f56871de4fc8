"""Clusters of worker processes on loopback, and tables whose partitions lie where a test says."""

import os
from contextlib import contextmanager
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context

from tests.data.partitioned_tables import cut


@contextmanager
def start_cluster(n_workers):
    # A nanny changes this process's environment, which later tests would hand to their children.
    forking = {"distributed.worker.multiprocessing-method": "forkserver"}
    with mock.patch.dict(os.environ), dask.config.set(forking):
        # The workers, and those that replace killed ones, then need not import anything.
        get_mp_context().set_forkserver_preload(["boostcore.dask", "dask.dataframe", "pytest"])
        with on_loopback(n_workers) as cluster, Client(cluster) as client:
            yield client


def on_loopback(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=50,
    )


def spread(client, columns, shares, n_workers, recomputable=False):
    """Cut each of the columns at these shares, and deal the pieces out to workers in turn."""
    workers = sorted(client.nthreads())[:n_workers]

    def place(piece, number):
        worker = [workers[number % n_workers]]
        if not recomputable:
            return dask.delayed(client.scatter([piece], workers=worker, hash=False)[0])
        copy = dask.delayed(lambda: piece.copy())()
        return client.persist(copy, workers=worker, allow_other_workers=True)

    def collect(values):
        pieces = cut(values, shares)
        placed = [place(piece, number) for number, piece in enumerate(pieces)]
        if isinstance(values, np.ndarray):
            blocks = zip(placed, pieces, strict=True)
            return da.concatenate([da.from_delayed(a, b.shape, b.dtype) for a, b in blocks])
        return dd.from_delayed(placed, values[:0], verify_meta=False)

    with dask.config.set({"dataframe.convert-string": False}):
        return [collect(values) for values in columns]


def count_actors(client):
    """Return the number of workers that take part in a fit."""
    return sum(client.run(lambda dask_worker: bool(dask_worker.state.actors)).values())
