"""Models survive files and pickles unchanged, and saving never harms an older file."""

import copy
import datetime
import decimal
import errno
import json
import os
import pickle
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

from boostcore import load
from boostcore.common.handle import record_of
from boostcore.engine.base.matrix import Matrix
from boostcore.model.model import Model
from tests.model.files import put_together, sample_models, take_apart
from tests.model.reference import encoded_rows, random_model, rows_for
from tests.records import from_bytes, to_bytes

FIXTURES = Path(__file__).with_name("fixtures")
MODELS = sample_models()
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def through_file(model, path):
    model.save(path)
    return load(str(path))


def through_memory_map(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def through_state(model, path):
    blank = Model.__new__(Model)
    blank.__setstate__(model.__getstate__())
    return blank


ROUTES = {
    "file": through_file,
    "joblib": through_memory_map,
    "state": through_state,
    "pickle": lambda model, path: pickle.loads(pickle.dumps(model)),
    "oldest-pickle": lambda model, path: pickle.loads(pickle.dumps(model, protocol=0)),
    "deepcopy": lambda model, path: copy.deepcopy(model),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", MODELS)
def test_a_round_trip_changes_nothing(name, route, tmp_path):
    model = MODELS[name]
    restored = ROUTES[route](model, tmp_path / "model")
    matrix = Matrix(encoded_rows(model))
    np.testing.assert_array_equal(
        record_of(restored).scores(matrix, 1), record_of(model).scores(matrix, 1)
    )
    assert (repr(restored), restored.feature_names) == (repr(model), model.feature_names)
    assert to_bytes(restored) == to_bytes(model)


def test_equal_models_have_equal_bytes_in_the_documented_layout():
    for name, rebuilt in sample_models().items():
        data = to_bytes(rebuilt)
        assert data == to_bytes(MODELS[name])
        assert put_together(*take_apart(data)) == data


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1, 1], np.int8),
        np.array([0, 2**64 - 1], np.uint64),
        np.array([0.1, 3], np.float16),
        np.array([0.1, 3], np.float32),
        np.array([-0.1, 1e300]),
        np.array(['a "b"\n', "猫"]),
        np.array([b"a", b"\xff"]),
        np.array(["2020-01-01", "2021-01-01"], "M8[ns]"),
        np.array([1, 2], "m8[h]"),
        np.array(["no", "yes"], object),
        np.array([b"", b"\0"], object),
        np.array([1, 10**30], object),
        np.array([decimal.Decimal("0.10"), decimal.Decimal(2)]),
        np.array([datetime.date(2020, 1, day) for day in (1, 2)]),
        np.array([datetime.datetime(2020, 1, day, tzinfo=datetime.UTC) for day in (1, 2)]),
        np.array([datetime.time(1), datetime.time(2, 30)]),
    ],
    ids=lambda classes: f"{classes.dtype}-{type(classes[0]).__name__}",
)
def test_labels_keep_their_type(classes):
    restored = from_bytes(to_bytes(random_model(link="logistic", classes=classes))).classes
    assert restored.dtype == classes.dtype
    assert list(map(repr, restored)) == list(map(repr, classes))


@pytest.mark.parametrize("classes", [[1, 0], [1j, 2j], [0.0, np.inf]])
def test_labels_that_could_not_be_loaded_are_not_saved(classes, tmp_path):
    with pytest.raises(ValueError, match="label"):
        random_model(link="logistic", classes=classes).save(tmp_path / "model")
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(step, error, tmp_path, monkeypatch):
    def fail(*arguments):
        raise error

    path = tmp_path / "model"
    MODELS["plain"].save(path)
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(error)):
        MODELS["deep"].save(path)
    assert path.read_bytes() == to_bytes(MODELS["plain"])
    assert os.listdir(tmp_path) == ["model"]


def test_an_error_names_the_path_that_was_asked_for(tmp_path):
    path = tmp_path / "absent" / "model"
    with pytest.raises(FileNotFoundError) as caught:
        MODELS["plain"].save(path)
    assert caught.value.filename == str(path)
    with pytest.raises((IsADirectoryError, PermissionError)):
        MODELS["plain"].save(tmp_path)
    assert not os.listdir(tmp_path)


@posix_only
def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    MODELS["plain"].save(link)
    assert link.is_symlink()
    assert target.read_bytes() == to_bytes(MODELS["plain"])
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        saved = pool.submit(MODELS["deep"].save, pipe)
        assert to_bytes(load(pipe)) == to_bytes(MODELS["deep"])
        saved.result()
    assert pipe.is_fifo()


@pytest.mark.parametrize("name", ["classifier", "vector-leaves", "linear", "median"])
def test_files_of_format_version_1_predict_as_they_always_did(name):
    """These files are the compatibility promise. Add to them, but never write them again."""
    expected = json.loads((FIXTURES / "version-1.json").read_text(encoding="utf-8"))
    model = load(FIXTURES / f"version-1-{name}.boost")
    rows, own = expected["rows"], expected[name]
    assert model.predict(rows, raw=True).tolist() == own["raw"]
    np.testing.assert_allclose(model.predict(rows), own["response"], rtol=1e-14)
    assert (None if model.classes is None else model.classes.tolist()) == own["classes"]


def test_the_documented_walk_finds_the_same_leaves():
    page = (Path(__file__).parents[2] / "docs/model-format.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    model = MODELS["deep"]
    X, (_, arrays) = rows_for(model, 50), take_apart(to_bytes(model))
    leaves = [[names["find_leaf"](arrays, tree, row) for tree in range(model.n_trees)] for row in X]
    np.testing.assert_array_equal(leaves, model.apply(X) + arrays["tree_starts"][:-1])


def test_a_pickle_names_one_function_that_never_moves():
    data = (FIXTURES / "version-1-classifier.boost").read_bytes()
    call = b"cboostcore.model\n_unpickle\n(B" + len(data).to_bytes(4, "little") + data + b"tR."
    assert pickle.loads(call).classes.tolist() == ["cat", "dog", "émeu"]
    assert b"cboostcore.model\n_unpickle\n" in pickle.dumps(MODELS["plain"], protocol=3)
