import numpy as np
from numpy.typing import NDArray

def count_draws(
    n_rows: int, chances: NDArray[np.float64] | None, n_draws: int, key: int
) -> NDArray[np.float64]: ...
