"""How well a model predicts some rows, beside the best constant."""

from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from boostcore.common.types import Floats
from boostcore.data.targets.queries import number_identifiers
from boostcore.engine.base.matrix import Matrix
from boostcore.model.ensemble import Ensemble
from boostcore.model.links import logit_scale
from boostcore.plot.outcomes import Outcomes

LEAST_PROBABILITY = 1e-15
COVERAGES = 0.5, 0.8, 0.9
TOP_DOCUMENTS = 10
MOST_OUTPUTS = 10
# What each face calls the level of a quantile.
QUANTILE_SETTINGS = "quantile_alpha", "quantile", "alpha"


class Score(NamedTuple):
    """A measure's value, and that of a prediction which ignores the columns."""

    name: str
    value: float
    baseline: float | None
    meaning: str


def predicts_quantiles(model: Ensemble) -> bool:
    """Tell whether the model aims at quantiles, and not at means."""
    loss = (model.card.settings or {}).get("loss")
    return model.link == "sorted" or "quantile" in f"{model.objective} {loss}"


def quantile_levels(model: Ensemble) -> list[float] | None:
    """Return the level of each output, if the model predicts quantiles and knows which."""
    settings = model.card.settings or {}
    if not predicts_quantiles(model):
        return None
    given = next((settings[it] for it in QUANTILE_SETTINGS if it in settings), 0.9)
    levels = given if isinstance(given, list) else [given]
    if not (settings and all(type(it) is float for it in levels)):
        return None
    return sorted(levels) if len(levels) == model.n_outputs else None


def row_losses(model: Ensemble, outcomes: Outcomes) -> tuple[str, Floats]:
    """Return the name of a loss and each row's. Of several targets, the first counts."""
    if outcomes.classes is not None:
        return "Log loss", _log_losses(outcomes.predicted, outcomes.observed)
    errors = outcomes.observed - outcomes.predicted
    if levels := quantile_levels(model):
        return "Pinball loss", _pinball(errors, np.array(levels)).mean(axis=1)
    return "Absolute error", np.abs(errors[:, 0])


def measure(model: Ensemble, outcomes: Outcomes) -> list[Score]:
    """Return the scores of a classifier or a regressor."""
    if outcomes.classes is not None:
        return _class_scores(outcomes)
    levels, scores = quantile_levels(model), []
    for output in range(min(model.n_outputs, MOST_OUTPUTS)):
        own = outcomes.predicted[:, output], outcomes.observed[:, output], outcomes.weights
        if levels:
            scores += _quantile_scores(*own, levels[output])
            continue
        if predicts_quantiles(model):
            share = float(np.average(own[1] <= own[0], weights=own[2]))
            found = [
                Score(
                    "Share below the prediction",
                    share,
                    None,
                    "It should be near the level of the quantile.",
                )
            ]
        elif logit_scale(model.link) and np.isin(own[1], (0, 1)).all():  # one of several labels
            pairs = (np.column_stack([1 - it, it]) for it in own[:2])
            found = _class_scores(Outcomes(next(pairs), next(pairs), own[2], np.arange(2)))[:3]
        else:
            found = _number_scores(*own)
        suffix = f" of output {output}" * (model.n_outputs > 1)
        scores += [it._replace(name=it.name + suffix) for it in found]
    return scores


def interval_scores(
    model: Ensemble, matrix: Matrix, offsets: Floats | None, outcomes: Outcomes
) -> list[Score]:
    """Return the shares of the targets that the model's intervals cover."""
    scores = []
    for coverage in COVERAGES if model.card.intervals else ():
        ends = model.intervals(matrix, offsets, coverage, None).reshape(matrix.n_rows, -1, 2)
        covered = (ends[..., 0] <= outcomes.observed) & (outcomes.observed <= ends[..., 1])
        share = float(np.average(covered.mean(axis=1), weights=outcomes.weights))
        meaning = f"The share of the targets inside it, which should be near {coverage}."
        scores.append(Score(f"Coverage of the {coverage:.0%} interval", share, None, meaning))
    return scores


