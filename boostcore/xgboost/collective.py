"""What a callback may ask of XGBoost's group of workers. A Booster always trains in one process.

`boostcore.dask` trains on a cluster.
"""

from typing import Any

__all__ = ["communicator_print", "get_rank", "get_world_size", "is_distributed"]


def get_rank() -> int:
    """Return 0, the number of the only worker."""
    return 0


def get_world_size() -> int:
    """Return 1, the number of workers."""
    return 1


def is_distributed() -> bool:
    """Return False."""
    return False


def communicator_print(msg: Any) -> None:
    """Print a line at once, even into a pipe."""
    print(str(msg).strip(), flush=True)
