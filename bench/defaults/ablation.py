"""What each part of the Boost estimators is worth: the figures without it."""

import math
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple
from unittest import mock

from tqdm import tqdm

from bench.defaults import rating, raw
from bench.defaults.entrants import OURS, Results, Run
from bench.defaults.tables import mean_ratio, measure_large
from bench.report import format_table

DEFAULT = "nothing"


class Lever(NamedTuple):
    """Parameters, or for a part that has no switch, new values for names in `learners.auto`.

    A lever that ``matters_at_scale`` is also measured on the large table.
    """

    parameters: dict[str, Any]
    patches: dict[str, Any]
    matters_at_scale: bool = False


LEVERS = {
    DEFAULT: Lever({}, {}, True),
    "all smooth members": Lever({"smooth_members": False}, {}, True),
    "splines": Lever({}, {"smooth.members.SPLINE_ENTRIES": 0}),
    "both networks": Lever({}, {"smooth.members.NETWORK_SCORES": 0}),
    "the straight network": Lever({}, {"smooth.members.STRAIGHT_ROWS": math.inf}, True),
    "giving up": Lever({}, {"scheduler.LEAST_FORECAST": math.inf}, True),
    "further folds": Lever({}, {"folds.ENOUGH_ROWS": 0}),
    "all shapes but one": Lever({"n_shapes": 1}, {}),
    "the two forest shapes": Lever({"n_shapes": 4}, {}),
    "70% of each tree's rows": Lever({"row_share": 0.3}, {}, True),
    "the refit": Lever({"refit": False}, {}),
    "combined columns": Lever({"combine_columns": False, "smooth_members": True}, {}),
    "statistics of categories": Lever({"category_statistics": False}, {}),
    "date features": Lever({"date_features": False}, {}),
    "text features": Lever({"text_features": False}, {}),
}


def measure(run: Run) -> Results:
    """Return each lever's rating, its median cost there, and its loss on the raw tables."""
    results = {}
    for name in tqdm(list(filter(run.wants, LEVERS)), unit="lever", leave=False, disable=None):
        parameters, patches, matters_at_scale = LEVERS[name]
        own = run._replace(entrants={name: replace(OURS, parameters=parameters)}, tables=())
        with ExitStack() as stack:
            for target, value in patches.items():
                stack.enter_context(mock.patch(f"boostcore.learners.auto.{target}", value))
            rated, untouched = rating.measure(own), raw.measure(own)
            large = measure_large(own)["dense"][name] if matters_at_scale else {}
        summary = {
            "rating": rating.ratings(rated, name)[name],
            "cost": rating.median_cost(rated, name),
            "raw": mean_ratio(untouched, name, raw.PREPARED),
        }
        results[name] = {"summary": summary | large} | {
            table: it[name] for table, it in rated.items()
        }
    return results


def format_results(results: Results) -> str:
    """Lay out a line for each lever. The error is a geometric mean, over that of the first line."""
    tables = [it for it in next(iter(results.values())) if it != "summary"]
    by_table = {table: {name: it[table] for name, it in results.items()} for table in tables}
    summaries, first = [it["summary"] for it in results.values()], next(iter(results))
    return format_table(
        {
            "Without": list(results),
            "Rating": [f"{it['rating']:.0f}" for it in summaries],
            "Error": [f"{mean_ratio(by_table, name, first):.4f}" for name in results],
            "Seconds for 1,000 rows": [f"{it['cost']:.2f}" for it in summaries],
            "Raw over prepared": [f"{it['raw']:.3f}" for it in summaries],
            "dense": [
                "{loss:.4f} ({seconds:.0f} s)".format(**it) if "loss" in it else ""
                for it in summaries
            ],
        }
    )
