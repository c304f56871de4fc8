from enum import IntEnum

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
) -> None: ...
def arrange(
    queries: Queries, scores: Floats, values: Floats, threads: int, counts_hits: bool = False
) -> Floats: ...
