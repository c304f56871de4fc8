import numpy as np
from numpy.typing import NDArray

class PendingGradients:
    @property
    def gradients(self) -> NDArray[np.float64]: ...
    @property
    def hessians(self) -> NDArray[np.float64] | None: ...
