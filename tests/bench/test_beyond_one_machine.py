import pytest

from bench import cluster, out_of_core
from bench.contenders import Settings
from bench.trials import PROCESS_STATUS
from bench.workloads import dense
from tests.dask.clusters import start_cluster


@pytest.fixture(scope="module")
def client():
    with start_cluster(2) as client:
        yield client


def cells_by_row(report):
    rows = (line.strip("| ").split("|") for line in report.splitlines() if line.startswith("|"))
    return {name.strip(): [cell.strip() for cell in cells] for name, *cells in rows}


def test_all_contenders_of_the_race_reach_the_same_loss(client):
    report = cluster.race(client, dense(8000), Settings(3, 3), repeats=1)
    rows = cells_by_row(report)
    ours, peer = (float(rows[name][-1]) for name in (cluster.OURS, cluster.PEER))
    assert ours == pytest.approx(peer, rel=0.01) and ours < 0.69
    assert "the same bits: yes" in report


def test_traffic_does_not_grow_with_the_rows(client):
    def count(rows):
        report = cluster.count_traffic(client, dense(rows), Settings(2, 3))
        return [int(cell.replace(",", "")) for cell in cells_by_row(report)["Per tree"]]

    few, many = count(4000), count(16_000)
    assert few == many and few[0] > 28 * 256 * 8


@pytest.mark.skipif(not PROCESS_STATUS.exists(), reason="memory is measured on Linux only")
def test_fits_from_batches_are_measured_and_compared(capsys, tmp_path):
    out_of_core.main(["--rows", "120000", "--rounds", "2", "--directory", str(tmp_path)])
    rows = cells_by_row(capsys.readouterr().out)
    for anonymous, _, resident, _, is_same in (rows["in a file"], rows["in memory"]):
        assert 0 < int(anonymous.split()[0]) < int(resident.split()[0]) and is_same == "yes"
    assert not list(tmp_path.iterdir())
