"""LightGBM's metrics by their canonical names, and the other names that it takes for them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.curves import Area
from boostcore.objectives.metrics import pointwise
from boostcore.objectives.metrics.catalogue import RANKING, Metric
from boostcore.objectives.metrics.lightgbm import formulas
from boostcore.objectives.metrics.lightgbm.rankings import RankingMeasure, gains_of_grades

# LightGBM lets any metric score any objective with the same number of outputs, which
# `OF_SEVERAL_CLASSES` decides.
ANY_TASK = frozenset({"regression", "binary", "multiclass", "ranking"})
OF_SEVERAL_CLASSES = ("multi_logloss", "multi_error", "auc_mu")
OF_RANKINGS = ("ndcg", "map")
DEFAULT_DEPTHS = (1, 2, 3, 4, 5)


def _loss(name: str, formula: Callable[..., float], *options: str) -> Metric:
    return Metric(name, False, ANY_TASK, formula, options)


def _compiled(name: str, formula: Callable[..., float], *options: str) -> Metric:
    return Metric(name, False, ANY_TASK, formula, options, is_threaded=True)


def _area(name: str, formula: Callable[..., float], *options: str) -> Metric:
    return Metric(name, True, ANY_TASK, formula, options, reads_scores=True, is_threaded=True)


METRICS = {
    metric.name: metric
    for metric in (
        _compiled("l2", formulas.squared_error),
        _compiled("rmse", pointwise.rmse),
        _compiled("l1", pointwise.mae),
        _loss("quantile", formulas.pinball, "alpha"),
        _loss("huber", formulas.huber, "alpha"),
        _loss("fair", formulas.fair, "fair_c"),
        _loss("mape", formulas.relative_error),
        _loss("poisson", formulas.poisson),
        _loss("gamma", formulas.gamma),
        _loss("gamma_deviance", formulas.gamma_deviance),
        _loss("tweedie", formulas.tweedie, "tweedie_variance_power"),
        Metric("r2", True, ANY_TASK, formulas.explained_share),
        _compiled("binary_logloss", formulas.log_loss),
        _compiled("binary_error", formulas.error),
        _area("auc", partial(formulas.area, Area.ROC)),
        _area("average_precision", partial(formulas.area, Area.PRECISION_STEPS)),
        _compiled("cross_entropy", formulas.cross_entropy),
        _loss("cross_entropy_lambda", formulas.intensity_entropy),
        _loss("kullback_leibler", formulas.divergence),
        _compiled("multi_logloss", formulas.multiclass_log_loss),
        _compiled("multi_error", formulas.multiclass_error, "multi_error_top_k"),
        _area("auc_mu", formulas.multiclass_area, "auc_mu_weights"),
    )
}
NAMES = (*METRICS, *OF_RANKINGS)
ALIASES = {
    alias: name
    for name, aliases in {
        "l2": "regression regression_l2 mean_squared_error mse",
        "rmse": "l2_root root_mean_squared_error",
        "l1": "regression_l1 mean_absolute_error mae",
        "mape": "mean_absolute_percentage_error",
        "binary_logloss": "binary",
        "cross_entropy": "xentropy",
        "cross_entropy_lambda": "xentlambda",
        "kullback_leibler": "kldiv",
        "multi_logloss": "multiclass softmax multiclassova multiclass_ova ova ovr",
        "ndcg": "lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
        "map": "mean_average_precision",
        "custom": "none null na",
    }.items()
    for alias in aliases.split()
}


def get_metrics(name: str, options: Mapping[str, Any], has_link: bool = True) -> list[Metric]:
    """Return the metric of this canonical name, or one for each depth of a ranking.

    ``options`` are the training parameters. Without ``has_link`` the predictions are raw scores.
    """
    if name in OF_RANKINGS:
        given = options.get("eval_at")
        depths = sorted(set(given if given is not None and len(given) else DEFAULT_DEPTHS))
        if depths[0] < 1:
            raise ValueError(f"eval_at holds {depths[0]}, but a ranking's first position is 1")
        measure = RankingMeasure(name, depths, options.get("label_gain"))
        return [
            replace(_area(f"{name}@{depth}", partial(measure, depth)), tasks=RANKING)
            for depth in depths
        ]
    metric = METRICS[name]
    if name == "cross_entropy_lambda" and not has_link:
        metric = replace(metric, formula=formulas.intensity_entropy_of_scores)
    own = {key: options[key] for key in metric.options if options.get(key) is not None}
    if own.get("multi_error_top_k", 1) != 1:
        name += f"@{own['multi_error_top_k']}"
    return [replace(metric, name=name, formula=partial(metric.formula, **own))]


def check_labels(name: str, options: Mapping[str, Any], targets: Targets) -> None:
    """Refuse rows that the metric of this canonical name cannot score."""
    values = targets.values
    if name in OF_RANKINGS and targets.queries is None:
        raise ValueError(f"The {name.upper()} metric requires query information: pass group")
    if name == "ndcg":
        gains_of_grades(values, options.get("label_gain"))
    elif name in ("gamma", "gamma_deviance") and values.min() <= 0:
        raise ValueError(f"the metric {name} needs labels above 0, but met {values.min():g}")
    elif name in ("cross_entropy", "cross_entropy_lambda", "kullback_leibler"):
        for value in (values.min(), values.max()):
            if not 0 <= value <= 1:
                raise ValueError(f"[{name}]: does not tolerate the label {value} outside [0, 1]")
    elif name == "auc_mu":
        formulas.confusion_costs(options.get("auc_mu_weights"), options["num_class"])
