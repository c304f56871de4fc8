from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import Trees

def group_masks(groups: Sequence[Sequence[int]], n_features: int) -> NDArray[np.uint64]: ...
def enforce_monotone(trees: Trees, directions: Sequence[int]) -> None: ...
