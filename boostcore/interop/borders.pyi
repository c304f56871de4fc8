import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask

def features_off_borders(node_array: NDArray[np.void], n_features: int) -> Mask: ...
