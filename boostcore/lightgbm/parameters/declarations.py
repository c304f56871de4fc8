"""Every parameter of LightGBM 4.7, with its default and its aliases."""

from typing import Any

from boostcore.common.messages import Refusal
from boostcore.lightgbm.parameters.domains import Groups, Keyword, ListOf, Text
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import (
    NON_NEGATIVE,
    POSITIVE,
    SHARE,
    Domain,
    Flag,
    Integer,
    Interval,
)

TEXT, FLAG, INTEGER, NUMBER = Text(), Flag(), Integer(), Interval()
COUNT, CHANCE, NUMBERS = Integer(1), Interval(0, 1), ListOf(NUMBER)
SEED = Integer(-(2**63), 2**64)
_HINT = "A hint on how to compute, which changes nothing here."
_LACKING = "Not supported."
_UNUSED = "It serves a feature that is not supported."


def _declare(names: str, domain: Domain, default: Any, summary: str) -> Parameter:
    """Take the main name and then the aliases, of which the shortest has precedence."""
    name, *aliases = names.split()
    aliases.sort(key=lambda alias: (len(alias), alias))
    return Parameter(name, domain, default, summary, tuple(aliases))


# Those that a model file records, in its order.
SAVED = (
    _declare(
        "boosting boosting_type boost",
        Keyword("boosting type", "gbdt gbrt", "dart", "goss", "rf random_forest"),
        "gbdt",
        "Plain boosting, boosting with dropout or with one-side sampling, or a random forest.",
    ),
    _declare(
        "objective objective_type app application loss",
        TEXT,
        "regression",
        "The loss, by name or as a function.",
    ),
    _declare(
        "metric metrics metric_types",
        ListOf(TEXT),
        (),
        "The scores of the validation sets. By default, that of the loss.",
    ),
    _declare(
        "tree_learner tree tree_type tree_learner_type",
        Keyword(
            "tree learner type",
            "serial",
            "feature feature_parallel",
            "data data_parallel",
            "voting voting_parallel",
        ),
        "serial",
        _HINT,
    ),
    _declare(
        "device_type device",
        Keyword("device type", "cpu", "gpu", "cuda"),
        "cpu",
        "Training always runs on the CPU.",
    ),
    _declare(
        "data_sample_strategy",
        Keyword("sample strategy", "bagging", "goss"),
        "bagging",
        "Whether rows are drawn at random, or by the size of their gradients.",
    ),
    _declare(
        "data train train_data train_data_file data_filename",
        TEXT,
        "",
        "It has no effect in Python.",
    ),
    _declare(
        "valid test valid_data valid_data_file test_data test_data_file valid_filenames",
        ListOf(TEXT),
        (),
        "It has no effect in Python.",
    ),
    _declare(
        "num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds nrounds "
        "num_boost_round n_estimators max_iter",
        Integer(0),
        100,
        "The most rounds.",
    ),
    _declare(
        "learning_rate shrinkage_rate eta", POSITIVE, 0.1, "The factor on each tree's values."
    ),
    _declare(
        "num_leaves num_leaf max_leaves max_leaf max_leaf_nodes",
        Integer(2, 131072),
        31,
        "The most leaves in a tree.",
    ),
    _declare(
        "num_threads num_thread nthread nthreads n_jobs",
        INTEGER,
        0,
        "The most threads; 0 or less uses all.",
    ),
    _declare(
        "seed random_seed random_state", SEED, 0, "The source of all the seeds that are not given."
    ),
    _declare("deterministic", FLAG, False, "Training is always deterministic."),
    _declare("force_col_wise", FLAG, False, _HINT),
    _declare("force_row_wise", FLAG, False, _HINT),
    _declare("histogram_pool_size hist_pool_size", NUMBER, -1.0, _HINT),
    _declare("max_depth", INTEGER, -1, "The most levels of splits; 0 or less sets no limit."),
    _declare(
        "min_data_in_leaf min_data_per_leaf min_data min_child_samples min_samples_leaf",
        Integer(0),
        20,
        "The fewest rows in a leaf.",
    ),
    _declare(
        "min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian min_hessian "
        "min_child_weight",
        NON_NEGATIVE,
        0.001,
        "The least sum of hessians in a leaf.",
    ),
    _declare(
        "bagging_fraction sub_row subsample bagging",
        SHARE,
        1.0,
        "The share of rows in a sample, if bagging_freq is above 0.",
    ),
    _declare(
        "pos_bagging_fraction pos_sub_row pos_subsample pos_bagging",
        SHARE,
        1.0,
        "The share of the positive rows in a sample, under the binary loss.",
    ),
    _declare(
        "neg_bagging_fraction neg_sub_row neg_subsample neg_bagging",
        SHARE,
        1.0,
        "That share for its negative class.",
    ),
    _declare(
        "bagging_freq subsample_freq",
        INTEGER,
        0,
        "The rounds that a sample of rows serves; 0 uses all rows.",
    ),
    _declare("bagging_seed bagging_fraction_seed", SEED, 3, "The seed of the samples of rows."),
    _declare("bagging_by_query", FLAG, False, "Whether a sample holds whole queries."),
    _declare(
        "feature_fraction sub_feature colsample_bytree",
        SHARE,
        1.0,
        "The share of features that a tree draws.",
    ),
    _declare(
        "feature_fraction_bynode sub_feature_bynode colsample_bynode",
        SHARE,
        1.0,
        "The share of a tree's features that a node draws.",
    ),
    _declare("feature_fraction_seed", SEED, 2, "The seed of the draws of features."),
    _declare(
        "extra_trees extra_tree",
        FLAG,
        False,
        "Whether a node tries one random threshold of each feature.",
    ),
    _declare("extra_seed", SEED, 6, "The seed of those thresholds."),
    _declare(
        "early_stopping_round early_stopping_rounds early_stopping n_iter_no_change",
        INTEGER,
        0,
        "Stop after this many rounds without a better score; 0 never stops.",
    ),
    _declare(
        "early_stopping_min_delta", NON_NEGATIVE, 0.0, "The least change that counts as better."
    ),
    _declare(
        "first_metric_only", FLAG, False, "Whether early stopping watches the first metric alone."
    ),
    _declare(
        "max_delta_step max_tree_output max_leaf_output",
        NUMBER,
        0.0,
        "The largest leaf value before the learning rate; 0 or less sets no limit.",
    ),
    _declare(
        "lambda_l1 reg_alpha l1_regularization", NON_NEGATIVE, 0.0, "The L1 penalty on leaf values."
    ),
    _declare(
        "lambda_l2 reg_lambda lambda l2_regularization",
        NON_NEGATIVE,
        0.0,
        "The L2 penalty on leaf values.",
    ),
    _declare("linear_lambda", NON_NEGATIVE, 0.0, _UNUSED),
    _declare("min_gain_to_split min_split_gain", NON_NEGATIVE, 0.0, "The least gain of a split."),
    _declare("drop_rate rate_drop", CHANCE, 0.1, "The chance that DART drops a round."),
    _declare(
        "max_drop", INTEGER, 50, "The most rounds that it drops at once; 0 or less sets no limit."
    ),
    _declare("skip_drop", CHANCE, 0.5, "The chance that it drops none."),
    _declare("xgboost_dart_mode", FLAG, False, "Whether it weighs new trees as XGBoost does."),
    _declare("uniform_drop", FLAG, False, "Whether it drops light and heavy rounds alike."),
    _declare("drop_seed", SEED, 4, "The seed of its draws."),
    _declare(
        "top_rate", CHANCE, 0.2, "The share of rows that GOSS keeps for their large gradients."
    ),
    _declare("other_rate", CHANCE, 0.1, "The share that it draws from the rest."),
    _declare(
        "min_data_per_group",
        COUNT,
        100,
        "The fewest rows between two cuts of the ranked categories.",
    ),
    _declare("max_cat_threshold", COUNT, 32, "The most categories that a split lists."),
    _declare("cat_l2", NON_NEGATIVE, 10.0, "What a split of ranked categories adds to lambda_l2."),
    _declare(
        "cat_smooth",
        NON_NEGATIVE,
        10.0,
        "What is added to a category's hessians when it is ranked.",
    ),
    _declare(
        "max_cat_to_onehot", COUNT, 4, "A feature with fewer categories splits off one at a time."
    ),
    _declare("top_k topk", COUNT, 20, _HINT),
    _declare(
        "monotone_constraints mc monotone_constraint monotonic_cst",
        ListOf(Integer(-1, 1)),
        (),
        "For each feature, 1 if predictions may only rise with it, -1 if only fall, otherwise 0.",
    ),
    _declare(
        "monotone_constraints_method monotone_constraining_method mc_method",
        Keyword("monotone constraints method", "basic", "intermediate", "advanced"),
        "basic",
        "How the bounds of leaves are found.",
    ),
    _declare(
        "monotone_penalty monotone_splits_penalty ms_penalty mc_penalty",
        NON_NEGATIVE,
        0.0,
        "The depth down to which constrained features are kept out of splits.",
    ),
    _declare(
        "feature_contri feature_contrib fc fp feature_penalty",
        NUMBERS,
        (),
        "A factor on the gain of each feature.",
    ),
    _declare(
        "forcedsplits_filename fs forced_splits_filename forced_splits_file forced_splits",
        TEXT,
        "",
        _LACKING,
    ),
    _declare(
        "refit_decay_rate", CHANCE, 0.9, "The share of a leaf's old value that a refit keeps."
    ),
    _declare("cegb_tradeoff", NON_NEGATIVE, 1.0, _UNUSED),
    _declare("cegb_penalty_split", NON_NEGATIVE, 0.0, _LACKING),
    _declare("cegb_penalty_feature_lazy", NUMBERS, (), _LACKING),
    _declare("cegb_penalty_feature_coupled", NUMBERS, (), _LACKING),
    _declare(
        "path_smooth",
        NON_NEGATIVE,
        0.0,
        "The weight, in rows, of a parent's value in that of its child.",
    ),
    _declare(
        "interaction_constraints", Groups(), (), "The groups of features that may share a path."
    ),
    _declare(
        "verbosity verbose",
        INTEGER,
        1,
        "Below 0 shows nothing, 0 shows warnings, and 1 shows information too.",
    ),
    _declare("saved_feature_importance_type", INTEGER, 0, _HINT),
    _declare(
        "use_quantized_grad",
        FLAG,
        False,
        "Gradients are always summed as integers, as finely as they need.",
    ),
    _declare("num_grad_quant_bins", INTEGER, 4, _HINT),
    _declare("quant_train_renew_leaf", FLAG, False, "Leaf values always have full precision."),
    _declare("stochastic_rounding", FLAG, True, _HINT),
    _declare("linear_tree linear_trees", FLAG, False, _LACKING),
    _declare("max_bin max_bins", Integer(2), 255, "The most bins of a feature."),
    _declare("max_bin_by_feature", ListOf(Integer(2)), (), "That limit for each feature."),
    _declare("min_data_in_bin", COUNT, 3, "The fewest rows in a bin."),
    _declare(
        "bin_construct_sample_cnt subsample_for_bin",
        COUNT,
        200000,
        "The rows that the bin edges of a larger table come from.",
    ),
    _declare("data_random_seed data_seed", SEED, 1, _HINT),
    _declare("is_enable_sparse is_sparse enable_sparse sparse", FLAG, True, _HINT),
    _declare("enable_bundle is_enable_bundle bundle", FLAG, True, _HINT),
    _declare("use_missing", FLAG, True, "False reads a missing value as 0."),
    _declare("zero_as_missing", FLAG, False, "Whether 0 is a missing value."),
    _declare(
        "feature_pre_filter",
        FLAG,
        True,
        "Whether to drop the features that min_data_in_leaf keeps from splitting.",
    ),
    _declare("pre_partition is_pre_partition", FLAG, False, _HINT),
    _declare("two_round two_round_loading use_two_round_loading", FLAG, False, _HINT),
    _declare(
        "header has_header", FLAG, False, "Whether a text file's first line names its columns."
    ),
    _declare(
        "label_column label",
        TEXT,
        "",
        "The column of a text file that holds the labels; by default the first.",
    ),
    _declare("weight_column weight", TEXT, "", "The column that holds the weights."),
    _declare(
        "group_column group group_id query_column query query_id",
        TEXT,
        "",
        "The column that holds each row's query.",
    ),
    _declare(
        "ignore_column ignore_feature blacklist", TEXT, "", "The columns that no tree may use."
    ),
    _declare(
        "categorical_feature cat_feature categorical_column cat_column categorical_features",
        TEXT,
        "",
        "The columns that hold categories, by number, or by name after 'name:'.",
    ),
    _declare("forcedbins_filename", TEXT, "", _LACKING),
    _declare("precise_float_parser", FLAG, False, "Numbers are always read exactly."),
    _declare("parser_config_file", TEXT, "", _LACKING),
    _declare("objective_seed", SEED, 5, "The seed of the rank_xendcg loss."),
    _declare("num_class num_classes", COUNT, 1, "The number of classes of a multiclass loss."),
    _declare(
        "is_unbalance unbalance unbalanced_sets",
        FLAG,
        False,
        "Whether the rarer of two classes is weighted up to the other.",
    ),
    _declare("scale_pos_weight", POSITIVE, 1.0, "The weight of the positive class."),
    _declare("sigmoid", POSITIVE, 1.0, "The factor on a score before the logistic function."),
    _declare(
        "boost_from_average",
        FLAG,
        True,
        "Whether training starts from the best constant, and not from 0.",
    ),
    _declare("reg_sqrt", FLAG, False, "Whether the square roots of the labels are fitted."),
    _declare("alpha", POSITIVE, 0.9, "The quantile, or the width of Huber's loss."),
    _declare("fair_c", POSITIVE, 1.0, "The width of the fair loss."),
    _declare("poisson_max_delta_step", POSITIVE, 0.7, "What damps the steps of the Poisson loss."),
    _declare(
        "tweedie_variance_power",
        Interval(1, 2, "left"),
        1.5,
        "1 is Poisson's variance, and 2 would be gamma's.",
    ),
    _declare(
        "lambdarank_truncation_level",
        COUNT,
        30,
        "The top rows of a query that are paired with all others.",
    ),
    _declare("lambdarank_norm", FLAG, True, "Whether the gradients of each query are normalised."),
    _declare(
        "label_gain",
        NUMBERS,
        (),
        "The gain of each relevance label; by default 0, 1, 3, 7 and so on.",
    ),
    _declare(
        "lambdarank_position_bias_regularization",
        NON_NEGATIVE,
        0.0,
        "The penalty on the biases of positions.",
    ),
    _declare(
        "eval_at ndcg_eval_at ndcg_at map_eval_at map_at",
        ListOf(COUNT),
        (),
        "The depths of ndcg and map; by default 1 to 5.",
    ),
    _declare(
        "multi_error_top_k",
        COUNT,
        1,
        "The top classes among which multi_error looks for the true one.",
    ),
    _declare(
        "auc_mu_weights",
        NUMBERS,
        (),
        "The cost of each confusion of classes in auc_mu, row by row.",
    ),
    _declare("num_machines num_machine", COUNT, 1, _LACKING),
    _declare("local_listen_port local_port port", COUNT, 12400, _UNUSED),
    _declare("time_out", COUNT, 120, _UNUSED),
    _declare("machine_list_filename machine_list_file machine_list mlist", TEXT, "", _UNUSED),
    _declare("machines workers nodes", TEXT, "", _LACKING),
    _declare("gpu_platform_id", INTEGER, -1, _HINT),
    _declare("gpu_device_id", INTEGER, -1, _HINT),
    _declare("gpu_device_id_list", TEXT, "", _HINT),
    _declare("gpu_use_dp", FLAG, False, _HINT),
    _declare("num_gpu", COUNT, 1, _HINT),
)
PREDICTION = (
    _declare(
        "predict_disable_shape_check",
        FLAG,
        False,
        "Whether a table may have more columns than the model, or fewer.",
    ),
    _declare(
        "pred_early_stop",
        FLAG,
        False,
        "Whether a row skips the later trees once its class is clear.",
    ),
    _declare("pred_early_stop_freq", COUNT, 10, "The rounds between two such checks."),
    _declare(
        "pred_early_stop_margin", NON_NEGATIVE, 10.0, "The lead in score that makes a class clear."
    ),
)
# Only LightGBM's command-line program reads these, and its Python package lets them pass.
COMMAND_LINE = tuple(
    _declare(names, TEXT, "", "It has no effect in Python.")
    for names in (
        "config config_file",
        "task task_type",
        "input_model model_input model_in",
        "output_model model_output model_out",
        "snapshot_freq save_period",
        "save_binary is_save_binary is_save_binary_file",
        "start_iteration_predict",
        "num_iteration_predict",
        "predict_raw_score is_predict_raw_score predict_rawscore raw_score",
        "predict_leaf_index is_predict_leaf_index leaf_index",
        "predict_contrib is_predict_contrib contrib",
        "output_result predict_result prediction_result predict_name prediction_name pred_name "
        "name_pred",
        "convert_model_language",
        "convert_model convert_model_file",
        "metric_freq output_freq",
        "is_provide_training_metric training_metric is_training_metric train_metric",
    )
)
PARAMETERS = ParameterTable((*SAVED, *PREDICTION, *COMMAND_LINE))

# What LightGBM acts on and we lack. A parameter's default is always let through.
REFUSALS = (
    Refusal(("linear_tree",), "Leaves hold constants. Leave it out, and use more rounds."),
    Refusal(
        ("cegb_penalty_split", "cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
        "Use min_gain_to_split to penalise splits, or feature_contri to penalise features.",
    ),
    Refusal(("forcedsplits_filename",), "Train a model for each side of the split instead."),
    Refusal(
        ("forcedbins_filename",), "Cut the column at those edges first, as numpy.digitize does."
    ),
    Refusal(("monotone_constraints_method",), "Use 'basic', which keeps the same constraints."),
    Refusal(("parser_config_file",), "Read the file into an array or a data frame first."),
    Refusal(("num_machines", "machines"), "To train on several machines, use boostcore.dask."),
)