def ranking_scores(outcomes: Outcomes, qid: Any) -> list[Score]:
    """Return the mean NDCG of the queries that have a relevant row and a second one."""
    queries = number_identifiers(qid, len(outcomes.weights), "qid")
    order, found = np.argsort(queries, kind="stable"), []
    for rows in np.split(order, np.flatnonzero(np.diff(queries[order])) + 1):
        grades, scores = outcomes.observed[rows].T, outcomes.predicted[rows].T
        # Grades count from 0, or from a negative one. No power of two of them may overflow.
        gains = np.exp2(grades - grades.max()) - np.exp2(min(grades.min(), 0) - grades.max())
        if len(rows) > 1 and gains.any() and (weight := outcomes.weights[rows].mean()):
            pair = (metrics.ndcg_score(gains, it, k=TOP_DOCUMENTS) for it in (scores, 0 * scores))
            found.append((*pair, weight))
    if not found:
        return []
    value, baseline, _ = np.average(found, axis=0, weights=[it[2] for it in found]).tolist()
    meaning = f"The gain of the first {TOP_DOCUMENTS} rows of a query, over the best order's."
    return [Score(f"NDCG at {TOP_DOCUMENTS}", value, baseline, meaning)]


def _class_scores(outcomes: Outcomes) -> list[Score]:
    observed, weights = outcomes.observed, outcomes.weights
    shares = np.average(observed, axis=0, weights=weights)
    guesses = outcomes.predicted, np.broadcast_to(shares, observed.shape)

    def score(name: str, by_row: Any, meaning: str) -> Score:
        value, baseline = (float(np.average(by_row(it), weights=weights)) for it in guesses)
        return Score(name, value, baseline, meaning)

    labels, is_binary = observed.argmax(axis=1), observed.shape[1] == 2
    scores = [
        score("Log loss", lambda it: _log_losses(it, observed), "Lower is better."),
        score("Accuracy", lambda it: it.argmax(axis=1) == labels, "The share of right labels."),
        score(
            "Brier score",
            lambda it: np.square(it - observed).sum(axis=1) / (1 + is_binary),
            "The squared error of the probabilities. Lower is better.",
        ),
    ]
    if is_binary and shares.all():
        given = labels, outcomes.predicted[:, 1]
        auc = metrics.roc_auc_score(*given, sample_weight=weights)
        precision = metrics.average_precision_score(*given, sample_weight=weights)
        scores.insert(1, Score("AUC", auc, 0.5, "The share of pairs that are ordered rightly."))
        meaning = "The mean precision over the rows of the second class."
        scores.append(Score("Average precision", precision, float(shares[1]), meaning))
    return scores


def _number_scores(predicted: Floats, observed: Floats, weights: Floats) -> list[Score]:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    errors, median = observed - predicted, _quantile(observed, weights, 0.5)
    squares = mean(np.square(errors)), mean(np.square(observed - mean(observed)))
    sizes = mean(np.abs(errors)), mean(np.abs(observed - median))
    scores = [
        Score("RMSE", squares[0] ** 0.5, squares[1] ** 0.5, "The root of the mean squared error."),
        Score("Mean absolute error", *sizes, "Lower is better."),
        Score("Bias", -mean(errors), None, "The mean prediction less the mean target."),
    ]
    if squares[1]:
        meaning = "The share of the variance that is explained."
        scores.insert(2, Score("R²", 1 - squares[0] / squares[1], 0.0, meaning))
    return scores


def _quantile_scores(
    predicted: Floats, observed: Floats, weights: Floats, level: float
) -> list[Score]:
    value, baseline = (
        float(np.average(_pinball(observed - it, level), weights=weights))
        for it in (predicted, _quantile(observed, weights, level))
    )
    share = float(np.average(observed <= predicted, weights=weights))
    return [
        Score(f"Pinball loss at {level:g}", value, baseline, "Lower is better."),
        Score(f"Share below the {level:g} quantile", share, None, f"It should be near {level:g}."),
    ]


def _quantile(values: Floats, weights: Floats, level: float) -> float:
    order = np.argsort(values)
    return float(
        values[order[np.searchsorted(np.cumsum(weights[order])[:-1], level * weights.sum())]]
    )


def _pinball(errors: Floats, levels: Any) -> Floats:
    losses: Floats = np.maximum(levels * errors, (levels - 1) * errors)
    return losses


def _log_losses(probabilities: Floats, observed: Floats) -> Floats:
    losses: Floats = -np.log((probabilities * observed).sum(axis=1).clip(LEAST_PROBABILITY))
    return losses
