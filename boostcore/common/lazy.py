"""Attributes that are computed on first use."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

Value = TypeVar("Value")


def cached_property(compute: Callable[[Any], Value]) -> functools.cached_property[Value]:
    """Return the standard descriptor, without the lock that it has in Python 3.11.

    All instances share that lock. Two fits would wait for each other, and the child of a fork that
    came while another thread held it would hang.
    """
    descriptor = functools.cached_property(compute)
    vars(descriptor)["lock"] = nullcontext()
    return descriptor
