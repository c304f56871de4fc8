# Written by `python tools/write_stubs.py` from the declarations of the parameters.

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal
import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike

import boostcore
from boostcore.dask import estimators
from boostcore.dask.team import WorkerLostError as WorkerLostError

__all__ = ["WorkerLostError", "XGBClassifier", "XGBRegressor"]

class XGBClassifier(estimators.XGBClassifier, boostcore.XGBClassifier):
    """`boostcore.XGBClassifier` for a Dask cluster, with the same parameters and the same model.

    ``n_jobs`` counts threads on each worker, and by default is the worker's own number.
    """
    def __init__(
        self,
        objective: Literal[
            "reg:squarederror",
            "reg:squaredlogerror",
            "reg:pseudohubererror",
            "reg:absoluteerror",
            "reg:quantileerror",
            "count:poisson",
            "reg:gamma",
            "reg:tweedie",
            "survival:cox",
            "survival:aft",
            "binary:logistic",
            "binary:logitraw",
            "reg:logistic",
            "binary:hinge",
            "multi:softprob",
            "multi:softmax",
            "rank:ndcg",
            "rank:map",
            "rank:pairwise",
        ]
        | Callable[..., Any]
        | None = "binary:logistic",
        *,
        num_class: int | np.integer[Any] | None = None,
        booster: Literal["gbtree", "gblinear", "dart"] | None = "gbtree",
        learning_rate: float | np.number[Any] | None = None,
        base_score: float | ArrayLike | np.number[Any] | None = None,
        scale_pos_weight: float | np.number[Any] | None = 1.0,
        eval_metric: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
        disable_default_eval_metric: bool | Literal[0, 1] | None = False,
        max_depth: int | np.integer[Any] | None = 6,
        max_leaves: int | np.integer[Any] | None = 0,
        grow_policy: Literal["depthwise", "lossguide"] | None = "depthwise",
        tree_method: Literal["auto", "hist", "exact", "approx"] | None = "auto",
        proposal: Literal["global", "local"] | None = "global",
        max_bin: int | np.integer[Any] | None = 256,
        max_cat_to_onehot: int | np.integer[Any] | None = 4,
        max_cat_threshold: int | np.integer[Any] | None = 64,
        num_parallel_tree: int | np.integer[Any] | None = 1,
        multi_strategy: Literal["one_output_per_tree", "multi_output_tree"]
        | None = "one_output_per_tree",
        monotone_constraints: str | ArrayLike | Mapping[Any, int] | None = None,
        interaction_constraints: str | Iterable[Iterable[int | str]] | None = None,
        reg_lambda: float | np.number[Any] | None = None,
        reg_alpha: float | np.number[Any] | None = 0.0,
        gamma: float | np.number[Any] | None = 0.0,
        min_child_weight: float | np.number[Any] | None = 1.0,
        max_delta_step: float | np.number[Any] | None = None,
        subsample: float | np.number[Any] | None = 1.0,
        sampling_method: Literal["uniform", "gradient_based"] | None = "uniform",
        colsample_bytree: float | np.number[Any] | None = 1.0,
        colsample_bylevel: float | np.number[Any] | None = 1.0,
        colsample_bynode: float | np.number[Any] | None = 1.0,
        feature_weights: ArrayLike | None = None,
        random_state: int | RandomState | Generator | np.integer[Any] | None = 0,
        rate_drop: float | np.number[Any] | None = 0.0,
        one_drop: bool | Literal[0, 1] | None = False,
        skip_drop: float | np.number[Any] | None = 0.0,
        sample_type: Literal["uniform", "weighted"] | None = "uniform",
        normalize_type: Literal["tree", "forest"] | None = "tree",
        feature_selector: Literal["cyclic", "shuffle", "random", "thrifty", "greedy"]
        | None = "cyclic",
        top_k: int | np.integer[Any] | None = 0,
        updater: Literal["coord_descent", "shotgun"] | None = None,
        tolerance: float | np.number[Any] | None = 0.0,
        n_jobs: int | np.integer[Any] | None = None,
        verbosity: int | np.integer[Any] | None = 1,
        device: str | None = "cpu",
        n_estimators: int | np.integer[Any] | None = 100,
        early_stopping_rounds: int | np.integer[Any] | None = None,
        callbacks: Sequence[Any] | None = None,
        missing: float | np.number[Any] | None = ...,
        feature_types: str | Sequence[str] | None = None,
        enable_categorical: bool | Literal[0, 1] | None = True,
        validate_parameters: bool | Literal[0, 1] | None = True,
        importance_type: Literal["weight", "gain", "cover", "total_gain", "total_cover"]
        | None = None,
        eta: float | np.number[Any] | None = None,
        alpha: float | np.number[Any] | None = None,
        min_split_loss: float | np.number[Any] | None = None,
        seed: int | RandomState | Generator | np.integer[Any] | None = None,
        nthread: int | np.integer[Any] | None = None,
        process_type: Literal["default"] | None = None,
        lambdarank_unbiased: Literal[False] | None = None,
    ) -> None: ...

