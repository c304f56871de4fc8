"""Where a progress bar is drawn: in a terminal by tqdm, or in a notebook as HTML."""

import functools
import html
import multiprocessing
import os
import sys
import time
from typing import Any, NamedTuple, Protocol


class Status(NamedTuple):
    """What a bar shows. A stage that has no rounds has no ``total``."""

    stage: str
    done: int = 0
    total: int | None = None
    notes: str = ""


class Screen(Protocol):
    """A bar that has appeared."""

    def show(self, status: Status) -> None: ...

    def close(self) -> None: ...


def is_notebook() -> bool:
    """Tell whether this process's output goes to a Jupyter kernel's cell."""
    is_kernel = any(it.__module__ == "ipykernel.iostream" for it in type(sys.stderr).__mro__)
    return is_kernel and multiprocessing.parent_process() is None


def is_watched() -> bool:
    """Tell whether somebody may be looking, as opposed to a log being written."""
    is_terminal = getattr(sys.stderr, "isatty", None)
    return is_notebook() or bool(is_terminal and is_terminal())


class NotebookScreen:
    """One output of a cell, which is updated in place. It needs no widgets."""

    def __init__(self, stays: bool, began: float) -> None:
        from IPython.display import DisplayHandle

        self._stays, self._began = stays, began
        self._handle, self._is_shown = DisplayHandle(), False

    def show(self, status: Status) -> None:
        stage, done, total, notes = status
        count = "" if total is None else f"{done:,}/{total:,} rounds"
        seconds = f"{time.monotonic() - self._began:.0f} s"
        text = ", ".join(filter(None, [count, seconds, notes]))
        share = "" if total is None else f' value="{done}" max="{max(total, 1)}"'
        markup = f'<progress{share} style="vertical-align:middle"></progress>'
        bundle = {
            "text/plain": f"{stage}: {text}",
            "text/html": f"<div>{markup} {html.escape(f'{stage}: {text}')}</div>",
        }
        (self._handle.update if self._is_shown else self._handle.display)(bundle, raw=True)
        self._is_shown = True

    def close(self) -> None:
        if not self._stays:
            self._handle.update({"text/plain": "", "text/html": ""}, raw=True)


class TerminalScreen:
    """A tqdm bar for each stage."""

    def __init__(self, stays: bool) -> None:
        self._stays = stays
        self._bar: Any = None
        self._shown: Status | None = None

    def show(self, status: Status) -> None:
        last, self._shown = self._shown, status
        if last is None or (last.stage, last.total) != (status.stage, status.total):
            self.close()
            self._bar = _open_bar(status, self._stays and status.total is not None)
        self._bar.n = status.done
        self._bar.set_postfix_str(status.notes)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _open_bar(status: Status, stays: bool) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # tqdm's watchdog thread would outlive the fit and make fork unsafe
        # tqdm would make a lock for processes, after which their start method cannot be chosen.
        _lock = getattr(tqdm, "_lock", _thread_lock())

    return Bar(
        total=status.total,
        initial=status.done,
        desc=status.stage,
        unit="round",
        leave=stays,
        bar_format="{desc}" if status.total is None else None,
    )


@functools.cache
def _thread_lock() -> Any:
    """Return the lock of all tqdm's bars. A fork waits for it, so no child finds it taken."""
    from tqdm.std import TqdmDefaultWriteLock

    lock = TqdmDefaultWriteLock.th_lock
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock
