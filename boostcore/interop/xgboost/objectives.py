"""XGBoost's objectives: the link of each, and the parameters that its files must hold."""

from typing import NamedTuple

SORTED = "sorted"  # the link that puts each row's quantiles in order
SORTED_QUANTILES_SINCE = (3, 4, 0)


class Objective(NamedTuple):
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

# The first of each link stands in for any loss that XGBoost lacks.
OBJECTIVES = {
    "reg:squarederror": Objective("identity", *_WEIGHTED),
    "reg:squaredlogerror": Objective("identity", *_WEIGHTED),
    "reg:absoluteerror": Objective("identity"),
    "reg:pseudohubererror": Objective("identity", "pseudo_huber_param", (("huber_slope", "1"),)),
    "reg:quantileerror": Objective("identity", "quantile_loss_param", (("quantile_alpha", ""),)),
    "reg:expectileerror": Objective("identity", "expectile_loss_param", (("expectile_alpha", ""),)),
    "rank:ndcg": Objective("identity", *_RANKING),
    "rank:map": Objective("identity", *_RANKING),
    "rank:pairwise": Objective("identity", *_RANKING),
    "binary:logitraw": Objective("identity", *_WEIGHTED),
    "binary:logistic": Objective("logistic", *_WEIGHTED),
    "reg:logistic": Objective("logistic", *_WEIGHTED),
    "multi:softprob": Objective("softmax", *_CLASSES),
    "multi:softmax": Objective("softmax", *_CLASSES),
    "count:poisson": Objective("exp", "poisson_regression_param", (("max_delta_step", "0.7"),)),
    "reg:gamma": Objective("exp", *_WEIGHTED),
    "reg:tweedie": Objective(
        "exp", "tweedie_regression_param", (("tweedie_variance_power", "1.5"),)
    ),
    "survival:cox": Objective("exp"),
    "survival:aft": Objective("exp", "aft_loss_param", _LIFETIMES),
}
