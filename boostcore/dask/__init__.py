"""Training on a Dask cluster, with the model that one machine would give, bit for bit.

The client runs the usual loop of rounds and callbacks over a `RemoteFit`. Each worker that holds
rows runs the usual `Fit` on them, and adds its sums to the others' through Dask's own connections.
"""

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError("boostcore.dask needs Dask: pip install 'boostcore[dask]'") from error

from boostcore.dask.estimators import XGBClassifier, XGBRegressor
from boostcore.dask.team import WorkerLostError

__all__ = ["WorkerLostError", "XGBClassifier", "XGBRegressor"]
