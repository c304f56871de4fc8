# Written by `python tools/write_stubs.py` from the declarations of the parameters.

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal
import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike

from boostcore import callback as callback
from boostcore import dask as dask
from boostcore import interop as interop
from boostcore import lightgbm as lightgbm
from boostcore import plot as plot
from boostcore import xgboost as xgboost
from boostcore.sklearn.adaboost import AdaBoostClassifier as _AdaBoostClassifier
from boostcore.sklearn.adaboost import AdaBoostRegressor as _AdaBoostRegressor
from boostcore.estimators.boost import BoostClassifier as _BoostClassifier
from boostcore.estimators.boost import BoostRegressor as _BoostRegressor
from boostcore.data.dataset import Dataset as Dataset
from boostcore.sklearn.gradient_boosting import (
    GradientBoostingClassifier as _GradientBoostingClassifier,
)
from boostcore.sklearn.gradient_boosting import (
    GradientBoostingRegressor as _GradientBoostingRegressor,
)
from boostcore.sklearn.hist.estimators import (
    HistGradientBoostingClassifier as _HistGradientBoostingClassifier,
)
from boostcore.sklearn.hist.estimators import (
    HistGradientBoostingRegressor as _HistGradientBoostingRegressor,
)
from boostcore.lightgbm.sklearn.classifier import LGBMClassifier as _LGBMClassifier
from boostcore.lightgbm.sklearn.regressors import LGBMRanker as _LGBMRanker
from boostcore.lightgbm.sklearn.regressors import LGBMRegressor as _LGBMRegressor
from boostcore.model.model import Model as Model
from boostcore.sklearn.forest import RandomForestClassifier as _RandomForestClassifier
from boostcore.sklearn.forest import RandomForestRegressor as _RandomForestRegressor
from boostcore.xgboost.estimators import XGBClassifier as _XGBClassifier
from boostcore.xgboost.wrappers.forests import XGBRFClassifier as _XGBRFClassifier
from boostcore.xgboost.wrappers.forests import XGBRFRegressor as _XGBRFRegressor
from boostcore.xgboost.ranker import XGBRanker as _XGBRanker
from boostcore.xgboost.estimators import XGBRegressor as _XGBRegressor
from boostcore.xgboost.plain.cross_validation import cv as cv
from boostcore.dropin.alias import install as install
from boostcore.model.model import load as load
from boostcore.xgboost.plain.training import train as train

__version__: str
__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BoostClassifier",
    "BoostRegressor",
    "Dataset",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "LGBMClassifier",
    "LGBMRanker",
    "LGBMRegressor",
    "Model",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "XGBClassifier",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "cv",
    "install",
    "load",
    "train",
]

class AdaBoostClassifier(_AdaBoostClassifier):
    """An AdaBoost classifier, with scikit-learn's parameter names and defaults.

    Probabilities come from the sum of the votes, which scikit-learn divides by their total first.
    With two classes that sum is the second's log odds, or half of them under the classic algorithm.

    Parameters
    ----------
    estimator : None, or an estimator with fit and predict, default=None
        What each round fits; by default a stump for classes and a tree of depth 3 for numbers.
        A scikit-learn decision tree is grown by boostcore with its parameters, and anything
        else is cloned and fitted as given.
    n_estimators : an integer >= 1, default=50
        The most rounds. A learner that is perfect, or no better than guessing, ends them
        sooner.
    learning_rate : a finite number > 0, default=1.0
        The factor on each learner's vote.
    algorithm : one of 'SAMME', 'SAMME.R', 'classic', default='SAMME'
        Whether learners vote with a label (SAMME) or with log probabilities (SAMME.R). classic
        is for two classes, with half of SAMME's vote and by default the stump of least weighted
        error.
    tree_method : one of 'exact', 'hist', 'approx', default='exact'
        Which thresholds are tried: all of them (exact), the edges of bins made once (hist), or
        weighted quantiles taken for each tree (approx).
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a feature under hist and approx.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The seed of all draws; None takes one from NumPy's global generator.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.

    Attributes
    ----------
    model_ : Model
        The trained model. There is none if the estimator was boosted as given.
    classes_ : ndarray
        The labels, ascending and in their own type.
    estimator_weights_, estimator_errors_, normalizers_ : ndarray of shape (n_estimators,)
        Each round's vote, its weighted error, and the total Z by which it divided the new weights.
        Rounds that were not run have 0, 1 and 1.

    Examples
    --------
    >>> from boostcore import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> classifier = AdaBoostClassifier(n_estimators=3, algorithm="classic").fit(X, y)
    >>> classifier.estimator_weights_.round(4).tolist()
    [0.4236, 0.6496, 0.752]
    """

    estimator: Any
    n_estimators: int | np.integer[Any] | None
    learning_rate: float | np.number[Any] | None
    algorithm: Literal["SAMME", "SAMME.R", "classic"] | None
    tree_method: Literal["exact", "hist", "approx"] | None
    max_bin: int | np.integer[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int | np.integer[Any] | None = 50,
        learning_rate: float | np.number[Any] | None = 1.0,
        algorithm: Literal["SAMME", "SAMME.R", "classic"] | None = "SAMME",
        tree_method: Literal["exact", "hist", "approx"] | None = "exact",
        max_bin: int | np.integer[Any] | None = 256,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
        base_estimator: Literal["deprecated"] | None = None,
    ) -> None: ...

class AdaBoostRegressor(_AdaBoostRegressor):
    """AdaBoost.R2, with scikit-learn's parameter names and defaults.

    Each learner is fitted to a sample drawn by weight, and the prediction is their weighted median.

    Parameters
    ----------
    estimator : None, or an estimator with fit and predict, default=None
        What each round fits; by default a stump for classes and a tree of depth 3 for numbers.
        A scikit-learn decision tree is grown by boostcore with its parameters, and anything
        else is cloned and fitted as given.
    n_estimators : an integer >= 1, default=50
        The most rounds. A learner that is perfect, or no better than guessing, ends them
        sooner.
    learning_rate : a finite number > 0, default=1.0
        The factor on each learner's vote.
    loss : one of 'linear', 'square', 'exponential', default='linear'
        How a row's residual, as a share of the largest, becomes its loss.
    tree_method : one of 'exact', 'hist', 'approx', default='exact'
        Which thresholds are tried: all of them (exact), the edges of bins made once (hist), or
        weighted quantiles taken for each tree (approx).
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a feature under hist and approx.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The seed of all draws; None takes one from NumPy's global generator.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.

    Attributes
    ----------
    model_ : Model
        The trained model. There is none if the estimator was boosted as given.
    estimator_weights_, estimator_errors_, normalizers_ : ndarray of shape (n_estimators,)
        Each round's vote, its mean loss, and the total by which it divided the new weights. Rounds
        that were not run have 0, 1 and 1.

    Examples
    --------
    >>> from boostcore import AdaBoostRegressor
    >>> X, y = [[x] for x in range(20)], [1.0] * 10 + [5.0] * 10
    >>> AdaBoostRegressor(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    [1.0, 5.0]
    """

    estimator: Any
    n_estimators: int | np.integer[Any] | None
    learning_rate: float | np.number[Any] | None
    loss: Literal["linear", "square", "exponential"] | None
    tree_method: Literal["exact", "hist", "approx"] | None
    max_bin: int | np.integer[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int | np.integer[Any] | None = 50,
        learning_rate: float | np.number[Any] | None = 1.0,
        loss: Literal["linear", "square", "exponential"] | None = "linear",
        tree_method: Literal["exact", "hist", "approx"] | None = "exact",
        max_bin: int | np.integer[Any] | None = 256,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
        base_estimator: Literal["deprecated"] | None = None,
    ) -> None: ...

