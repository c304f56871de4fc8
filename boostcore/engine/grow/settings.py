"""What a learner tells the engine about the trees that it wants."""

from dataclasses import dataclass
from typing import Literal, get_args

Criterion = Literal["newton", "error", "entropy", "poisson"]
RareCategories = Literal["neutral", "heavier_side", "left_out", "left_out_ranking_missing"]
ThresholdPlacement = Literal["below_upper", "midway"]


def places_midway(placement: ThresholdPlacement) -> bool:
    """Tell the two placements apart, and refuse any other."""
    if placement not in get_args(ThresholdPlacement):
        raise ValueError(f"the threshold placement is {placement!r}; use 'below_upper' or 'midway'")
    return placement == "midway"


@dataclass(frozen=True)
class EdgeRule:
    """Bin edges as another library chooses them, in place of our weighted quantiles.

    Attributes
    ----------
    method : {"greedy", "percentiles"}
        "greedy" is LightGBM's: zero has a bin, and the others are filled in turn. "percentiles" is
        scikit-learn's.
    min_bin_rows, min_side_rows : int
        For "greedy", the fewest rows in a bin, and those that some edge must leave on both sides
        for the feature to be used at all.
    sample_rows : int
        The edges of a larger table come from about this many of its rows.
    bins_by_feature : tuple of int
        Each feature's own limit on its bins, below the general one. Empty where they have none.
    """

    method: Literal["greedy", "percentiles"]
    min_bin_rows: int = 1
    min_side_rows: int = 0
    sample_rows: int = 200_000
    bins_by_feature: tuple[int, ...] = ()


@dataclass(frozen=True)
class TreeSettings:
    """How trees are grown. G and H are sums of gradients and hessians over a node's rows.

    Attributes
    ----------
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
    estimates_rows : bool
        Whether a split's row counts are estimated as LightGBM does: each bin gets its share of the
        node's hessians times the node's rows, rounded. Otherwise rows are counted. This needs
        binned blocks, as do the next two.
    records_rows : bool
        Whether each node of the finished tree holds its true number of rows.
    path_smoothing : float
        A node of n rows takes its parent's value with the weight ``path_smoothing`` against n.
    min_gain : float
        Growth stops at a split that gains less.
    prune_gain : float
        After growth, a split above two leaves is undone if it gains less.
    prune_complexity : float
        After growth, a subtree is undone unless its splits gain more than this on average.
    features_per_tree, features_per_level, features_per_node : int
        The sizes of the nested feature draws. 0 keeps all.
    feature_weights : tuple of float
        Each feature's weight in those draws. Empty makes them uniform.
    gain_factors : tuple of float
        A factor on the gain of each feature's splits. Empty where all are 1.
    monotone_gain_factors : tuple of float
        By depth, a further factor for the features that have a monotone constraint. The last one
        serves all deeper nodes.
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
    category_smoothing, category_l2, min_category_rows : float, float, int
        Under ``rare_categories="left_out"``: what is added to a category's hessians when it is
        ranked, what is added to ``l2`` for a split of ranked categories, and the fewest rows
        between two of the cuts that are tried.
    node_candidates : int
        On sorted blocks, the number of weighted quantiles at which each node tries a feature.
        0 tries every threshold.
    random_thresholds : int
        On binned blocks, the number of thresholds that each node draws for a numeric feature, from
        those that would leave both children heavy enough. 0 tries every threshold.
    narrow_sums : bool
        Whether 32-bit sums may choose the splits where the data allow it.
    histogram_bytes : int
        The memory for histograms that are kept for sibling subtraction.
    threshold_placement : {"below_upper", "midway"}
        Where a threshold sits between two neighbouring values. "below_upper" puts a bin's edge just
        below the upper value, and an exact threshold at the midpoint as float32 computes it.
        "midway" puts both at the float64 midpoint.
    tie_break : {"scan_order", "lowest", "highest"}
        Which of a feature's equally good thresholds wins. "lowest" always takes the lowest.
        "scan_order" takes the highest where missing values go left, and on sorted blocks also where
        none is missing, as a scan from the top down would. "highest" does the latter on any blocks.
    splits_at_zero_gain : bool
        Whether a node that is not pure is split even where no split gains anything.
    redraws_features : bool
        Whether a node draws further features when those of ``features_per_node`` cannot split it.
    clips_monotone_gain : bool
        Whether a split whose values break their monotone bounds is scored at the clipped values.
        Otherwise it is rejected.
    clips_parent_gain : bool
        Whether the node that such a split is compared with is scored at its clipped value too.
    scores_steps_linearly : bool
        Whether a clipped value v scores -G v, as in scikit-learn, and not the loss that it saves.
    zeroes_unsplit : bool
        Whether a tree without a split has the value 0, and not its rows' Newton step.
    abandons_features : bool
        Whether a feature that cannot split a node is given up for the node's whole subtree.
    rare_categories : {"neutral", "heavier_side", "left_out", "left_out_ranking_missing"}
        "neutral" ranks a category that is lighter than ``min_child_hessian`` as if its value were
        zero. "heavier_side" ranks all that are present, and sends absent ones to the heavier child.
        "left_out" ranks only those with at least ``category_smoothing`` rows, and lists at most
        half of them, from either end. The others, and missing values, go right.
        "left_out_ranking_missing" ranks the missing values as one more category.
    """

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
    estimates_rows: bool = False
    records_rows: bool = False
    path_smoothing: float = 0.0
    min_gain: float = 0.0
    prune_gain: float = 0.0
    prune_complexity: float = 0.0
    features_per_tree: int = 0
    features_per_level: int = 0
    features_per_node: int = 0
    feature_weights: tuple[float, ...] = ()
    gain_factors: tuple[float, ...] = ()
    monotone_gain_factors: tuple[float, ...] = ()
    shuffle_ties: bool = False
    monotone: tuple[int, ...] = ()
    interactions: tuple[tuple[int, ...], ...] = ()
    one_hot_below: int = 4
    max_split_categories: int = 64
    category_smoothing: float = 0.0
    category_l2: float = 0.0
    min_category_rows: int = 0
    node_candidates: int = 0
    random_thresholds: int = 0
    narrow_sums: bool = True
    histogram_bytes: int = 1 << 28
    threshold_placement: ThresholdPlacement = "below_upper"
    tie_break: Literal["scan_order", "lowest", "highest"] = "scan_order"
    splits_at_zero_gain: bool = False
    redraws_features: bool = False
    clips_monotone_gain: bool = True
    clips_parent_gain: bool = True
    scores_steps_linearly: bool = False
    zeroes_unsplit: bool = False
    abandons_features: bool = False
    rare_categories: RareCategories = "neutral"
