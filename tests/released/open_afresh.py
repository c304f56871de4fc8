"""Open each stored object in a process that has not imported boostcore, and save what it gives.

    python -m tests.released.open_afresh FOLDER

A former module address is registered while boostcore is imported, so a pickle that causes that
import takes another path than one that is opened later.
"""

import multiprocessing
import os
import pickle
import sys
from pathlib import Path

import joblib
import numpy as np


def load(path):
    return joblib.load(path) if path.suffix == ".joblib" else pickle.loads(path.read_bytes())


def open_and_use(path):
    assert "boostcore" not in sys.modules
    stored = load(path)
    from tests.released.objects import OBJECTS

    os.chdir(path.parent)
    np.save(f"{path.name}.found.npy", OBJECTS[path.name].use(stored))


def main(folder):
    # Forked children inherit these slow imports.
    import pandas  # noqa: F401
    import sklearn.ensemble  # noqa: F401

    paths = [path for path in folder.iterdir() if path.suffix in (".pkl", ".joblib")]
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    # A pool would fork beside its own threads, after which QEMU cannot start any in the child.
    for path in paths:
        child = context.Process(target=open_and_use, args=(path,))
        child.start()
        child.join()
        assert child.exitcode == 0, path.name


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
