"""The smooth members of a blend: which of them suit a table, and the terms that they add up to."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import sum_in_order
from boostcore.engine.base.sampling import derive_key
from boostcore.learners.auto.folds import Fold, Split
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.smooth.basis import Basis
from boostcore.learners.auto.smooth.fitted import Fitted, Weights
from boostcore.learners.auto.smooth.network import CURVED, STRAIGHT, fit_network
from boostcore.learners.auto.smooth.problem import Problem
from boostcore.learners.auto.smooth.splines import fit_splines
from boostcore.learners.auto.smooth.straight import straight_term
from boostcore.learners.side_by_side import Job, Steps, take_turns
from boostcore.model.smooth import Smooth

LEAST_ROWS = 50
# The splines keep their whole design in memory. Past this number of its entries times the outputs,
# there are rows enough for the networks to do as well.
SPLINE_ENTRIES = 1 << 23
NETWORK_SCORES = 1 << 25  # rows times outputs
STRAIGHT_ROWS = 10_000  # With fewer, the straight network adds nothing to the others.

SPLINES, WORDS = "splines", "words"
CURVED_NETWORK, STRAIGHT_NETWORK = "curved network", "straight network"


class SmoothMembers:
    """The members that were trained before the time was up.

    Parameters
    ----------
    rows, splits, settings
    refits : bool
        Whether the final terms are trained on all rows, and not on those of the first split.
    gains : dict
        The columns that the members may read, with the gain that the trees had from each.
    word_scores : sequence of range
        For each text, the columns that hold its score for each of several classes.
    rival : ndarray or None
        The scores of the best trees, outputs by held-out rows, if those were tried first.
    deadline : float

    Attributes
    ----------
    names : list of str
    scores : list of ndarray
        Each member's scores, outputs by held-out rows.
    """

    def __init__(
        self,
        rows: Fold,
        splits: Sequence[Split],
        settings: AutoSettings,
        refits: bool,
        gains: dict[int, float],
        word_scores: Sequence[range],
        rival: Floats | None,
        deadline: float,
    ) -> None:
        self._rows, self._settings, self._gain = rows, settings, sum_in_order(gains.values())
        self._problem = problem = Problem(rows, splits, settings, refits)
        self._basis = basis = Basis.of(rows, gains, settings.threads)
        least = math.inf
        if rival is not None:
            least = problem.loss((rival - problem.starts[:, problem.held]).T / problem.unit)
        jobs = {} if basis is None else _suited_jobs(problem, basis, least, settings)
        self._fitted: dict[str, Fitted] = _run(jobs, settings.threads, deadline)
        learnt = {name: it.held_out for name, it in self._fitted.items()}
        self._words = [
            straight_term(column, rows.column(column)[: rows.n_training], output)
            for own in word_scores
            for output, column in enumerate(own)
        ]
        if self._words:
            learnt[WORDS] = np.zeros((len(problem.held), problem.n_outputs))
            held_out = rows.matrix.take(problem.held)
            for term in self._words:
                term.kernel.add_scores(held_out, learnt[WORDS], term.first_output, 1)
        learnt = {name: own for name, own in learnt.items() if np.isfinite(own).all()}
        self.names = list(learnt)
        found = [problem.held_out_scores(it) for it in learnt.values()]
        self.scores, self._shifts = [it for it, _ in found], [shift for _, shift in found]

    def terms(self, factors: Floats, intercept: Floats) -> tuple[list[Smooth], Floats]:
        """Return the members' terms times these factors, and what to add to a model's intercept."""
        problem, used = self._problem, dict(zip(self.names, factors.tolist(), strict=True))
        constant = factors.sum() * (problem.intercept - intercept) + (factors * self._shifts).sum()
        blocks = []
        if factor := used.pop(WORDS, 0.0):
            gains = np.array([self._gain / len(self._words)])
            blocks += [replace(it, gains=gains).scaled(factor) for it in self._words]
        used = {name: factor for name, factor in used.items() if factor}
        if self._basis is not None and used:
            jobs = {name: Job(partial(_finish, self._fitted[name])) for name in used}
            weights = _run(jobs, self._settings.threads).values()
            scaled = [
                (problem.unit * it, own) for it, own in zip(used.values(), weights, strict=True)
            ]
            constant = constant + sum(factor * it.constant for factor, it in scaled)
            blocks.append(_sum_of(self._basis, scaled, self._gain * sum_in_order(used.values())))
        return blocks, constant


def _suited_jobs(
    problem: Problem, basis: Basis, rival: float, settings: AutoSettings
) -> dict[str, Job[Fitted]]:
    n_scores, n_terms = problem.offsets.size, len(basis.importances)
    seed, combines = derive_key(settings.seed, 0x5A00), n_terms > 1 and not settings.interactions
    work: dict[str, Callable[[Job[Fitted]], Steps[Fitted]]] = {}
    if n_scores * 3 * n_terms <= SPLINE_ENTRIES or not combines:
        work[SPLINES] = lambda job: fit_splines(problem, basis)
    if n_scores <= NETWORK_SCORES and combines:
        work[CURVED_NETWORK] = partial(fit_network, CURVED, problem, basis, seed, rival)
        if len(problem.targets) >= STRAIGHT_ROWS:
            work[STRAIGHT_NETWORK] = partial(fit_network, STRAIGHT, problem, basis, seed + 1, rival)
    return {name: Job(it) for name, it in work.items()}


def _finish(fitted: Fitted, job: Job[Weights]) -> Steps[Weights]:
    return fitted.finish(job.threads)


def _run(jobs: dict[str, Job[Any]], threads: int, deadline: float = math.inf) -> dict[str, Any]:
    """Return the results of the jobs that end in time."""
    if time.monotonic() < deadline:
        for _ in take_turns(list(jobs.values()), threads, deadline):
            pass
    return {name: job.result for name, job in jobs.items() if job.has_ended}


def _sum_of(basis: Basis, members: Sequence[tuple[float, Weights]], gain: float) -> Smooth:
    """Return the terms of a weighted sum. They share the gain by how far each moves the scores."""
    splines = np.sum([factor * it.splines for factor, it in members], axis=0)
    amplitudes = np.hstack([factor * it.amplitudes for factor, it in members])
    angles = np.hstack([it.angles for _, it in members])
    values = np.hstack([splines, angles[:-1]])
    # A sine's slope has a mean square of a half.
    reach = np.append(np.ones(len(amplitudes)), np.sqrt(np.square(amplitudes).sum(axis=0) / 2))
    moves = (values - basis.by_knot(basis.means(values))) * reach
    variances = basis.means(np.square(moves / (np.abs(moves).max() or 1.0))).sum(axis=1)
    values[: basis.layout.starts[1], len(amplitudes) :] += angles[-1]
    gains = gain * variances / (variances.sum() or 1.0)
    return replace(basis.layout, values=values, amplitudes=amplitudes, gains=gains)
