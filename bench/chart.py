"""Draw the README's chart from a run's JSON: ``python -m bench.chart run.json docs/speed.png``."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench.results import OURS

COLOURS = {
    OURS: "#d1495b",
    "xgboost": "#00798c",
    "lightgbm": "#66a182",
    "lightgbm-quantised": "#b5d3bd",
    "hessboost": "#6a4c93",
    "hessboost-quantised": "#b8a5d3",
    "catboost": "#edae49",
}


def draw(record: dict[str, Any]) -> Figure:
    """Show each library's training time on each workload, as a multiple of ours."""
    results = record["suites"]["hist"]["results"]
    figure = Figure(figsize=(11.5, 3.8), layout="constrained")
    axes = figure.subplots()
    width = 0.85 / len(COLOURS)
    for number, (name, colour) in enumerate(COLOURS.items()):
        ratios = {
            place + (number - len(COLOURS) // 2) * width: times[name]["median"]
            / times[OURS]["median"]
            for place, times in enumerate(result["contenders"] for result in results)
            if name in times
        }
        bars = axes.bar(list(ratios), list(ratios.values()), width, color=colour, label=name)
        axes.bar_label(bars, fmt="{:.2g}", fontsize=7)
    labels = [
        f"{result['workload']}\n{result['contenders'][OURS]['median']:.2g} s" for result in results
    ]
    axes.set_xticks(range(len(results)), labels)
    axes.set_ylabel("Time of fit, with boostcore's as 1")
    axes.set_title(f"Training on {record['threads']} threads: shorter is faster", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=draw.__doc__)
    parser.add_argument("record", type=Path, help="what --json wrote for the hist suite")
    parser.add_argument("picture", type=Path)
    chosen = parser.parse_args()
    draw(json.loads(chosen.record.read_text(encoding="utf-8"))).savefig(chosen.picture, dpi=110)
