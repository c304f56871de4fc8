"""The parts of the report, put together by the template `page.html`."""

import hashlib
import os
from typing import Any

import numpy as np

from boostcore.common.files import write_atomically
from boostcore.common.types import Floats
from boostcore.data.schema import data_behind
from boostcore.engine.base.matrix import Matrix
from boostcore.model import storage
from boostcore.model.card import facts
from boostcore.model.display import printable, spell
from boostcore.model.ensemble import Ensemble
from boostcore.model.monitoring.check import check_batch
from boostcore.model.monitoring.profiling import profile_of
from boostcore.model.monitoring.result import HEADINGS, shown_rows
from boostcore.plot.canvas import load_pyplot
from boostcore.plot.outcomes import RANKING, Outcomes, is_comparable, read_outcomes
from boostcore.plot.reliability import draw_calibration
from boostcore.report import figures, scores
from boostcore.report.explanations import explain
from boostcore.report.segments import weakest_segments

LISTED_COLUMNS, SEGMENTED_COLUMNS, CALIBRATION_BINS = 50, 20, 10


def write_report(
    model: Ensemble,
    path: str | os.PathLike[str],
    X: Any,
    y: Any,
    sample_weight: Any,
    base_margin: Any,
    qid: Any,
    title: str,
) -> None:
    """Do what `Model.report` does."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path is a {type(path).__name__}; call report(path, X, y)")
    template = _load_template()
    matrix = model.encode(X).by_rows()
    offsets = model.offsets_of(X, matrix.n_rows, base_margin)
    data, is_ranker = data_behind(X), model.objective.startswith(RANKING)
    if qid is not None and not is_ranker:
        raise ValueError(
            f"qid is for a ranking model, and this one's objective is {model.objective}"
        )
    qid = data.queries.numbers if qid is None and data and data.queries else qid
    y = data.label if y is None and data else y
    has_targets = y is not None
    if has_targets and is_ranker and qid is None:
        raise ValueError("a ranking model is scored within queries; give each row's as qid")

    judged: dict[str, Any] = {"scores": [], "fit": [], "segments": None}
    outcomes = losses = None
    if has_targets and is_ranker:
        own = read_outcomes(model, X, matrix, y, sample_weight, offsets)
        judged["scores"] = scores.ranking_scores(own, qid)
    elif has_targets and is_comparable(model, y):
        outcomes = read_outcomes(model, X, matrix, y, sample_weight, offsets)
        judged["loss_name"], losses = scores.row_losses(model, outcomes)
        losses = np.where(outcomes.weights > 0, losses, 0.0)
        judged |= _judge(model, matrix, offsets, outcomes)
    explanations = explain(model, X, matrix, offsets, outcomes, losses)
    if outcomes is not None and losses is not None:
        columns = explanations.ranked[:SEGMENTED_COLUMNS]
        judged["segments"] = weakest_segments(model, matrix, columns, outcomes, losses)
    check = None if profile_of(model) is None else check_batch(model, X)
    summary = (model.card.chosen or {}).get("summary")
    page = template.render(
        title=title,
        n_rows=matrix.n_rows,
        has_targets=has_targets,
        left_out=outcomes and outcomes.left_out,
        is_custom=facts.has_custom_loss(model),
        n_classes=0 if outcomes is None or outcomes.classes is None else len(outcomes.classes),
        overview=facts.overview(model),
        checksum=hashlib.sha256(storage.to_bytes(model)).hexdigest(),
        summary=summary.splitlines() if isinstance(summary, str) else [],
        chosen=[] if summary else facts.entries(model.card.chosen),
        settings=facts.entries(model.card.settings),
        metadata=facts.entries(model.card.metadata),
        columns=(facts.COLUMN_HEADINGS, facts.column_rows(model, LISTED_COLUMNS)),
        explanations=explanations,
        check=check,
        findings=None if check is None else (HEADINGS, shown_rows(check)),
        **judged,
    )
    write_atomically(page.encode(), path)


def _judge(
    model: Ensemble, matrix: Matrix, offsets: Floats | None, outcomes: Outcomes
) -> dict[str, Any]:
    """Return the scores, and the figures of calibration and errors."""
    middle = model.n_outputs // 2 if model.link == "sorted" else 0
    shown = f" This is output {middle}." * (outcomes.classes is None and model.n_outputs > 1)
    fit = []
    if not scores.predicts_quantiles(model):  # A quantile is no mean.
        caption = "Calibration. On the dotted line, what is predicted is what happens on average."
        fit.append(
            figures.make_figure(
                lambda ax: draw_calibration(ax, outcomes, None, CALIBRATION_BINS), caption + shown
            )
        )
    if outcomes.classes is None:
        caption = f"Residuals. A slope or a bend is a pattern that the model has missed.{shown}"
        fit.append(
            figures.make_figure(lambda ax: figures.draw_residuals(ax, outcomes, middle), caption)
        )
    else:
        caption = "How sure the model is of the right label. The rows on the left are its misses."
        fit.append(
            figures.make_figure(lambda ax: figures.draw_probabilities(ax, outcomes), caption)
        )
    coverages = scores.interval_scores(model, matrix, offsets, outcomes)
    return {"scores": scores.measure(model, outcomes) + coverages, "fit": fit}


def _load_template() -> Any:
    load_pyplot()
    try:
        import jinja2
    except ImportError as error:
        raise ImportError(
            "Model.report needs Jinja; install it with: pip install 'boostcore[plot]'"
        ) from error
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("boostcore.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda it: printable(it) if type(it) is str else it,
    )
    environment.filters |= {
        "number": lambda it, digits=4: spell(float(it) + 0.0, digits),
        "thousands": "{:,}".format,
    }
    return environment.get_template("page.html")
