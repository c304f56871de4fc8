"""LightGBM's estimators of numbers: for regression, and for the scores of a ranking."""

from typing import Any, Self

from boostcore.data.readers.tables import count_rows
from boostcore.estimators.base import Regressor
from boostcore.lightgbm.sklearn.inputs import FitArguments
from boostcore.lightgbm.sklearn.model import LGBMModel
from boostcore.lightgbm.sklearn.parameters import declare_with_others, prefer_params


@declare_with_others
class LGBMRegressor(Regressor, LGBMModel):
    """LightGBM's regressor.

    Any further parameter of `boostcore.lightgbm.train` may be given by keyword.

    Attributes
    ----------
    model_ : Model
        The trees, which save, load and predict without scikit-learn.
    booster_ : Booster
        The same trees behind LightGBM's methods.

    Examples
    --------
    >>> from boostcore import LGBMRegressor
    >>> X, y = [[0], [1]] * 30, [1.0, 3.0] * 30
    >>> LGBMRegressor(verbose=-1).fit(X, y).predict([[0], [1]]).round(2)
    array([1., 3.])
    """

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Train on a table and its targets. `LGBMModel.fit` describes the arguments."""
        return self._fit(FitArguments.of(locals()))

    def _usual_objective(self, n_classes: int) -> str:
        return "regression"


@declare_with_others
class LGBMRanker(LGBMModel):
    """LightGBM's ranker. Only the order of its predictions within a query has a meaning.

    Any further parameter of `boostcore.lightgbm.train` may be given by keyword.

    Attributes
    ----------
    model_ : Model
        The trees, which save, load and predict without scikit-learn.
    booster_ : Booster
        The same trees behind LightGBM's methods.

    Examples
    --------
    >>> from boostcore import LGBMRanker
    >>> X, grades = [[0], [1], [2]] * 30, [1, 2, 0] * 30
    >>> ranker = LGBMRanker(verbose=-1).fit(X, grades, group=[3] * 30)
    >>> (-ranker.predict([[0], [1], [2]])).argsort().tolist()
    [1, 0, 2]
    """

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        eval_at: Any = (1, 2, 3, 4, 5),
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Train on grades of relevance, for queries whose sizes are in ``group``.

        ``eval_at`` lists the depths at which ndcg and map are measured. `LGBMModel.fit` describes
        the other arguments.
        """
        given = FitArguments.of(locals())
        count_rows(X)  # A fault in the table is reported first, as by the other estimators.
        if group is None:
            raise ValueError("Should set group for ranking task")
        if eval_group is None and any(it is not None for it in (eval_set, eval_X, eval_y)):
            raise ValueError(
                "eval_group cannot be None if any of eval_set, eval_X, or eval_y are provided"
            )
        return self._fit(given)

    def _usual_objective(self, n_classes: int) -> str:
        return "lambdarank"

    def _adapt(self, params: dict[str, Any], given: FitArguments) -> None:
        params["eval_at"] = prefer_params("eval_at", params, given.eval_at)
