"""A worker's part in a fit, as a Dask actor.

The scheduler drops an actor when its client cancels it or dies, and that frees all it holds. It
computes on a thread of its own: in Dask's threads, two fits that began in a different order on two
workers would wait for each other for ever.
"""

import asyncio
import pickle
import traceback
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from functools import partial
from typing import Any, NamedTuple

from distributed import get_worker
from distributed.protocol import to_serialize

from boostcore.dask.allreduce import Exchange, Mailbox, Message, OutOfReach
from boostcore.dask.worker_learner import FitDescription, Job, Part, WorkerLearner
from boostcore.engine.base.exact_sum import summing_over


class Seat(NamedTuple):
    """An actor's worker, and its key there."""

    address: str
    key: str


async def ask(send: Callable[..., Awaitable[Any]], seat: Seat, method: str, *values: Any) -> Any:
    """Call an actor's method, where ``send`` brings an actor's request to its worker.

    Dask's `Actor` handles send the same request, but each binds to the process's default client,
    and makes one in a worker.
    """
    try:
        reply = await send(actor=seat.key, function=method, args=list(map(to_serialize, values)))
    except Exception as error:
        raise OutOfReach(f"the worker {seat.address} does not answer") from error
    if reply["status"] != "OK":
        raise reply["exception"]
    return reply["result"]


class Actor:
    """Holds a list of partitions for each table, and takes orders from the client."""

    def __init__(self, tables: list[list[dict[str, Any]]]) -> None:
        self._tables = tables
        self._worker = get_worker()
        self._executor = ThreadPoolExecutor(1, "boostcore")
        self._exchange: Exchange | None = None
        self._learner: WorkerLearner | None = None

    async def deliver(self, sender: int, number: int, message: Message) -> None:
        """Take another actor's message."""
        self._mailbox.put(sender, number, message)

    async def perform(self, verb: str, arguments: bytes) -> bytes:
        """Run "join", then "start", then any number of "call". Values travel pickled."""
        return await asyncio.wrap_future(self._executor.submit(self._perform, verb, arguments))

    def _perform(self, verb: str, arguments: bytes) -> bytes:
        try:
            with summing_over(self._exchange):
                return pickle.dumps(getattr(self, f"_{verb}")(*pickle.loads(arguments)))
        except Exception as error:
            self._tables, self._learner, self._exchange = [], None, None
            self._executor.shutdown(wait=False)
            # The error is part of a cycle, so its frames would keep the rows until a garbage
            # collection. Even a cleared frame keeps its function's closure.
            error.add_note(f"On {self._worker.address}: {traceback.format_exc()}")
            error.__context__ = None
            raise error.with_traceback(None) from None

    def _join(self, seats: Sequence[Seat], rank: int) -> None:
        worker = self._worker
        self._mailbox = Mailbox(lambda: seats[rank].key in worker.state.actors)
        post = partial(_post, worker, seats, rank, self._mailbox)
        self._exchange = Exchange(rank, len(seats), self._mailbox, post)

    def _start(self, job: Job, numbers: list[list[int]]) -> FitDescription:
        assert self._exchange is not None
        tables = [list(map(Part, *pair)) for pair in zip(numbers, self._tables, strict=True)]
        self._tables = []
        self._learner = WorkerLearner(job, tables, self._exchange, self._worker.state.nthreads)
        return self._learner.describe()

    def _call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._learner, method)(*arguments)


def _post(
    worker: Any,
    seats: Sequence[Seat],
    sender: int,
    mailbox: Mailbox,
    receiver: int,
    number: int,
    message: Message,
) -> None:
    async def send() -> None:
        seat = seats[receiver]
        try:
            await ask(
                worker.rpc(seat.address).actor_execute, seat, "deliver", sender, number, message
            )
        except Exception as error:
            mailbox.fail(str(error))

    # A pooled connection keeps the context that opened it, and this thread's holds the exchange.
    Context().run(worker.loop.add_callback, send)
