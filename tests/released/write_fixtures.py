"""Store what a release writes, and what it predicts: python -m tests.released.write_fixtures NAME

Run it on the commit that is released. It writes NAME.zip, with estimators and checkpoints, and
NAME-objects.zip, with other stored objects. An archive that exists is never written again.
"""

import contextlib
import io
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import joblib
import numpy as np

import boostcore
from tests.released import subjects
from tests.released.objects import OBJECTS


def as_npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def fitted_estimators():
    import dask.array as da

    from tests.dask.clusters import start_cluster

    for name, (kind, parameters, table, y, arguments) in subjects.ESTIMATORS.items():
        yield name, getattr(boostcore, kind)(**parameters).fit(table, y, **arguments), table
    with start_cluster(1):
        for name, (kind, y) in subjects.ON_DASK.items():
            estimator = getattr(boostcore.dask, kind)(**subjects.FEW)
            estimator.fit(da.from_array(subjects.ARRAY), da.from_array(y))
            yield name, estimator, subjects.ARRAY


def write_estimators(archive):
    for name, estimator, table in fitted_estimators():
        archive.writestr(f"{name}.pkl", pickle.dumps(estimator))
        archive.writestr(f"{name}.npy", as_npy(subjects.outputs(estimator, table)))
    for name, table in subjects.CHECKPOINTS.items():
        with tempfile.TemporaryDirectory() as folder:
            subjects.run_job(name, folder, subjects.SAVED_ROUNDS)
            archive.write(Path(folder, f"{name}.checkpoint"), f"{name}.checkpoint")
            model = subjects.run_job(name, folder, subjects.ALL_ROUNDS)
        archive.writestr(f"{name}.npy", as_npy(model.predict(table)))


def write_objects(archive):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, (make, use) in OBJECTS.items():
            stored, buffer = make(), io.BytesIO()
            (joblib if name.endswith(".joblib") else pickle).dump(stored, buffer)
            archive.writestr(name, buffer.getvalue())
            archive.writestr(f"{name}.npy", as_npy(use(stored)))


def main(release):
    for name, write in ((release, write_estimators), (f"{release}-objects", write_objects)):
        path = Path(__file__).with_name("fixtures") / f"{name}.zip"
        if path.exists():
            print(f"Kept {path.name}")
            continue
        with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
            write(archive)


if __name__ == "__main__":
    main(sys.argv[1])
