from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries

class Measure(IntEnum):
    PAIRWISE = ...
    NDCG = ...
    AVERAGE_PRECISION = ...

def derivatives(
    queries: Queries,
    scores: Floats,
    gains: Floats,
    weights: Floats,
    discounts: Floats,
    gradients: Floats,
    hessians: Floats,
    threads: int,
    *,
    measure: Measure,
    n_pairs: int,
    samples: bool,
    scales_by_total: bool,
    scales_by_gap: bool,
    logit_scale: float = 1.0,
    hessian_factor: float = 2.0,
    row_weights: Floats | None = None,
) -> None: ...
def listwise(
    queries: Queries,
    scores: Floats,
    gains: Floats,
    row_weights: Floats | None,
    streams: NDArray[np.uint64],
    gradients: Floats,
    hessians: Floats,
    threads: int,
) -> None: ...
def arrange(
    queries: Queries,
    scores: Floats,
    values: Floats,
    threads: int,
    counts_hits: bool = False,
    averages_ties: bool = True,
) -> Floats: ...
