"""The client's hold on the workers: where the partitions are, and the actors that train on them.

No wait here outlasts what it waits for. A worker that dies or freezes is dropped by the scheduler,
and that ends the wait with `OutOfReach`.
"""

import asyncio
import concurrent.futures
import pickle
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import cloudpickle
import dask
from dask.utils import parse_timedelta
from distributed import Client, Future, wait

from boostcore.dask.actor import Actor, Seat, ask
from boostcore.dask.allreduce import OutOfReach
from boostcore.dask.partitions import Partition, first_row
from boostcore.dask.worker_learner import STAND_IN, Job, Layout
from boostcore.model.model import Model

POLL_SECONDS = 0.5


class WorkerLostError(RuntimeError):
    """A worker was lost, and the fit could not go on without it.

    Attributes
    ----------
    model : Model or None
        The finished rounds, from which ``fit(..., xgb_model=error.model)`` goes on. None if
        training had not begun.
    """

    def __init__(self, message: str, model: Model | None = None) -> None:
        super().__init__(message)
        self.model = model


def wait_for(client: Client, futures: Sequence[Future], pinned: Iterable[str] = ()) -> None:
    """Wait for tasks, of which some can run only on the ``pinned`` workers, and raise their errors.

    Dask itself waits for ever for a task that no worker is left to run.
    """
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    deadline = time.monotonic() + patience
    while not all(future.status == "finished" for future in futures):
        for future in futures:
            if future.status == "cancelled":
                raise WorkerLostError(f"Dask has lost {future.key}, and cannot compute it again")
            if future.status == "error":
                future.result()
        with suppress(TimeoutError, concurrent.futures.CancelledError, asyncio.CancelledError):
            wait(futures, POLL_SECONDS)
            continue
        running = client.processing()
        if gone := set(pinned) - running.keys():
            raise OutOfReach(f"the worker {min(gone)} has gone")
        if any(running.values()):
            deadline = time.monotonic() + patience
        elif time.monotonic() > deadline:
            raise WorkerLostError(f"for {patience:g} s, no worker has been able to load the data")


def find_holders(client: Client, table: Sequence[Partition]) -> list[list[str]]:
    """Return the workers that have each partition's features."""
    holders = client.who_has([partition["data"] for partition in table])
    return [sorted(holders.get(partition["data"].key, ())) for partition in table]


class Team:
    """An actor on each worker that holds training rows."""

    def __init__(self, client: Client) -> None:
        self._client: Any = client
        self._seats: list[Seat] = []
        self._futures: list[Future] = []

    def start(
        self, job: Job, tables: list[list[Partition]], holders: list[list[list[str]]]
    ) -> list[Any]:
        """Start the actors, and return each one's `FitDescription`."""
        client, token = self._client, uuid.uuid4().hex
        placed = [_place(job.layouts[0], holders[0], None)]
        for layout, held in zip(job.layouts[1:], holders[1:], strict=True):
            is_own = layout.has_training_features
            placed.append(placed[0] if is_own else _place(layout, held, list(placed[0])))
        addresses = list(placed[0])
        self._seats = [Seat(it, f"boostcore-{token}-{rank}") for rank, it in enumerate(addresses)]
        numbers = [[table.get(it, [STAND_IN]) for table in placed] for it in addresses]
        for rank, seat in enumerate(self._seats):
            parts = [
                [self._stand_in(table, layout) if it == STAND_IN else table[it] for it in listed]
                for listed, table, layout in zip(numbers[rank], tables, job.layouts, strict=True)
            ]
            self._futures.append(
                client.submit(Actor, parts, key=seat.key, workers=[seat.address], actor=True)
            )
        wait_for(client, self._futures, addresses)
        self._perform("join", [pickle.dumps((self._seats, rank)) for rank in range(len(numbers))])
        return self._perform("start", [cloudpickle.dumps((job, listed)) for listed in numbers])

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of each actor's `WorkerLearner`, and raise the first error of any."""
        return self._perform("call", [pickle.dumps((method, *arguments))] * len(self._seats))

    def disband(self) -> None:
        """Let the scheduler drop the actors, which ends their work and frees their memory."""
        for future in self._futures:
            future.release()
        self._seats, self._futures = [], []

    def _stand_in(self, table: list[Partition], layout: Layout) -> Future:
        number = next(number for number, span in enumerate(layout.spans) if span)
        future: Future = self._client.submit(first_row, table[number], pure=False)
        return future

    def _perform(self, verb: str, orders: list[bytes]) -> list[Any]:
        if self._client.status != "running":
            raise OutOfReach(f"the client is {self._client.status}")
        loop = self._client.loop.asyncio_loop
        pending = [
            asyncio.run_coroutine_threadsafe(
                ask(partial(self._relay, seat.address), seat, "perform", verb, order), loop
            )
            for seat, order in zip(self._seats, orders, strict=True)
        ]
        try:
            while True:
                done, waiting = concurrent.futures.wait(pending, POLL_SECONDS, "FIRST_EXCEPTION")
                for answer in done:
                    answer.result()
                if not waiting:
                    return [pickle.loads(answer.result()) for answer in pending]
                for seat, future in zip(self._seats, self._futures, strict=True):
                    if future.status != "finished":
                        raise OutOfReach(f"the worker {seat.address} has gone")
        finally:
            for answer in pending:
                answer.cancel()

    async def _relay(self, address: str, **request: Any) -> Any:
        """Go through the scheduler, since a client often cannot reach the workers."""
        request["op"] = "actor_execute"
        return await self._client.scheduler.proxy(worker=address, msg=request)


def _place(
    layout: Layout, holders: list[list[str]], allowed: list[str] | None
) -> dict[str, list[int]]:
    """Give each partition with rows to a worker that has it, or else to any ``allowed`` one."""
    placed: dict[str, list[int]] = {}
    loads: Counter[str] = Counter()
    for number, (span, held) in enumerate(zip(layout.spans, holders, strict=True)):
        if span:
            choices = held if allowed is None else [it for it in held if it in allowed] or allowed
            if not choices:
                raise OutOfReach(f"the worker that had partition {number} has gone")
            address = min(choices, key=loads.__getitem__)
            placed.setdefault(address, []).append(number)
            loads[address] += len(span)
    return placed
