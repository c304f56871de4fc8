"""Learning to rank behind the names and defaults of XGBoost's scikit-learn class."""

from typing import Any, Self

from boostcore.callback import EarlyStopping
from boostcore.common.types import Floats
from boostcore.data.readers.names import find_name
from boostcore.data.readers.tables import is_frame
from boostcore.data.targets.queries import QueryTable, read_queries
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.vectors import check_targets
from boostcore.estimators.validation_data import entries_for, read_pairs
from boostcore.objectives.base import Targets
from boostcore.objectives.metrics.by_query import for_any_objective
from boostcore.objectives.metrics.catalogue import get_metric
from boostcore.training.custom import CustomData, EstimatorMetric, call_metric
from boostcore.training.direction import find_direction
from boostcore.xgboost import parameters
from boostcore.xgboost.estimators import XGBModel
from boostcore.xgboost.wrappers.keywords import declare_parameters


@declare_parameters("rank:ndcg", *parameters.RANKING)
class XGBRanker(XGBModel):
    """LambdaMART: boosted trees whose scores put the rows of each query in order.

    It has XGBoost's parameter names and defaults. None stands for any parameter's default.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.

    Examples
    --------
    >>> from boostcore import XGBRanker
    >>> X, y = [[0], [1], [2]] * 20, [0, 2, 1] * 20
    >>> XGBRanker().fit(X, y, group=[3] * 20).predict([[0], [1], [2]]).argsort()[::-1].tolist()
    [1, 2, 0]
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_qid: Any = None,
        eval_group: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        qid_val: Any = None,
        verbose: bool | int | None = None,
        **arguments: Any,
    ) -> Self:
        """Train a model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of dicts
            The features. A frame's column "qid" is no feature, but stands for the argument.
        y : array-like of shape (rows,)
            Each row's relevance to its query; higher is better.
        sample_weight : array-like of shape (queries,) or (rows,), optional
            One weight per query, in ascending order of ``qid``, or the same in all its rows.
        qid : array-like of shape (rows,), optional
            Each row's query: numbers or text, in any order.
        group : array-like of shape (queries,), optional
            In place of ``qid``, the number of rows in each of the consecutive queries.
        eval_set : list of (X, y), optional
            Validation sets to score after each round.
        eval_qid, eval_group : list of array-like, optional
            The queries of each of them.
        X_val, y_val, qid_val : optional
            One more validation set, after those.
        verbose : bool or int, optional
            As for `XGBRegressor.fit`, but by default no scores are printed.
        **arguments
            The other arguments of `XGBRegressor.fit`.

        Returns
        -------
        self
        """
        pairs = read_pairs(eval_set)
        qids = entries_for(pairs, "eval_qid", eval_qid)
        groups = entries_for(pairs, "eval_group", eval_group)
        if X_val is None and qid_val is not None:
            raise ValueError("qid_val needs X_val and y_val")
        return super().fit(
            _with_queries(X, qid, group),
            y,
            sample_weight,
            eval_set=[
                (_with_queries(table, *queries), labels)
                for (table, labels), *queries in zip(pairs, qids, groups, strict=True)
            ],
            X_val=None if X_val is None else _with_queries(X_val, qid_val, None),
            y_val=y_val,
            verbose=False if verbose is None and pairs else verbose,
            **arguments,
        )

    def score(self, X: Any, y: Any, *, qid: Any = None, group: Any = None) -> float:
        """Measure each query's order by the last entry of ``eval_metric``, or else NDCG or MAP.

        Higher is always better, as scikit-learn's searches assume, so a metric that measures a
        loss is negated.

        Parameters
        ----------
        X, y, qid, group
            As for `fit`.

        Returns
        -------
        float
        """
        options, rows = self._read_parameters(), _with_queries(X, qid, group)
        scores = self.predict(rows.table)
        queries = read_queries(rows.qid, rows.group, len(scores))
        if queries is None:
            raise ValueError("score needs the queries: pass qid or group, or give X a 'qid' column")
        default = "map" if options.objective == "rank:map" else "ndcg"
        chosen = options.eval_metric[-1] if options.eval_metric else default
        warn_if_reordered(X, y=y, qid=qid)
        labels = check_targets(y, len(scores))
        if callable(chosen):
            truth = CustomData(Targets(labels, queries=queries), None, self.n_features_in_, None)
            return _score_by_function(EstimatorMetric(chosen), scores, truth, options.callbacks)
        metric = for_any_objective(get_metric(chosen, vars(options)), "ranking")
        if "ranking" not in metric.tasks:
            raise ValueError(f"eval_metric {chosen!r} cannot score a ranking; use ndcg, map or pre")
        score = metric(labels, scores, None, queries)
        return score if metric.higher_is_better else -score

    def _features_of(self, X: Any) -> Any:
        model = self._ensemble()
        # Columns that are matched by name may have others beside them anyway.
        is_by_position = model.schema.names is None and is_frame(X)
        return super()._features_of(_with_queries(X, None, None).table if is_by_position else X)

    def _get_type(self) -> str:
        return "ranker"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _score_by_function(
    metric: EstimatorMetric, scores: Floats, rows: CustomData, callbacks: Any
) -> float:
    score = call_metric(metric, scores[:, None], rows)[metric.name]
    for rule in callbacks or ():
        is_told = isinstance(rule, EarlyStopping) and rule.maximize is not None
        if is_told and rule.metric_name in (None, metric.name):
            return score if rule.maximize else -score
    is_loss = find_direction(metric, metric.name, rows, "ranking", "identity", 1) is False
    return -score if is_loss else score


def _with_queries(X: Any, qid: Any, group: Any) -> QueryTable:
    is_arrow = hasattr(type(X), "column_names")
    names = X.column_names if is_arrow else getattr(X, "columns", ())
    if (position := find_name("qid", [str(name) for name in names])) is None:
        return QueryTable(X, qid, group)
    if qid is not None or group is not None:
        raise ValueError("X has a 'qid' column, and the queries are an argument too; give only one")
    column = names[position]
    others = [name for name in names if name != column]
    return QueryTable(X.select(others) if is_arrow else X[others], X[column])
