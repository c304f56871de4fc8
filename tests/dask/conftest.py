import pytest

from tests.dask.clusters import start_cluster


@pytest.fixture(scope="module")
def client():
    with start_cluster(3) as client:
        yield client
