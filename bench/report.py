"""Results as Markdown."""

import math

from bench.contenders import XGBOOST, Settings
from bench.results import OURS, Result, counted_ratios, mean_ratio
from bench.suites.catalogue import Suite

LEGEND = (
    "Cells hold the median, ± half the range, and the held-out loss (log loss or RMSE) in brackets."
    "\nA ratio is the peer's median over boostcore's: above 1, boostcore is ahead."
)


def format_suite(suite: Suite, results: list[Result]) -> str:
    """Lay out a suite's table and the figures that sum it up."""
    labels = dict.fromkeys(label for result in results for label in result.samples)
    columns = {
        "Workload": [result.case.name for result in results],
        "Training shape": ["{:,} x {:,}".format(*result.shape) for result in results],
        "Rounds x depth": [_size(result.case.settings) for result in results],
        **{label: [_reading(result, label, suite.unit) for result in results] for label in labels},
        "vs best peer": [_ratio(result.ratio) for result in results],
        "vs xgboost": [_ratio(result.ratio_to(XGBOOST.label)) for result in results],
        "Loss within margin": [_verdict(result) for result in results],
    }
    table = format_table({heading: cells for heading, cells in columns.items() if any(cells)})
    summary = [*_growth(results, suite.unit), *(_mean(results) if suite.averaged else [])]
    return "\n\n".join([f"## {suite.title}", table, *summary])


def format_table(columns: dict[str, list[str]]) -> str:
    """Lay out columns, given by their headings, as a Markdown table."""
    padded = []
    for heading, cells in columns.items():
        width = max(map(len, [heading, *cells]))
        padded.append([text.ljust(width) for text in [heading, "-" * width, *cells]])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))


def _size(settings: Settings) -> str:
    if settings.depth is None:
        return f"{settings.rounds} x linear"
    limit = f"{settings.leaves} leaves" if settings.leaves else settings.depth or "unlimited"
    return f"{settings.rounds} x {limit}"


def _duration(seconds: float) -> str:
    factor, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    value = seconds * factor
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def _reading(result: Result, label: str, unit: str) -> str:
    if label not in result.samples:
        return ""
    median = result.median(label)
    value = _duration(median) if unit == "seconds" else f"{median:.2f}"
    spread = f" ±{result.spread(label):.0%}" if len(result.samples[label]) > 1 else ""
    return f"{value}{spread} ({result.loss(label):#.4g})"


def _ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}x"


def _verdict(result: Result) -> str:
    if result.excess_loss is None:
        return "" if result.ratio is None else f"unknown without {result.case.reference}"
    answer = "yes" if result.within_margin else "NO"
    return f"{answer}, {result.excess_loss:+.2%} on {result.case.reference}"


def _growth(results: list[Result], unit: str) -> list[str]:
    is_time = unit == "seconds"
    # Memory is read as a multiple of the input, which has grown too.
    ours = {
        result.case.name: result.median(OURS) * (1 if is_time else math.prod(result.shape))
        for result in results
        if OURS in result.samples
    }
    return [
        f"{OURS} takes {ours[case.name] / ours[case.grows_from]:.2f} times as "
        f"{'long' if is_time else 'much memory'} on {case.name} as on {case.grows_from}."
        for case in (result.case for result in results)
        if case.name in ours and case.grows_from in ours and ours[case.grows_from]
    ]


def _mean(results: list[Result]) -> list[str]:
    ratios = counted_ratios(results)
    if not ratios:
        return []
    return [
        f"Geometric mean against the best peer: {_ratio(mean_ratio(results))}, lowest "
        f"{_ratio(min(ratios))}, over the {len(ratios)} of {len(results)} workloads whose loss is "
        "within the margin."
    ]
