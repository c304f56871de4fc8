"""XGBoost's objectives: the link of each, and the parameters that its files must hold."""

from typing import NamedTuple

SORTED = "sorted"  # the link that puts each row's quantiles in order
SORTED_QUANTILES_SINCE = (3, 4, 0)


class ObjectiveInfo(NamedTuple):
    """A link, and a group of training parameters with their defaults."""

    link: str
    group: str | None = None
    defaults: tuple[tuple[str, str], ...] = ()


_WEIGHTED = "reg_loss_param", (("scale_pos_weight", "1"),)
_CLASSES = "softmax_multiclass_param", (("num_class", "0"),)
_RANKING = "lambdarank_param", (("lambdarank_pair_method", "topk"), ("ndcg_exp_gain", "1"))
# XGBoost 1.7 requires this group of a ranker, and later releases pass over it.
OLD_RANKING_GROUP = {"lambda_rank_param": {"fix_list_weight": "0", "num_pairsample": "1"}}
_LIFETIMES = (("aft_loss_distribution", "normal"), ("aft_loss_distribution_scale", "1"))

# A loss that XGBoost lacks is written as the first objective here that has its link.
OBJECTIVES = {
    "reg:squarederror": ObjectiveInfo("identity", *_WEIGHTED),
    "reg:squaredlogerror": ObjectiveInfo("identity", *_WEIGHTED),
    "reg:absoluteerror": ObjectiveInfo("identity"),
    "reg:pseudohubererror": ObjectiveInfo(
        "identity", "pseudo_huber_param", (("huber_slope", "1"),)
    ),
    "reg:quantileerror": ObjectiveInfo(
        "identity", "quantile_loss_param", (("quantile_alpha", ""),)
    ),
    "reg:expectileerror": ObjectiveInfo(
        "identity", "expectile_loss_param", (("expectile_alpha", ""),)
    ),
    "rank:ndcg": ObjectiveInfo("identity", *_RANKING),
    "rank:map": ObjectiveInfo("identity", *_RANKING),
    "rank:pairwise": ObjectiveInfo("identity", *_RANKING),
    "binary:logitraw": ObjectiveInfo("identity", *_WEIGHTED),
    "binary:logistic": ObjectiveInfo("logistic", *_WEIGHTED),
    "reg:logistic": ObjectiveInfo("logistic", *_WEIGHTED),
    "binary:hinge": ObjectiveInfo("step"),
    "multi:softprob": ObjectiveInfo("softmax", *_CLASSES),
    "multi:softmax": ObjectiveInfo("softmax", *_CLASSES),
    "count:poisson": ObjectiveInfo("exp", "poisson_regression_param", (("max_delta_step", "0.7"),)),
    "reg:gamma": ObjectiveInfo("exp", *_WEIGHTED),
    "reg:tweedie": ObjectiveInfo(
        "exp", "tweedie_regression_param", (("tweedie_variance_power", "1.5"),)
    ),
    "survival:cox": ObjectiveInfo("exp"),
    "survival:aft": ObjectiveInfo("exp", "aft_loss_param", _LIFETIMES),
}