class XGBRegressor(estimators.XGBRegressor, boostcore.XGBRegressor):
    """`boostcore.XGBRegressor` for a Dask cluster, with the same parameters and the same model.

    ``n_jobs`` counts threads on each worker, and by default is the worker's own number.
    """
    def __init__(
        self,
        objective: Literal[
            "reg:squarederror",
            "reg:squaredlogerror",
            "reg:pseudohubererror",
            "reg:absoluteerror",
            "reg:quantileerror",
            "count:poisson",
            "reg:gamma",
            "reg:tweedie",
            "survival:cox",
            "survival:aft",
            "binary:logistic",
            "binary:logitraw",
            "reg:logistic",
            "binary:hinge",
            "multi:softprob",
            "multi:softmax",
            "rank:ndcg",
            "rank:map",
            "rank:pairwise",
        ]
        | Callable[..., Any]
        | None = "reg:squarederror",
        *,
        quantile_alpha: float | ArrayLike | np.number[Any] | None = None,
        huber_slope: float | np.number[Any] | None = 1.0,
        tweedie_variance_power: float | np.number[Any] | None = 1.5,
        aft_loss_distribution: Literal["normal", "logistic", "extreme"] | None = "normal",
        aft_loss_distribution_scale: float | np.number[Any] | None = 1.0,
        booster: Literal["gbtree", "gblinear", "dart"] | None = "gbtree",
        learning_rate: float | np.number[Any] | None = None,
        base_score: float | ArrayLike | np.number[Any] | None = None,
        scale_pos_weight: float | np.number[Any] | None = 1.0,
        eval_metric: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
        disable_default_eval_metric: bool | Literal[0, 1] | None = False,
        max_depth: int | np.integer[Any] | None = 6,
        max_leaves: int | np.integer[Any] | None = 0,
        grow_policy: Literal["depthwise", "lossguide"] | None = "depthwise",
        tree_method: Literal["auto", "hist", "exact", "approx"] | None = "auto",
        proposal: Literal["global", "local"] | None = "global",
        max_bin: int | np.integer[Any] | None = 256,
        max_cat_to_onehot: int | np.integer[Any] | None = 4,
        max_cat_threshold: int | np.integer[Any] | None = 64,
        num_parallel_tree: int | np.integer[Any] | None = 1,
        multi_strategy: Literal["one_output_per_tree", "multi_output_tree"]
        | None = "one_output_per_tree",
        monotone_constraints: str | ArrayLike | Mapping[Any, int] | None = None,
        interaction_constraints: str | Iterable[Iterable[int | str]] | None = None,
        reg_lambda: float | np.number[Any] | None = None,
        reg_alpha: float | np.number[Any] | None = 0.0,
        gamma: float | np.number[Any] | None = 0.0,
        min_child_weight: float | np.number[Any] | None = 1.0,
        max_delta_step: float | np.number[Any] | None = None,
        subsample: float | np.number[Any] | None = 1.0,
        sampling_method: Literal["uniform", "gradient_based"] | None = "uniform",
        colsample_bytree: float | np.number[Any] | None = 1.0,
        colsample_bylevel: float | np.number[Any] | None = 1.0,
        colsample_bynode: float | np.number[Any] | None = 1.0,
        feature_weights: ArrayLike | None = None,
        random_state: int | RandomState | Generator | np.integer[Any] | None = 0,
        rate_drop: float | np.number[Any] | None = 0.0,
        one_drop: bool | Literal[0, 1] | None = False,
        skip_drop: float | np.number[Any] | None = 0.0,
        sample_type: Literal["uniform", "weighted"] | None = "uniform",
        normalize_type: Literal["tree", "forest"] | None = "tree",
        feature_selector: Literal["cyclic", "shuffle", "random", "thrifty", "greedy"]
        | None = "cyclic",
        top_k: int | np.integer[Any] | None = 0,
        updater: Literal["coord_descent", "shotgun"] | None = None,
        tolerance: float | np.number[Any] | None = 0.0,
        n_jobs: int | np.integer[Any] | None = None,
        verbosity: int | np.integer[Any] | None = 1,
        device: str | None = "cpu",
        n_estimators: int | np.integer[Any] | None = 100,
        early_stopping_rounds: int | np.integer[Any] | None = None,
        callbacks: Sequence[Any] | None = None,
        missing: float | np.number[Any] | None = ...,
        feature_types: str | Sequence[str] | None = None,
        enable_categorical: bool | Literal[0, 1] | None = True,
        validate_parameters: bool | Literal[0, 1] | None = True,
        importance_type: Literal["weight", "gain", "cover", "total_gain", "total_cover"]
        | None = None,
        eta: float | np.number[Any] | None = None,
        alpha: float | np.number[Any] | None = None,
        min_split_loss: float | np.number[Any] | None = None,
        seed: int | RandomState | Generator | np.integer[Any] | None = None,
        nthread: int | np.integer[Any] | None = None,
        process_type: Literal["default"] | None = None,
        lambdarank_unbiased: Literal[False] | None = None,
    ) -> None: ...
