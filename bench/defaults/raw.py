"""Real tables with dates and free text, as they are, against the same tables prepared by hand.

The folder ``raw`` holds a Parquet file for each table. Its ``catalog.json`` lists each one's
``name``, ``task``, whether it is ``time_ordered``, and the ``loss`` of the ``prepared`` table.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from bench.defaults.entrants import Results, Run
from bench.defaults.tables import compare
from bench.workloads import SEED, Data, read_frame, take_rows

PREPARED = "prepared"


def read_split(folder: Path, entry: dict[str, Any]) -> Data:
    """Hold out the last quarter of a table, which is first shuffled unless it is in time order."""
    X, y = read_frame(folder, entry["name"])
    order = np.arange(len(y))
    if not entry["time_ordered"]:
        order = np.random.RandomState(SEED).permutation(len(y))  # as DataFrame.sample draws
    train, test = np.split(order, [len(y) * 3 // 4])
    return Data(entry["task"], take_rows(X, train), y[train], take_rows(X, test), y[test])


def measure(run: Run) -> Results:
    """Run the contenders on each table. The first reading is that of the prepared table."""
    folder, results = run.folder / "raw", {}
    catalog = json.loads((folder / "catalog.json").read_text(encoding="utf-8"))
    entries = [it for it in catalog if run.wants(it["name"])]
    for entry in tqdm(entries, unit="table", leave=False, disable=None):
        prepared = {PREPARED: {"loss": entry["loss"][PREPARED]}}
        results[entry["name"]] = prepared | compare([read_split(folder, entry)], run)
    return results
