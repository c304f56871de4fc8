import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import Trees

def check_structure(trees: Trees, category_counts: NDArray[np.int32]) -> None: ...
