"""`cv`, which trains a Booster for each fold side by side, and `CVBooster`, which holds them."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from boostcore.lightgbm.booster.booster import Booster, start_training
from boostcore.lightgbm.booster.inspection import write_text
from boostcore.lightgbm.callback import EvalResult
from boostcore.lightgbm.data.dataset import Dataset, training_rows
from boostcore.lightgbm.data.fields import query_numbers
from boostcore.lightgbm.data.rows import Rows
from boostcore.lightgbm.errors import LightGBMError
from boostcore.lightgbm.parameters.aliases import overridden
from boostcore.lightgbm.parameters.reading import read_options
from boostcore.lightgbm.parameters.translation import threads_of
from boostcore.lightgbm.training import Function, read_init_model, run_callbacks, settle

_RANKERS = ("lambdarank", "rank_xendcg")


class CVBooster:
    """The Boosters of a cross-validation. Any method of theirs gives the list of their results.

    Parameters
    ----------
    model_file : str or path, optional
        A file from `save_model`.

    Attributes
    ----------
    boosters : list of Booster
    best_iteration : int
        The number of rounds that early stopping chose, or -1.
    """

    def __init__(self, model_file: Any = None) -> None:
        self.boosters: list[Booster] = []
        self.best_iteration = -1
        if model_file is not None:
            self.model_from_string(Path(model_file).read_text(encoding="utf-8"))

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        if name.startswith("__") or name == "boosters":  # Pickling and copying ask for these.
            raise AttributeError(f"'CVBooster' object has no attribute {name!r}")

        def call_each(*arguments: Any, **options: Any) -> list[Any]:
            return [getattr(booster, name)(*arguments, **options) for booster in self.boosters]

        return call_each

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """Return JSON with the text of each Booster. The arguments are those of its method."""
        choice = num_iteration, start_iteration, importance_type
        texts = [booster.model_to_string(*choice) for booster in self.boosters]
        return json.dumps({"boosters": texts, "best_iteration": self.best_iteration})

    def model_from_string(self, model_str: str) -> Self:
        """Replace the Boosters by those in the result of `model_to_string`."""
        match json.loads(model_str):
            case {"boosters": list(texts), "best_iteration": int(best)}:
                self.boosters, self.best_iteration = [Booster(model_str=it) for it in texts], best
                return self
        raise LightGBMError("this is not the text of a CVBooster")

    def save_model(
        self,
        filename: Any,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write `model_to_string` to a file."""
        write_text(self.model_to_string(num_iteration, start_iteration, importance_type), filename)
        return self


def cv(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    folds: Any = None,
    nfold: int = 5,
    stratified: bool = True,
    shuffle: bool = True,
    metrics: str | list[str] | None = None,
    feval: Function | list[Function] | None = None,
    init_model: Any = None,
    fpreproc: Function | None = None,
    seed: int = 0,
    callbacks: Iterable[Function] | None = None,
    eval_train_metric: bool = False,
    return_cvbooster: bool = False,
) -> dict[str, Any]:
    """Cross-validate. The folds are those that LightGBM makes, and they share their bins.

    Parameters
    ----------
    params, train_set, num_boost_round, feval, init_model, callbacks
        As for `train`. A callback sees a `CVBooster`, and the mean scores of the folds.
    folds : iterable of (train rows, test rows), or scikit-learn splitter, optional
        These replace ``nfold``, ``stratified``, ``shuffle`` and ``seed``.
    nfold : int, default=5
        The number of folds. Those of a ranking hold whole queries.
    stratified : bool, default=True
        Whether each fold has the same share of each class. Regression needs False.
    shuffle : bool, default=True
        Whether the rows are dealt out at random.
    metrics : str or list of str, optional
        These replace the metrics in ``params``.
    fpreproc : callable, optional
        ``fpreproc(train, test, params)`` returns the three that a fold is to use.
    seed : int, default=0
        The seed of the folds.
    eval_train_metric : bool, default=False
        Whether to score each fold's training rows too.
    return_cvbooster : bool, default=False
        Whether the result holds the models, under "cvbooster".

    Returns
    -------
    dict
        Lists with an entry for each round up to the best, under names such as "valid l2-mean" and
        "valid l2-stdv".
    """
    params, objective = settle("cv", params, train_set, num_boost_round)
    if metrics is not None:
        params = overridden(params, {"metric": metrics})
    earlier, options = read_init_model(init_model), read_options(params, warns=False)
    rows = training_rows(train_set, params, threads_of(options))
    if folds is None:
        folds = _make_folds(rows, options.objective in _RANKERS, nfold, stratified, shuffle, seed)
    models = CVBooster()
    for kept, held_out in _split(folds, rows):
        fitted, tested, own = train_set.subset(kept), train_set.subset(held_out), params
        if fpreproc is not None:
            fitted, tested, own = fpreproc(fitted, tested, params.copy())
        # The folds are copies, which no function of the user can reach unless it has made them.
        is_exposed = fpreproc is not None
        booster = start_training(Booster.__new__(Booster), own, fitted, earlier, is_exposed)
        if eval_train_metric:
            booster.add_valid(fitted, "train")
        models.boosters.append(booster.add_valid(tested, "valid"))
    if not models.boosters:
        raise ValueError("folds is empty. A generator of folds serves only one call.")
    history: dict[str, Any] = {}

    def take_round() -> list[EvalResult]:
        models.update(fobj=objective)
        results = _average(models.eval_valid(feval))
        for data_name, metric_name, mean, _, deviation in results:
            history.setdefault(f"{data_name} {metric_name}-mean", []).append(mean)
            history.setdefault(f"{data_name} {metric_name}-stdv", []).append(deviation)
        return results

    if n_kept := run_callbacks(models, params, 0, list(callbacks or ()), take_round)[0]:
        history = {name: scores[:n_kept] for name, scores in history.items()}
        models.best_iteration = n_kept
        for booster in models.boosters:
            booster.best_iteration = n_kept + (0 if earlier is None else earlier.n_rounds)
    return history | {"cvbooster": models} if return_cvbooster else history


def _make_folds(
    rows: Rows, is_ranking: bool, n_folds: int, stratified: bool, shuffle: bool, seed: int
) -> Any:
    from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

    if is_ranking:
        if "group" not in rows.fields:
            raise LightGBMError("Ranking tasks require query information")
        return GroupKFold(n_folds)
    kind = StratifiedKFold if stratified else KFold
    return kind(n_folds, shuffle=bool(shuffle), random_state=seed if shuffle else None)


def _split(folds: Any, rows: Rows) -> Any:
    if hasattr(folds, "split"):
        zeros = np.zeros(rows.n_rows, np.int32)
        queries = query_numbers(rows.fields) if "group" in rows.fields else None
        return folds.split(X=zeros, y=rows.fields.get("label", zeros), groups=queries)
    if not isinstance(folds, Iterable):
        raise AttributeError(
            "folds should be a generator or iterator of (train_idx, test_idx) tuples or "
            "scikit-learn splitter object with split method"
        )
    return folds


def _average(folds: list[list[EvalResult]]) -> list[EvalResult]:
    scores: dict[tuple[str, str, bool], list[float]] = {}
    for results in folds:
        for it in results:
            key = it.dataset_name, it.metric_name, it.maximize
            scores.setdefault(key, []).append(it.metric_value)
    with np.errstate(invalid="ignore"):
        return [
            EvalResult(data_name, metric_name, float(np.mean(it)), maximize, float(np.std(it)))
            for (data_name, metric_name, maximize), it in scores.items()
        ]
