"""The compiled tree engine. It knows nothing of losses, frames or scikit-learn.

Modules with vector loops are compiled once per SIMD level. Importing this package puts the folder
of the best level that the processor runs on the package's path, so every other module imports
them by their plain names.
"""

import os
from collections.abc import MutableSequence

from boostcore.engine import openmp as openmp  # It must be the first to load the OpenMP runtime.
from boostcore.engine.processor import supported_level

SIMD_LEVELS = ("portable", "avx2", "avx512")


def _choose_level() -> str:
    cap = os.environ.get("BOOSTCORE_SIMD") or SIMD_LEVELS[-1]
    if cap not in SIMD_LEVELS:
        raise ValueError(f"BOOSTCORE_SIMD is {cap!r}; use one of {', '.join(SIMD_LEVELS)}")
    allowed = SIMD_LEVELS[: min(SIMD_LEVELS.index(cap), supported_level()) + 1]
    # A build for several architectures at once holds the portable level alone.
    built = [name for name in allowed if os.path.isdir(os.path.join(__path__[0], f"_{name}"))]
    return built[-1] if built else SIMD_LEVELS[0]


SIMD_LEVEL = _choose_level()


def add_simd_folder(package_path: MutableSequence[str]) -> None:
    """Let a package import its modules that were compiled for the chosen level."""
    package_path.append(os.path.join(package_path[0], f"_{SIMD_LEVEL}"))


add_simd_folder(__path__)
