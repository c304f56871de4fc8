"""The software and hardware that a run's figures belong to."""

import os
import platform
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from boostcore.engine.runtime.simd_level import SIMD_LEVEL
from boostcore.engine.runtime.threads import has_openmp


def describe(packages: Iterable[str]) -> dict[str, Any]:
    """Describe this machine, and the versions of the packages in the run."""
    return {
        "processor": _processor(),
        "logical_cores": os.cpu_count(),
        "system": platform.platform(),
        "python": platform.python_version(),
        "simd_level": SIMD_LEVEL,
        "openmp": has_openmp(),
        "versions": {
            name: import_module(name).__version__
            for name in sorted({"boostcore", "numpy", *packages})
        },
    }


def _processor() -> str:
    # On Linux, the platform module knows only the architecture.
    details = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", details.read_text()) if details.exists() else []
    return names[0] if names else platform.processor() or platform.machine()
