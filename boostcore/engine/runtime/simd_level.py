"""The SIMD level: which set of vector instructions the kernels use.

A module with vector loops is compiled once per level, into a folder such as ``hist/_avx2``. Each
package with such modules puts the folder of the best level that the processor runs on its import
path, so that everyone imports them by their plain names.
"""

import os
from collections.abc import MutableSequence

from boostcore.engine.runtime.processor import supported_level

SIMD_LEVELS = ("portable", "avx2", "avx512")


def built_levels() -> list[str]:
    """Return the levels that this build holds. A native build holds only its machine's."""
    hist = os.path.join(os.path.dirname(os.path.dirname(__file__)), "hist")
    return [name for name in SIMD_LEVELS if os.path.isdir(os.path.join(hist, f"_{name}"))]


def _choose_level() -> str:
    cap = os.environ.get("BOOSTCORE_SIMD") or SIMD_LEVELS[-1]
    if cap not in SIMD_LEVELS:
        raise ValueError(f"BOOSTCORE_SIMD is {cap!r}; use one of {', '.join(SIMD_LEVELS)}")
    allowed = SIMD_LEVELS[: min(SIMD_LEVELS.index(cap), supported_level()) + 1]
    usable = [name for name in built_levels() if name in allowed]
    if not usable:
        raise ImportError(
            f"this build of boostcore has no kernels for the SIMD level {allowed[-1]!r} or below. "
            "Install a wheel, or run `make build-all` in the checkout."
        )
    return usable[-1]


SIMD_LEVEL = _choose_level()


def add_simd_folder(package_path: MutableSequence[str]) -> None:
    """Let a package import its modules that were compiled for the chosen level."""
    package_path.append(os.path.join(package_path[0], f"_{SIMD_LEVEL}"))
