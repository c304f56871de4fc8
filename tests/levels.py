"""Running a test's child process at another SIMD level."""

import os

import pytest

from boostcore.engine.runtime.simd_level import SIMD_LEVELS, built_levels


def capped_at(level):
    """Return the environment for it. A sanitized build holds one level, and has none below it."""
    if not set(built_levels()) & set(SIMD_LEVELS[: SIMD_LEVELS.index(level) + 1]):
        pytest.skip(f"this build has no {level} code")
    return os.environ | {"BOOSTCORE_SIMD": level}
