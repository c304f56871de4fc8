import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.trees import Trees
from boostcore.interop.lightgbm.arrays import TreeArrays
from boostcore.interop.runs import Integers

def best_first(trees: Trees, left_children: Integers, right_children: Integers) -> Integers: ...
def place_nodes(
    arrays: TreeArrays, thresholds: Floats, nan_left: Mask, is_flipped: Mask
) -> tuple[NDArray[np.void], Floats, Integers, Integers]: ...
def check_children(
    left_children: Integers, right_children: Integers, split_counts: Integers
) -> None: ...
