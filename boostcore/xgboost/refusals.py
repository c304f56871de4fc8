"""XGBoost's parameters and arguments that boostcore does not take, each with what to do instead."""

from boostcore.common.messages import Refusal
from boostcore.xgboost import parameters

PARAMETERS = (
    Refusal(("tolerance",), "Stop the linear booster with early_stopping_rounds.", (0,)),
    Refusal(("lambda_bias",), "The linear booster's bias has no penalty. Leave it out.", (0,)),
    Refusal(("device",), "boostcore runs on the CPU. Set its threads with n_jobs.", ("cpu",)),
    Refusal(
        ("gpu_id", "predictor", "use_rmm", "fail_on_invalid_gpu_id"),
        "boostcore runs on the CPU. Set its threads with n_jobs.",
        (-1, False, "auto", "cpu_predictor"),
    ),
    Refusal(
        ("process_type", "refresh_leaf"),
        "Choose how trees are grown with tree_method.",
        ("default", 1),
    ),
    Refusal(("num_target",), "The number of targets is read from y. Leave it out.", (1,)),
    Refusal(("feature_weights",), "Features are drawn uniformly. Use colsample_bytree."),
    Refusal(("expectile_alpha",), "Use quantile_alpha, with reg:quantileerror."),
    Refusal(
        ("lambdarank_unbiased", "lambdarank_bias_norm"),
        "Position bias is not estimated. Correct the labels for it beforehand.",
        (False,),
    ),
    Refusal(("validate_parameters",), "Parameters are always checked. Leave it out.", (True,)),
    Refusal(("use_label_encoder",), "Labels of any type work as they are.", (False, True)),
    Refusal(("seed_per_iteration",), "Draws always depend on the seed and the round.", (True,)),
    Refusal(("silent",), "Use verbosity."),
    Refusal(("sketch_eps",), "Use max_bin."),
    Refusal(
        ("max_cached_hist_node", "sparse_threshold", "single_precision_histogram"),
        "The engine chooses its own layout. Leave it out.",
    ),
    Refusal(("class_weight",), "Use scale_pos_weight, or weights for the rows."),
    Refusal(("num_leaves",), "Use max_leaves, with grow_policy='lossguide'."),
)

# For the estimators that do not declare them.
OF_OTHER_ESTIMATORS = tuple(
    Refusal(tuple(it.name for it in group), f"It belongs to an objective of {estimator}.")
    for estimator, group in (
        ("XGBRegressor", parameters.REGRESSION),
        ("XGBRanker", parameters.RANKING),
    )
)

# Keys that only estimators take, when they are found in the dict given to `train`.
MISPLACED_IN_TRAIN = (
    Refusal(("n_estimators", "num_boost_round"), "Pass num_boost_round to train itself."),
    Refusal(("early_stopping_rounds", "callbacks"), "Pass it to train itself."),
    Refusal(("missing", "feature_types", "enable_categorical"), "Pass it to Dataset."),
    Refusal(("importance_type",), "Pass it to Model.feature_importances."),
)
TRAIN_ARGUMENTS = (Refusal(("feval",), "Use custom_metric."),)
CV_ARGUMENTS = (
    *TRAIN_ARGUMENTS,
    Refusal(("fpreproc",), "All folds share one table. Cross-validate a Pipeline instead."),
)
FIT_ARGUMENTS = (
    Refusal(
        ("early_stopping_rounds", "eval_metric", "callbacks"),
        "Pass it to the constructor or set_params.",
    ),
    *(refusal for refusal in PARAMETERS if refusal.names == ("feature_weights",)),
)
PREDICT_ARGUMENTS = (
    Refusal(
        ("validate_features",),
        "Columns are always matched by name. Pass an array to match them by position.",
        (True,),
    ),
    Refusal(("ntree_limit",), "Use iteration_range.", (0,)),
)
