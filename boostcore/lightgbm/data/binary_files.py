"""The file that `Dataset.save_binary` writes: a table's numbers and fields under one checksum.

It has the container of a model file. Unlike LightGBM's, it holds values and not bins.
"""

from typing import Any

import numpy as np

from boostcore.common.files import write_atomically
from boostcore.lightgbm.data.columns import as_json
from boostcore.lightgbm.data.features import Features
from boostcore.lightgbm.data.fields import FIELD_TYPES, Fields
from boostcore.lightgbm.data.text_files import FileTable
from boostcore.lightgbm.errors import LightGBMError
from boostcore.model import container

_KIND = "dataset"
_SPARSE_PARTS = ("data", "indices", "indptr")


def write_binary(path: Any, features: Features, fields: Fields, params: dict[str, str]) -> None:
    """Write rows, with the text of the parameters that they were read by."""
    cells, columns = features.numbers(), features.columns
    header = {
        "kind": _KIND,
        "shape": list(cells.shape),
        "names": list(columns.names),
        "pandas_categorical": as_json(columns.pandas_categorical),
        "params": params | {"categorical_feature": ",".join(map(str, columns.level_numbers))},
    }
    arrays = dict(fields)
    if isinstance(cells, np.ndarray):
        arrays["cells"] = cells
    else:
        cells = cells.tocsr().astype(np.float64)
        arrays |= {name: getattr(cells, name) for name in _SPARSE_PARTS}
    try:
        write_atomically(container.pack(header, arrays), path)
    except OSError as error:
        raise LightGBMError(f"Cannot write binary data to {path}: {error.strerror}") from error


def is_binary(path: Any) -> bool:
    """Tell whether a file is one of ours. The reader of text reports one that cannot be opened."""
    try:
        with open(path, "rb") as file:
            return file.read(len(container.MAGIC)) == container.MAGIC
    except OSError:
        return False


def read_binary(path: Any) -> FileTable:
    """Return what `write_binary` wrote. The Dataset checks it as it checks any other table."""
    with open(path, "rb") as file:
        data = file.read()
    try:
        header, arrays = container.unpack(data)
        if not isinstance(header, dict) or header.get("kind") != _KIND:
            raise ValueError("it holds no Dataset")
        if (cells := arrays.get("cells")) is None:
            from scipy import sparse

            parts = tuple(arrays[name] for name in _SPARSE_PARTS)
            cells = sparse.csr_matrix(parts, shape=tuple(header["shape"]))
        listed = header["pandas_categorical"]
        return FileTable(
            cells,
            list(map(str, header["names"])),
            {name: arrays[name] for name in FIELD_TYPES if name in arrays},
            dict(header["params"]),
            None if listed is None else list(map(list, listed)),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise LightGBMError(f"Cannot read the binary file {path}: {error}") from None
