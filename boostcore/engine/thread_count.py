"""How many threads a call may use."""

import os

from boostcore.engine.threads import openmp_thread_limit, stop_idle_workers

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=stop_idle_workers)


def resolve_threads(n_jobs: int | None) -> int:
    """Turn a user's ``n_jobs`` into a thread count of at least 1."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, openmp_thread_limit() + 1 + (n_jobs or -1))