class BoostClassifier(_BoostClassifier):
    """A boosted classifier that needs no tuning.

    It holds out some rows, and by them chooses derived features, the rate, the number of rounds, a
    blend of trees and smooth members, and a temperature. Then it trains again on all rows.

    Parameters
    ----------
    n_estimators : None, or an integer >= 1, default=None
        The trees of each shape; None stops when the held-out loss no longer falls.
    learning_rate : None, or a number in (0, 1], default=None
        The factor on each tree's steps; None is lower on noisy or small data.
    max_depth : None, or an integer >= 1, default=None
        The most splits from a root to a leaf; None differs by shape, and grows with what there
        is to learn.
    min_leaf_size : None, or a finite number >= 0, default=None
        The least that a leaf holds, in rows; a row counts by its weight, and for less once its
        class is all but certain. None differs by shape.
    l2 : None, or a finite number >= 0, default=None
        The penalty on the squares of leaf values; None differs by shape.
    row_share : None, or a number in (0, 1], default=None
        The share of the rows that a tree draws; None is all.
    column_share : None, or a number in (0, 1], default=None
        The share of the features that a split chooses from; None differs by shape.
    n_shapes : an integer from 1 to 6, default=6
        The tree shapes that are blended. Fewer fit and predict faster.
    combine_columns : True or False, default=True
        Whether to try sums, products and ratios of numeric columns, and combinations of
        categorical ones.
    category_statistics : True or False, default=True
        Whether trees also see how often a category occurs, and its mean target in other rows.
    date_features : None, or True or False, default=None
        Whether dates give calendar parts, differences and a trend. None says so unless
        combine_columns and category_statistics are both False.
    text_features : None, or True or False, default=None
        Whether texts give scores of their words, their lengths and the numbers in them, where
        those help. None is as for date_features.
    smooth_members : None, or True or False, default=None
        Whether splines and small neural networks may join the blend. None says so unless
        combine_columns is False, or n_estimators or max_depth is given.
    n_folds : None, or an integer from 2 to 20, default=None
        The folds in which every row is held out once, which gives oof_prediction_. None holds
        out only as many rows as the choices need.
    validation_share : None, or a number in (0, 1), default=None
        The share of the rows that is held out to judge by; None is a fifth, and at most 30,000.
    time_ordered : None, or True or False, default=None
        Whether the rows run from the oldest to the newest, so that the latest are held out.
        None says so if they are sorted by an index or a column of dates, also in numbers such
        as 20240131.
    refit : True or False, default=True
        Whether to train again on all rows once everything is chosen.
    time_limit : None, or a finite number > 0, default=None
        The seconds after which fit keeps the best that it has. If it is reached, the model
        depends on the machine's speed.
    monotone_constraints : a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        The features with which every raw score may only rise (1) or only fall (-1).
    interaction_constraints : a list of lists of feature names or positions, or text such as '[[0,1],[2]]', default=None
        The groups of features that may meet on the way from a root to a leaf.
    categorical_features : None, or 'from_dtype', a list of names or positions, or a mask, default=None
        Columns of numbers to read as categories. Text and category columns always are.
    random_state : an integer, a RandomState or a Generator, default=0
        The seed of all draws.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    verbose : None, or True or False, default=None
        Whether to show a progress bar; None does so for a long fit in a terminal or a notebook.
    class_weight : None, or 'balanced' or a dict by label, default=None
        A factor on the weights of each class; balanced gives all the same total.
    calibrate : True or False, default=True
        Whether to scale the scores by the temperature that suits the held-out rows.
    callbacks : a list of instances of boostcore.callback.TrainingCallback, default=None
        Objects that are called before and after each round.

    Attributes
    ----------
    model_ : Model
    chosen_ : dict
        What ``fit`` found in the rows and what it chose. Its ``summary`` says so in plain words,
        and ``docs/defaults.md`` lists the other keys.
    oof_prediction_ : ndarray
        Only with ``n_folds``: what ``predict_proba`` gives for each training row, from the fold
        that held it out. It is NaN where none could, as for a class of one row.

    Examples
    --------
    >>> from boostcore import BoostClassifier
    >>> X = [[day, "sun" if day % 3 else "rain"] for day in range(60)]
    >>> y = ["walk" if weather == "sun" else "bus" for _, weather in X]
    >>> BoostClassifier().fit(X, y).predict([[70, "rain"]]).tolist()
    ['bus']
    """

    n_estimators: int | np.integer[Any] | None
    learning_rate: float | np.number[Any] | None
    max_depth: int | np.integer[Any] | None
    min_leaf_size: float | np.number[Any] | None
    l2: float | np.number[Any] | None
    row_share: float | np.number[Any] | None
    column_share: float | np.number[Any] | None
    n_shapes: int | np.integer[Any] | None
    combine_columns: bool | Literal[0, 1] | None
    category_statistics: bool | Literal[0, 1] | None
    date_features: bool | Literal[0, 1] | None
    text_features: bool | Literal[0, 1] | None
    smooth_members: bool | Literal[0, 1] | None
    n_folds: int | np.integer[Any] | None
    validation_share: float | np.number[Any] | None
    time_ordered: bool | Literal[0, 1] | None
    refit: bool | Literal[0, 1] | None
    time_limit: float | np.number[Any] | None
    monotone_constraints: str | ArrayLike | Mapping[Any, int] | None
    interaction_constraints: str | Iterable[Iterable[int | str]] | None
    categorical_features: Iterable[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    verbose: bool | Literal[0, 1] | None
    class_weight: Literal["balanced"] | Mapping[Any, float] | Sequence[Mapping[Any, float]] | None
    calibrate: bool | Literal[0, 1] | None
    callbacks: Sequence[Any] | None
    def __init__(
        self,
        *,
        n_estimators: int | np.integer[Any] | None = None,
        learning_rate: float | np.number[Any] | None = None,
        max_depth: int | np.integer[Any] | None = None,
        min_leaf_size: float | np.number[Any] | None = None,
        l2: float | np.number[Any] | None = None,
        row_share: float | np.number[Any] | None = None,
        column_share: float | np.number[Any] | None = None,
        n_shapes: int | np.integer[Any] | None = 6,
        combine_columns: bool | Literal[0, 1] | None = True,
        category_statistics: bool | Literal[0, 1] | None = True,
        date_features: bool | Literal[0, 1] | None = None,
        text_features: bool | Literal[0, 1] | None = None,
        smooth_members: bool | Literal[0, 1] | None = None,
        n_folds: int | np.integer[Any] | None = None,
        validation_share: float | np.number[Any] | None = None,
        time_ordered: bool | Literal[0, 1] | None = None,
        refit: bool | Literal[0, 1] | None = True,
        time_limit: float | np.number[Any] | None = None,
        monotone_constraints: str | ArrayLike | Mapping[Any, int] | None = None,
        interaction_constraints: str | Iterable[Iterable[int | str]] | None = None,
        categorical_features: Iterable[Any] | None = None,
        random_state: int | RandomState | Generator | np.integer[Any] | None = 0,
        n_jobs: int | np.integer[Any] | None = None,
        verbose: bool | Literal[0, 1] | None = None,
        class_weight: Literal["balanced"]
        | Mapping[Any, float]
        | Sequence[Mapping[Any, float]]
        | None = None,
        calibrate: bool | Literal[0, 1] | None = True,
        callbacks: Sequence[Any] | None = None,
        seed: int | RandomState | Generator | np.integer[Any] | None = None,
        nthread: int | np.integer[Any] | None = None,
    ) -> None: ...

class BoostRegressor(_BoostRegressor):
    """A boosted regressor that needs no tuning, with prediction intervals.

    It holds out some rows, and by them chooses derived features, the rate, the number of rounds
    and a blend of trees and smooth members. Then it trains again on all rows.

    Parameters
    ----------
    loss : one of 'squared_error', 'absolute_error', 'huber', 'quantile', 'poisson', 'gamma', 'tweedie', default='squared_error'
        What is minimised. Huber's loss is squared up to the median absolute deviation of y, and
        linear past it.
    quantile : a number in (0, 1) or an ascending list of them, default=0.5
        The quantile that loss='quantile' predicts, or several in ascending order. Predictions
        are shifted so that this share of the held-out targets lies below them.
    tweedie_power : a number in (1, 2), default=1.5
        With loss='tweedie', the power of the mean with which the variance grows.
    n_estimators : None, or an integer >= 1, default=None
        The trees of each shape; None stops when the held-out loss no longer falls.
    learning_rate : None, or a number in (0, 1], default=None
        The factor on each tree's steps; None is lower on noisy or small data.
    max_depth : None, or an integer >= 1, default=None
        The most splits from a root to a leaf; None differs by shape, and grows with what there
        is to learn.
    min_leaf_size : None, or a finite number >= 0, default=None
        The least that a leaf holds, in rows; a row counts by its weight, and for less once its
        class is all but certain. None differs by shape.
    l2 : None, or a finite number >= 0, default=None
        The penalty on the squares of leaf values; None differs by shape.
    row_share : None, or a number in (0, 1], default=None
        The share of the rows that a tree draws; None is all.
    column_share : None, or a number in (0, 1], default=None
        The share of the features that a split chooses from; None differs by shape.
    n_shapes : an integer from 1 to 6, default=6
        The tree shapes that are blended. Fewer fit and predict faster.
    combine_columns : True or False, default=True
        Whether to try sums, products and ratios of numeric columns, and combinations of
        categorical ones.
    category_statistics : True or False, default=True
        Whether trees also see how often a category occurs, and its mean target in other rows.
    date_features : None, or True or False, default=None
        Whether dates give calendar parts, differences and a trend. None says so unless
        combine_columns and category_statistics are both False.
    text_features : None, or True or False, default=None
        Whether texts give scores of their words, their lengths and the numbers in them, where
        those help. None is as for date_features.
    smooth_members : None, or True or False, default=None
        Whether splines and small neural networks may join the blend. None says so unless
        combine_columns is False, or n_estimators or max_depth is given.
    n_folds : None, or an integer from 2 to 20, default=None
        The folds in which every row is held out once, which gives oof_prediction_. None holds
        out only as many rows as the choices need.
    validation_share : None, or a number in (0, 1), default=None
        The share of the rows that is held out to judge by; None is a fifth, and at most 30,000.
    time_ordered : None, or True or False, default=None
        Whether the rows run from the oldest to the newest, so that the latest are held out.
        None says so if they are sorted by an index or a column of dates, also in numbers such
        as 20240131.
    refit : True or False, default=True
        Whether to train again on all rows once everything is chosen.
    time_limit : None, or a finite number > 0, default=None
        The seconds after which fit keeps the best that it has. If it is reached, the model
        depends on the machine's speed.
    monotone_constraints : a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        The features with which every raw score may only rise (1) or only fall (-1).
    interaction_constraints : a list of lists of feature names or positions, or text such as '[[0,1],[2]]', default=None
        The groups of features that may meet on the way from a root to a leaf.
    categorical_features : None, or 'from_dtype', a list of names or positions, or a mask, default=None
        Columns of numbers to read as categories. Text and category columns always are.
    random_state : an integer, a RandomState or a Generator, default=0
        The seed of all draws.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    verbose : None, or True or False, default=None
        Whether to show a progress bar; None does so for a long fit in a terminal or a notebook.
    callbacks : a list of instances of boostcore.callback.TrainingCallback, default=None
        Objects that are called before and after each round.

    Attributes
    ----------
    model_ : Model
    chosen_ : dict
        What ``fit`` found in the rows and what it chose. Its ``summary`` says so in plain words,
        and ``docs/defaults.md`` lists the other keys.
    oof_prediction_ : ndarray
        Only with ``n_folds``: what ``predict`` gives for each training row, from the fold that held
        it out. It is NaN where none could, as for a group that has most of the rows.

    Examples
    --------
    >>> from boostcore import BoostRegressor
    >>> X = [[size] for size in range(100)]
    >>> regressor = BoostRegressor().fit(X, [2 * size for (size,) in X])
    >>> (low, high), = regressor.predict_interval([[50]])
    >>> bool(90 < low < 100 < high < 110)
    True
    """

    loss: (
        Literal[
            "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"
        ]
        | None
    )
    quantile: float | ArrayLike | np.number[Any] | None
    tweedie_power: float | np.number[Any] | None
    n_estimators: int | np.integer[Any] | None
    learning_rate: float | np.number[Any] | None
    max_depth: int | np.integer[Any] | None
    min_leaf_size: float | np.number[Any] | None
    l2: float | np.number[Any] | None
    row_share: float | np.number[Any] | None
    column_share: float | np.number[Any] | None
    n_shapes: int | np.integer[Any] | None
    combine_columns: bool | Literal[0, 1] | None
    category_statistics: bool | Literal[0, 1] | None
    date_features: bool | Literal[0, 1] | None
    text_features: bool | Literal[0, 1] | None
    smooth_members: bool | Literal[0, 1] | None
    n_folds: int | np.integer[Any] | None
    validation_share: float | np.number[Any] | None
    time_ordered: bool | Literal[0, 1] | None
    refit: bool | Literal[0, 1] | None
    time_limit: float | np.number[Any] | None
    monotone_constraints: str | ArrayLike | Mapping[Any, int] | None
    interaction_constraints: str | Iterable[Iterable[int | str]] | None
    categorical_features: Iterable[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    verbose: bool | Literal[0, 1] | None
    callbacks: Sequence[Any] | None
    def __init__(
        self,
        *,
        loss: Literal[
            "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"
        ]
        | None = "squared_error",
        quantile: float | ArrayLike | np.number[Any] | None = 0.5,
        tweedie_power: float | np.number[Any] | None = 1.5,
        n_estimators: int | np.integer[Any] | None = None,
        learning_rate: float | np.number[Any] | None = None,
        max_depth: int | np.integer[Any] | None = None,
        min_leaf_size: float | np.number[Any] | None = None,
        l2: float | np.number[Any] | None = None,
        row_share: float | np.number[Any] | None = None,
        column_share: float | np.number[Any] | None = None,
        n_shapes: int | np.integer[Any] | None = 6,
        combine_columns: bool | Literal[0, 1] | None = True,
        category_statistics: bool | Literal[0, 1] | None = True,
        date_features: bool | Literal[0, 1] | None = None,
        text_features: bool | Literal[0, 1] | None = None,
        smooth_members: bool | Literal[0, 1] | None = None,
        n_folds: int | np.integer[Any] | None = None,
        validation_share: float | np.number[Any] | None = None,
        time_ordered: bool | Literal[0, 1] | None = None,
        refit: bool | Literal[0, 1] | None = True,
        time_limit: float | np.number[Any] | None = None,
        monotone_constraints: str | ArrayLike | Mapping[Any, int] | None = None,
        interaction_constraints: str | Iterable[Iterable[int | str]] | None = None,
        categorical_features: Iterable[Any] | None = None,
        random_state: int | RandomState | Generator | np.integer[Any] | None = 0,
        n_jobs: int | np.integer[Any] | None = None,
        verbose: bool | Literal[0, 1] | None = None,
        callbacks: Sequence[Any] | None = None,
        seed: int | RandomState | Generator | np.integer[Any] | None = None,
        nthread: int | np.integer[Any] | None = None,
    ) -> None: ...

class GradientBoostingClassifier(_GradientBoostingClassifier):
    """Friedman's gradient boosting for classes, with scikit-learn's parameter names and defaults.

    Parameters
    ----------
    loss : one of 'log_loss', 'exponential', default='log_loss'
        The loss to minimise.
    init : None, or 'zero' or an estimator with fit and predict_proba, default=None
        What predicts before the first round; None is the best constant. An estimator becomes
        part of the model, so it must be constant, linear, or one of boostcore's that adds up on
        the scale of the loss.
    learning_rate : a finite number >= 0, default=0.1
        The factor on each tree's leaf values.
    n_estimators : an integer >= 1, default=100
        The most rounds.
    subsample : a number in (0, 1], default=1.0
        The share of the rows that each round draws, without replacement. Below 1, the other
        rows give out-of-bag scores.
    criterion : one of 'deprecated', 'friedman_mse', 'squared_error', default='deprecated'
        Three names for one rule, as in scikit-learn: splits minimise the squared error.
    max_depth : None, or an integer >= 1, default=3
        The most splits above a leaf; None sets no limit.
    max_features : None, or 'sqrt', 'log2', an integer >= 1 or a float in (0, 1], default=None
        How many features each node draws, as a count, a share or a function of their number;
        None is all. More are drawn if none of these can split the node.
    min_samples_split : an integer >= 2 or a float in (0, 1], default=2
        The fewest rows in a node that is split, as a count or a share of all rows.
    min_samples_leaf : an integer >= 1 or a float in (0, 1], default=1
        The fewest rows in a leaf, as a count or a share of all rows.
    min_weight_fraction_leaf : a number in [0, 0.5], default=0.0
        The least share of the total weight in a leaf.
    max_leaf_nodes : None, or an integer >= 2, default=None
        The most leaves in a tree, which keeps the splits of the greatest gain.
    min_impurity_decrease : a finite number >= 0, default=0.0
        The least fall in impurity that a split needs, times its node's share of the weight.
    ccp_alpha : a finite number >= 0, default=0.0
        The cost of a leaf, in the same units, in minimal cost-complexity pruning.
    n_iter_no_change : None, or an integer >= 1, default=None
        Stop when the loss on held-out rows beats none of this many rounds before it.
    validation_fraction : a number in (0, 1), default=0.1
        The share of the rows that n_iter_no_change holds out.
    tol : a finite number >= 0, default=0.0001
        The fall in held-out loss that counts as a change.
    warm_start : True or False, default=False
        Whether fit adds rounds to the model, up to n_estimators.
    verbose : an integer >= 0, True or False, default=0
        1 prints the loss of ever fewer rounds, and 2 that of all.
    tree_method : one of 'exact', 'hist', 'approx', default='exact'
        Which thresholds are tried: all of them (exact), the edges of bins made once (hist), or
        weighted quantiles taken for each tree (approx).
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a feature under hist and approx.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The seed of all draws; None takes one from NumPy's global generator.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    classes_ : ndarray
        The labels, ascending and in their own type.
    max_features_ : int
        The number of features that a node draws.

    Examples
    --------
    >>> from boostcore import GradientBoostingClassifier
    >>> X, y = [[size] for size in range(20)], ["small"] * 10 + ["large"] * 10
    >>> GradientBoostingClassifier().fit(X, y).predict([[3], [17]]).tolist()
    ['small', 'large']
    """

    loss: Literal["log_loss", "exponential"] | None
    init: Any
    learning_rate: float | np.number[Any] | None
    n_estimators: int | np.integer[Any] | None
    subsample: float | np.number[Any] | None
    criterion: Literal["deprecated", "friedman_mse", "squared_error"] | None
    max_depth: int | np.integer[Any] | None
    max_features: int | float | Literal["sqrt", "log2"] | np.number[Any] | None
    min_samples_split: int | float | np.number[Any] | None
    min_samples_leaf: int | float | np.number[Any] | None
    min_weight_fraction_leaf: float | np.number[Any] | None
    max_leaf_nodes: int | np.integer[Any] | None
    min_impurity_decrease: float | np.number[Any] | None
    ccp_alpha: float | np.number[Any] | None
    n_iter_no_change: int | np.integer[Any] | None
    validation_fraction: float | np.number[Any] | None
    tol: float | np.number[Any] | None
    warm_start: bool | Literal[0, 1] | None
    verbose: int | np.integer[Any] | None
    tree_method: Literal["exact", "hist", "approx"] | None
    max_bin: int | np.integer[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    def __init__(
        self,
        *,
        loss: Literal["log_loss", "exponential"] | None = "log_loss",
        init: Any = None,
        learning_rate: float | np.number[Any] | None = 0.1,
        n_estimators: int | np.integer[Any] | None = 100,
        subsample: float | np.number[Any] | None = 1.0,
        criterion: Literal["deprecated", "friedman_mse", "squared_error"] | None = "deprecated",
        max_depth: int | np.integer[Any] | None = 3,
        max_features: int | float | Literal["sqrt", "log2"] | np.number[Any] | None = None,
        min_samples_split: int | float | np.number[Any] | None = 2,
        min_samples_leaf: int | float | np.number[Any] | None = 1,
        min_weight_fraction_leaf: float | np.number[Any] | None = 0.0,
        max_leaf_nodes: int | np.integer[Any] | None = None,
        min_impurity_decrease: float | np.number[Any] | None = 0.0,
        ccp_alpha: float | np.number[Any] | None = 0.0,
        n_iter_no_change: int | np.integer[Any] | None = None,
        validation_fraction: float | np.number[Any] | None = 0.1,
        tol: float | np.number[Any] | None = 0.0001,
        warm_start: bool | Literal[0, 1] | None = False,
        verbose: int | np.integer[Any] | None = 0,
        tree_method: Literal["exact", "hist", "approx"] | None = "exact",
        max_bin: int | np.integer[Any] | None = 256,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
    ) -> None: ...

class GradientBoostingRegressor(_GradientBoostingRegressor):
    """Friedman's gradient boosting for numbers, with scikit-learn's parameter names and defaults.

    Parameters
    ----------
    loss : one of 'squared_error', 'absolute_error', 'huber', 'quantile', default='squared_error'
        The loss to minimise.
    alpha : a number in (0, 1), default=0.9
        The quantile to predict, or that of the absolute residuals at which Huber's loss turns
        linear.
    init : None, or 'zero' or an estimator with fit and predict, default=None
        What predicts before the first round; None is the best constant. An estimator becomes
        part of the model, so it must be constant, linear, or one of boostcore's that adds up on
        the scale of the loss.
    learning_rate : a finite number >= 0, default=0.1
        The factor on each tree's leaf values.
    n_estimators : an integer >= 1, default=100
        The most rounds.
    subsample : a number in (0, 1], default=1.0
        The share of the rows that each round draws, without replacement. Below 1, the other
        rows give out-of-bag scores.
    criterion : one of 'deprecated', 'friedman_mse', 'squared_error', default='deprecated'
        Three names for one rule, as in scikit-learn: splits minimise the squared error.
    max_depth : None, or an integer >= 1, default=3
        The most splits above a leaf; None sets no limit.
    max_features : None, or 'sqrt', 'log2', an integer >= 1 or a float in (0, 1], default=None
        How many features each node draws, as a count, a share or a function of their number;
        None is all. More are drawn if none of these can split the node.
    min_samples_split : an integer >= 2 or a float in (0, 1], default=2
        The fewest rows in a node that is split, as a count or a share of all rows.
    min_samples_leaf : an integer >= 1 or a float in (0, 1], default=1
        The fewest rows in a leaf, as a count or a share of all rows.
    min_weight_fraction_leaf : a number in [0, 0.5], default=0.0
        The least share of the total weight in a leaf.
    max_leaf_nodes : None, or an integer >= 2, default=None
        The most leaves in a tree, which keeps the splits of the greatest gain.
    min_impurity_decrease : a finite number >= 0, default=0.0
        The least fall in impurity that a split needs, times its node's share of the weight.
    ccp_alpha : a finite number >= 0, default=0.0
        The cost of a leaf, in the same units, in minimal cost-complexity pruning.
    n_iter_no_change : None, or an integer >= 1, default=None
        Stop when the loss on held-out rows beats none of this many rounds before it.
    validation_fraction : a number in (0, 1), default=0.1
        The share of the rows that n_iter_no_change holds out.
    tol : a finite number >= 0, default=0.0001
        The fall in held-out loss that counts as a change.
    warm_start : True or False, default=False
        Whether fit adds rounds to the model, up to n_estimators.
    verbose : an integer >= 0, True or False, default=0
        1 prints the loss of ever fewer rounds, and 2 that of all.
    tree_method : one of 'exact', 'hist', 'approx', default='exact'
        Which thresholds are tried: all of them (exact), the edges of bins made once (hist), or
        weighted quantiles taken for each tree (approx).
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a feature under hist and approx.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The seed of all draws; None takes one from NumPy's global generator.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    max_features_ : int
        The number of features that a node draws.

    Examples
    --------
    >>> from boostcore import GradientBoostingRegressor
    >>> X, y = [[0], [1], [2], [3]], [1.0, 1.0, 5.0, 5.0]
    >>> GradientBoostingRegressor().fit(X, y).predict([[0.5], [2.5]]).round(2)
    array([1., 5.])
    """

    loss: Literal["squared_error", "absolute_error", "huber", "quantile"] | None
    alpha: float | np.number[Any] | None
    init: Any
    learning_rate: float | np.number[Any] | None
    n_estimators: int | np.integer[Any] | None
    subsample: float | np.number[Any] | None
    criterion: Literal["deprecated", "friedman_mse", "squared_error"] | None
    max_depth: int | np.integer[Any] | None
    max_features: int | float | Literal["sqrt", "log2"] | np.number[Any] | None
    min_samples_split: int | float | np.number[Any] | None
    min_samples_leaf: int | float | np.number[Any] | None
    min_weight_fraction_leaf: float | np.number[Any] | None
    max_leaf_nodes: int | np.integer[Any] | None
    min_impurity_decrease: float | np.number[Any] | None
    ccp_alpha: float | np.number[Any] | None
    n_iter_no_change: int | np.integer[Any] | None
    validation_fraction: float | np.number[Any] | None
    tol: float | np.number[Any] | None
    warm_start: bool | Literal[0, 1] | None
    verbose: int | np.integer[Any] | None
    tree_method: Literal["exact", "hist", "approx"] | None
    max_bin: int | np.integer[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    def __init__(
        self,
        *,
        loss: Literal["squared_error", "absolute_error", "huber", "quantile"]
        | None = "squared_error",
        alpha: float | np.number[Any] | None = 0.9,
        init: Any = None,
        learning_rate: float | np.number[Any] | None = 0.1,
        n_estimators: int | np.integer[Any] | None = 100,
        subsample: float | np.number[Any] | None = 1.0,
        criterion: Literal["deprecated", "friedman_mse", "squared_error"] | None = "deprecated",
        max_depth: int | np.integer[Any] | None = 3,
        max_features: int | float | Literal["sqrt", "log2"] | np.number[Any] | None = None,
        min_samples_split: int | float | np.number[Any] | None = 2,
        min_samples_leaf: int | float | np.number[Any] | None = 1,
        min_weight_fraction_leaf: float | np.number[Any] | None = 0.0,
        max_leaf_nodes: int | np.integer[Any] | None = None,
        min_impurity_decrease: float | np.number[Any] | None = 0.0,
        ccp_alpha: float | np.number[Any] | None = 0.0,
        n_iter_no_change: int | np.integer[Any] | None = None,
        validation_fraction: float | np.number[Any] | None = 0.1,
        tol: float | np.number[Any] | None = 0.0001,
        warm_start: bool | Literal[0, 1] | None = False,
        verbose: int | np.integer[Any] | None = 0,
        tree_method: Literal["exact", "hist", "approx"] | None = "exact",
        max_bin: int | np.integer[Any] | None = 256,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
    ) -> None: ...

class HistGradientBoostingClassifier(_HistGradientBoostingClassifier):
    """Histogram boosting for classes, with scikit-learn's parameter names, defaults and trees.

    Parameters
    ----------
    loss : one of 'log_loss', default='log_loss'
        The loss to minimise.
    learning_rate : a finite number > 0, default=0.1
        The factor on each tree's leaf values.
    max_iter : an integer >= 1, default=100
        The most rounds.
    max_leaf_nodes : None, or an integer >= 2, default=31
        The most leaves in a tree, which keeps the splits of the greatest gain.
    max_depth : None, or an integer >= 1, default=None
        The most splits above a leaf; None sets no limit.
    min_samples_leaf : an integer >= 1, default=20
        The fewest rows in a leaf.
    l2_regularization : a finite number >= 0, default=0.0
        The penalty on the squared leaf values.
    max_features : a number in (0, 1], default=1.0
        The share of the features that each node draws.
    max_bins : an integer from 2 to 255, default=255
        The most bins of a numeric feature, besides the one for missing values.
    categorical_features : None, or 'from_dtype', a list of names or positions, or a mask, default='from_dtype'
        The columns to read as categories; from_dtype takes those of a category type. Columns of
        text always are.
    monotonic_cst : None, or a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        For each feature, whether the prediction, or the second class's probability, may only
        rise with it (1), only fall (-1) or do either (0).
    interaction_cst : None, or 'pairwise', 'no_interactions', or a list of groups of feature positions or names, default=None
        The groups of features that may meet on the way from a root to a leaf. The features that
        no group lists form one more.
    warm_start : True or False, default=False
        Whether fit adds rounds to the model, up to max_iter.
    early_stopping : 'auto', True or False, default='auto'
        Whether to stop when the score stalls; auto does so above 10,000 rows.
    scoring : None, or a name, or a function, default='loss'
        What early stopping watches: the loss, one of scikit-learn's scorers, a function of the
        estimator, X and y, or with None the estimator's score.
    validation_fraction : None, or an integer >= 1 or a float in (0, 1], default=0.1
        The rows that early stopping holds out unless X_val is given, as a count or a share.
        With None it watches the training rows.
    n_iter_no_change : an integer >= 1, default=10
        Stop when none of this many last rounds beats the one before them.
    tol : a finite number >= 0, default=1e-07
        The rise in the score that counts as a change.
    verbose : an integer >= 0, True or False, default=0
        1 prints a summary, and 2 a line for each round too.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The seed of all draws; None takes one from NumPy's global generator.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    class_weight : None, or 'balanced', 'balanced_subsample', a dict by label, or a list of one for each output, default=None
        A factor on the weights of each class. balanced makes it inversely proportional to the
        class's number of rows.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    classes_ : ndarray
        The labels, ascending and in their own type.
    do_early_stopping_ : bool
        Whether the fit watched a score.
    train_score_, validation_score_ : ndarray of shape (n_iter_ + 1,)
        That score before the first round and after each, where a loss is negated. They are empty
        if there was nothing to watch.

    Examples
    --------
    >>> from boostcore import HistGradientBoostingClassifier
    >>> X, y = [[size] for size in range(60)], ["small"] * 30 + ["large"] * 30
    >>> HistGradientBoostingClassifier().fit(X, y).predict([[3], [57]]).tolist()
    ['small', 'large']
    """

    loss: Literal["log_loss"] | None
    learning_rate: float | np.number[Any] | None
    max_iter: int | np.integer[Any] | None
    max_leaf_nodes: int | np.integer[Any] | None
    max_depth: int | np.integer[Any] | None
    min_samples_leaf: int | np.integer[Any] | None
    l2_regularization: float | np.number[Any] | None
    max_features: float | np.number[Any] | None
    max_bins: int | np.integer[Any] | None
    categorical_features: Iterable[Any] | None
    monotonic_cst: str | ArrayLike | Mapping[Any, int] | None
    interaction_cst: Literal["pairwise", "no_interactions"] | Iterable[Iterable[int | str]] | None
    warm_start: bool | Literal[0, 1] | None
    early_stopping: bool | Literal["auto"] | None
    scoring: str | Callable[..., Any] | None
    validation_fraction: int | float | np.number[Any] | None
    n_iter_no_change: int | np.integer[Any] | None
    tol: float | np.number[Any] | None
    verbose: int | np.integer[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    class_weight: (
        Literal["balanced", "balanced_subsample"]
        | Mapping[Any, float]
        | Sequence[Mapping[Any, float]]
        | None
    )
    def __init__(
        self,
        loss: Literal["log_loss"] | None = "log_loss",
        *,
        learning_rate: float | np.number[Any] | None = 0.1,
        max_iter: int | np.integer[Any] | None = 100,
        max_leaf_nodes: int | np.integer[Any] | None = 31,
        max_depth: int | np.integer[Any] | None = None,
        min_samples_leaf: int | np.integer[Any] | None = 20,
        l2_regularization: float | np.number[Any] | None = 0.0,
        max_features: float | np.number[Any] | None = 1.0,
        max_bins: int | np.integer[Any] | None = 255,
        categorical_features: Iterable[Any] | None = "from_dtype",
        monotonic_cst: str | ArrayLike | Mapping[Any, int] | None = None,
        interaction_cst: Literal["pairwise", "no_interactions"]
        | Iterable[Iterable[int | str]]
        | None = None,
        warm_start: bool | Literal[0, 1] | None = False,
        early_stopping: bool | Literal["auto"] | None = "auto",
        scoring: str | Callable[..., Any] | None = "loss",
        validation_fraction: int | float | np.number[Any] | None = 0.1,
        n_iter_no_change: int | np.integer[Any] | None = 10,
        tol: float | np.number[Any] | None = 1e-07,
        verbose: int | np.integer[Any] | None = 0,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
        class_weight: Literal["balanced", "balanced_subsample"]
        | Mapping[Any, float]
        | Sequence[Mapping[Any, float]]
        | None = None,
    ) -> None: ...

class HistGradientBoostingRegressor(_HistGradientBoostingRegressor):
    """Histogram boosting for numbers, with scikit-learn's parameter names, defaults and trees.

    Parameters
    ----------
    loss : one of 'squared_error', 'absolute_error', 'gamma', 'poisson', 'quantile', default='squared_error'
        The loss to minimise.
    quantile : None, or a number in (0, 1), default=None
        The quantile that loss='quantile' fits.
    learning_rate : a finite number > 0, default=0.1
        The factor on each tree's leaf values.
    max_iter : an integer >= 1, default=100
        The most rounds.
    max_leaf_nodes : None, or an integer >= 2, default=31
        The most leaves in a tree, which keeps the splits of the greatest gain.
    max_depth : None, or an integer >= 1, default=None
        The most splits above a leaf; None sets no limit.
    min_samples_leaf : an integer >= 1, default=20
        The fewest rows in a leaf.
    l2_regularization : a finite number >= 0, default=0.0
        The penalty on the squared leaf values.
    max_features : a number in (0, 1], default=1.0
        The share of the features that each node draws.
    max_bins : an integer from 2 to 255, default=255
        The most bins of a numeric feature, besides the one for missing values.
    categorical_features : None, or 'from_dtype', a list of names or positions, or a mask, default='from_dtype'
        The columns to read as categories; from_dtype takes those of a category type. Columns of
        text always are.
    monotonic_cst : None, or a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        For each feature, whether the prediction, or the second class's probability, may only
        rise with it (1), only fall (-1) or do either (0).
    interaction_cst : None, or 'pairwise', 'no_interactions', or a list of groups of feature positions or names, default=None
        The groups of features that may meet on the way from a root to a leaf. The features that
        no group lists form one more.
    warm_start : True or False, default=False
        Whether fit adds rounds to the model, up to max_iter.
    early_stopping : 'auto', True or False, default='auto'
        Whether to stop when the score stalls; auto does so above 10,000 rows.
    scoring : None, or a name, or a function, default='loss'
        What early stopping watches: the loss, one of scikit-learn's scorers, a function of the
        estimator, X and y, or with None the estimator's score.
    validation_fraction : None, or an integer >= 1 or a float in (0, 1], default=0.1
        The rows that early stopping holds out unless X_val is given, as a count or a share.
        With None it watches the training rows.
    n_iter_no_change : an integer >= 1, default=10
        Stop when none of this many last rounds beats the one before them.
    tol : a finite number >= 0, default=1e-07
        The rise in the score that counts as a change.
    verbose : an integer >= 0, True or False, default=0
        1 prints a summary, and 2 a line for each round too.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The seed of all draws; None takes one from NumPy's global generator.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    do_early_stopping_ : bool
        Whether the fit watched a score.
    train_score_, validation_score_ : ndarray of shape (n_iter_ + 1,)
        That score before the first round and after each, where a loss is negated. They are empty
        if there was nothing to watch.

    Examples
    --------
    >>> from boostcore import HistGradientBoostingRegressor
    >>> X, y = [[x] for x in range(60)], [1.0] * 30 + [5.0] * 30
    >>> HistGradientBoostingRegressor().fit(X, y).predict([[2], [57]]).round(2)
    array([1., 5.])
    """

    loss: Literal["squared_error", "absolute_error", "gamma", "poisson", "quantile"] | None
    quantile: float | np.number[Any] | None
    learning_rate: float | np.number[Any] | None
    max_iter: int | np.integer[Any] | None
    max_leaf_nodes: int | np.integer[Any] | None
    max_depth: int | np.integer[Any] | None
    min_samples_leaf: int | np.integer[Any] | None
    l2_regularization: float | np.number[Any] | None
    max_features: float | np.number[Any] | None
    max_bins: int | np.integer[Any] | None
    categorical_features: Iterable[Any] | None
    monotonic_cst: str | ArrayLike | Mapping[Any, int] | None
    interaction_cst: Literal["pairwise", "no_interactions"] | Iterable[Iterable[int | str]] | None
    warm_start: bool | Literal[0, 1] | None
    early_stopping: bool | Literal["auto"] | None
    scoring: str | Callable[..., Any] | None
    validation_fraction: int | float | np.number[Any] | None
    n_iter_no_change: int | np.integer[Any] | None
    tol: float | np.number[Any] | None
    verbose: int | np.integer[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    def __init__(
        self,
        loss: Literal["squared_error", "absolute_error", "gamma", "poisson", "quantile"]
        | None = "squared_error",
        *,
        quantile: float | np.number[Any] | None = None,
        learning_rate: float | np.number[Any] | None = 0.1,
        max_iter: int | np.integer[Any] | None = 100,
        max_leaf_nodes: int | np.integer[Any] | None = 31,
        max_depth: int | np.integer[Any] | None = None,
        min_samples_leaf: int | np.integer[Any] | None = 20,
        l2_regularization: float | np.number[Any] | None = 0.0,
        max_features: float | np.number[Any] | None = 1.0,
        max_bins: int | np.integer[Any] | None = 255,
        categorical_features: Iterable[Any] | None = "from_dtype",
        monotonic_cst: str | ArrayLike | Mapping[Any, int] | None = None,
        interaction_cst: Literal["pairwise", "no_interactions"]
        | Iterable[Iterable[int | str]]
        | None = None,
        warm_start: bool | Literal[0, 1] | None = False,
        early_stopping: bool | Literal["auto"] | None = "auto",
        scoring: str | Callable[..., Any] | None = "loss",
        validation_fraction: int | float | np.number[Any] | None = 0.1,
        n_iter_no_change: int | np.integer[Any] | None = 10,
        tol: float | np.number[Any] | None = 1e-07,
        verbose: int | np.integer[Any] | None = 0,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
    ) -> None: ...

class LGBMClassifier(_LGBMClassifier):
    """LightGBM's classifier.

    Any further parameter of `boostcore.lightgbm.train` may be given by keyword.

    Parameters
    ----------
    boosting_type : one of 'gbdt', 'dart', 'goss', 'rf', default='gbdt'
        Plain boosting, boosting with dropout or with one-side sampling, or a random forest.
    num_leaves : an integer from 2 to 131,072, default=31
        The most leaves in a tree.
    max_depth : an integer, default=-1
        The most levels of splits; 0 or less sets no limit.
    learning_rate : a finite number > 0, default=0.1
        The factor on each tree's values.
    n_estimators : an integer >= 0, default=100
        The most rounds.
    subsample_for_bin : an integer >= 1, default=200000
        The rows that the bin edges of a larger table come from.
    objective : None, or text, or a function, default=None
        The loss, by name or as a function from y_true and y_pred to gradients and hessians.
        None chooses regression, binary, multiclass or lambdarank.
    class_weight : None, or 'balanced', or a dict by label, default=None
        A factor on the weights of each class. balanced is inverse to its number of rows.
    min_split_gain : a finite number >= 0, default=0.0
        The least gain of a split.
    min_child_weight : a finite number >= 0, default=0.001
        The least sum of hessians in a leaf.
    min_child_samples : an integer >= 0, default=20
        The fewest rows in a leaf.
    subsample : a number in (0, 1], default=1.0
        The share of rows in a sample, if bagging_freq is above 0.
    subsample_freq : an integer, default=0
        The rounds that a sample of rows serves; 0 uses all rows.
    colsample_bytree : a number in (0, 1], default=1.0
        The share of features that a tree draws.
    reg_alpha : a finite number >= 0, default=0.0
        The L1 penalty on leaf values.
    reg_lambda : a finite number >= 0, default=0.0
        The L2 penalty on leaf values.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The source of all the seeds that are not given.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    importance_type : one of 'split', 'gain', default='split'
        Whether feature_importances_ counts a feature's splits or adds up their gains.

    Attributes
    ----------
    model_ : Model
        The trees, which save, load and predict without scikit-learn.
    booster_ : Booster
        The same trees behind LightGBM's methods.

    Examples
    --------
    >>> from boostcore import LGBMClassifier
    >>> X, y = [[0], [1]] * 30, ["no", "yes"] * 30
    >>> LGBMClassifier(verbose=-1).fit(X, y).predict([[1], [0]]).tolist()
    ['yes', 'no']
    """

    boosting_type: str | None
    num_leaves: int | np.integer[Any] | None
    max_depth: int | np.integer[Any] | None
    learning_rate: float | np.number[Any] | None
    n_estimators: int | np.integer[Any] | None
    subsample_for_bin: int | np.integer[Any] | None
    objective: str | Callable[..., Any] | None
    class_weight: Literal["balanced"] | Mapping[Any, float] | None
    min_split_gain: float | np.number[Any] | None
    min_child_weight: float | np.number[Any] | None
    min_child_samples: int | np.integer[Any] | None
    subsample: float | np.number[Any] | None
    subsample_freq: int | np.integer[Any] | None
    colsample_bytree: float | np.number[Any] | None
    reg_alpha: float | np.number[Any] | None
    reg_lambda: float | np.number[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    importance_type: Literal["split", "gain"] | None
    def __init__(
        self,
        *,
        boosting_type: str | None = "gbdt",
        num_leaves: int | np.integer[Any] | None = 31,
        max_depth: int | np.integer[Any] | None = -1,
        learning_rate: float | np.number[Any] | None = 0.1,
        n_estimators: int | np.integer[Any] | None = 100,
        subsample_for_bin: int | np.integer[Any] | None = 200000,
        objective: str | Callable[..., Any] | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        min_split_gain: float | np.number[Any] | None = 0.0,
        min_child_weight: float | np.number[Any] | None = 0.001,
        min_child_samples: int | np.integer[Any] | None = 20,
        subsample: float | np.number[Any] | None = 1.0,
        subsample_freq: int | np.integer[Any] | None = 0,
        colsample_bytree: float | np.number[Any] | None = 1.0,
        reg_alpha: float | np.number[Any] | None = 0.0,
        reg_lambda: float | np.number[Any] | None = 0.0,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
        importance_type: Literal["split", "gain"] | None = "split",
        **kwargs: Any,
    ) -> None: ...

class LGBMRanker(_LGBMRanker):
    """LightGBM's ranker. Only the order of its predictions within a query has a meaning.

    Any further parameter of `boostcore.lightgbm.train` may be given by keyword.

    Parameters
    ----------
    boosting_type : one of 'gbdt', 'dart', 'goss', 'rf', default='gbdt'
        Plain boosting, boosting with dropout or with one-side sampling, or a random forest.
    num_leaves : an integer from 2 to 131,072, default=31
        The most leaves in a tree.
    max_depth : an integer, default=-1
        The most levels of splits; 0 or less sets no limit.
    learning_rate : a finite number > 0, default=0.1
        The factor on each tree's values.
    n_estimators : an integer >= 0, default=100
        The most rounds.
    subsample_for_bin : an integer >= 1, default=200000
        The rows that the bin edges of a larger table come from.
    objective : None, or text, or a function, default=None
        The loss, by name or as a function from y_true and y_pred to gradients and hessians.
        None chooses regression, binary, multiclass or lambdarank.
    class_weight : None, or 'balanced', or a dict by label, default=None
        A factor on the weights of each class. balanced is inverse to its number of rows.
    min_split_gain : a finite number >= 0, default=0.0
        The least gain of a split.
    min_child_weight : a finite number >= 0, default=0.001
        The least sum of hessians in a leaf.
    min_child_samples : an integer >= 0, default=20
        The fewest rows in a leaf.
    subsample : a number in (0, 1], default=1.0
        The share of rows in a sample, if bagging_freq is above 0.
    subsample_freq : an integer, default=0
        The rounds that a sample of rows serves; 0 uses all rows.
    colsample_bytree : a number in (0, 1], default=1.0
        The share of features that a tree draws.
    reg_alpha : a finite number >= 0, default=0.0
        The L1 penalty on leaf values.
    reg_lambda : a finite number >= 0, default=0.0
        The L2 penalty on leaf values.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The source of all the seeds that are not given.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    importance_type : one of 'split', 'gain', default='split'
        Whether feature_importances_ counts a feature's splits or adds up their gains.

    Attributes
    ----------
    model_ : Model
        The trees, which save, load and predict without scikit-learn.
    booster_ : Booster
        The same trees behind LightGBM's methods.

    Examples
    --------
    >>> from boostcore import LGBMRanker
    >>> X, grades = [[0], [1], [2]] * 30, [1, 2, 0] * 30
    >>> ranker = LGBMRanker(verbose=-1).fit(X, grades, group=[3] * 30)
    >>> (-ranker.predict([[0], [1], [2]])).argsort().tolist()
    [1, 0, 2]
    """

    boosting_type: str | None
    num_leaves: int | np.integer[Any] | None
    max_depth: int | np.integer[Any] | None
    learning_rate: float | np.number[Any] | None
    n_estimators: int | np.integer[Any] | None
    subsample_for_bin: int | np.integer[Any] | None
    objective: str | Callable[..., Any] | None
    class_weight: Literal["balanced"] | Mapping[Any, float] | None
    min_split_gain: float | np.number[Any] | None
    min_child_weight: float | np.number[Any] | None
    min_child_samples: int | np.integer[Any] | None
    subsample: float | np.number[Any] | None
    subsample_freq: int | np.integer[Any] | None
    colsample_bytree: float | np.number[Any] | None
    reg_alpha: float | np.number[Any] | None
    reg_lambda: float | np.number[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    importance_type: Literal["split", "gain"] | None
    def __init__(
        self,
        *,
        boosting_type: str | None = "gbdt",
        num_leaves: int | np.integer[Any] | None = 31,
        max_depth: int | np.integer[Any] | None = -1,
        learning_rate: float | np.number[Any] | None = 0.1,
        n_estimators: int | np.integer[Any] | None = 100,
        subsample_for_bin: int | np.integer[Any] | None = 200000,
        objective: str | Callable[..., Any] | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        min_split_gain: float | np.number[Any] | None = 0.0,
        min_child_weight: float | np.number[Any] | None = 0.001,
        min_child_samples: int | np.integer[Any] | None = 20,
        subsample: float | np.number[Any] | None = 1.0,
        subsample_freq: int | np.integer[Any] | None = 0,
        colsample_bytree: float | np.number[Any] | None = 1.0,
        reg_alpha: float | np.number[Any] | None = 0.0,
        reg_lambda: float | np.number[Any] | None = 0.0,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
        importance_type: Literal["split", "gain"] | None = "split",
        **kwargs: Any,
    ) -> None: ...

class LGBMRegressor(_LGBMRegressor):
    """LightGBM's regressor.

    Any further parameter of `boostcore.lightgbm.train` may be given by keyword.

    Parameters
    ----------
    boosting_type : one of 'gbdt', 'dart', 'goss', 'rf', default='gbdt'
        Plain boosting, boosting with dropout or with one-side sampling, or a random forest.
    num_leaves : an integer from 2 to 131,072, default=31
        The most leaves in a tree.
    max_depth : an integer, default=-1
        The most levels of splits; 0 or less sets no limit.
    learning_rate : a finite number > 0, default=0.1
        The factor on each tree's values.
    n_estimators : an integer >= 0, default=100
        The most rounds.
    subsample_for_bin : an integer >= 1, default=200000
        The rows that the bin edges of a larger table come from.
    objective : None, or text, or a function, default=None
        The loss, by name or as a function from y_true and y_pred to gradients and hessians.
        None chooses regression, binary, multiclass or lambdarank.
    class_weight : None, or 'balanced', or a dict by label, default=None
        A factor on the weights of each class. balanced is inverse to its number of rows.
    min_split_gain : a finite number >= 0, default=0.0
        The least gain of a split.
    min_child_weight : a finite number >= 0, default=0.001
        The least sum of hessians in a leaf.
    min_child_samples : an integer >= 0, default=20
        The fewest rows in a leaf.
    subsample : a number in (0, 1], default=1.0
        The share of rows in a sample, if bagging_freq is above 0.
    subsample_freq : an integer, default=0
        The rounds that a sample of rows serves; 0 uses all rows.
    colsample_bytree : a number in (0, 1], default=1.0
        The share of features that a tree draws.
    reg_alpha : a finite number >= 0, default=0.0
        The L1 penalty on leaf values.
    reg_lambda : a finite number >= 0, default=0.0
        The L2 penalty on leaf values.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The source of all the seeds that are not given.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    importance_type : one of 'split', 'gain', default='split'
        Whether feature_importances_ counts a feature's splits or adds up their gains.

    Attributes
    ----------
    model_ : Model
        The trees, which save, load and predict without scikit-learn.
    booster_ : Booster
        The same trees behind LightGBM's methods.

    Examples
    --------
    >>> from boostcore import LGBMRegressor
    >>> X, y = [[0], [1]] * 30, [1.0, 3.0] * 30
    >>> LGBMRegressor(verbose=-1).fit(X, y).predict([[0], [1]]).round(2)
    array([1., 3.])
    """

    boosting_type: str | None
    num_leaves: int | np.integer[Any] | None
    max_depth: int | np.integer[Any] | None
    learning_rate: float | np.number[Any] | None
    n_estimators: int | np.integer[Any] | None
    subsample_for_bin: int | np.integer[Any] | None
    objective: str | Callable[..., Any] | None
    class_weight: Literal["balanced"] | Mapping[Any, float] | None
    min_split_gain: float | np.number[Any] | None
    min_child_weight: float | np.number[Any] | None
    min_child_samples: int | np.integer[Any] | None
    subsample: float | np.number[Any] | None
    subsample_freq: int | np.integer[Any] | None
    colsample_bytree: float | np.number[Any] | None
    reg_alpha: float | np.number[Any] | None
    reg_lambda: float | np.number[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    importance_type: Literal["split", "gain"] | None
    def __init__(
        self,
        *,
        boosting_type: str | None = "gbdt",
        num_leaves: int | np.integer[Any] | None = 31,
        max_depth: int | np.integer[Any] | None = -1,
        learning_rate: float | np.number[Any] | None = 0.1,
        n_estimators: int | np.integer[Any] | None = 100,
        subsample_for_bin: int | np.integer[Any] | None = 200000,
        objective: str | Callable[..., Any] | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        min_split_gain: float | np.number[Any] | None = 0.0,
        min_child_weight: float | np.number[Any] | None = 0.001,
        min_child_samples: int | np.integer[Any] | None = 20,
        subsample: float | np.number[Any] | None = 1.0,
        subsample_freq: int | np.integer[Any] | None = 0,
        colsample_bytree: float | np.number[Any] | None = 1.0,
        reg_alpha: float | np.number[Any] | None = 0.0,
        reg_lambda: float | np.number[Any] | None = 0.0,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
        importance_type: Literal["split", "gain"] | None = "split",
        **kwargs: Any,
    ) -> None: ...

class RandomForestClassifier(_RandomForestClassifier):
    """A random forest of classification trees, with scikit-learn's parameter names and defaults.

    Parameters
    ----------
    n_estimators : an integer >= 1, default=100
        The number of trees.
    criterion : one of 'gini', 'entropy', 'log_loss', default='gini'
        The impurity that splits reduce; log_loss is another name for entropy.
    max_depth : None, or an integer >= 1, default=None
        The most splits above a leaf; None sets no limit.
    max_features : None, or 'sqrt', 'log2', an integer >= 1 or a float in (0, 1], default='sqrt'
        How many features each node draws, as a count, a share or a function of their number;
        None is all. More are drawn if none of these can split the node.
    min_samples_split : an integer >= 2 or a float in (0, 1], default=2
        The fewest rows in a node that is split, as a count or a share of all rows.
    min_samples_leaf : an integer >= 1 or a float in (0, 1], default=1
        The fewest rows in a leaf, as a count or a share of all rows.
    min_weight_fraction_leaf : a number in [0, 0.5], default=0.0
        The least share of the total weight in a leaf.
    max_leaf_nodes : None, or an integer >= 2, default=None
        The most leaves in a tree, which keeps the splits of the greatest gain.
    min_impurity_decrease : a finite number >= 0, default=0.0
        The least fall in impurity that a split needs, times its node's share of the weight.
    ccp_alpha : a finite number >= 0, default=0.0
        The cost of a leaf, in the same units, in minimal cost-complexity pruning.
    class_weight : None, or 'balanced', 'balanced_subsample', a dict by label, or a list of one for each output, default=None
        A factor on the weights of each class. balanced gives all classes the same total weight,
        and balanced_subsample does so within each tree's sample.
    bootstrap : True or False, default=True
        Whether each tree gets rows drawn with replacement, in proportion to their weights, or
        all rows with their weights.
    max_samples : None, or an integer >= 1 or a float > 0, default=None
        The draws for each tree, as a count or a multiple of the total weight; None is the
        number of rows.
    oob_score : True or False, or a function, default=False
        Whether to score each row with the trees that did not draw it, by accuracy or R², or by
        a function of the truth and the predictions.
    warm_start : True or False, default=False
        Whether fit keeps the trees that it has, and adds the rest.
    monotonic_cst : None, or a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        For each feature, whether the prediction, or the second class's probability, may only
        rise with it (1), only fall (-1) or do either (0).
    categorical_features : None, or 'from_dtype', a list of names or positions, or a mask, default=None
        Columns of numbers to read as categories. Text and category columns always are.
    verbose : an integer >= 0, True or False, default=0
        Above 0, shows a progress bar.
    tree_method : one of 'exact', 'hist', 'approx', default='exact'
        Which thresholds are tried: all of them (exact), the edges of bins made once (hist), or
        weighted quantiles taken for each tree (approx).
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a feature under hist and approx.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The seed of all draws; None takes one from NumPy's global generator.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.

    Attributes
    ----------
    model_ : Model
        The trained model. With several outputs it predicts the shares of all their classes, and
        `predict` returns a column of labels for each.
    classes_ : ndarray, or a list with one for each output
        The labels, ascending and in their own type.
    n_outputs_ : int
    oob_score_ : float
        With ``oob_score``, the score of the out-of-bag predictions.
    oob_decision_function_ : ndarray of shape (rows, classes) or (rows, classes, outputs)
        With ``oob_score``, each row's probabilities from the trees that did not draw it.

    Examples
    --------
    >>> from boostcore import RandomForestClassifier
    >>> X, y = [[size] for size in range(20)], ["small"] * 10 + ["large"] * 10
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[3], [17]]).tolist()
    ['small', 'large']
    """

    n_estimators: int | np.integer[Any] | None
    criterion: Literal["gini", "entropy", "log_loss"] | None
    max_depth: int | np.integer[Any] | None
    max_features: int | float | Literal["sqrt", "log2"] | np.number[Any] | None
    min_samples_split: int | float | np.number[Any] | None
    min_samples_leaf: int | float | np.number[Any] | None
    min_weight_fraction_leaf: float | np.number[Any] | None
    max_leaf_nodes: int | np.integer[Any] | None
    min_impurity_decrease: float | np.number[Any] | None
    ccp_alpha: float | np.number[Any] | None
    class_weight: (
        Literal["balanced", "balanced_subsample"]
        | Mapping[Any, float]
        | Sequence[Mapping[Any, float]]
        | None
    )
    bootstrap: bool | Literal[0, 1] | None
    max_samples: int | float | np.number[Any] | None
    oob_score: bool | Literal[0, 1] | Callable[..., Any] | None
    warm_start: bool | Literal[0, 1] | None
    monotonic_cst: str | ArrayLike | Mapping[Any, int] | None
    categorical_features: Iterable[Any] | None
    verbose: int | np.integer[Any] | None
    tree_method: Literal["exact", "hist", "approx"] | None
    max_bin: int | np.integer[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    def __init__(
        self,
        n_estimators: int | np.integer[Any] | None = 100,
        *,
        criterion: Literal["gini", "entropy", "log_loss"] | None = "gini",
        max_depth: int | np.integer[Any] | None = None,
        max_features: int | float | Literal["sqrt", "log2"] | np.number[Any] | None = "sqrt",
        min_samples_split: int | float | np.number[Any] | None = 2,
        min_samples_leaf: int | float | np.number[Any] | None = 1,
        min_weight_fraction_leaf: float | np.number[Any] | None = 0.0,
        max_leaf_nodes: int | np.integer[Any] | None = None,
        min_impurity_decrease: float | np.number[Any] | None = 0.0,
        ccp_alpha: float | np.number[Any] | None = 0.0,
        class_weight: Literal["balanced", "balanced_subsample"]
        | Mapping[Any, float]
        | Sequence[Mapping[Any, float]]
        | None = None,
        bootstrap: bool | Literal[0, 1] | None = True,
        max_samples: int | float | np.number[Any] | None = None,
        oob_score: bool | Literal[0, 1] | Callable[..., Any] | None = False,
        warm_start: bool | Literal[0, 1] | None = False,
        monotonic_cst: str | ArrayLike | Mapping[Any, int] | None = None,
        categorical_features: Iterable[Any] | None = None,
        verbose: int | np.integer[Any] | None = 0,
        tree_method: Literal["exact", "hist", "approx"] | None = "exact",
        max_bin: int | np.integer[Any] | None = 256,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
    ) -> None: ...

class RandomForestRegressor(_RandomForestRegressor):
    """A random forest of regression trees, with scikit-learn's parameter names and defaults.

    Parameters
    ----------
    n_estimators : an integer >= 1, default=100
        The number of trees.
    criterion : one of 'squared_error', 'friedman_mse', 'poisson', default='squared_error'
        The impurity that splits reduce; friedman_mse is another name for squared_error.
    max_depth : None, or an integer >= 1, default=None
        The most splits above a leaf; None sets no limit.
    max_features : None, or 'sqrt', 'log2', an integer >= 1 or a float in (0, 1], default=1.0
        How many features each node draws, as a count, a share or a function of their number;
        None is all. More are drawn if none of these can split the node.
    min_samples_split : an integer >= 2 or a float in (0, 1], default=2
        The fewest rows in a node that is split, as a count or a share of all rows.
    min_samples_leaf : an integer >= 1 or a float in (0, 1], default=1
        The fewest rows in a leaf, as a count or a share of all rows.
    min_weight_fraction_leaf : a number in [0, 0.5], default=0.0
        The least share of the total weight in a leaf.
    max_leaf_nodes : None, or an integer >= 2, default=None
        The most leaves in a tree, which keeps the splits of the greatest gain.
    min_impurity_decrease : a finite number >= 0, default=0.0
        The least fall in impurity that a split needs, times its node's share of the weight.
    ccp_alpha : a finite number >= 0, default=0.0
        The cost of a leaf, in the same units, in minimal cost-complexity pruning.
    bootstrap : True or False, default=True
        Whether each tree gets rows drawn with replacement, in proportion to their weights, or
        all rows with their weights.
    max_samples : None, or an integer >= 1 or a float > 0, default=None
        The draws for each tree, as a count or a multiple of the total weight; None is the
        number of rows.
    oob_score : True or False, or a function, default=False
        Whether to score each row with the trees that did not draw it, by accuracy or R², or by
        a function of the truth and the predictions.
    warm_start : True or False, default=False
        Whether fit keeps the trees that it has, and adds the rest.
    monotonic_cst : None, or a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        For each feature, whether the prediction, or the second class's probability, may only
        rise with it (1), only fall (-1) or do either (0).
    categorical_features : None, or 'from_dtype', a list of names or positions, or a mask, default=None
        Columns of numbers to read as categories. Text and category columns always are.
    verbose : an integer >= 0, True or False, default=0
        Above 0, shows a progress bar.
    tree_method : one of 'exact', 'hist', 'approx', default='exact'
        Which thresholds are tried: all of them (exact), the edges of bins made once (hist), or
        weighted quantiles taken for each tree (approx).
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a feature under hist and approx.
    random_state : None, or an integer, a RandomState or a Generator, default=None
        The seed of all draws; None takes one from NumPy's global generator.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    n_outputs_ : int
    oob_score_ : float
        With ``oob_score``, the score of the out-of-bag predictions.
    oob_prediction_ : ndarray of shape (rows,) or (rows, outputs)
        With ``oob_score``, each row's prediction from the trees that did not draw it.

    Examples
    --------
    >>> from boostcore import RandomForestRegressor
    >>> X, y = [[x] for x in range(20)], [1.0] * 10 + [5.0] * 10
    >>> RandomForestRegressor(random_state=0).fit(X, y).predict([[2], [17]]).round(2)
    array([1., 5.])
    """

    n_estimators: int | np.integer[Any] | None
    criterion: Literal["squared_error", "friedman_mse", "poisson"] | None
    max_depth: int | np.integer[Any] | None
    max_features: int | float | Literal["sqrt", "log2"] | np.number[Any] | None
    min_samples_split: int | float | np.number[Any] | None
    min_samples_leaf: int | float | np.number[Any] | None
    min_weight_fraction_leaf: float | np.number[Any] | None
    max_leaf_nodes: int | np.integer[Any] | None
    min_impurity_decrease: float | np.number[Any] | None
    ccp_alpha: float | np.number[Any] | None
    bootstrap: bool | Literal[0, 1] | None
    max_samples: int | float | np.number[Any] | None
    oob_score: bool | Literal[0, 1] | Callable[..., Any] | None
    warm_start: bool | Literal[0, 1] | None
    monotonic_cst: str | ArrayLike | Mapping[Any, int] | None
    categorical_features: Iterable[Any] | None
    verbose: int | np.integer[Any] | None
    tree_method: Literal["exact", "hist", "approx"] | None
    max_bin: int | np.integer[Any] | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    n_jobs: int | np.integer[Any] | None
    def __init__(
        self,
        n_estimators: int | np.integer[Any] | None = 100,
        *,
        criterion: Literal["squared_error", "friedman_mse", "poisson"] | None = "squared_error",
        max_depth: int | np.integer[Any] | None = None,
        max_features: int | float | Literal["sqrt", "log2"] | np.number[Any] | None = 1.0,
        min_samples_split: int | float | np.number[Any] | None = 2,
        min_samples_leaf: int | float | np.number[Any] | None = 1,
        min_weight_fraction_leaf: float | np.number[Any] | None = 0.0,
        max_leaf_nodes: int | np.integer[Any] | None = None,
        min_impurity_decrease: float | np.number[Any] | None = 0.0,
        ccp_alpha: float | np.number[Any] | None = 0.0,
        bootstrap: bool | Literal[0, 1] | None = True,
        max_samples: int | float | np.number[Any] | None = None,
        oob_score: bool | Literal[0, 1] | Callable[..., Any] | None = False,
        warm_start: bool | Literal[0, 1] | None = False,
        monotonic_cst: str | ArrayLike | Mapping[Any, int] | None = None,
        categorical_features: Iterable[Any] | None = None,
        verbose: int | np.integer[Any] | None = 0,
        tree_method: Literal["exact", "hist", "approx"] | None = "exact",
        max_bin: int | np.integer[Any] | None = 256,
        random_state: int | RandomState | Generator | np.integer[Any] | None = None,
        n_jobs: int | np.integer[Any] | None = None,
    ) -> None: ...

class XGBClassifier(_XGBClassifier):
    """A classifier of boosted trees, with XGBoost's parameter names and defaults.

    With three or more classes, a logistic objective becomes multi:softprob. None stands for any
    parameter's default.

    Parameters
    ----------
    objective : one of 'reg:squarederror', 'reg:squaredlogerror', 'reg:pseudohubererror', 'reg:absoluteerror', 'reg:quantileerror', 'count:poisson', 'reg:gamma', 'reg:tweedie', 'survival:cox', 'survival:aft', 'binary:logistic', 'binary:logitraw', 'reg:logistic', 'binary:hinge', 'multi:softprob', 'multi:softmax', 'rank:ndcg', 'rank:map', 'rank:pairwise', or a function, default='binary:logistic'
        The loss that training minimises.
    num_class : an integer from 0 to 65,535, default=None
        The number of classes of a multi: objective; by default, the number of distinct labels.
    booster : one of 'gbtree', 'gblinear', 'dart', default='gbtree'
        Whether a round adds trees, or updates the coefficients of a linear model. dart is
        gbtree, which drops trees if rate_drop or one_drop is set.
    learning_rate : a finite number >= 0, default=None
        The factor on each leaf value, or step of a coefficient; by default 0.3 under gbtree and
        0.5 under gblinear.
    base_score : a finite number or a list of them, default=None
        The prediction before the first tree (a raw score for binary:logitraw and for each class
        of a multi: objective); by default it is estimated from the labels.
    scale_pos_weight : a finite number >= 0, default=1.0
        A factor on the weights of the positive class under a logistic objective. That is the
        second in sorted order, and it is an error if neither the labels nor their shares bear
        this out. Under reg:squarederror and reg:gamma it weighs the rows whose target is 1.
    eval_metric : a string, a function or a list of them, default=None
        The metrics that score validation data, of which the last decides early stopping; by
        default, the objective's own. Estimators also take functions of (y_true, y_pred), which
        come after the names.
    disable_default_eval_metric : True or False, default=False
        Whether to leave out the objective's own metric where only custom ones are given.
    max_depth : an integer >= 0, default=6
        The most splits above a leaf; 0 sets no limit.
    max_leaves : an integer >= 0, default=0
        The most leaves in a tree; 0 sets no limit.
    grow_policy : one of 'depthwise', 'lossguide', default='depthwise'
        Whether max_leaves keeps the shallowest splits or those of the greatest gain.
    tree_method : one of 'auto', 'hist', 'exact', 'approx', default='auto'
        Which thresholds are tried: the edges of bins made once (hist, and auto), all of them
        (exact), or hessian-weighted quantiles (approx).
    proposal : one of 'global', 'local', default='global'
        Whether approx takes its quantiles for each tree or for each node.
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a numeric feature.
    max_cat_to_onehot : an integer >= 1, default=4
        A feature with fewer categories than this splits off one at a time, not a set.
    max_cat_threshold : an integer >= 1, default=64
        A split sets apart fewer categories than this, though always at least one.
    num_parallel_tree : an integer >= 1, default=1
        The number of trees that a round averages for each output, each with its own draws.
    multi_strategy : one of 'one_output_per_tree', 'multi_output_tree', default='one_output_per_tree'
        Whether each output or class gets its own trees, or all share trees with vector leaves.
    monotone_constraints : a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        The features with which every raw score may only rise (1) or only fall (-1).
    interaction_constraints : a list of lists of feature names or positions, or text such as '[[0,1],[2]]', default=None
        The groups of features that may meet on the way from a root to a leaf.
    reg_lambda : a finite number >= 0, default=None
        The L2 penalty on leaf values, or on coefficients per unit of total weight; by default 1
        under gbtree and 0 under gblinear.
    reg_alpha : a finite number >= 0, default=0.0
        The L1 penalty on leaf values, or on coefficients per unit of total weight.
    gamma : a finite number >= 0, default=0.0
        The least gain that a split needs.
    min_child_weight : a finite number >= 0, default=1.0
        The least sum of hessians in each child of a split.
    max_delta_step : a finite number >= 0, default=None
        The greatest size of a leaf value before the learning rate; by default 0, which sets no
        limit, or 0.7 under count:poisson.
    subsample : a number in (0, 1], default=1.0
        The chance that a row takes part in a round.
    sampling_method : one of 'uniform', 'gradient_based', default='uniform'
        Whether rows have equal chances, or chances that grow with their gradients, which are
        then reweighted.
    colsample_bytree : a number in (0, 1], default=1.0
        The share of the features that a tree draws.
    colsample_bylevel : a number in (0, 1], default=1.0
        The share of the tree's features that a level draws.
    colsample_bynode : a number in (0, 1], default=1.0
        The share of the level's features that a node draws.
    feature_weights : a list of finite numbers >= 0, of which some are above 0, default=None
        Each feature's weight in the draws that the colsample parameters ask for; by default all
        are equal.
    random_state : an integer, a RandomState or a Generator, default=0
        The seed of all draws.
    rate_drop : a number in [0, 1], default=0.0
        The chance that a round leaves out an earlier tree.
    one_drop : True or False, default=False
        Whether a round that drops leaves out at least one tree.
    skip_drop : a number in [0, 1], default=0.0
        The chance that a round drops nothing.
    sample_type : one of 'uniform', 'weighted', default='uniform'
        Whether trees have equal chances of being dropped, or chances by their weights.
    normalize_type : one of 'tree', 'forest', default='tree'
        Whether a new tree weighs as much as each of the dropped trees, or as all of them.
    feature_selector : one of 'cyclic', 'shuffle', 'random', 'thrifty', 'greedy', default='cyclic'
        The order in which a round moves the coefficients: that of the features, a new
        permutation, draws with replacement, or the largest step first, ranked once (thrifty) or
        after every move (greedy).
    top_k : an integer >= 0, default=0
        The most moves in a round under thrifty and greedy; 0 means one for each coefficient.
    updater : one of 'coord_descent', 'shotgun', default=None
        XGBoost's names for coordinate descent, without and with races between threads; here
        both run without.
    tolerance : a finite number >= 0, default=0.0
        Once a round has moved no coefficient by more than this, later rounds do nothing.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    verbosity : an integer from 0 to 3, default=1
        0 silences the warnings that training gives.
    device : 'cpu', 'cuda' or 'cuda:0', default='cpu'
        Training and prediction always run on the CPU, and any other value gives one notice.
    n_estimators : an integer >= 0, default=100
        The number of rounds of boosting.
    early_stopping_rounds : an integer >= 0, default=None
        Stop once the last metric on the last validation set has not improved for this many
        rounds, and keep the model of the best round; 0 turns this off.
    callbacks : a list of instances of boostcore.callback.TrainingCallback, default=None
        Objects that are called before and after each round.
    missing : a number or NaN, default=nan
        A number that stands for a missing value, besides NaN.
    feature_types : a string or a list of strings, default=None
        For each column, c to read it as categories, or q, float, int or i for numbers.
    enable_categorical : True or False, default=True
        False refuses a table that has a categorical column.
    validate_parameters : True or False, default=True
        Whether fit warns of names that it does not know.
    importance_type : one of 'weight', 'gain', 'cover', 'total_gain', 'total_cover', default=None
        What feature_importances_ measures; by default gain. Under gblinear there is only
        weight, the size of the coefficients.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    classes_ : ndarray
        The labels, ascending and in their own type. With several labels, their columns' positions.
    intercept_ : ndarray of shape (outputs,)
        The ``base_score`` that was given or estimated. Under gblinear, the whole constant term, so
        that raw scores are ``X @ coef_.T + intercept_``.

    Examples
    --------
    >>> from boostcore import XGBClassifier
    >>> X, y = [[size] for size in range(20)], ["small"] * 10 + ["large"] * 10
    >>> XGBClassifier().fit(X, y).predict([[3], [17]]).tolist()
    ['small', 'large']
    """

    objective: (
        Literal[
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
        | None
    )
    num_class: int | np.integer[Any] | None
    booster: Literal["gbtree", "gblinear", "dart"] | None
    learning_rate: float | np.number[Any] | None
    base_score: float | ArrayLike | np.number[Any] | None
    scale_pos_weight: float | np.number[Any] | None
    eval_metric: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None
    disable_default_eval_metric: bool | Literal[0, 1] | None
    max_depth: int | np.integer[Any] | None
    max_leaves: int | np.integer[Any] | None
    grow_policy: Literal["depthwise", "lossguide"] | None
    tree_method: Literal["auto", "hist", "exact", "approx"] | None
    proposal: Literal["global", "local"] | None
    max_bin: int | np.integer[Any] | None
    max_cat_to_onehot: int | np.integer[Any] | None
    max_cat_threshold: int | np.integer[Any] | None
    num_parallel_tree: int | np.integer[Any] | None
    multi_strategy: Literal["one_output_per_tree", "multi_output_tree"] | None
    monotone_constraints: str | ArrayLike | Mapping[Any, int] | None
    interaction_constraints: str | Iterable[Iterable[int | str]] | None
    reg_lambda: float | np.number[Any] | None
    reg_alpha: float | np.number[Any] | None
    gamma: float | np.number[Any] | None
    min_child_weight: float | np.number[Any] | None
    max_delta_step: float | np.number[Any] | None
    subsample: float | np.number[Any] | None
    sampling_method: Literal["uniform", "gradient_based"] | None
    colsample_bytree: float | np.number[Any] | None
    colsample_bylevel: float | np.number[Any] | None
    colsample_bynode: float | np.number[Any] | None
    feature_weights: ArrayLike | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    rate_drop: float | np.number[Any] | None
    one_drop: bool | Literal[0, 1] | None
    skip_drop: float | np.number[Any] | None
    sample_type: Literal["uniform", "weighted"] | None
    normalize_type: Literal["tree", "forest"] | None
    feature_selector: Literal["cyclic", "shuffle", "random", "thrifty", "greedy"] | None
    top_k: int | np.integer[Any] | None
    updater: Literal["coord_descent", "shotgun"] | None
    tolerance: float | np.number[Any] | None
    n_jobs: int | np.integer[Any] | None
    verbosity: int | np.integer[Any] | None
    device: str | None
    n_estimators: int | np.integer[Any] | None
    early_stopping_rounds: int | np.integer[Any] | None
    callbacks: Sequence[Any] | None
    missing: float | np.number[Any] | None
    feature_types: str | Sequence[str] | None
    enable_categorical: bool | Literal[0, 1] | None
    validate_parameters: bool | Literal[0, 1] | None
    importance_type: Literal["weight", "gain", "cover", "total_gain", "total_cover"] | None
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
        lambdarank_unbiased: Literal[False] | None = None,
        lambda_bias: Literal[0] | None = None,
        gpu_id: Literal[-1, "auto", "cpu_predictor"] | None = None,
        n_gpus: Literal[-1, "auto", "cpu_predictor"] | None = None,
        predictor: Literal[-1, "auto", "cpu_predictor"] | None = None,
        use_label_encoder: Literal[False, True] | None = None,
        process_type: Literal["default", 1] | None = None,
        refresh_leaf: Literal["default", 1] | None = None,
        use_rmm: Literal[False] | None = None,
        use_cuda_async_pool: Literal[False] | None = None,
        fail_on_invalid_gpu_id: Literal[False] | None = None,
        num_target: Literal[1] | None = None,
        num_feature: Literal[1] | None = None,
        lambdarank_bias_norm: Literal[False] | None = None,
        seed_per_iteration: Literal[True] | None = None,
    ) -> None: ...

class XGBRFClassifier(_XGBRFClassifier):
    """An `XGBClassifier` of one round, which averages ``n_estimators`` trees on samples.

    Parameters
    ----------
    objective : one of 'reg:squarederror', 'reg:squaredlogerror', 'reg:pseudohubererror', 'reg:absoluteerror', 'reg:quantileerror', 'count:poisson', 'reg:gamma', 'reg:tweedie', 'survival:cox', 'survival:aft', 'binary:logistic', 'binary:logitraw', 'reg:logistic', 'binary:hinge', 'multi:softprob', 'multi:softmax', 'rank:ndcg', 'rank:map', 'rank:pairwise', or a function, default='binary:logistic'
        The loss that training minimises.
    num_class : an integer from 0 to 65,535, default=None
        The number of classes of a multi: objective; by default, the number of distinct labels.
    booster : one of 'gbtree', 'gblinear', 'dart', default='gbtree'
        Whether a round adds trees, or updates the coefficients of a linear model. dart is
        gbtree, which drops trees if rate_drop or one_drop is set.
    learning_rate : a finite number >= 0, default=1.0
        The factor on each leaf value, or step of a coefficient.
    base_score : a finite number or a list of them, default=None
        The prediction before the first tree (a raw score for binary:logitraw and for each class
        of a multi: objective); by default it is estimated from the labels.
    scale_pos_weight : a finite number >= 0, default=1.0
        A factor on the weights of the positive class under a logistic objective. That is the
        second in sorted order, and it is an error if neither the labels nor their shares bear
        this out. Under reg:squarederror and reg:gamma it weighs the rows whose target is 1.
    eval_metric : a string, a function or a list of them, default=None
        The metrics that score validation data, of which the last decides early stopping; by
        default, the objective's own. Estimators also take functions of (y_true, y_pred), which
        come after the names.
    disable_default_eval_metric : True or False, default=False
        Whether to leave out the objective's own metric where only custom ones are given.
    max_depth : an integer >= 0, default=6
        The most splits above a leaf; 0 sets no limit.
    max_leaves : an integer >= 0, default=0
        The most leaves in a tree; 0 sets no limit.
    grow_policy : one of 'depthwise', 'lossguide', default='depthwise'
        Whether max_leaves keeps the shallowest splits or those of the greatest gain.
    tree_method : one of 'auto', 'hist', 'exact', 'approx', default='auto'
        Which thresholds are tried: the edges of bins made once (hist, and auto), all of them
        (exact), or hessian-weighted quantiles (approx).
    proposal : one of 'global', 'local', default='global'
        Whether approx takes its quantiles for each tree or for each node.
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a numeric feature.
    max_cat_to_onehot : an integer >= 1, default=4
        A feature with fewer categories than this splits off one at a time, not a set.
    max_cat_threshold : an integer >= 1, default=64
        A split sets apart fewer categories than this, though always at least one.
    num_parallel_tree : an integer >= 1, default=1
        The number of trees that a round averages for each output, each with its own draws.
    multi_strategy : one of 'one_output_per_tree', 'multi_output_tree', default='one_output_per_tree'
        Whether each output or class gets its own trees, or all share trees with vector leaves.
    monotone_constraints : a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        The features with which every raw score may only rise (1) or only fall (-1).
    interaction_constraints : a list of lists of feature names or positions, or text such as '[[0,1],[2]]', default=None
        The groups of features that may meet on the way from a root to a leaf.
    reg_lambda : a finite number >= 0, default=1e-05
        The L2 penalty on leaf values, or on coefficients per unit of total weight.
    reg_alpha : a finite number >= 0, default=0.0
        The L1 penalty on leaf values, or on coefficients per unit of total weight.
    gamma : a finite number >= 0, default=0.0
        The least gain that a split needs.
    min_child_weight : a finite number >= 0, default=1.0
        The least sum of hessians in each child of a split.
    max_delta_step : a finite number >= 0, default=None
        The greatest size of a leaf value before the learning rate; by default 0, which sets no
        limit, or 0.7 under count:poisson.
    subsample : a number in (0, 1], default=0.8
        The chance that a row takes part in a round.
    sampling_method : one of 'uniform', 'gradient_based', default='uniform'
        Whether rows have equal chances, or chances that grow with their gradients, which are
        then reweighted.
    colsample_bytree : a number in (0, 1], default=1.0
        The share of the features that a tree draws.
    colsample_bylevel : a number in (0, 1], default=1.0
        The share of the tree's features that a level draws.
    colsample_bynode : a number in (0, 1], default=0.8
        The share of the level's features that a node draws.
    feature_weights : a list of finite numbers >= 0, of which some are above 0, default=None
        Each feature's weight in the draws that the colsample parameters ask for; by default all
        are equal.
    random_state : an integer, a RandomState or a Generator, default=0
        The seed of all draws.
    rate_drop : a number in [0, 1], default=0.0
        The chance that a round leaves out an earlier tree.
    one_drop : True or False, default=False
        Whether a round that drops leaves out at least one tree.
    skip_drop : a number in [0, 1], default=0.0
        The chance that a round drops nothing.
    sample_type : one of 'uniform', 'weighted', default='uniform'
        Whether trees have equal chances of being dropped, or chances by their weights.
    normalize_type : one of 'tree', 'forest', default='tree'
        Whether a new tree weighs as much as each of the dropped trees, or as all of them.
    feature_selector : one of 'cyclic', 'shuffle', 'random', 'thrifty', 'greedy', default='cyclic'
        The order in which a round moves the coefficients: that of the features, a new
        permutation, draws with replacement, or the largest step first, ranked once (thrifty) or
        after every move (greedy).
    top_k : an integer >= 0, default=0
        The most moves in a round under thrifty and greedy; 0 means one for each coefficient.
    updater : one of 'coord_descent', 'shotgun', default=None
        XGBoost's names for coordinate descent, without and with races between threads; here
        both run without.
    tolerance : a finite number >= 0, default=0.0
        Once a round has moved no coefficient by more than this, later rounds do nothing.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    verbosity : an integer from 0 to 3, default=1
        0 silences the warnings that training gives.
    device : 'cpu', 'cuda' or 'cuda:0', default='cpu'
        Training and prediction always run on the CPU, and any other value gives one notice.
    n_estimators : an integer >= 0, default=100
        The number of rounds of boosting.
    early_stopping_rounds : an integer >= 0, default=None
        Stop once the last metric on the last validation set has not improved for this many
        rounds, and keep the model of the best round; 0 turns this off.
    callbacks : a list of instances of boostcore.callback.TrainingCallback, default=None
        Objects that are called before and after each round.
    missing : a number or NaN, default=nan
        A number that stands for a missing value, besides NaN.
    feature_types : a string or a list of strings, default=None
        For each column, c to read it as categories, or q, float, int or i for numbers.
    enable_categorical : True or False, default=True
        False refuses a table that has a categorical column.
    validate_parameters : True or False, default=True
        Whether fit warns of names that it does not know.
    importance_type : one of 'weight', 'gain', 'cover', 'total_gain', 'total_cover', default=None
        What feature_importances_ measures; by default gain. Under gblinear there is only
        weight, the size of the coefficients.

    Attributes
    ----------
    model_, classes_, intercept_
        As for `XGBClassifier`.
    """

    objective: (
        Literal[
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
        | None
    )
    num_class: int | np.integer[Any] | None
    booster: Literal["gbtree", "gblinear", "dart"] | None
    learning_rate: float | np.number[Any] | None
    base_score: float | ArrayLike | np.number[Any] | None
    scale_pos_weight: float | np.number[Any] | None
    eval_metric: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None
    disable_default_eval_metric: bool | Literal[0, 1] | None
    max_depth: int | np.integer[Any] | None
    max_leaves: int | np.integer[Any] | None
    grow_policy: Literal["depthwise", "lossguide"] | None
    tree_method: Literal["auto", "hist", "exact", "approx"] | None
    proposal: Literal["global", "local"] | None
    max_bin: int | np.integer[Any] | None
    max_cat_to_onehot: int | np.integer[Any] | None
    max_cat_threshold: int | np.integer[Any] | None
    num_parallel_tree: int | np.integer[Any] | None
    multi_strategy: Literal["one_output_per_tree", "multi_output_tree"] | None
    monotone_constraints: str | ArrayLike | Mapping[Any, int] | None
    interaction_constraints: str | Iterable[Iterable[int | str]] | None
    reg_lambda: float | np.number[Any] | None
    reg_alpha: float | np.number[Any] | None
    gamma: float | np.number[Any] | None
    min_child_weight: float | np.number[Any] | None
    max_delta_step: float | np.number[Any] | None
    subsample: float | np.number[Any] | None
    sampling_method: Literal["uniform", "gradient_based"] | None
    colsample_bytree: float | np.number[Any] | None
    colsample_bylevel: float | np.number[Any] | None
    colsample_bynode: float | np.number[Any] | None
    feature_weights: ArrayLike | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    rate_drop: float | np.number[Any] | None
    one_drop: bool | Literal[0, 1] | None
    skip_drop: float | np.number[Any] | None
    sample_type: Literal["uniform", "weighted"] | None
    normalize_type: Literal["tree", "forest"] | None
    feature_selector: Literal["cyclic", "shuffle", "random", "thrifty", "greedy"] | None
    top_k: int | np.integer[Any] | None
    updater: Literal["coord_descent", "shotgun"] | None
    tolerance: float | np.number[Any] | None
    n_jobs: int | np.integer[Any] | None
    verbosity: int | np.integer[Any] | None
    device: str | None
    n_estimators: int | np.integer[Any] | None
    early_stopping_rounds: int | np.integer[Any] | None
    callbacks: Sequence[Any] | None
    missing: float | np.number[Any] | None
    feature_types: str | Sequence[str] | None
    enable_categorical: bool | Literal[0, 1] | None
    validate_parameters: bool | Literal[0, 1] | None
    importance_type: Literal["weight", "gain", "cover", "total_gain", "total_cover"] | None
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
        learning_rate: float | np.number[Any] | None = 1.0,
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
        reg_lambda: float | np.number[Any] | None = 1e-05,
        reg_alpha: float | np.number[Any] | None = 0.0,
        gamma: float | np.number[Any] | None = 0.0,
        min_child_weight: float | np.number[Any] | None = 1.0,
        max_delta_step: float | np.number[Any] | None = None,
        subsample: float | np.number[Any] | None = 0.8,
        sampling_method: Literal["uniform", "gradient_based"] | None = "uniform",
        colsample_bytree: float | np.number[Any] | None = 1.0,
        colsample_bylevel: float | np.number[Any] | None = 1.0,
        colsample_bynode: float | np.number[Any] | None = 0.8,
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
        lambdarank_unbiased: Literal[False] | None = None,
        lambda_bias: Literal[0] | None = None,
        gpu_id: Literal[-1, "auto", "cpu_predictor"] | None = None,
        n_gpus: Literal[-1, "auto", "cpu_predictor"] | None = None,
        predictor: Literal[-1, "auto", "cpu_predictor"] | None = None,
        use_label_encoder: Literal[False, True] | None = None,
        process_type: Literal["default", 1] | None = None,
        refresh_leaf: Literal["default", 1] | None = None,
        use_rmm: Literal[False] | None = None,
        use_cuda_async_pool: Literal[False] | None = None,
        fail_on_invalid_gpu_id: Literal[False] | None = None,
        num_target: Literal[1] | None = None,
        num_feature: Literal[1] | None = None,
        lambdarank_bias_norm: Literal[False] | None = None,
        seed_per_iteration: Literal[True] | None = None,
    ) -> None: ...

class XGBRFRegressor(_XGBRFRegressor):
    """An `XGBRegressor` of one round, which averages ``n_estimators`` trees on samples.

    Parameters
    ----------
    objective : one of 'reg:squarederror', 'reg:squaredlogerror', 'reg:pseudohubererror', 'reg:absoluteerror', 'reg:quantileerror', 'count:poisson', 'reg:gamma', 'reg:tweedie', 'survival:cox', 'survival:aft', 'binary:logistic', 'binary:logitraw', 'reg:logistic', 'binary:hinge', 'multi:softprob', 'multi:softmax', 'rank:ndcg', 'rank:map', 'rank:pairwise', or a function, default='reg:squarederror'
        The loss that training minimises.
    quantile_alpha : a number in [0, 1] or a list of them, default=None
        The quantiles that reg:quantileerror predicts, in ascending order.
    huber_slope : a finite number > 0, default=1.0
        The error at which reg:pseudohubererror turns from squared to linear.
    tweedie_variance_power : a number in [1, 2), default=1.5
        Under reg:tweedie, the power of the mean to which the variance is proportional.
    aft_loss_distribution : one of 'normal', 'logistic', 'extreme', default='normal'
        Under survival:aft, the distribution of the noise in the logarithm of the time.
    aft_loss_distribution_scale : a finite number > 0, default=1.0
        The scale of that noise.
    booster : one of 'gbtree', 'gblinear', 'dart', default='gbtree'
        Whether a round adds trees, or updates the coefficients of a linear model. dart is
        gbtree, which drops trees if rate_drop or one_drop is set.
    learning_rate : a finite number >= 0, default=1.0
        The factor on each leaf value, or step of a coefficient.
    base_score : a finite number or a list of them, default=None
        The prediction before the first tree (a raw score for binary:logitraw and for each class
        of a multi: objective); by default it is estimated from the labels.
    scale_pos_weight : a finite number >= 0, default=1.0
        A factor on the weights of the positive class under a logistic objective. That is the
        second in sorted order, and it is an error if neither the labels nor their shares bear
        this out. Under reg:squarederror and reg:gamma it weighs the rows whose target is 1.
    eval_metric : a string, a function or a list of them, default=None
        The metrics that score validation data, of which the last decides early stopping; by
        default, the objective's own. Estimators also take functions of (y_true, y_pred), which
        come after the names.
    disable_default_eval_metric : True or False, default=False
        Whether to leave out the objective's own metric where only custom ones are given.
    max_depth : an integer >= 0, default=6
        The most splits above a leaf; 0 sets no limit.
    max_leaves : an integer >= 0, default=0
        The most leaves in a tree; 0 sets no limit.
    grow_policy : one of 'depthwise', 'lossguide', default='depthwise'
        Whether max_leaves keeps the shallowest splits or those of the greatest gain.
    tree_method : one of 'auto', 'hist', 'exact', 'approx', default='auto'
        Which thresholds are tried: the edges of bins made once (hist, and auto), all of them
        (exact), or hessian-weighted quantiles (approx).
    proposal : one of 'global', 'local', default='global'
        Whether approx takes its quantiles for each tree or for each node.
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a numeric feature.
    max_cat_to_onehot : an integer >= 1, default=4
        A feature with fewer categories than this splits off one at a time, not a set.
    max_cat_threshold : an integer >= 1, default=64
        A split sets apart fewer categories than this, though always at least one.
    num_parallel_tree : an integer >= 1, default=1
        The number of trees that a round averages for each output, each with its own draws.
    multi_strategy : one of 'one_output_per_tree', 'multi_output_tree', default='one_output_per_tree'
        Whether each output or class gets its own trees, or all share trees with vector leaves.
    monotone_constraints : a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        The features with which every raw score may only rise (1) or only fall (-1).
    interaction_constraints : a list of lists of feature names or positions, or text such as '[[0,1],[2]]', default=None
        The groups of features that may meet on the way from a root to a leaf.
    reg_lambda : a finite number >= 0, default=1e-05
        The L2 penalty on leaf values, or on coefficients per unit of total weight.
    reg_alpha : a finite number >= 0, default=0.0
        The L1 penalty on leaf values, or on coefficients per unit of total weight.
    gamma : a finite number >= 0, default=0.0
        The least gain that a split needs.
    min_child_weight : a finite number >= 0, default=1.0
        The least sum of hessians in each child of a split.
    max_delta_step : a finite number >= 0, default=None
        The greatest size of a leaf value before the learning rate; by default 0, which sets no
        limit, or 0.7 under count:poisson.
    subsample : a number in (0, 1], default=0.8
        The chance that a row takes part in a round.
    sampling_method : one of 'uniform', 'gradient_based', default='uniform'
        Whether rows have equal chances, or chances that grow with their gradients, which are
        then reweighted.
    colsample_bytree : a number in (0, 1], default=1.0
        The share of the features that a tree draws.
    colsample_bylevel : a number in (0, 1], default=1.0
        The share of the tree's features that a level draws.
    colsample_bynode : a number in (0, 1], default=0.8
        The share of the level's features that a node draws.
    feature_weights : a list of finite numbers >= 0, of which some are above 0, default=None
        Each feature's weight in the draws that the colsample parameters ask for; by default all
        are equal.
    random_state : an integer, a RandomState or a Generator, default=0
        The seed of all draws.
    rate_drop : a number in [0, 1], default=0.0
        The chance that a round leaves out an earlier tree.
    one_drop : True or False, default=False
        Whether a round that drops leaves out at least one tree.
    skip_drop : a number in [0, 1], default=0.0
        The chance that a round drops nothing.
    sample_type : one of 'uniform', 'weighted', default='uniform'
        Whether trees have equal chances of being dropped, or chances by their weights.
    normalize_type : one of 'tree', 'forest', default='tree'
        Whether a new tree weighs as much as each of the dropped trees, or as all of them.
    feature_selector : one of 'cyclic', 'shuffle', 'random', 'thrifty', 'greedy', default='cyclic'
        The order in which a round moves the coefficients: that of the features, a new
        permutation, draws with replacement, or the largest step first, ranked once (thrifty) or
        after every move (greedy).
    top_k : an integer >= 0, default=0
        The most moves in a round under thrifty and greedy; 0 means one for each coefficient.
    updater : one of 'coord_descent', 'shotgun', default=None
        XGBoost's names for coordinate descent, without and with races between threads; here
        both run without.
    tolerance : a finite number >= 0, default=0.0
        Once a round has moved no coefficient by more than this, later rounds do nothing.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    verbosity : an integer from 0 to 3, default=1
        0 silences the warnings that training gives.
    device : 'cpu', 'cuda' or 'cuda:0', default='cpu'
        Training and prediction always run on the CPU, and any other value gives one notice.
    n_estimators : an integer >= 0, default=100
        The number of rounds of boosting.
    early_stopping_rounds : an integer >= 0, default=None
        Stop once the last metric on the last validation set has not improved for this many
        rounds, and keep the model of the best round; 0 turns this off.
    callbacks : a list of instances of boostcore.callback.TrainingCallback, default=None
        Objects that are called before and after each round.
    missing : a number or NaN, default=nan
        A number that stands for a missing value, besides NaN.
    feature_types : a string or a list of strings, default=None
        For each column, c to read it as categories, or q, float, int or i for numbers.
    enable_categorical : True or False, default=True
        False refuses a table that has a categorical column.
    validate_parameters : True or False, default=True
        Whether fit warns of names that it does not know.
    importance_type : one of 'weight', 'gain', 'cover', 'total_gain', 'total_cover', default=None
        What feature_importances_ measures; by default gain. Under gblinear there is only
        weight, the size of the coefficients.

    Attributes
    ----------
    model_, intercept_
        As for `XGBRegressor`.
    """

    objective: (
        Literal[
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
        | None
    )
    quantile_alpha: float | ArrayLike | np.number[Any] | None
    huber_slope: float | np.number[Any] | None
    tweedie_variance_power: float | np.number[Any] | None
    aft_loss_distribution: Literal["normal", "logistic", "extreme"] | None
    aft_loss_distribution_scale: float | np.number[Any] | None
    booster: Literal["gbtree", "gblinear", "dart"] | None
    learning_rate: float | np.number[Any] | None
    base_score: float | ArrayLike | np.number[Any] | None
    scale_pos_weight: float | np.number[Any] | None
    eval_metric: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None
    disable_default_eval_metric: bool | Literal[0, 1] | None
    max_depth: int | np.integer[Any] | None
    max_leaves: int | np.integer[Any] | None
    grow_policy: Literal["depthwise", "lossguide"] | None
    tree_method: Literal["auto", "hist", "exact", "approx"] | None
    proposal: Literal["global", "local"] | None
    max_bin: int | np.integer[Any] | None
    max_cat_to_onehot: int | np.integer[Any] | None
    max_cat_threshold: int | np.integer[Any] | None
    num_parallel_tree: int | np.integer[Any] | None
    multi_strategy: Literal["one_output_per_tree", "multi_output_tree"] | None
    monotone_constraints: str | ArrayLike | Mapping[Any, int] | None
    interaction_constraints: str | Iterable[Iterable[int | str]] | None
    reg_lambda: float | np.number[Any] | None
    reg_alpha: float | np.number[Any] | None
    gamma: float | np.number[Any] | None
    min_child_weight: float | np.number[Any] | None
    max_delta_step: float | np.number[Any] | None
    subsample: float | np.number[Any] | None
    sampling_method: Literal["uniform", "gradient_based"] | None
    colsample_bytree: float | np.number[Any] | None
    colsample_bylevel: float | np.number[Any] | None
    colsample_bynode: float | np.number[Any] | None
    feature_weights: ArrayLike | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    rate_drop: float | np.number[Any] | None
    one_drop: bool | Literal[0, 1] | None
    skip_drop: float | np.number[Any] | None
    sample_type: Literal["uniform", "weighted"] | None
    normalize_type: Literal["tree", "forest"] | None
    feature_selector: Literal["cyclic", "shuffle", "random", "thrifty", "greedy"] | None
    top_k: int | np.integer[Any] | None
    updater: Literal["coord_descent", "shotgun"] | None
    tolerance: float | np.number[Any] | None
    n_jobs: int | np.integer[Any] | None
    verbosity: int | np.integer[Any] | None
    device: str | None
    n_estimators: int | np.integer[Any] | None
    early_stopping_rounds: int | np.integer[Any] | None
    callbacks: Sequence[Any] | None
    missing: float | np.number[Any] | None
    feature_types: str | Sequence[str] | None
    enable_categorical: bool | Literal[0, 1] | None
    validate_parameters: bool | Literal[0, 1] | None
    importance_type: Literal["weight", "gain", "cover", "total_gain", "total_cover"] | None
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
        learning_rate: float | np.number[Any] | None = 1.0,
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
        reg_lambda: float | np.number[Any] | None = 1e-05,
        reg_alpha: float | np.number[Any] | None = 0.0,
        gamma: float | np.number[Any] | None = 0.0,
        min_child_weight: float | np.number[Any] | None = 1.0,
        max_delta_step: float | np.number[Any] | None = None,
        subsample: float | np.number[Any] | None = 0.8,
        sampling_method: Literal["uniform", "gradient_based"] | None = "uniform",
        colsample_bytree: float | np.number[Any] | None = 1.0,
        colsample_bylevel: float | np.number[Any] | None = 1.0,
        colsample_bynode: float | np.number[Any] | None = 0.8,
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
        lambdarank_unbiased: Literal[False] | None = None,
        lambda_bias: Literal[0] | None = None,
        gpu_id: Literal[-1, "auto", "cpu_predictor"] | None = None,
        n_gpus: Literal[-1, "auto", "cpu_predictor"] | None = None,
        predictor: Literal[-1, "auto", "cpu_predictor"] | None = None,
        use_label_encoder: Literal[False, True] | None = None,
        process_type: Literal["default", 1] | None = None,
        refresh_leaf: Literal["default", 1] | None = None,
        use_rmm: Literal[False] | None = None,
        use_cuda_async_pool: Literal[False] | None = None,
        fail_on_invalid_gpu_id: Literal[False] | None = None,
        num_target: Literal[1] | None = None,
        num_feature: Literal[1] | None = None,
        lambdarank_bias_norm: Literal[False] | None = None,
        seed_per_iteration: Literal[True] | None = None,
    ) -> None: ...

class XGBRanker(_XGBRanker):
    """LambdaMART: boosted trees whose scores put the rows of each query in order.

    It has XGBoost's parameter names and defaults. None stands for any parameter's default.

    Parameters
    ----------
    objective : one of 'rank:ndcg', 'rank:map', 'rank:pairwise', or a function, default='rank:ndcg'
        The loss that training minimises.
    lambdarank_pair_method : one of 'topk', 'mean', default='topk'
        Whether a rank: objective pairs the top rows of a query with all its rows, or each row
        with random rows of another relevance.
    lambdarank_num_pair_per_sample : an integer >= 1, default=None
        The number of top rows under topk, by default 32, or of each row's draws under mean, by
        default 1.
    lambdarank_normalization : True or False, default=True
        Whether to damp the gradients of a query with many pairs.
    lambdarank_score_normalization : True or False, default=True
        Whether to divide a pair's weight by the gap between its scores.
    ndcg_exp_gain : True or False, default=True
        Whether NDCG's gain is 2**relevance - 1, or the relevance.
    booster : one of 'gbtree', 'gblinear', 'dart', default='gbtree'
        Whether a round adds trees, or updates the coefficients of a linear model. dart is
        gbtree, which drops trees if rate_drop or one_drop is set.
    learning_rate : a finite number >= 0, default=None
        The factor on each leaf value, or step of a coefficient; by default 0.3 under gbtree and
        0.5 under gblinear.
    base_score : a finite number or a list of them, default=None
        The prediction before the first tree (a raw score for binary:logitraw and for each class
        of a multi: objective); by default it is estimated from the labels.
    scale_pos_weight : a finite number >= 0, default=1.0
        A factor on the weights of the positive class under a logistic objective. That is the
        second in sorted order, and it is an error if neither the labels nor their shares bear
        this out. Under reg:squarederror and reg:gamma it weighs the rows whose target is 1.
    eval_metric : a string, a function or a list of them, default=None
        The metrics that score validation data, of which the last decides early stopping; by
        default, the objective's own. Estimators also take functions of (y_true, y_pred), which
        come after the names.
    disable_default_eval_metric : True or False, default=False
        Whether to leave out the objective's own metric where only custom ones are given.
    max_depth : an integer >= 0, default=6
        The most splits above a leaf; 0 sets no limit.
    max_leaves : an integer >= 0, default=0
        The most leaves in a tree; 0 sets no limit.
    grow_policy : one of 'depthwise', 'lossguide', default='depthwise'
        Whether max_leaves keeps the shallowest splits or those of the greatest gain.
    tree_method : one of 'auto', 'hist', 'exact', 'approx', default='auto'
        Which thresholds are tried: the edges of bins made once (hist, and auto), all of them
        (exact), or hessian-weighted quantiles (approx).
    proposal : one of 'global', 'local', default='global'
        Whether approx takes its quantiles for each tree or for each node.
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a numeric feature.
    max_cat_to_onehot : an integer >= 1, default=4
        A feature with fewer categories than this splits off one at a time, not a set.
    max_cat_threshold : an integer >= 1, default=64
        A split sets apart fewer categories than this, though always at least one.
    num_parallel_tree : an integer >= 1, default=1
        The number of trees that a round averages for each output, each with its own draws.
    multi_strategy : one of 'one_output_per_tree', 'multi_output_tree', default='one_output_per_tree'
        Whether each output or class gets its own trees, or all share trees with vector leaves.
    monotone_constraints : a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        The features with which every raw score may only rise (1) or only fall (-1).
    interaction_constraints : a list of lists of feature names or positions, or text such as '[[0,1],[2]]', default=None
        The groups of features that may meet on the way from a root to a leaf.
    reg_lambda : a finite number >= 0, default=None
        The L2 penalty on leaf values, or on coefficients per unit of total weight; by default 1
        under gbtree and 0 under gblinear.
    reg_alpha : a finite number >= 0, default=0.0
        The L1 penalty on leaf values, or on coefficients per unit of total weight.
    gamma : a finite number >= 0, default=0.0
        The least gain that a split needs.
    min_child_weight : a finite number >= 0, default=1.0
        The least sum of hessians in each child of a split.
    max_delta_step : a finite number >= 0, default=None
        The greatest size of a leaf value before the learning rate; by default 0, which sets no
        limit, or 0.7 under count:poisson.
    subsample : a number in (0, 1], default=1.0
        The chance that a row takes part in a round.
    sampling_method : one of 'uniform', 'gradient_based', default='uniform'
        Whether rows have equal chances, or chances that grow with their gradients, which are
        then reweighted.
    colsample_bytree : a number in (0, 1], default=1.0
        The share of the features that a tree draws.
    colsample_bylevel : a number in (0, 1], default=1.0
        The share of the tree's features that a level draws.
    colsample_bynode : a number in (0, 1], default=1.0
        The share of the level's features that a node draws.
    feature_weights : a list of finite numbers >= 0, of which some are above 0, default=None
        Each feature's weight in the draws that the colsample parameters ask for; by default all
        are equal.
    random_state : an integer, a RandomState or a Generator, default=0
        The seed of all draws.
    rate_drop : a number in [0, 1], default=0.0
        The chance that a round leaves out an earlier tree.
    one_drop : True or False, default=False
        Whether a round that drops leaves out at least one tree.
    skip_drop : a number in [0, 1], default=0.0
        The chance that a round drops nothing.
    sample_type : one of 'uniform', 'weighted', default='uniform'
        Whether trees have equal chances of being dropped, or chances by their weights.
    normalize_type : one of 'tree', 'forest', default='tree'
        Whether a new tree weighs as much as each of the dropped trees, or as all of them.
    feature_selector : one of 'cyclic', 'shuffle', 'random', 'thrifty', 'greedy', default='cyclic'
        The order in which a round moves the coefficients: that of the features, a new
        permutation, draws with replacement, or the largest step first, ranked once (thrifty) or
        after every move (greedy).
    top_k : an integer >= 0, default=0
        The most moves in a round under thrifty and greedy; 0 means one for each coefficient.
    updater : one of 'coord_descent', 'shotgun', default=None
        XGBoost's names for coordinate descent, without and with races between threads; here
        both run without.
    tolerance : a finite number >= 0, default=0.0
        Once a round has moved no coefficient by more than this, later rounds do nothing.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    verbosity : an integer from 0 to 3, default=1
        0 silences the warnings that training gives.
    device : 'cpu', 'cuda' or 'cuda:0', default='cpu'
        Training and prediction always run on the CPU, and any other value gives one notice.
    n_estimators : an integer >= 0, default=100
        The number of rounds of boosting.
    early_stopping_rounds : an integer >= 0, default=None
        Stop once the last metric on the last validation set has not improved for this many
        rounds, and keep the model of the best round; 0 turns this off.
    callbacks : a list of instances of boostcore.callback.TrainingCallback, default=None
        Objects that are called before and after each round.
    missing : a number or NaN, default=nan
        A number that stands for a missing value, besides NaN.
    feature_types : a string or a list of strings, default=None
        For each column, c to read it as categories, or q, float, int or i for numbers.
    enable_categorical : True or False, default=True
        False refuses a table that has a categorical column.
    validate_parameters : True or False, default=True
        Whether fit warns of names that it does not know.
    importance_type : one of 'weight', 'gain', 'cover', 'total_gain', 'total_cover', default=None
        What feature_importances_ measures; by default gain. Under gblinear there is only
        weight, the size of the coefficients.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.

    Examples
    --------
    >>> from boostcore import XGBRanker
    >>> X, y = [[0], [1], [2]] * 20, [0, 2, 1] * 20
    >>> XGBRanker().fit(X, y, group=[3] * 20).predict([[0], [1], [2]]).argsort()[::-1].tolist()
    [1, 2, 0]
    """

    objective: Literal["rank:ndcg", "rank:map", "rank:pairwise"] | Callable[..., Any] | None
    lambdarank_pair_method: Literal["topk", "mean"] | None
    lambdarank_num_pair_per_sample: int | np.integer[Any] | None
    lambdarank_normalization: bool | Literal[0, 1] | None
    lambdarank_score_normalization: bool | Literal[0, 1] | None
    ndcg_exp_gain: bool | Literal[0, 1] | None
    booster: Literal["gbtree", "gblinear", "dart"] | None
    learning_rate: float | np.number[Any] | None
    base_score: float | ArrayLike | np.number[Any] | None
    scale_pos_weight: float | np.number[Any] | None
    eval_metric: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None
    disable_default_eval_metric: bool | Literal[0, 1] | None
    max_depth: int | np.integer[Any] | None
    max_leaves: int | np.integer[Any] | None
    grow_policy: Literal["depthwise", "lossguide"] | None
    tree_method: Literal["auto", "hist", "exact", "approx"] | None
    proposal: Literal["global", "local"] | None
    max_bin: int | np.integer[Any] | None
    max_cat_to_onehot: int | np.integer[Any] | None
    max_cat_threshold: int | np.integer[Any] | None
    num_parallel_tree: int | np.integer[Any] | None
    multi_strategy: Literal["one_output_per_tree", "multi_output_tree"] | None
    monotone_constraints: str | ArrayLike | Mapping[Any, int] | None
    interaction_constraints: str | Iterable[Iterable[int | str]] | None
    reg_lambda: float | np.number[Any] | None
    reg_alpha: float | np.number[Any] | None
    gamma: float | np.number[Any] | None
    min_child_weight: float | np.number[Any] | None
    max_delta_step: float | np.number[Any] | None
    subsample: float | np.number[Any] | None
    sampling_method: Literal["uniform", "gradient_based"] | None
    colsample_bytree: float | np.number[Any] | None
    colsample_bylevel: float | np.number[Any] | None
    colsample_bynode: float | np.number[Any] | None
    feature_weights: ArrayLike | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    rate_drop: float | np.number[Any] | None
    one_drop: bool | Literal[0, 1] | None
    skip_drop: float | np.number[Any] | None
    sample_type: Literal["uniform", "weighted"] | None
    normalize_type: Literal["tree", "forest"] | None
    feature_selector: Literal["cyclic", "shuffle", "random", "thrifty", "greedy"] | None
    top_k: int | np.integer[Any] | None
    updater: Literal["coord_descent", "shotgun"] | None
    tolerance: float | np.number[Any] | None
    n_jobs: int | np.integer[Any] | None
    verbosity: int | np.integer[Any] | None
    device: str | None
    n_estimators: int | np.integer[Any] | None
    early_stopping_rounds: int | np.integer[Any] | None
    callbacks: Sequence[Any] | None
    missing: float | np.number[Any] | None
    feature_types: str | Sequence[str] | None
    enable_categorical: bool | Literal[0, 1] | None
    validate_parameters: bool | Literal[0, 1] | None
    importance_type: Literal["weight", "gain", "cover", "total_gain", "total_cover"] | None
    def __init__(
        self,
        objective: Literal["rank:ndcg", "rank:map", "rank:pairwise"]
        | Callable[..., Any]
        | None = "rank:ndcg",
        *,
        lambdarank_pair_method: Literal["topk", "mean"] | None = "topk",
        lambdarank_num_pair_per_sample: int | np.integer[Any] | None = None,
        lambdarank_normalization: bool | Literal[0, 1] | None = True,
        lambdarank_score_normalization: bool | Literal[0, 1] | None = True,
        ndcg_exp_gain: bool | Literal[0, 1] | None = True,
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
        lambdarank_unbiased: Literal[False] | None = None,
        lambda_bias: Literal[0] | None = None,
        gpu_id: Literal[-1, "auto", "cpu_predictor"] | None = None,
        n_gpus: Literal[-1, "auto", "cpu_predictor"] | None = None,
        predictor: Literal[-1, "auto", "cpu_predictor"] | None = None,
        use_label_encoder: Literal[False, True] | None = None,
        process_type: Literal["default", 1] | None = None,
        refresh_leaf: Literal["default", 1] | None = None,
        use_rmm: Literal[False] | None = None,
        use_cuda_async_pool: Literal[False] | None = None,
        fail_on_invalid_gpu_id: Literal[False] | None = None,
        num_target: Literal[1] | None = None,
        num_feature: Literal[1] | None = None,
        lambdarank_bias_norm: Literal[False] | None = None,
        seed_per_iteration: Literal[True] | None = None,
    ) -> None: ...

class XGBRegressor(_XGBRegressor):
    """A regressor of boosted trees, with XGBoost's parameter names and defaults.

    None stands for any parameter's default.

    Parameters
    ----------
    objective : one of 'reg:squarederror', 'reg:squaredlogerror', 'reg:pseudohubererror', 'reg:absoluteerror', 'reg:quantileerror', 'count:poisson', 'reg:gamma', 'reg:tweedie', 'survival:cox', 'survival:aft', 'binary:logistic', 'binary:logitraw', 'reg:logistic', 'binary:hinge', 'multi:softprob', 'multi:softmax', 'rank:ndcg', 'rank:map', 'rank:pairwise', or a function, default='reg:squarederror'
        The loss that training minimises.
    quantile_alpha : a number in [0, 1] or a list of them, default=None
        The quantiles that reg:quantileerror predicts, in ascending order.
    huber_slope : a finite number > 0, default=1.0
        The error at which reg:pseudohubererror turns from squared to linear.
    tweedie_variance_power : a number in [1, 2), default=1.5
        Under reg:tweedie, the power of the mean to which the variance is proportional.
    aft_loss_distribution : one of 'normal', 'logistic', 'extreme', default='normal'
        Under survival:aft, the distribution of the noise in the logarithm of the time.
    aft_loss_distribution_scale : a finite number > 0, default=1.0
        The scale of that noise.
    booster : one of 'gbtree', 'gblinear', 'dart', default='gbtree'
        Whether a round adds trees, or updates the coefficients of a linear model. dart is
        gbtree, which drops trees if rate_drop or one_drop is set.
    learning_rate : a finite number >= 0, default=None
        The factor on each leaf value, or step of a coefficient; by default 0.3 under gbtree and
        0.5 under gblinear.
    base_score : a finite number or a list of them, default=None
        The prediction before the first tree (a raw score for binary:logitraw and for each class
        of a multi: objective); by default it is estimated from the labels.
    scale_pos_weight : a finite number >= 0, default=1.0
        A factor on the weights of the positive class under a logistic objective. That is the
        second in sorted order, and it is an error if neither the labels nor their shares bear
        this out. Under reg:squarederror and reg:gamma it weighs the rows whose target is 1.
    eval_metric : a string, a function or a list of them, default=None
        The metrics that score validation data, of which the last decides early stopping; by
        default, the objective's own. Estimators also take functions of (y_true, y_pred), which
        come after the names.
    disable_default_eval_metric : True or False, default=False
        Whether to leave out the objective's own metric where only custom ones are given.
    max_depth : an integer >= 0, default=6
        The most splits above a leaf; 0 sets no limit.
    max_leaves : an integer >= 0, default=0
        The most leaves in a tree; 0 sets no limit.
    grow_policy : one of 'depthwise', 'lossguide', default='depthwise'
        Whether max_leaves keeps the shallowest splits or those of the greatest gain.
    tree_method : one of 'auto', 'hist', 'exact', 'approx', default='auto'
        Which thresholds are tried: the edges of bins made once (hist, and auto), all of them
        (exact), or hessian-weighted quantiles (approx).
    proposal : one of 'global', 'local', default='global'
        Whether approx takes its quantiles for each tree or for each node.
    max_bin : an integer from 2 to 65,535, default=256
        The most bins of a numeric feature.
    max_cat_to_onehot : an integer >= 1, default=4
        A feature with fewer categories than this splits off one at a time, not a set.
    max_cat_threshold : an integer >= 1, default=64
        A split sets apart fewer categories than this, though always at least one.
    num_parallel_tree : an integer >= 1, default=1
        The number of trees that a round averages for each output, each with its own draws.
    multi_strategy : one of 'one_output_per_tree', 'multi_output_tree', default='one_output_per_tree'
        Whether each output or class gets its own trees, or all share trees with vector leaves.
    monotone_constraints : a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)', default=None
        The features with which every raw score may only rise (1) or only fall (-1).
    interaction_constraints : a list of lists of feature names or positions, or text such as '[[0,1],[2]]', default=None
        The groups of features that may meet on the way from a root to a leaf.
    reg_lambda : a finite number >= 0, default=None
        The L2 penalty on leaf values, or on coefficients per unit of total weight; by default 1
        under gbtree and 0 under gblinear.
    reg_alpha : a finite number >= 0, default=0.0
        The L1 penalty on leaf values, or on coefficients per unit of total weight.
    gamma : a finite number >= 0, default=0.0
        The least gain that a split needs.
    min_child_weight : a finite number >= 0, default=1.0
        The least sum of hessians in each child of a split.
    max_delta_step : a finite number >= 0, default=None
        The greatest size of a leaf value before the learning rate; by default 0, which sets no
        limit, or 0.7 under count:poisson.
    subsample : a number in (0, 1], default=1.0
        The chance that a row takes part in a round.
    sampling_method : one of 'uniform', 'gradient_based', default='uniform'
        Whether rows have equal chances, or chances that grow with their gradients, which are
        then reweighted.
    colsample_bytree : a number in (0, 1], default=1.0
        The share of the features that a tree draws.
    colsample_bylevel : a number in (0, 1], default=1.0
        The share of the tree's features that a level draws.
    colsample_bynode : a number in (0, 1], default=1.0
        The share of the level's features that a node draws.
    feature_weights : a list of finite numbers >= 0, of which some are above 0, default=None
        Each feature's weight in the draws that the colsample parameters ask for; by default all
        are equal.
    random_state : an integer, a RandomState or a Generator, default=0
        The seed of all draws.
    rate_drop : a number in [0, 1], default=0.0
        The chance that a round leaves out an earlier tree.
    one_drop : True or False, default=False
        Whether a round that drops leaves out at least one tree.
    skip_drop : a number in [0, 1], default=0.0
        The chance that a round drops nothing.
    sample_type : one of 'uniform', 'weighted', default='uniform'
        Whether trees have equal chances of being dropped, or chances by their weights.
    normalize_type : one of 'tree', 'forest', default='tree'
        Whether a new tree weighs as much as each of the dropped trees, or as all of them.
    feature_selector : one of 'cyclic', 'shuffle', 'random', 'thrifty', 'greedy', default='cyclic'
        The order in which a round moves the coefficients: that of the features, a new
        permutation, draws with replacement, or the largest step first, ranked once (thrifty) or
        after every move (greedy).
    top_k : an integer >= 0, default=0
        The most moves in a round under thrifty and greedy; 0 means one for each coefficient.
    updater : one of 'coord_descent', 'shotgun', default=None
        XGBoost's names for coordinate descent, without and with races between threads; here
        both run without.
    tolerance : a finite number >= 0, default=0.0
        Once a round has moved no coefficient by more than this, later rounds do nothing.
    n_jobs : an integer, default=None
        The most threads to use, which never changes the model; None, 0 and -1 mean all that the
        process may use, and -2 one fewer.
    verbosity : an integer from 0 to 3, default=1
        0 silences the warnings that training gives.
    device : 'cpu', 'cuda' or 'cuda:0', default='cpu'
        Training and prediction always run on the CPU, and any other value gives one notice.
    n_estimators : an integer >= 0, default=100
        The number of rounds of boosting.
    early_stopping_rounds : an integer >= 0, default=None
        Stop once the last metric on the last validation set has not improved for this many
        rounds, and keep the model of the best round; 0 turns this off.
    callbacks : a list of instances of boostcore.callback.TrainingCallback, default=None
        Objects that are called before and after each round.
    missing : a number or NaN, default=nan
        A number that stands for a missing value, besides NaN.
    feature_types : a string or a list of strings, default=None
        For each column, c to read it as categories, or q, float, int or i for numbers.
    enable_categorical : True or False, default=True
        False refuses a table that has a categorical column.
    validate_parameters : True or False, default=True
        Whether fit warns of names that it does not know.
    importance_type : one of 'weight', 'gain', 'cover', 'total_gain', 'total_cover', default=None
        What feature_importances_ measures; by default gain. Under gblinear there is only
        weight, the size of the coefficients.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    intercept_ : ndarray of shape (outputs,)
        The ``base_score`` that was given or estimated. Under gblinear, the whole constant term, so
        that raw scores are ``X @ coef_ + intercept_``.

    Examples
    --------
    >>> from boostcore import XGBRegressor
    >>> X, y = [[0], [1], [2], [3]], [1.0, 1.0, 5.0, 5.0]
    >>> XGBRegressor().fit(X, y).predict([[0.5], [2.5]]).round(2)
    array([1., 5.])
    """

    objective: (
        Literal[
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
        | None
    )
    quantile_alpha: float | ArrayLike | np.number[Any] | None
    huber_slope: float | np.number[Any] | None
    tweedie_variance_power: float | np.number[Any] | None
    aft_loss_distribution: Literal["normal", "logistic", "extreme"] | None
    aft_loss_distribution_scale: float | np.number[Any] | None
    booster: Literal["gbtree", "gblinear", "dart"] | None
    learning_rate: float | np.number[Any] | None
    base_score: float | ArrayLike | np.number[Any] | None
    scale_pos_weight: float | np.number[Any] | None
    eval_metric: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None
    disable_default_eval_metric: bool | Literal[0, 1] | None
    max_depth: int | np.integer[Any] | None
    max_leaves: int | np.integer[Any] | None
    grow_policy: Literal["depthwise", "lossguide"] | None
    tree_method: Literal["auto", "hist", "exact", "approx"] | None
    proposal: Literal["global", "local"] | None
    max_bin: int | np.integer[Any] | None
    max_cat_to_onehot: int | np.integer[Any] | None
    max_cat_threshold: int | np.integer[Any] | None
    num_parallel_tree: int | np.integer[Any] | None
    multi_strategy: Literal["one_output_per_tree", "multi_output_tree"] | None
    monotone_constraints: str | ArrayLike | Mapping[Any, int] | None
    interaction_constraints: str | Iterable[Iterable[int | str]] | None
    reg_lambda: float | np.number[Any] | None
    reg_alpha: float | np.number[Any] | None
    gamma: float | np.number[Any] | None
    min_child_weight: float | np.number[Any] | None
    max_delta_step: float | np.number[Any] | None
    subsample: float | np.number[Any] | None
    sampling_method: Literal["uniform", "gradient_based"] | None
    colsample_bytree: float | np.number[Any] | None
    colsample_bylevel: float | np.number[Any] | None
    colsample_bynode: float | np.number[Any] | None
    feature_weights: ArrayLike | None
    random_state: int | RandomState | Generator | np.integer[Any] | None
    rate_drop: float | np.number[Any] | None
    one_drop: bool | Literal[0, 1] | None
    skip_drop: float | np.number[Any] | None
    sample_type: Literal["uniform", "weighted"] | None
    normalize_type: Literal["tree", "forest"] | None
    feature_selector: Literal["cyclic", "shuffle", "random", "thrifty", "greedy"] | None
    top_k: int | np.integer[Any] | None
    updater: Literal["coord_descent", "shotgun"] | None
    tolerance: float | np.number[Any] | None
    n_jobs: int | np.integer[Any] | None
    verbosity: int | np.integer[Any] | None
    device: str | None
    n_estimators: int | np.integer[Any] | None
    early_stopping_rounds: int | np.integer[Any] | None
    callbacks: Sequence[Any] | None
    missing: float | np.number[Any] | None
    feature_types: str | Sequence[str] | None
    enable_categorical: bool | Literal[0, 1] | None
    validate_parameters: bool | Literal[0, 1] | None
    importance_type: Literal["weight", "gain", "cover", "total_gain", "total_cover"] | None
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
        lambdarank_unbiased: Literal[False] | None = None,
        lambda_bias: Literal[0] | None = None,
        gpu_id: Literal[-1, "auto", "cpu_predictor"] | None = None,
        n_gpus: Literal[-1, "auto", "cpu_predictor"] | None = None,
        predictor: Literal[-1, "auto", "cpu_predictor"] | None = None,
        use_label_encoder: Literal[False, True] | None = None,
        process_type: Literal["default", 1] | None = None,
        refresh_leaf: Literal["default", 1] | None = None,
        use_rmm: Literal[False] | None = None,
        use_cuda_async_pool: Literal[False] | None = None,
        fail_on_invalid_gpu_id: Literal[False] | None = None,
        num_target: Literal[1] | None = None,
        num_feature: Literal[1] | None = None,
        lambdarank_bias_norm: Literal[False] | None = None,
        seed_per_iteration: Literal[True] | None = None,
    ) -> None: ...
