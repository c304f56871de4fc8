from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees

class Predictor:
    def __init__(
        self, trees: Trees, n_outputs: int, category_counts: NDArray[np.int32]
    ) -> None: ...
    def part(self, first: int, stop: int) -> Predictor | None: ...
    def add_scores(self, matrix: Matrix, scores: Floats, threads: int) -> None: ...
    def leaves(self, matrix: Matrix, threads: int) -> NDArray[np.int32]: ...

class RowScorer:
    def __init__(
        self,
        predictor: Predictor,
        base_score: Floats,
        missing: float,
        link: Callable[..., Floats] | None = None,
        arguments: tuple[float, ...] = (),
    ) -> None: ...
    def score(self, X: object, n_jobs: object, /) -> Floats | None: ...
