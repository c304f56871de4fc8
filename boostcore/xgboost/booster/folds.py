"""The folds of XGBoost's `cv`, as its callbacks see them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boostcore.parameters.domains import Integer
from boostcore.xgboost.booster.booster import Booster, Params
from boostcore.xgboost.matrix.dmatrix import DMatrix
from boostcore.xgboost.matrix.rows import Rows
from boostcore.xgboost.plain.cross_validation import read_folds


class CVPack:
    """One fold: its training rows ``dtrain``, its test rows ``dtest`` and its booster ``bst``."""

    def __init__(self, dtrain: DMatrix, dtest: DMatrix, param: Params | None) -> None:
        self.dtrain, self.dtest = dtrain, dtest
        self.watchlist = [(dtrain, "train"), (dtest, "test")]
        self.bst = Booster(param, [dtrain, dtest])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "bst":  # such as while a pickle is being opened
            raise AttributeError(name)
        return getattr(self.bst, name)


class PackedBooster:
    """What a callback of `cv` receives as its model: the boosters of all folds."""

    cvfolds: Sequence[CVPack] = ()

    def __init__(self, cvfolds: Sequence[CVPack]) -> None:
        self.cvfolds = cvfolds

    def set_param(self, params: Params | str, value: Any = None) -> None:
        """Set parameters in every fold."""
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    def set_attr(self, **kwargs: Any) -> None:
        """Set attributes in every fold."""
        for fold in self.cvfolds:
            fold.bst.set_attr(**kwargs)

    def attr(self, key: str) -> str | None:
        """Return an attribute of the first fold."""
        return self.cvfolds[0].bst.attr(key)

    def num_boosted_rounds(self) -> int:
        """Return the number of rounds of each fold."""
        return self.cvfolds[0].bst.num_boosted_rounds()

    @property
    def best_iteration(self) -> int:
        """The round that early stopping chose."""
        return self.cvfolds[0].bst.best_iteration

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        """The mean score at `best_iteration`."""
        return self.cvfolds[0].bst.best_score

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)


def split_rows(
    rows: Rows, nfold: Any, stratified: bool, folds: Any, shuffle: bool, seed: Any
) -> list[tuple[Any, Any]]:
    """Return the training rows and the test rows of each fold. The arguments are those of `cv`."""
    if folds is None:
        nfold, seed = Integer(2).read("nfold", nfold), Integer(0, 2**32 - 1).read("seed", seed or 0)
    if folds is None and stratified:
        from sklearn.model_selection import StratifiedKFold

        folds = StratifiedKFold(nfold, shuffle=True, random_state=seed)
    if hasattr(folds, "split") and not isinstance(folds, str):
        groups = () if rows.queries is None else (rows.queries.numbers,)
        folds = folds.split(np.empty((rows.n_rows, 0)), rows.values.get("label"), *groups)
    if folds is not None:
        return read_folds(folds)
    queries = rows.queries
    if nfold > (count := rows.n_rows if queries is None else len(queries)):
        raise ValueError(
            f"nfold is {nfold}, but there are only {count} rows or queries to share out"
        )
    order = np.random.RandomState(seed).permutation(count) if shuffle else np.arange(count)
    parts = np.array_split(order, nfold)
    pairs = [(np.concatenate(parts[:k] + parts[k + 1 :]), part) for k, part in enumerate(parts)]
    if queries is None:
        return pairs
    # The rows keep their order, so that the queries of a fold stay ascending and together.
    return [
        (
            np.flatnonzero(np.isin(queries.numbers, inside)),
            np.flatnonzero(np.isin(queries.numbers, outside)),
        )
        for inside, outside in pairs
    ]
