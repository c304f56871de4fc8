"""Our LightGBM and HistGradientBoosting estimators beside their originals, both at the defaults.

The two grow the same trees, or nearly so, and so their times are those to an equal loss.
"""

from typing import Any

from threadpoolctl import threadpool_limits

from bench.contenders import BOOSTCORE, LIGHTGBM, SCIKIT_LEARN, Contender, Settings
from bench.workloads import SEED, Data

DEFAULTS = Settings(100, 0, leaves=31)


def _lightgbm(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    estimator = library.LGBMRegressor if data.task == "regression" else library.LGBMClassifier
    return estimator(n_estimators=settings.rounds, n_jobs=threads, verbose=-1)


def _histogram_boosting(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    kind = "Regressor" if data.task == "regression" else "Classifier"
    estimator = getattr(library, f"HistGradientBoosting{kind}")
    built = estimator(max_iter=settings.rounds, random_state=SEED)
    # scikit-learn's has no n_jobs, and both follow this limit.
    built.fit = threadpool_limits.wrap(threads, user_api="openmp")(built.fit)
    return built


LIGHTGBM_PAIR = (
    Contender(BOOSTCORE.name, "boostcore", _lightgbm),
    Contender(LIGHTGBM.name, "lightgbm", _lightgbm),
)
HISTOGRAM_PAIR = (
    Contender(BOOSTCORE.name, "boostcore", _histogram_boosting),
    Contender(SCIKIT_LEARN, "sklearn.ensemble", _histogram_boosting),
)
