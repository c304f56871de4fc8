"""LightGBM's plots. They need matplotlib or graphviz, which the first call loads."""

from boostcore.lightgbm.plotting.charts import (
    plot_importance,
    plot_metric,
    plot_split_value_histogram,
)
from boostcore.lightgbm.plotting.graphs import create_tree_digraph, plot_tree

__all__ = [
    "create_tree_digraph",
    "plot_importance",
    "plot_metric",
    "plot_split_value_histogram",
    "plot_tree",
]
