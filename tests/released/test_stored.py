"""What users stored with a release opens, and predicts the bits that it did."""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import boostcore
from tests.released import subjects

ARCHIVES = sorted(Path(__file__).with_name("fixtures").glob("*.zip"))
RELEASES = [path for path in ARCHIVES if not path.stem.endswith("-objects")]
PICKLES = [
    pytest.param(release, name, id=f"{release.stem}-{name}")
    for release in RELEASES
    for name in subjects.ESTIMATORS
    if release.stem != "9f98c28" or name not in subjects.LATER
]

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)


def stored(release, name):
    with zipfile.ZipFile(release) as archive:
        return archive.read(name)


def predicted(release, name):
    return np.load(io.BytesIO(stored(release, f"{name}.npy")))


def test_every_estimator_class_has_a_fixture():
    stored_in = (it.values for it in PICKLES)
    kinds = {type(pickle.loads(stored(release, f"{name}.pkl"))) for release, name in stored_in}
    public = [getattr(boostcore, name) for name in boostcore.__all__]
    assert kinds == {it for it in public if hasattr(it, "fit")}


@pytest.mark.parametrize(("release", "name"), PICKLES)
def test_a_pickled_estimator_predicts_the_same_bits_and_fits_again(release, name):
    _, _, table, y, arguments = subjects.ESTIMATORS[name]
    estimator = pickle.loads(stored(release, f"{name}.pkl"))
    for it in (estimator, pickle.loads(pickle.dumps(estimator))):
        assert_array_equal(subjects.outputs(it, table), predicted(release, name))
    assert repr(estimator) == repr(clone(estimator))
    assert len(estimator.fit(table, y, **arguments).predict(table)) == len(table)


@each_release
@pytest.mark.parametrize("name", subjects.ON_DASK)
def test_a_pickled_dask_estimator_predicts_the_same_bits(release, name):
    pytest.importorskip("distributed")
    estimator = pickle.loads(stored(release, f"{name}.pkl"))
    assert_array_equal(subjects.outputs(estimator, subjects.ARRAY), predicted(release, name))


@each_release
@pytest.mark.parametrize("name", subjects.CHECKPOINTS)
def test_a_checkpoint_resumes_to_the_same_bits(release, name, tmp_path):
    (tmp_path / f"{name}.checkpoint").write_bytes(stored(release, f"{name}.checkpoint"))
    model = subjects.run_job(name, tmp_path, subjects.ALL_ROUNDS)
    assert_array_equal(model.predict(subjects.CHECKPOINTS[name]), predicted(release, name))


def test_the_intervals_of_a_pickled_regressor_pass_to_its_models_file():
    release = next(it for it in RELEASES if it.stem == "9f98c28")
    estimator = pickle.loads(stored(release, "boost-regressor.pkl"))
    ends = boostcore.load(estimator.model_.to_bytes()).predict_interval(subjects.TABLE)
    assert np.isfinite(ends).all()
    assert_array_equal(ends, estimator.predict_interval(subjects.TABLE))
