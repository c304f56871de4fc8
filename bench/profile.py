"""Where one thread's time goes on the dense workload: ``python -m bench.profile``.

It needs Linux's ``perf``. The clock rate is the nominal one, since virtual machines seldom let
``perf`` count cycles.
"""

import argparse
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import boostcore
from bench import workloads
from bench.contenders import BOOSTCORE, Settings
from bench.suites.catalogue import DENSE

SETTINGS = Settings(100, 8)
HISTOGRAM_LOOP = "accumulate"
ATTACH_SECONDS = 1
LEAST_SHARE = 0.01


def sample(work: Callable[[], object]) -> tuple[float, dict[str, float]]:
    """Return the work's CPU seconds, and each shared library's share of them."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "perf.data")
        command = ["perf", "record", "--quiet", f"--output={path}", f"--pid={os.getpid()}"]
        with subprocess.Popen(command) as recorder:
            time.sleep(ATTACH_SECONDS)
            start = time.process_time()
            work()
            seconds = time.process_time() - start
            recorder.send_signal(signal.SIGINT)
        command = ["perf", "report", "--stdio", "--quiet", "--sort=dso", f"--input={path}"]
        report = subprocess.check_output(command, text=True)
    lines = re.findall(r"([\d.]+)% +\[?(\w+)", report)
    return seconds, {name: float(share) / 100 for share, name in lines}


def count_updates(model: boostcore.Model, X: np.ndarray) -> int:
    """Count the (row, feature) additions: all rows at a root, then each smaller child's."""
    leaves = model.apply(X)
    total = 0
    for number, tree in model.trees_to_dataframe().groupby("tree"):
        rows = np.bincount(leaves[:, number], minlength=len(tree))
        for node in tree[tree["left"] >= 0].iloc[::-1].itertuples():
            rows[node.node] = rows[node.left] + rows[node.right]
            if node.depth + 1 < SETTINGS.depth:
                total += min(rows[node.left], rows[node.right])
        total += rows[0]
    return int(total) * X.shape[1]


def main() -> None:
    """Print each module's share of a fit, and the cost of one histogram update."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    data = workloads.dense(DENSE.rows)
    estimator = BOOSTCORE.build(data, SETTINGS, threads=1)
    seconds, shares = sample(lambda: estimator.fit(data.X_train, data.y_train))
    print(f"The fit took {seconds:.2f} s")
    for name, share in shares.items():
        if share >= LEAST_SHARE:
            print(f"{share:6.1%}  {name}")
    updates = count_updates(estimator.model_, data.X_train)
    nanoseconds = 1e9 * seconds * shares[HISTOGRAM_LOOP] / updates
    megahertz = float(re.findall(r"cpu MHz\s*: (.+)", Path("/proc/cpuinfo").read_text())[0])
    print(
        f"{updates:,} histogram updates: {nanoseconds:.2f} ns each, which is "
        f"{nanoseconds * megahertz / 1000:.2f} cycles at {megahertz:.0f} MHz"
    )


if __name__ == "__main__":
    main()
