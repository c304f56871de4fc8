from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from boostcore.data.targets.queries import Queries

_Floats = NDArray[np.float64]

class Measure(IntEnum):
    PAIRWISE = ...
    NDCG = ...
    AVERAGE_PRECISION = ...

def derivatives(
    queries: Queries,
    scores: _Floats,
    gains: _Floats,
    weights: _Floats,
    discounts: _Floats,
    gradients: _Floats,
    hessians: _Floats,
    threads: int,
    *,
    measure: Measure,
    n_pairs: int,
    samples: bool,
    scales_by_total: bool,
    scales_by_gap: bool,
) -> None: ...
def arrange(
    queries: Queries, scores: _Floats, values: _Floats, threads: int, counts_hits: bool = False
) -> _Floats: ...
