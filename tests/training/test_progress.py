"""A progress bar leaves no trace on the processes that a program starts afterwards."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
from tqdm.std import TqdmDefaultWriteLock

import boostcore
from tests.safety.children import in_child, needs_linux

PROGRAM = """
import multiprocessing
import numpy as np
import boostcore

X = np.random.default_rng(0).normal(size=(60, 2))
y = X[:, 0] > 0
boostcore.train({}, boostcore.Dataset(X, y), 2, verbose_eval=True)
boostcore.cv({}, boostcore.Dataset(X, y), 2, verbose_eval=True)
boostcore.XGBClassifier(n_estimators=2).fit(X, y, verbose=True)
for name in ("Boost", "GradientBoosting", "RandomForest"):
    getattr(boostcore, f"{name}Classifier")(n_estimators=2, verbose=True).fit(X, y)
multiprocessing.set_start_method("spawn")
"""


def test_the_start_method_can_be_chosen_after_fits_with_bars():
    root = Path(boostcore.__path__[0]).parent
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Training" in done.stderr


@needs_linux
def test_a_child_shows_a_bar_though_another_thread_was_drawing_one_at_the_fork():
    def train():
        rows = boostcore.Dataset(np.arange(9.0)[:, None], np.arange(9.0))
        return boostcore.train({}, rows, 2, verbose_eval=True).predict([[8.0]])

    def draw():
        with TqdmDefaultWriteLock.th_lock:
            is_drawing.set()
            time.sleep(0.2)

    expected, is_drawing = train(), threading.Event()
    thread = threading.Thread(target=draw)
    thread.start()
    is_drawing.wait()
    assert in_child(train) == expected
    thread.join()
