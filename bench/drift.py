"""How often `Model.check` raises a false alarm on real tables, and how often it names a fault.

    python -m bench.drift --data DIR

Each table is shuffled, and a model is trained on three fifths of it. Batches are drawn from the
other rows, with repeats only where a batch is larger than those are. Then each fault is put into
each column that can have it, or into a random choice of the pairs, in a batch of 500 rows.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

import boostcore
from bench.report import format_table
from bench.workloads import SEED

SIZES, BATCHES, FAULTY_ROWS = (50, 500, 5000), 20, 500
MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 40_000, 30, 30
MAIN_COLUMNS = 5  # the most important ones, which are counted apart too
FACTORS = {"a unit 100 times as large": 0.01, "kilograms for pounds": 1 / 2.2046}
LEFT_OUT = ("fashion_mnist", "cranfield")  # pixels, and rows that come in queries

Fault = tuple[str, list[Any], pd.DataFrame]


def read_tables(folder: Path, names: list[str] | None) -> dict[str, Path]:
    """Find the Parquet tables in a folder and its subfolders."""
    paths = {path.stem: path for path in sorted(folder.rglob("*.parquet"))}
    return {name: it for name, it in paths.items() if name in (names or paths.keys() - LEFT_OUT)}


def train(X: pd.DataFrame, y: pd.Series, kind: str) -> boostcore.Model:
    """Train the classifier or the regressor of a family, and pass it through its file."""
    has_classes = y.dtype.kind not in "iuf" or y.nunique() <= MOST_CLASSES
    estimator = getattr(boostcore, kind + ("Classifier" if has_classes else "Regressor"))()
    return boostcore.load(estimator.fit(X, y).model_.to_bytes())


def faults(model: boostcore.Model, batch: pd.DataFrame, random: Any) -> Iterator[Fault]:
    """Yield the name of a fault, the columns that have it, and the batch with it."""
    columns = sorted(
        (it for it in model.columns if it.kind != "unused"), key=lambda it: -it.importance
    )
    for column in columns[:MOST_COLUMNS]:
        name, cells = column.name, batch[column.name]
        yield "a column gone empty", [name], batch.assign(**{name: None})
        if column.kind == "number" and cells.dtype.kind in "iuf":
            for label, factor in FACTORS.items():
                yield label, [name], batch.assign(**{name: cells * factor})
        if column.kind == "category":
            levels = cells.dropna().unique()
            chosen = cells.isin(random.choice(levels, -(-len(levels) // 3), replace=False))
            values = cells.astype(object)
            renamed = values[chosen].map(
                lambda it: f"{it} 2" if isinstance(it, str) else it + 10**7
            )
            yield (
                "a third of the levels renamed",
                [name],
                batch.assign(**{name: values.mask(chosen, renamed)}),
            )
    names = [it.name for it in columns[:MOST_COLUMNS]]
    pairs = list(combinations(names, 2))
    drawn = {pairs[it] for it in random.choice(len(pairs), min(len(pairs), MOST_COLUMNS), False)}
    for one, other in sorted(drawn.union(combinations(names[:MAIN_COLUMNS], 2))):
        yield "two columns swapped", [one, other], batch.rename(columns={one: other, other: one})


def measure(path: Path, kind: str, is_verbose: bool) -> tuple[list[int], Counter[tuple[str, str]]]:
    """Return a table's false alarms by size, and the numbers of faults tried and named."""
    table = pd.read_parquet(path).sample(frac=1, random_state=SEED)[:MOST_ROWS]
    X, y, n_training = table.drop(columns="target"), table["target"], len(table) * 3 // 5
    model, fresh = train(X[:n_training], y[:n_training], kind), X[n_training:]
    random, alarms, counts = np.random.default_rng(SEED), [], Counter[tuple[str, str]]()

    def draw(size: int) -> pd.DataFrame:
        return fresh.sample(size, replace=size > len(fresh), random_state=random).reset_index(
            drop=True
        )

    for size in SIZES:
        failed = [it for _ in range(BATCHES) if not (it := model.check(draw(size))).ok]
        alarms.append(len(failed))
        if failed and is_verbose:
            tqdm.write(f"{path.stem}, {len(failed)} false alarms: {failed[0]}")
    batch = draw(FAULTY_ROWS)
    main = {it.name for it in sorted(model.columns, key=lambda it: -it.importance)[:MAIN_COLUMNS]}
    for fault, names, changed in faults(model, batch, random):
        is_named = not set(names).isdisjoint(model.check(changed).changed)
        for group in ("all", "main")[: 1 + main.issuperset(names)]:
            counts.update({(fault, group): 1, (fault, f"{group} named"): is_named})
        if is_verbose and not is_named:
            new, old = (it[names].astype(object).fillna("") for it in (changed, batch))
            differ = (new != old).any(axis=1).mean()
            tqdm.write(
                f"{path.stem}: missed {fault} in {names}, which changed {differ:.0%} of the rows"
            )
    return alarms, counts


def main() -> None:
    """Print the false alarms and the faults that were named."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument(
        "--estimator", default="Boost", choices=["Boost", "XGB", "LGBM", "RandomForest"]
    )
    parser.add_argument("--verbose", action="store_true", help="describe each miss and false alarm")
    options = parser.parse_args()
    tables, alarms, counts = (
        read_tables(options.data, options.tables),
        [],
        Counter[tuple[str, str]](),
    )
    for path in tqdm(tables.values(), unit="table", leave=False, disable=None):
        with warnings.catch_warnings(action="ignore"):
            own, found = measure(path, options.estimator, options.verbose)
        alarms.append(own)
        counts += found
    by_size = {
        "Rows in a batch": [f"{it:,}" for it in SIZES],
        f"False alarms in {BATCHES * len(tables):,} batches": list(
            map(str, np.sum(alarms, axis=0))
        ),
        f"Most in one table's {BATCHES}": list(map(str, np.max(alarms, axis=0))),
    }
    names = list(dict.fromkeys(fault for fault, _ in counts))
    titles = {"main": f"Named in the {MAIN_COLUMNS} main columns", "all": "Named in any column"}
    by_fault = {
        title: [f"{counts[it, f'{group} named']} of {counts[it, group]}" for it in names]
        for group, title in titles.items()
    }
    print(format_table(by_size), format_table({"Fault": names} | by_fault), sep="\n\n")


if __name__ == "__main__":
    main()
