"""Columns of which a model from XGBoost knows the category codes, but not what they stand for."""

from boostcore.common.messages import show
from boostcore.data.readers.columns import Cells
from boostcore.data.readers.factors import Factor


def check_codes(cells: Cells, subject: str) -> None:
    """Refuse a column of a categorical type, unless each of its values is its own code.

    XGBoost would read such a column's codes, which mean something else in every frame.
    """
    if isinstance(cells, Factor):
        codes = cells.occupied()
        if list(cells.fetch(codes)) == codes.tolist():
            return
    example = f", such as {show(cells.fetch(codes[:3]))}" if isinstance(cells, Factor) else ""
    raise ValueError(
        f"{subject} holds categories{example}, but the XGBoost model stored only their codes. Give "
        "the training frame's levels with from_xgboost(source, categories={name: "
        "frame[name].cat.categories}), or pass the codes as plain numbers."
    )
