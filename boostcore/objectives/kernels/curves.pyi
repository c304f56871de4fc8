from enum import IntEnum

from boostcore.common.types import Floats

class Area(IntEnum):
    ROC = 0
    PRECISION_RECALL = 1
    PRECISION_STEPS = 2
    ORDERED_PAIRS = 3

def measure(
    area: Area, labels: Floats, predictions: Floats, weights: Floats | None, threads: int
) -> tuple[Floats, bool]: ...
