"""Jobs that share threads."""

import threading
from functools import partial
from itertools import cycle

import pytest

from boostcore.learners import side_by_side
from boostcore.learners.side_by_side import Job, finish, map_on_threads, take_turns


@pytest.fixture(autouse=True)
def one_step_a_turn(monkeypatch):
    monkeypatch.setattr(side_by_side, "TURN_SECONDS", 0)


def counting(log, name, n_steps, job):
    for _ in range(n_steps):
        log.append((name, job.threads))
        yield
    return name


def jobs_of(log, *lengths):
    return [Job(partial(counting, log, name, it)) for name, it in enumerate(lengths)]


@pytest.mark.parametrize("threads", [1, 2, 64])
def test_results_keep_their_order(threads):
    assert finish(jobs_of([], 9, 0, 4), threads) == [0, 1, 2]
    assert map_on_threads(abs, [-3, 1, -2], threads) == [3, 1, 2]


@pytest.mark.parametrize("refusals", [[True], [False, True], [True, True, False]])
def test_work_goes_on_where_threads_are_refused(refusals, monkeypatch):
    start, answers, log = threading.Thread.start, cycle(refusals), []

    def start_or_refuse(thread):
        if next(answers):
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_or_refuse)
    steps = [len(log) for _ in take_turns(jobs_of(log, 2, 4, 4), 3, in_step=True)]
    assert steps == [3, 6, 8, 10, 10]
    assert finish(jobs_of([], 9, 0, 4), 2) == [0, 1, 2]
    assert map_on_threads(abs, range(-50, 0), 4) == list(range(50, 0, -1))


def test_the_jobs_that_are_left_divide_the_threads():
    log, steps = [], []
    for _ in take_turns(jobs_of(log, 1, 3, 5), 8, in_step=True):
        steps.append([threads for _, threads in sorted(log)])
        log.clear()
    assert steps == [[3, 3, 2], [3, 2], [4, 4], [4], [8], []]


def test_jobs_take_turns_or_wait_for_a_thread():
    rotating, queuing = [], []
    list(take_turns(jobs_of(rotating, 2, 2), 1))
    finish(jobs_of(queuing, 2, 2), 1)
    assert [name for name, _ in rotating + queuing] == [0, 1, 0, 1, 0, 0, 1, 1]


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_each_job_gets_one_turn_however_late(threads):
    log = []
    list(take_turns(jobs_of(log, 5, 5, 5), threads, deadline=-1))
    assert sorted(name for name, _ in log) == [0, 1, 2]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_failure_ends_the_other_jobs_and_their_threads(threads):
    def failing(job):
        yield
        raise MemoryError

    before = threading.active_count()
    with pytest.raises(MemoryError):
        finish([Job(failing), *jobs_of([], 10**12, 10**12)], threads)
    assert threading.active_count() == before
