"""Running Python in a new process, since the alias cannot be switched off again."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
ALIAS = ("-m", "boostcore")


def is_aliased():
    return os.environ.get("BOOSTCORE_ALIAS") == sys.prefix


def python(*words, cwd, stdin=None, path=(), **variables):
    """Return the finished process of ``python words``."""
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    folders = os.pathsep.join(filter(None, map(str, [*path, ROOT, *inherited])))
    return subprocess.run(
        [sys.executable, *map(str, words)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": folders, **variables},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=600,
    )


def succeeds(*words, **options):
    finished = python(*words, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished
