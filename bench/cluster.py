"""One-thread Dask workers beside xgboost.dask, and beside as many threads in one process.

python -m bench.cluster
python -m bench.cluster --traffic
"""

import argparse
import statistics
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import boostcore.dask
from bench import environment, workloads
from bench.contenders import BOOSTCORE, Settings
from bench.report import format_table
from bench.trials import seconds_for
from bench.workloads import Data
from boostcore.callback import TrainingCallback

LOOPBACK = "127.0.0.1"
PARTITIONS_PER_WORKER = 4
MOST_TEST_ROWS = 200_000
WARM_UP_ROWS = 2_000
OURS, PEER, THREADS = "boostcore.dask", "xgboost.dask", "boostcore, threads"

# Given the settings, it returns an estimator and the features and labels to fit it on.
Entrant = Callable[[Settings], tuple[Any, Any, Any]]


def deal(client: Client, values: np.ndarray) -> da.Array:
    """Put equal partitions into the workers' memory."""
    workers = sorted(client.nthreads())
    blocks = []
    for number, piece in enumerate(np.array_split(values, PARTITIONS_PER_WORKER * len(workers))):
        (future,) = client.scatter([piece], workers=[workers[number % len(workers)]], hash=False)
        blocks.append(da.from_delayed(dask.delayed(future), piece.shape, piece.dtype))
    return da.concatenate(blocks)


def entrants(client: Client, data: Data) -> dict[str, Entrant]:
    """Return the installed contenders, which all train on the same rows with the same cores."""
    X, y = deal(client, data.X_train), deal(client, data.y_train)
    threads = len(client.nthreads())

    def on_workers(classifier: Any, settings: Settings) -> tuple[Any, Any, Any]:
        return BOOSTCORE.builder(SimpleNamespace(XGBClassifier=classifier), data, settings, 1), X, y

    def on_threads(settings: Settings) -> tuple[Any, Any, Any]:
        return BOOSTCORE.build(data, settings, threads), data.X_train, data.y_train

    found: dict[str, Entrant] = {OURS: partial(on_workers, boostcore.dask.XGBClassifier)}
    if find_spec("xgboost"):
        from xgboost.collective import Config
        from xgboost.dask import DaskXGBClassifier

        peer = partial(DaskXGBClassifier, coll_cfg=Config(tracker_host_ip=LOOPBACK))
        found[PEER] = partial(on_workers, peer)
    return found | {THREADS: on_threads}


def race(client: Client, data: Data, settings: Settings, repeats: int) -> str:
    """Time each contender's whole ``fit``, in turns."""
    for entrant in entrants(client, data.head(WARM_UP_ROWS)).values():
        estimator, X, y = entrant(Settings(1, settings.depth))
        estimator.fit(X, y)
    turns = list(entrants(client, data).items())
    seconds: dict[str, list[float]] = {name: [] for name, _ in turns}
    fitted = {}
    for _ in range(repeats):
        for name, entrant in turns:
            fitted[name], X, y = entrant(settings)
            seconds[name].append(seconds_for(partial(fitted[name].fit, X, y)))
        turns.append(turns.pop(0))

    lazy = Data(data.task, None, data.y_train, deal(client, data.X_test), data.y_test)
    losses = [(lazy if name == PEER else data).loss(fitted[name]) for name in seconds]
    medians = {name: statistics.median(values) for name, values in seconds.items()}
    columns = {
        "Contender": list(seconds),
        "Median": [f"{median:.1f} s" for median in medians.values()],
        "Range": [f"{min(values):.1f} to {max(values):.1f} s" for values in seconds.values()],
        f"Over {OURS}": [f"{median / medians[OURS]:.2f}" for median in medians.values()],
        "Log loss": [f"{loss:.5f}" for loss in losses],
    }
    is_same = np.array_equal(*(fitted[it].predict_proba(data.X_test) for it in (OURS, THREADS)))
    return (
        f"{format_table(columns)}\n"
        f"Overhead against threads: {medians[OURS] / medians[THREADS] - 1:+.0%}\n"
        f"Workers and threads predict the same bits: {'yes' if is_same else 'NO'}"
    )


class TrafficMeter(TrainingCallback):
    """Reads what each worker has sent to the others, after each round."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.readings: list[dict[str, Counter[str]]] = []

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        def read(dask_worker: Any) -> Counter[str]:
            actors = dask_worker.state.actors.values()
            return sum((actor._exchange.traffic for actor in actors), Counter())

        self.readings.append(self._client.run(read))
        return False


def count_traffic(client: Client, data: Data, settings: Settings) -> str:
    """Count what the busiest worker sends. Dask's own headers are not included."""
    estimator, X, y = entrants(client, data)[OURS](settings)
    meter = TrafficMeter(client)
    # The first round also bins the rows, so trees are counted from the second.
    estimator.set_params(callbacks=[meter], n_estimators=settings.rounds + 1).fit(X, y)
    first, *_, last = meter.readings
    columns = {"Busiest worker": ["Up to the first tree's end", "Per tree"]}
    for unit in ("bytes", "messages", "sums"):
        setup = max(counts[unit] for counts in first.values())
        trees = max(last[worker][unit] - first[worker][unit] for worker in last)
        columns[unit.capitalize()] = [f"{setup:,}", f"{trees / settings.rounds:,.0f}"]
    return format_table(columns)


def parse(arguments: list[str]) -> argparse.Namespace:
    """Read and check the options."""
    parser = argparse.ArgumentParser(
        prog="python -m bench.cluster", description=__doc__.splitlines()[0]
    )
    numbers = {"rows": 4_000_000, "workers": 2, "rounds": 100, "depth": 8, "repeats": 3}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="(default: %(default)s)")
    parser.add_argument("--traffic", action="store_true", help="count messages, and time nothing")
    chosen = parser.parse_args(arguments)
    for name in numbers:
        if getattr(chosen, name) < (least := WARM_UP_ROWS if name == "rows" else 1):
            parser.error(f"--{name} must be at least {least}")
    return chosen


def main(arguments: list[str]) -> None:
    """Start worker processes on loopback, and report on them."""
    chosen = parse(arguments)
    machine = environment.describe(["distributed", *filter(find_spec, ["xgboost"])])
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    print(f"{machine['processor']}; SIMD {machine['simd_level']}; workers {chosen.workers}")
    print(f"Python {machine['python']}, {versions}")
    print(
        f"dense, {chosen.rows:,} x {workloads.DENSE_FEATURES}; "
        f"{chosen.rounds} rounds of depth {chosen.depth}\n",
        flush=True,
    )
    data = workloads.dense(chosen.rows, min(chosen.rows // 4, MOST_TEST_ROWS))
    settings = Settings(chosen.rounds, chosen.depth)
    cluster = LocalCluster(
        n_workers=chosen.workers,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
        memory_limit=0,
    )
    with cluster, Client(cluster) as client:
        if chosen.traffic:
            print(count_traffic(client, data, settings))
        else:
            print(race(client, data, settings, chosen.repeats))


if __name__ == "__main__":
    main(sys.argv[1:])
