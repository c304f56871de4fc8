"""Damaged, half-written and memory-mapped files, for every estimator and its model."""

import errno
import pickle
import signal
import sys

import joblib
import numpy as np
import pytest

import boostcore
from tests.pitfalls.subjects import KINDS, importances
from tests.records import to_bytes
from tests.safety.children import DiedError, capped, in_child, needs_linux
from tests.safety.estimators import fit, make, table

X, SIGNAL = table(300, 4)


@pytest.fixture(scope="module", params=KINDS)
def estimator(request):
    return fit(make(request.param), X, SIGNAL, 3)


def test_a_pickle_whose_model_was_altered_is_refused(estimator):
    data, model = pickle.dumps(estimator), to_bytes(estimator.model_)
    start = data.index(model)
    for place in np.linspace(start, start + len(model) - 1, 40, dtype=int):
        altered = bytearray(data)
        altered[place] ^= 0x10
        with pytest.raises(ValueError, match="cannot load the model"):
            pickle.loads(altered)


@needs_linux
def test_the_old_file_outlives_a_full_disk_and_the_death_of_the_process(estimator, tmp_path):
    path = tmp_path / "model"
    make(boostcore.XGBRegressor).fit(X, -SIGNAL).model_.save(path)
    old = path.read_bytes()

    def save_half(handler):
        # The kernel stops a write at the cap, and sends a signal that by default is fatal.
        signal.signal(signal.SIGXFSZ, handler)
        half = len(to_bytes(estimator.model_)) // 2
        with capped("RLIMIT_CORE", 0), capped("RLIMIT_FSIZE", half):
            try:
                estimator.model_.save(path)
            except OSError as error:
                return error.errno

    assert in_child(lambda: save_half(signal.SIG_IGN)) == errno.EFBIG
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(DiedError, match=str(-signal.SIGXFSZ)):
        in_child(lambda: save_half(signal.SIG_DFL))
    assert path.read_bytes() == old


@pytest.mark.skipif(sys.platform == "win32", reason="a mapped file could not be removed afterwards")
def test_read_only_memory_maps_predict_and_train(estimator, tmp_path):
    joblib.dump((estimator, estimator.model_, X, SIGNAL), tmp_path / "all")
    mapped, model, rows, target = joblib.load(tmp_path / "all", mmap_mode="r")
    assert not rows.flags.writeable
    assert np.array_equal(mapped.predict(rows), estimator.predict(X))
    assert np.array_equal(model.predict(rows), estimator.model_.predict(X))
    assert np.array_equal(importances(mapped), importances(estimator))
    assert to_bytes(fit(mapped, rows, target, 3).model_) == to_bytes(estimator.model_)
