"""SciPy sparse matrices, checked and made canonical.

SciPy's kernels and ours both trust index arrays, so those are checked before either reads
them. SciPy's own `check_format` and `has_canonical_format` will not do: the first rewrites
the matrix, and the second is a cached flag that goes stale when the arrays are edited.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.readers.arrays import ENGINE_TYPES, to_floats
from boostcore.data.readers.sparse_indices import is_canonical


def is_sparse(data: object) -> bool:
    """Tell whether this is a SciPy sparse matrix or array, without importing SciPy."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and module.issparse(data)


def to_canonical(matrix: Any) -> Any:
    """Return CSR or CSC of floats with ascending, distinct indices, sharing what memory it can."""
    if _is_ready(matrix):
        return matrix

    from scipy import sparse

    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported: X is a sparse matrix of complex numbers")
    if matrix.format == "bsr":
        _check_blocks(matrix)
    if matrix.format not in ("csr", "csc"):
        coordinates = matrix.tocoo()
        _check_coordinates(coordinates)
        matrix = coordinates.tocsr()

    by_rows = matrix.format == "csr"
    count = _check_compressed(matrix, *(matrix.shape if by_rows else matrix.shape[::-1]))
    _require(matrix.data.ndim == 1, "data is not 1-D")
    build = sparse.csr_array if by_rows else sparse.csc_array
    parts = (matrix.data[:count], matrix.indices[:count], matrix.indptr)
    canonical = build(parts, shape=matrix.shape)
    if not canonical.has_canonical_format:
        # Duplicates are summed in the matrix's own type, as `toarray` sums them.
        canonical = canonical.copy()
        canonical.sum_duplicates()
    canonical.data = to_floats(canonical.data)
    return canonical


def _is_ready(matrix: Any) -> bool:
    """Tell whether the engine can read this very matrix, as it can nearly all that users pass."""
    layout = matrix.format
    if layout not in ("csr", "csc"):
        return False
    values, shape = matrix.data, matrix.shape if layout == "csr" else matrix.shape[::-1]
    return (
        is_canonical(matrix.indptr, matrix.indices, *shape)
        and values.shape == matrix.indices.shape
        and values.dtype in ENGINE_TYPES
        and values.flags.aligned
    )


def _check_compressed(matrix: Any, n_lines: int, line_length: int) -> int:
    """Check the index arrays of CSR, CSC or BSR, and return the number of stored entries."""
    starts, indices = matrix.indptr, matrix.indices
    _require(_is_integer_vector(starts) and _is_integer_vector(indices), "indices are not integers")
    _require(len(starts) == n_lines + 1, f"indptr has {len(starts)} entries, not {n_lines + 1}")
    _require(starts[0] == 0 and (starts[:-1] <= starts[1:]).all(), "indptr does not rise from 0")
    count = int(starts[-1])
    _require(count <= len(indices) == len(matrix.data), "indptr, indices and data differ in size")
    _check_range(indices[:count], line_length)
    return count


def _check_blocks(matrix: Any) -> None:
    _require(matrix.data.ndim == 3 and all(matrix.data.shape[1:]), "data is not a list of blocks")
    height, width = matrix.data.shape[1:]
    _check_compressed(matrix, matrix.shape[0] // height, matrix.shape[1] // width)


def _check_coordinates(matrix: Any) -> None:
    for indices, size in zip((matrix.row, matrix.col), matrix.shape, strict=True):
        _require(_is_integer_vector(indices), "indices are not integers")
        _require(indices.shape == matrix.data.shape, "coordinates and data differ in size")
        _check_range(indices, size)


def _check_range(indices: NDArray[Any], size: int) -> None:
    for index in (indices.min(initial=0), indices.max(initial=0)):
        _require(0 <= index < size, f"index {index} is outside 0 to {size - 1}")


def _is_integer_vector(array: NDArray[Any]) -> bool:
    return array.ndim == 1 and np.issubdtype(array.dtype, np.integer)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(f"X is a malformed sparse matrix: {fault}")
