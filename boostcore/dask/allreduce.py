"""Sums over all machines, built from messages between pairs of them.

A large sum is halved among ever more distant partners and then doubled again, so a machine sends
about twice its size whatever their number, in a number of steps that grows with the logarithm
(Thakur, Rabenseifner and Gropp's all-reduce for MPICH).
"""

import pickle
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.runtime.cluster import Cluster, Result

SMALL_WORDS = 1 << 13  # with fewer, a further message costs more than halving saves
POLL_SECONDS = 0.2

Message = NDArray[Any]


class OutOfReach(Exception):
    """A machine of the fit has gone, or the fit has been given up."""


class Mailbox:
    """Messages that have come, in any order. It waits for one only while ``is_wanted()``."""

    def __init__(self, is_wanted: Callable[[], bool]) -> None:
        self._is_wanted = is_wanted
        self._messages: dict[tuple[int, int], Message] = {}
        self._changed = threading.Condition()
        self._failure: str | None = None

    def put(self, sender: int, number: int, message: Message) -> None:
        """Deliver a sender's message of this number."""
        with self._changed:
            self._messages[sender, number] = message
            self._changed.notify()

    def fail(self, reason: str) -> None:
        """End all waiting, now and later."""
        with self._changed:
            self._failure = reason
            self._changed.notify()

    def take(self, sender: int, number: int) -> Message:
        """Wait for a message, or raise `OutOfReach`."""
        with self._changed:
            while self._failure is None and self._is_wanted():
                if (sender, number) in self._messages:
                    return self._messages.pop((sender, number))
                self._changed.wait(POLL_SECONDS)
        raise OutOfReach(self._failure or "the fit was given up")


class Exchange(Cluster):
    """One machine's end of the reduce step.

    ``post(receiver, number, message)`` starts a message on its way to that machine's mailbox. It
    need not copy it, since nothing that has been sent is ever changed.

    Attributes
    ----------
    traffic : Counter
        The "bytes" and "messages" that this machine has sent, and the "sums" it has had part in.
    """

    def __init__(
        self, rank: int, size: int, mailbox: Mailbox, post: Callable[[int, int, Message], None]
    ) -> None:
        self.rank, self.size = rank, size
        self.traffic: Counter[str] = Counter()
        self._mailbox, self._post = mailbox, post
        self._sent, self._received = [0] * size, [0] * size
        self._span = 1 << size.bit_length() - 1

    def add(self, words: NDArray[np.int64]) -> NDArray[np.int64]:
        self.traffic["sums"] += 1
        # Machines beyond the greatest power of two leave their part to one below it.
        if self.rank >= self._span:
            return self._swap(self.rank - self._span, words)
        if (guest := self.rank + self._span) >= self.size:
            return self._add_from(1, words)
        total = self._add_from(1, words + self._receive(guest))
        self._send(guest, total)
        return total

    def agree(self, value: Any, conclude: Callable[[list[Any]], Result]) -> Result:
        self.traffic["sums"] += 1
        values = self.collect(value)
        if values is None:
            message = self._receive(self.rank & self.rank - 1)
        else:
            message = _pack(conclude(values))
        for child in reversed(self._children()):
            self._send(child, message)
        result: Result = pickle.loads(message.data)
        return result

    def collect(self, value: Any) -> list[Any] | None:
        """Return all machines' values to the first, in rank order, and None to the others."""
        values = [value]
        for child in self._children():
            values += pickle.loads(self._receive(child).data)
        if self.rank == 0:
            return values
        self._send(self.rank & self.rank - 1, _pack(values))
        return None

    def _children(self) -> list[int]:
        """In a binomial tree, where a machine's parent is its rank without the lowest set bit."""
        stop = min(self.size, self.rank + (self.rank & -self.rank or self.size))
        ranks = (self.rank + (1 << bit) for bit in range(self.size.bit_length()))
        return [rank for rank in ranks if rank < stop]

    def _add_from(self, distance: int, words: Message) -> Message:
        """Add over the machines whose ranks differ from this one's in this bit and higher ones."""
        if distance == self._span:
            return words
        partner = self.rank ^ distance
        if len(words) < SMALL_WORDS or 2 * distance == self._span:
            return self._add_from(2 * distance, words + self._swap(partner, words))
        order = 1 if self.rank < partner else -1
        kept, given = np.array_split(words, 2)[::order]
        ours = self._add_from(2 * distance, kept + self._swap(partner, given))
        return np.concatenate([ours, self._swap(partner, ours)][::order])

    def _swap(self, partner: int, message: Message) -> Message:
        self._send(partner, message)
        return self._receive(partner)

    def _send(self, receiver: int, message: Message) -> None:
        self._sent[receiver] += 1
        self.traffic.update(bytes=message.nbytes, messages=1)
        self._post(receiver, self._sent[receiver], message)

    def _receive(self, sender: int) -> Message:
        self._received[sender] += 1
        return self._mailbox.take(sender, self._received[sender])


def _pack(value: Any) -> Message:
    return np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8)
