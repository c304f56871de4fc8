"""Each library's estimator for a common set of settings, and the input that suits it best.

A library is imported when its estimator is first built, so a run pays only for those it uses.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from bench.workloads import SEED, Data

LEARNING_RATE = 0.1
L2_PENALTY = 1.0
LINEAR_PENALTY = 1e-4  # per row
# The peers count the bin for missing values differently. Each gets the most that fit in its byte.
BINS = 256

# A function that predicts one row, and some rows in the form that it takes.
RowCall = tuple[Callable[[np.ndarray], object], list[np.ndarray]]


@dataclass(frozen=True)
class Settings:
    """What every contender is asked to fit. A depth of 0 is unlimited, and None is linear."""

    rounds: int
    depth: int | None
    leaves: int | None = None
    tree_method: str = "hist"


def _as_given(data: Data) -> Data:
    return data


def _estimator_row(estimator: Any, rows: np.ndarray) -> RowCall:
    return estimator.predict_proba, list(rows[:, np.newaxis])


def _xgboost_row(estimator: Any, rows: np.ndarray) -> RowCall:
    return estimator.get_booster().inplace_predict, list(rows[:, np.newaxis])


def _lightgbm_row(estimator: Any, rows: np.ndarray) -> RowCall:
    return partial(estimator.booster_.predict, num_threads=1), list(rows[:, np.newaxis])


def _hessboost_row(estimator: Any, rows: np.ndarray) -> RowCall:
    return partial(estimator.get_booster().predict_row, out=np.empty(1, np.float32)), list(rows)


@dataclass(frozen=True)
class Contender:
    """One library in one configuration.

    Attributes
    ----------
    name : str
        What ``--contenders`` calls it.
    module : str
        The module that holds its estimators.
    builder : callable
        Makes an unfitted estimator from that module, the data, the settings and a thread count.
    convert : callable
        Puts data in the form that the library reads fastest. This is not timed.
    single_threaded : bool
        Whether it stays on one thread whatever the run's thread count.
    one_row : callable
        Gives a fitted estimator's fastest call for one row, and puts rows in the form for it.
    """

    name: str
    module: str
    builder: Callable[[Any, Data, Settings, int], Any]
    convert: Callable[[Data], Data] = _as_given
    single_threaded: bool = False
    one_row: Callable[[Any, np.ndarray], RowCall] = _estimator_row

    @property
    def label(self) -> str:
        """The heading of its column."""
        return f"{self.name} on 1 thread" if self.single_threaded else self.name

    @property
    def package(self) -> str:
        """The top-level package that it needs."""
        return self.module.partition(".")[0]

    def is_installed(self) -> bool:
        """Tell whether its package is there, without importing it."""
        return find_spec(self.package) is not None

    def build(self, data: Data, settings: Settings, threads: int) -> Any:
        """Make an unfitted estimator."""
        threads = 1 if self.single_threaded else threads
        return self.builder(import_module(self.module), data, settings, threads)


def _category_columns(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if hasattr(X, "select_dtypes") else []


def _xgboost_style(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    options: dict[str, Any] = {}
    if settings.tree_method != "exact":
        options.update(max_bin=BINS)
    if settings.leaves:
        options.update(max_leaves=settings.leaves, grow_policy="lossguide")
    if _category_columns(data.X_train):
        options.update(enable_categorical=True)
    estimator = library.XGBRegressor if data.task == "regression" else library.XGBClassifier
    return estimator(
        n_estimators=settings.rounds,
        max_depth=settings.depth,
        learning_rate=LEARNING_RATE,
        reg_lambda=L2_PENALTY,
        tree_method=settings.tree_method,
        n_jobs=threads,
        **options,
    )


def _hessboost(library: Any, data: Data, settings: Settings, threads: int, **params: Any) -> Any:
    regression = data.task == "regression"
    estimator = library.HessboostRegressor if regression else library.HessboostClassifier
    return estimator(
        n_estimators=settings.rounds,
        max_depth=settings.depth,
        max_leaves=settings.leaves,
        grow_policy="lossguide" if settings.leaves else "depthwise",
        learning_rate=LEARNING_RATE,
        reg_lambda=L2_PENALTY,
        tree_method=settings.tree_method,
        max_bin=BINS,
        n_jobs=threads,
        params=params,
    )


def _linear(library: Any, data: Data, settings: Settings, threads: int, updater: str) -> Any:
    estimator = library.XGBRegressor if data.task == "regression" else library.XGBClassifier
    return estimator(
        booster="gblinear",
        updater=updater,
        n_estimators=settings.rounds,
        reg_lambda=LINEAR_PENALTY,
        reg_alpha=LINEAR_PENALTY,
        n_jobs=threads,
    )


def _lightgbm(library: Any, data: Data, settings: Settings, threads: int, **options: Any) -> Any:
    estimator = library.LGBMRegressor if data.task == "regression" else library.LGBMClassifier
    return estimator(
        n_estimators=settings.rounds,
        max_depth=settings.depth or -1,
        num_leaves=settings.leaves or 2 ** (settings.depth or 0),
        learning_rate=LEARNING_RATE,
        reg_lambda=L2_PENALTY,
        max_bin=BINS - 1,
        min_child_samples=1,
        min_child_weight=1,
        n_jobs=threads,
        verbose=-1,
        **options,
    )


def _catboost(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    regression = data.task == "regression"
    estimator = library.CatBoostRegressor if regression else library.CatBoostClassifier
    built = estimator(
        iterations=settings.rounds,
        depth=settings.depth,
        learning_rate=LEARNING_RATE,
        l2_leaf_reg=L2_PENALTY,
        border_count=BINS - 2,
        # One Newton step a leaf, like the others. Its default takes up to ten.
        leaf_estimation_iterations=1,
        cat_features=_category_columns(data.X_train) or None,
        thread_count=threads,
        verbose=False,
        allow_writing_files=False,
    )
    if not regression:
        # Prediction takes every core unless the call itself says otherwise.
        built.predict_proba = partial(built.predict_proba, thread_count=threads)
    return built


def _for_catboost(data: Data) -> Data:
    """CatBoost reads column-major arrays in place, and refuses missing categories."""

    def convert(X: Any) -> Any:
        if isinstance(X, np.ndarray):
            return np.asfortranarray(X)
        named = {name: X[name].cat.add_categories("?").fillna("?") for name in _category_columns(X)}
        return X.assign(**named)

    return replace(data, X_train=convert(data.X_train), X_test=convert(data.X_test))


def _adaboost(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    stumps = library.AdaBoostClassifier(n_estimators=settings.rounds, random_state=SEED)
    return _exact_on_threads(stumps, threads)


def _gradient_boosting(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    trees = library.GradientBoostingClassifier(
        n_estimators=settings.rounds,
        max_depth=settings.depth,
        learning_rate=LEARNING_RATE,
        random_state=SEED,
    )
    return _exact_on_threads(trees, threads)


def _forest(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    regression = data.task == "regression"
    estimator = library.RandomForestRegressor if regression else library.RandomForestClassifier
    forest = estimator(
        n_estimators=settings.rounds, max_depth=settings.depth or None, random_state=SEED
    )
    return _exact_on_threads(forest, threads)


def _exact_on_threads(estimator: Any, threads: int) -> Any:
    """scikit-learn is always exact, and of these estimators only its forest takes threads."""
    wanted = {"n_jobs": threads, "tree_method": "exact"}
    return estimator.set_params(
        **{key: wanted[key] for key in wanted.keys() & estimator.get_params()}
    )


def _against_scikit_learn(builder: Callable[..., Any]) -> tuple[Contender, ...]:
    return (
        Contender(BOOSTCORE.name, "boostcore", builder),
        Contender(SCIKIT_LEARN, "sklearn.ensemble", builder),
    )


SCIKIT_LEARN = "scikit-learn"
BOOSTCORE = Contender("boostcore", "boostcore", _xgboost_style)
BOOSTCORE_ON_ONE_THREAD = replace(BOOSTCORE, single_threaded=True)
XGBOOST = Contender("xgboost", "xgboost", _xgboost_style, one_row=_xgboost_row)
LIGHTGBM = Contender("lightgbm", "lightgbm", _lightgbm, one_row=_lightgbm_row)
QUANTISED = Contender("lightgbm-quantised", "lightgbm", partial(_lightgbm, use_quantized_grad=True))
CATBOOST = Contender("catboost", "catboost", _catboost, _for_catboost)
HESSBOOST = Contender("hessboost", "hessboost.sklearn", _hessboost, one_row=_hessboost_row)
QUANTISED_HESSBOOST = replace(
    HESSBOOST, name="hessboost-quantised", builder=partial(_hessboost, use_quantized_grad=True)
)

ADABOOST_PAIR = _against_scikit_learn(_adaboost)
GRADIENT_BOOSTING_PAIR = _against_scikit_learn(_gradient_boosting)
FOREST_PAIR = _against_scikit_learn(_forest)
LINEAR_BOOSTERS = (
    replace(BOOSTCORE, builder=partial(_linear, updater="coord_descent")),
    replace(XGBOOST, builder=partial(_linear, updater="coord_descent")),
    # XGBoost's default, whose threads race and so give another model each time.
    Contender("xgboost-shotgun", "xgboost", partial(_linear, updater="shotgun")),
)
