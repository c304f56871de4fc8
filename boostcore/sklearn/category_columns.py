"""Columns of a category type, which scikit-learn reads as the numbers that they hold."""

from typing import Any

import numpy as np

from boostcore.data.declarations import find_categorical
from boostcore.data.readers.tables import open_table


def as_declared(X: Any, categorical: Any) -> Any:
    """Return a pandas frame whose categories of numbers are plain numbers, unless they are listed.

    The type of a column makes it categorical only under "from_dtype". Categories that scikit-learn
    could not convert stay as they are.
    """
    if isinstance(categorical, str) or not hasattr(X, "select_dtypes"):
        return X
    listed = set() if categorical is None else find_categorical(categorical, open_table(X, False))
    plain = [
        name
        for position, (name, dtype) in enumerate(X.dtypes.items())
        if dtype.name == "category" and position not in listed and _are_numbers(dtype.categories)
    ]
    return X.astype(dict.fromkeys(plain, np.float64)) if plain else X


def _are_numbers(levels: Any) -> bool:
    """Tell whether these levels are numbers, or text that spells them."""
    try:
        levels.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
