"""What an error proposes in place of an unknown name.

A name of another library is translated by its meaning. Any other gets a hint only if it is a slip
of the keyboard away from a known one, since lambda_l1 looks like lambda and means something else.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

Synonyms = Sequence[str]

# Each entry lists names of one meaning, in boostcore, XGBoost, LightGBM, CatBoost or scikit-learn.
# alpha is in none, since it is a penalty in some estimators and a quantile in others.
PARAMETERS: Synonyms = (
    "n_estimators num_boost_round num_round num_rounds nrounds num_iterations num_iteration "
    "iterations n_iter max_iter num_trees num_tree num_estimators",
    "learning_rate eta shrinkage_rate learn_rate",
    "max_depth depth",
    "max_leaves max_leaf_nodes num_leaves num_leaf max_leaf",
    "reg_alpha lambda_l1 l1_regularization l1",
    "reg_lambda l2 lambda lambda_l2 l2_regularization l2_leaf_reg",
    "gamma min_split_loss min_split_gain min_gain_to_split",
    "min_child_weight min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian min_hessian",
    "min_samples_leaf min_leaf_size min_child_samples min_data_in_leaf min_data_per_leaf min_data",
    "max_delta_step max_tree_output max_leaf_output",
    "subsample row_share bagging_fraction sub_row",
    "colsample_bytree feature_fraction sub_feature",
    "colsample_bylevel rsm",
    "colsample_bynode column_share max_features feature_fraction_bynode sub_feature_bynode",
    "max_bin max_bins border_count",
    "max_cat_to_onehot one_hot_max_size",
    "categorical_features categorical_feature categorical_column cat_features cat_feature",
    "monotone_constraints monotonic_cst monotone_constraint",
    "interaction_constraints interaction_cst",
    "rate_drop drop_rate",
    "booster boosting",
    "objective loss loss_function application",
    "tweedie_variance_power tweedie_power",
    "quantile_alpha quantile",
    "num_class num_classes classes_count",
    "eval_metric metric metrics",
    "early_stopping_rounds early_stopping_round n_iter_no_change od_wait",
    "validation_fraction validation_share eval_fraction",
    "time_ordered has_time",
    "time_limit time_budget max_time",
    "random_state seed random_seed",
    "n_jobs nthread nthreads num_threads num_thread thread_count",
    "verbosity verbose",
    "verbose_eval verbose",
    "sample_weight weight",
    "base_margin init_score baseline",
    "eval_set evals valid_sets",
    "sample_weight_eval_set eval_sample_weight",
    "base_margin_eval_set eval_init_score",
    "xgb_model init_model",
    "obj fobj",
    "output_margin raw_score",
)
CHOICES: Synonyms = (
    "reg:squarederror squared_error regression regression_l2 l2 mse rmse ls least_squares",
    "reg:absoluteerror absolute_error regression_l1 l1 mae lad least_absolute_deviation",
    "reg:quantileerror quantile",
    "count:poisson poisson",
    "reg:gamma gamma",
    "reg:tweedie tweedie",
    "binary:logistic binary",
    "multi:softprob multiclass softmax",
    "log_loss deviance",
    "rank:ndcg lambdarank",
    "survival:cox cox",
    "gbtree gbdt",
    "weight split",
)
METRICS: Synonyms = (
    "rmse l2_root root_mean_squared_error",
    "rmsle root_mean_squared_log_error",
    "mae l1 mean_absolute_error",
    "mape mean_absolute_percentage_error",
    "logloss binary_logloss binary cross_entropy",
    "error binary_error",
    "mlogloss multi_logloss multiclass",
    "merror multi_error",
    "auc roc_auc",
    "aucpr prauc average_precision",
    "map mean_average_precision",
    "poisson-nloglik poisson",
    "gamma-nloglik gamma",
    "tweedie-nloglik tweedie",
    # These are a letter away from the name of another measure.
    *("mse", "msle", "smape", "wmape", "mpe", "rmspe", "mase", "rae", "rse", "mad", "dcg", "mrr"),
    *("acc", "mcc", "pr", "ap"),
)


def suggest(word: str, known: Iterable[str], synonyms: Synonyms = ()) -> str:
    """Return a sentence, after a space, that proposes the known word that is meant; or nothing."""
    meant = find_meant(word, known, synonyms)
    return "" if meant is None else f" Did you mean {meant!r}?"


def find_meant(word: str, known: Iterable[str], synonyms: Synonyms = ()) -> str | None:
    """Return the known word that has this word's meaning, or of which it is a misspelling."""
    known, groups = list(known), [entry.split() for entry in synonyms]
    candidates = [*known, *(name for group in groups for name in group)]
    distances = {name: _distance(word, name) for name in candidates}
    least = min((it for it in distances.values() if it is not None), default=-1)
    nearest = [name for name, distance in distances.items() if distance == least]
    meant = {name for name in nearest if name in known}
    if not meant:
        translations = (next((it for it in group if it in known), None) for group in groups)
        pairs = zip(translations, groups, strict=True)
        meant = {ours for ours, group in pairs if ours and not set(group).isdisjoint(nearest)}
    # Of equally near words, the one that begins alike is the likelier.
    return max(sorted(meant), key=lambda name: name[:1] == word[:1], default=None)


def _distance(first: str, second: str) -> int | None:
    """Count the letters that only one word has, or return None if that is more than a slip."""
    first, second = (re.sub(r"[\W_]", "", word.casefold()) for word in (first, second))
    if set(filter(str.isdigit, first)) != set(filter(str.isdigit, second)):
        return None
    total = len(first) + len(second)
    # A letter too many or too few counts as one. A wrong one counts as two, and so does a swap.
    most = 1 if total < 8 else 2
    if abs(len(first) - len(second)) > 1:
        return None
    shared = sum(block.size for block in SequenceMatcher(None, first, second).get_matching_blocks())
    return total - 2 * shared if total - 2 * shared <= most else None
