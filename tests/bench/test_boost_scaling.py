"""The simulation of the Boost estimators on more cores, on a clock that the test moves."""

import pytest

from bench import boost_scaling
from bench.suites import boost
from boostcore.learners import side_by_side
from tests.records import to_bytes


@pytest.fixture
def spend(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(boost_scaling, "perf_counter", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def test_calls_are_dealt_out_to_the_cores(spend):
    simulation = boost_scaling.Simulation()
    simulation.run(lambda: side_by_side.map_on_threads(spend, [3, 1, 1, 1], 2))
    assert simulation.now == pytest.approx(3, abs=0.01)


def test_jobs_gain_nothing_while_they_hold_the_gil(spend):
    def steps(job):
        yield spend(1)

    jobs = [side_by_side.Job(steps) for _ in range(4)]
    simulation = boost_scaling.Simulation().run(lambda: side_by_side.finish(jobs, 4))
    assert simulation.now == simulation.locked == 4


@pytest.mark.parametrize("source", [boost.HASHED, boost.MANY_CLASSES])
def test_a_simulated_fit_gives_the_real_model(source):
    data = source.load(0.01)
    real, simulated = (
        boost.OURS.build(data, boost.DEFAULTS, it).set_params(n_estimators=5) for it in (1, 16)
    )
    assert boost_scaling.Simulation().run(lambda: simulated.fit(data.X_train, data.y_train)).now > 0
    assert to_bytes(simulated.model_) == to_bytes(real.fit(data.X_train, data.y_train).model_)
