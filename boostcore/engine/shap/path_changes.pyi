import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.trees import Trees

def path_changes(
    trees: Trees, leaves: NDArray[np.int32], n_features: int, n_outputs: int, threads: int
) -> Floats: ...
