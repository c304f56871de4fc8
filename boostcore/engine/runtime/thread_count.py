"""How many threads a call may use."""

import functools
import math
import numbers
import os
import sys
from pathlib import Path

from boostcore.engine.runtime.openmp import bound_processor_count
from boostcore.engine.runtime.threads import has_openmp, openmp_processor_count, openmp_thread_limit

MAX_THREADS = 1024


def resolve_threads(n_jobs: int | None) -> int:
    """Turn a user's ``n_jobs`` into a thread count of at least 1.

    Parameters
    ----------
    n_jobs : int or None
        None, 0 and -1 mean all that OpenMP's limit, the CPU affinity and the container's quota
        allow; -2 means one fewer, and so on. A positive count overrides those defaults, but not
        a limit set by threadpoolctl or by joblib for its workers.
    """
    if n_jobs is None:
        n_jobs = -1
    elif type(n_jobs) is not int and not isinstance(n_jobs, numbers.Integral):
        raise TypeError(f"n_jobs is {n_jobs!r}; it must be an integer or None")
    if n_jobs == 1 or not has_openmp():
        return 1
    limit = openmp_thread_limit()
    # The affinity of a thread that OpenMP has pinned says nothing of what the process may use.
    bound = bound_processor_count()
    if bound and limit == _PINNED_DEFAULT:
        limit = _OPENMP_DEFAULT
    if n_jobs <= 0:
        allowed = min(limit, bound or _usable_processors(), _quota_processors(), MAX_THREADS)
        return max(1, allowed + 1 + int(n_jobs or -1))
    # OpenMP does not record who set its limit, so a limit shows as a change from the default.
    is_limited = limit != _OPENMP_DEFAULT or _in_joblib_worker()
    return min(int(n_jobs), limit if is_limited else MAX_THREADS, MAX_THREADS)


def _usable_processors() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _requested_threads() -> int:
    """Return the count that OMP_NUM_THREADS gives, or 0."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


# The limit that OpenMP starts with, even if threadpoolctl has since changed it.
_OPENMP_DEFAULT = _requested_threads() or bound_processor_count() or _usable_processors()
# If another library loaded our runtime on a pinned thread, it starts with too low a limit instead.
_PINNED_DEFAULT = _requested_threads() or (bound_processor_count() and openmp_processor_count())


def _in_joblib_worker() -> bool:
    """joblib passes its limit in OMP_NUM_THREADS, where it looks like a mere default."""
    module = sys.modules.get("multiprocessing")
    return module is not None and module.current_process().name.startswith("LokyProcess")


@functools.cache
def _quota_processors(root: str = "/") -> int:
    """Return the tightest CPU quota of this process's cgroups and their ancestors, rounded up."""
    mount = Path(root, "sys/fs/cgroup")
    quotas = [MAX_THREADS]
    for line in _read(Path(root, "proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        # A container may see the host's path, with its own group mounted at the top.
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                fields = _read(mount / folder / "cpu.max").split()
            elif "cpu" in controllers.split(","):
                files = ("cpu.cfs_quota_us", "cpu.cfs_period_us")
                fields = [_read(mount / "cpu" / folder / file).strip() for file in files]
            else:
                continue
            if len(fields) == 2 and all(map(str.isdecimal, fields)):  # no quota is "max" or -1
                quotas.append(math.ceil(int(fields[0]) / int(fields[1])))
    return min(quotas)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
