"""Training on a Dask cluster, with the model that one machine would give, bit for bit.

The client runs the usual loop of rounds and callbacks over a `ClientLearner`. Each worker that
holds rows runs the usual `NewtonLearner` on them, and adds its sums to the others' through Dask's
own connections.
"""

from typing import NoReturn

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError("boostcore.dask needs Dask: pip install 'boostcore[dask]'") from error

from boostcore.dask.estimators import XGBClassifier, XGBRegressor
from boostcore.dask.team import WorkerLostError

__all__ = ["WorkerLostError", "XGBClassifier", "XGBRegressor"]

# What to use in place of the other names of xgboost.dask.
_ADVICE = {
    "DaskXGBClassifier": "XGBClassifier",
    "DaskXGBRegressor": "XGBRegressor",
    **dict.fromkeys(
        ("train", "DaskDMatrix", "DaskQuantileDMatrix"), "fit of XGBClassifier or XGBRegressor"
    ),
    **dict.fromkeys(("predict", "inplace_predict"), "predict of XGBClassifier or XGBRegressor"),
}


def __getattr__(name: str) -> NoReturn:
    advice = f"; use {_ADVICE[name]}" if name in _ADVICE else ""
    raise AttributeError(f"module 'boostcore.dask' has no attribute {name!r}{advice}")
