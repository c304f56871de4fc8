"""Running a test's child process at another SIMD level."""

import os
from pathlib import Path

import pytest

from boostcore import engine


def capped_at(level):
    """Return the environment for it. A sanitized build holds one level, and has none below it."""
    allowed = engine.SIMD_LEVELS[: engine.SIMD_LEVELS.index(level) + 1]
    if not any(Path(engine.__path__[0], f"_{name}").is_dir() for name in allowed):
        pytest.skip(f"this build has no {level} code")
    return os.environ | {"BOOSTCORE_SIMD": level}
