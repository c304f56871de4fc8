import numpy as np
from numpy.typing import NDArray

DIGIT_BITS: int

def largest_magnitude(terms: NDArray[np.float64]) -> float: ...
def sum_digits(terms: NDArray[np.float64], shift: int) -> int: ...
