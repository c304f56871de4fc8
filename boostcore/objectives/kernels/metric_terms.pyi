from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

class Link(IntEnum):
    IDENTITY = 0
    LOGISTIC = 1
    EXPONENTIAL = 2
    SOFTMAX = 3

class Term(IntEnum):
    SQUARED_ERROR = 0
    ABSOLUTE_ERROR = 1
    LOG_LOSS = 2
    SIDED_LOG_LOSS = 3
    ERROR = 4
    SIDED_ERROR = 5
    CLASS_LOG_LOSS = 6
    CLASS_ERROR = 7
    CLASS_RANK_ERROR = 8

def respond(
    link: Link, parameter: float, scores: Floats, rows: NDArray[np.int64] | None, threads: int
) -> Floats: ...
def row_terms(
    term: Term, parameter: float, targets: Floats, predictions: Floats, threads: int
) -> Floats: ...
