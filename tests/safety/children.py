"""Forked children, in which a test may hang, crash or cap its memory without harm to the others."""

import gc
import multiprocessing
import os
import re
import sys
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest

PATIENCE_SECONDS = 300  # only a hang takes this long
MEGABYTE = 2**20
IS_SANITIZED = "libasan" in os.environ.get("LD_PRELOAD", "")

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads /proc")
needs_plain_memory = pytest.mark.skipif(
    sys.platform != "linux" or IS_SANITIZED,
    reason="reads /proc, and AddressSanitizer keeps freed memory",
)


class DiedError(Exception):
    """A child ended without an answer. Its argument is the exit code."""


def in_child(function):
    """Return what a function returns in a forked process, which starts with one thread."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def answer():
        # Python swallows a Ctrl-C in the finalisers of other tests' garbage, and in the callback
        # with which Hypothesis times each collection.
        gc.freeze()
        gc.callbacks.clear()
        try:
            sender.send((None, function()))
        except BaseException:
            sender.send((traceback.format_exc(), None))

    child = context.Process(target=answer)
    with warnings.catch_warnings(action="ignore"):  # about forking beside other libraries' threads
        child.start()
    sender.close()
    try:
        assert receiver.poll(PATIENCE_SECONDS), "the child hangs"
        fault, result = receiver.recv()
    except EOFError:
        child.join()
        raise DiedError(child.exitcode) from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    assert fault is None, fault
    return result


def status(field):
    """A number from the kernel's account of this process; a size is in bytes."""
    text = Path("/proc/self/status").read_text()
    number, unit = re.search(rf"{field}:\s+(\d+)( kB)?", text).groups()
    return int(number) * (1024 if unit else 1)


@contextmanager
def capped(name, limit):
    """Lower one of the process's resource limits for a while."""
    import resource

    kind = getattr(resource, name)
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


def spare_memory(size):
    """Let the process map only this many more bytes."""
    return capped("RLIMIT_AS", status("VmSize") + int(size))
