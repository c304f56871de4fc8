"""The peak memory of a fit that reads a Parquet file one row group at a time. Linux only.

python -m bench.out_of_core
"""

import argparse
import os
import pickle
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import boostcore
from bench import environment, workloads
from bench.contenders import LEARNING_RATE
from bench.report import format_table
from bench.trials import PROCESS_STATUS

GROUP_ROWS = 100_000
SAMPLE_SECONDS = 0.002
# Pages of a file on tmpfs cannot be dropped either, so they count as anonymous.
ANONYMOUS = re.compile(r"(?:RssAnon|RssShmem|VmSwap):\s+(\d+) kB")
PEAK_RESIDENT = re.compile(r"VmHWM:\s+(\d+) kB")


def write_table(path: Path, X: np.ndarray, y: np.ndarray) -> None:
    """Write the features and a column "label" as Parquet."""
    names = [*(f"x{number}" for number in range(X.shape[1])), "label"]
    groups = (
        pa.table([*X[start : start + GROUP_ROWS].T, y[start : start + GROUP_ROWS]], names)
        for start in range(0, len(y), GROUP_ROWS)
    )
    first = next(groups)
    with pq.ParquetWriter(path, first.schema, compression="none", use_dictionary=False) as writer:
        writer.write_table(first)
        for group in groups:
            writer.write_table(group)


def read_groups(path: Path) -> Iterator[tuple[Any, Any]]:
    """Give each row group's features and labels."""
    with pq.ParquetFile(path) as file:
        for number in range(file.num_row_groups):
            group = file.read_row_group(number)
            yield group.drop_columns("label"), group["label"]


def fit(path: Path, directory: Path | None, parameters: dict[str, Any], rounds: int) -> Any:
    """Train on the file."""
    dataset = boostcore.Dataset.from_batches(partial(read_groups, path), directory=directory)
    return boostcore.train(parameters, dataset, rounds, verbose_eval=False)


def watch(*arguments: Any) -> tuple[Any, int, int, float]:
    """Run `fit` in a fresh process. Return the model, both peaks of memory, and the seconds.

    Linux records only the peak of all resident memory, so the anonymous part is sampled.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        status = Path(f"/proc/{pool.submit(os.getpid).result()}/status")

        def read(fields: re.Pattern[str]) -> int:
            return 1024 * sum(map(int, fields.findall(status.read_text())))

        start, anonymous = time.perf_counter(), 0
        running = pool.submit(fit, *arguments)
        while not wait([running], SAMPLE_SECONDS).done:
            anonymous = max(anonymous, read(ANONYMOUS))
        return running.result(), anonymous, read(PEAK_RESIDENT), time.perf_counter() - start


def parse(arguments: list[str]) -> argparse.Namespace:
    """Read and check the options."""
    parser = argparse.ArgumentParser(
        prog="python -m bench.out_of_core", description=__doc__.splitlines()[0]
    )
    numbers = {"rows": 20_000_000, "rounds": 10, "depth": 8, "threads": 2}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="(default: %(default)s)")
    parser.add_argument(
        "--directory", type=Path, metavar="DIR", help="on a disk (default: the temporary folder)"
    )
    chosen = parser.parse_args(arguments)
    for name in numbers:
        if getattr(chosen, name) < 1:
            parser.error(f"--{name} must be at least 1")
    if chosen.directory and not chosen.directory.is_dir():
        parser.error(f"{chosen.directory} is not a folder")
    if not PROCESS_STATUS.exists():
        parser.error("peak memory is measured on Linux only")
    return chosen


def main(arguments: list[str]) -> None:
    """Fit with the bins in a file and in memory, and compare each model with the whole table's."""
    chosen = parse(arguments)
    parameters = {
        "objective": "binary:logistic",
        "max_depth": chosen.depth,
        "learning_rate": LEARNING_RATE,
        "n_jobs": chosen.threads,
    }
    data = workloads.dense(chosen.rows, test_rows=1)
    X, y = data.X_train, data.y_train
    machine = environment.describe([])
    print(f"{machine['processor']}; SIMD {machine['simd_level']}; threads {chosen.threads}")
    print(
        f"dense, {len(X):,} x {X.shape[1]} float32, {X.nbytes / 1e6:,.0f} MB; "
        f"{chosen.rounds} rounds of depth {chosen.depth}\n",
        flush=True,
    )
    with tempfile.TemporaryDirectory(dir=chosen.directory) as folder:
        path = Path(folder, "dense.parquet")
        write_table(path, X, y)
        places = {"in a file": Path(folder), "in memory": None}
        runs = [watch(path, directory, parameters, chosen.rounds) for directory in places.values()]
        del data, X, y
        whole = pq.read_table(path)
    dataset = boostcore.Dataset(whole.drop_columns("label"), whole["label"])
    expected = pickle.dumps(boostcore.train(parameters, dataset, chosen.rounds, verbose_eval=False))
    raw_bytes = 4 * dataset.n_rows * dataset.n_features
    models, anonymous, resident, seconds = zip(*runs, strict=True)
    columns = {
        "Bins": list(places),
        "Peak anonymous": [f"{size / 1e6:,.0f} MB" for size in anonymous],
        "Over the raw size": [f"{size / raw_bytes:.2f}" for size in anonymous],
        "Peak resident": [f"{size / 1e6:,.0f} MB" for size in resident],
        "Time": [f"{value:.1f} s" for value in seconds],
        "The whole table's model": [
            "yes" if pickle.dumps(it) == expected else "NO" for it in models
        ],
    }
    print(format_table(columns))


if __name__ == "__main__":
    main(sys.argv[1:])
