"""XGBoost's parameters and arguments that boostcore does not take, each with what to do instead."""

from typing import Any

from boostcore.common.messages import Refusal


class RemovedArgumentError(TypeError, ValueError):
    """Programs that serve several releases of XGBoost try an old argument and catch TypeError."""


class Removed(Refusal):
    """An argument that XGBoost itself no longer takes."""

    def check(self, name: str, value: Any) -> None:
        try:
            super().check(name, value)
        except ValueError as error:
            # Some of those programs also look for Python's own words.
            raise RemovedArgumentError(f"{error} (unexpected keyword argument {name!r})") from None


# What XGBoost acts on and boostcore lacks. These are errors everywhere.
LACKING = (
    Refusal(
        ("lambdarank_unbiased",),
        "Position bias is not estimated. Correct the labels for it beforehand.",
        (False,),
    ),
)
# What XGBoost runs without. `boostcore.train` refuses these, and the rest of the face warns.
UNUSED = (
    Refusal(("lambda_bias",), "The linear booster's bias has no penalty. Leave it out.", (0,)),
    Refusal(
        ("gpu_id", "n_gpus", "predictor"),
        "boostcore runs on the CPU. Set its threads with n_jobs.",
        (-1, "auto", "cpu_predictor"),
    ),
    Refusal(("use_label_encoder",), "Labels of any type work as they are.", (False, True)),
    Refusal(("silent",), "Use verbosity."),
    Refusal(("sketch_eps",), "Use max_bin."),
    Refusal(("class_weight",), "Use scale_pos_weight, or weights for the rows."),
    Refusal(("num_leaves",), "Use max_leaves, with grow_policy='lossguide'."),
)
# What the face reads apart from the declared parameters, or what cannot change a model here.
# Only `boostcore.train` objects to these.
IDLE = (
    Refusal(
        ("process_type", "refresh_leaf"),
        "To refresh or prune trees, use boostcore.xgboost.train or an XGB estimator.",
        ("default", 1),
    ),
    Refusal(
        ("use_rmm", "use_cuda_async_pool", "fail_on_invalid_gpu_id"),
        "boostcore runs on the CPU. Set its threads with n_jobs.",
        (False,),
    ),
    Refusal(("num_target", "num_feature"), "It is read from the data. Leave it out.", (1,)),
    Refusal(("lambdarank_bias_norm",), "Position bias is not estimated. Leave it out.", (False,)),
    Refusal(("validate_parameters",), "Parameters are always checked. Leave it out.", (True,)),
    Refusal(("seed_per_iteration",), "Draws always depend on the seed and the round.", (True,)),
    Refusal(
        (
            "max_cached_hist_node",
            "sparse_threshold",
            "single_precision_histogram",
            "debug_synchronize",
            "extmem_single_page",
            "opt_dense_col",
        ),
        "The engine chooses its own layout. Leave it out.",
    ),
)
PARAMETERS = (*LACKING, *UNUSED, *IDLE)

# Keys that only estimators take, when they are found in the dict given to `train`.
MISPLACED_IN_TRAIN = (
    Refusal(("n_estimators", "num_boost_round"), "Pass num_boost_round to train itself."),
    Refusal(("early_stopping_rounds", "callbacks"), "Pass it to train itself."),
    Refusal(("missing", "feature_types", "enable_categorical"), "Pass it to Dataset."),
    Refusal(("importance_type",), "Pass it to Model.feature_importances."),
)
TRAIN_ARGUMENTS = (Removed(("feval",), "Use custom_metric."),)
CV_ARGUMENTS = (
    *TRAIN_ARGUMENTS,
    Refusal(("fpreproc",), "All folds share one table. Use boostcore.xgboost.cv instead."),
)
FIT_ARGUMENTS = (
    Removed(
        ("early_stopping_rounds", "eval_metric", "callbacks"),
        "Pass it to the constructor or set_params.",
    ),
)
PREDICT_ARGUMENTS = (Removed(("ntree_limit",), "Use iteration_range.", (0,)),)
