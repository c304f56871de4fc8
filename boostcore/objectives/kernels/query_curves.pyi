from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries
from boostcore.objectives.kernels.curves import Area

def measure_queries(
    area: Area, queries: Queries, labels: Floats, scores: Floats, threads: int
) -> Floats: ...
