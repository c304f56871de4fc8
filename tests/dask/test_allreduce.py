"""The sums over machines, which threads play here."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from boostcore.dask.allreduce import SMALL_WORDS, Exchange, Mailbox, OutOfReach


def on_machines(size, work):
    boxes = [Mailbox(lambda: True) for _ in range(size)]

    def post(sender, receiver, number, message):
        message.flags.writeable = False
        boxes[receiver].put(sender, number, message)

    ends = [Exchange(rank, size, boxes[rank], partial(post, rank)) for rank in range(size)]
    with ThreadPoolExecutor(size) as pool:
        try:
            return list(pool.map(work, ends, timeout=60))
        finally:
            for box in boxes:
                box.fail("the test is over")


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 8, 13])
@pytest.mark.parametrize("length", [0, 5, 4 * SMALL_WORDS + 3])
def test_all_machines_get_the_wrapped_sum(size, length):
    words = np.random.default_rng(0).integers(-(2**63), 2**63, (size, length))
    for total in on_machines(size, lambda end: end.add(words[end.rank])):
        assert np.array_equal(total, words.sum(axis=0))


@pytest.mark.parametrize("size", [1, 2, 3, 6, 8, 13])
def test_all_machines_get_the_conclusion_from_values_in_rank_order(size):
    assert on_machines(size, lambda end: end.agree(end.rank, tuple)) == [tuple(range(size))] * size


@pytest.mark.parametrize(("size", "most"), [(2, 1), (32, 2), (100, 3)])
def test_what_a_machine_sends_does_not_grow_with_their_number(size, most):
    words = np.ones(32 * SMALL_WORDS, np.int64)

    def count_bytes(end):
        end.add(words)
        return end.traffic["bytes"]

    assert words.nbytes <= max(on_machines(size, count_bytes)) <= most * words.nbytes


def test_a_wait_ends_when_the_fit_is_given_up():
    answers = iter([True, True, False])
    with pytest.raises(OutOfReach, match="given up"):
        Mailbox(lambda: next(answers)).take(0, 1)
