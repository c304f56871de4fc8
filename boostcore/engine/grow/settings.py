"""What a boosting loop tells the engine about the trees that it wants."""

from dataclasses import dataclass
from typing import Literal

Criterion = Literal["newton", "error", "entropy", "poisson"]
Convention = Literal["xgboost", "scikit-learn"]


@dataclass(frozen=True)
class TreeSettings:
    """How trees are grown. G and H are sums of gradients and hessians over a node's rows.

    Attributes
    ----------
    convention : {"xgboost", "scikit-learn"}
        Whose habits settle what the gain leaves open: which of two tied thresholds wins, where a
        threshold sits between two values, and how categories that are rare or absent in a node
        are ordered. Under "scikit-learn" a node that is not pure is split even at zero gain, and
        further features are drawn when those of ``features_per_node`` cannot split it.
    criterion : {"newton", "error", "entropy", "poisson"}
        A node's score, summed over outputs. "newton" is G² / (H + l2), which is also the squared
        error and the Gini index; "error" is the magnitude of G; the others are log-likelihoods.
    leaf_width : int
        Gradients per row, and values per leaf.
    learning_rate : float
        The factor on leaf values.
    max_depth, max_leaves : int
        0 sets no limit.
    best_first : bool
        Whether ``max_leaves`` keeps the splits of the greatest gain, not the shallowest.
    l1, l2, max_step : float
        Penalties on leaf values, and their greatest size before the rate (0 sets no limit).
    min_child_hessian, min_child_rows, min_split_rows : float, int, int
        The least that each child of a split, and a node that is to be split, must hold.
    min_gain : float
        Growth stops at a split that gains less.
    prune_gain : float
        After growth, a split above two leaves is undone if it gains less.
    prune_complexity : float
        After growth, a subtree is undone unless its splits gain more than this on average.
    features_per_tree, features_per_level, features_per_node : int
        The sizes of the nested feature draws. 0 keeps all.
    shuffle_ties : bool
        Whether tied features are chosen at random, not by their number.
    monotone : tuple of int
        For each feature, 1 if leaf values may only rise with it, -1 if only fall, otherwise 0.
        Empty where there is no constraint. It needs a leaf width of 1.
    interactions : tuple of tuple of int
        Groups of features. The features on a path are one, or lie in one group. Empty allows all.
    one_hot_below : int
        A feature with fewer categories splits off one at a time.
    max_split_categories : int
        A split lists fewer categories than this.
    node_candidates : int
        On sorted blocks, the number of weighted quantiles at which each node tries a feature.
        0 tries every threshold.
    random_thresholds : int
        On binned blocks, the number of thresholds that each node draws for a numeric feature, from
        those that would leave both children heavy enough. 0 tries every threshold.
    narrow_cells : bool
        Whether 32-bit sums may choose the splits where the data allow it.
    histogram_bytes : int
        The memory for histograms that are kept for sibling subtraction.
    """

    convention: Convention = "xgboost"
    criterion: Criterion = "newton"
    leaf_width: int = 1
    learning_rate: float = 1.0
    max_depth: int = 0
    max_leaves: int = 0
    best_first: bool = False
    l1: float = 0.0
    l2: float = 0.0
    max_step: float = 0.0
    min_child_hessian: float = 0.0
    min_child_rows: int = 1
    min_split_rows: int = 2
    min_gain: float = 0.0
    prune_gain: float = 0.0
    prune_complexity: float = 0.0
    features_per_tree: int = 0
    features_per_level: int = 0
    features_per_node: int = 0
    shuffle_ties: bool = False
    monotone: tuple[int, ...] = ()
    interactions: tuple[tuple[int, ...], ...] = ()
    one_hot_below: int = 4
    max_split_categories: int = 64
    node_candidates: int = 0
    random_thresholds: int = 0
    narrow_cells: bool = True
    histogram_bytes: int = 1 << 28
