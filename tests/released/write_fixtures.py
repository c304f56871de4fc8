"""Store what a release writes, and what it predicts: python -m tests.released.write_fixtures NAME

Run it once, on the commit that is released. Later code must never write these files again.
"""

import io
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import dask.array as da
import numpy as np

import boostcore
from tests.dask.clusters import start_cluster
from tests.released import subjects


def as_npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def fitted_estimators():
    for name, (kind, parameters, table, y, arguments) in subjects.ESTIMATORS.items():
        yield name, getattr(boostcore, kind)(**parameters).fit(table, y, **arguments), table
    with start_cluster(1):
        for name, (kind, y) in subjects.ON_DASK.items():
            estimator = getattr(boostcore.dask, kind)(**subjects.FEW)
            estimator.fit(da.from_array(subjects.ARRAY), da.from_array(y))
            yield name, estimator, subjects.ARRAY


def main(release):
    path = Path(__file__).with_name("fixtures") / f"{release}.zip"
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
        for name, estimator, table in fitted_estimators():
            archive.writestr(f"{name}.pkl", pickle.dumps(estimator))
            archive.writestr(f"{name}.npy", as_npy(subjects.outputs(estimator, table)))
        for name, table in subjects.CHECKPOINTS.items():
            with tempfile.TemporaryDirectory() as folder:
                subjects.run_job(name, folder, subjects.SAVED_ROUNDS)
                archive.write(Path(folder, f"{name}.checkpoint"), f"{name}.checkpoint")
                model = subjects.run_job(name, folder, subjects.ALL_ROUNDS)
            archive.writestr(f"{name}.npy", as_npy(model.predict(table)))


if __name__ == "__main__":
    main(sys.argv[1])
