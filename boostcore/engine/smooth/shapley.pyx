# build: per SIMD level
"""Interventional Shapley values and interaction values of smooth terms.

Take an explained row and a background row. A unit's angle is t for the background row, and player j
adds d_j to it by joining the coalition. The unit's value is then the imaginary part of a product,
exp(it) times exp(i d_j) over the members. Let each player join with probability p. The expected
value is again a product, of the factors f_j = 1 + p c_j with c_j = exp(i d_j) - 1. A Shapley value
is the integral over p of its derivative by one player's probability (Owen, "Multilinear Extensions
of Games", 1972), which is the product times c_j / f_j, and an interaction takes two such ratios.

These are polynomials in p, so a Gauss rule integrates them. A rule with an even number of points
avoids p = 1/2, where alone a factor can be 0. The inner loops run over a block of units.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t

from boostcore.engine.base.matrix cimport Matrix, MatrixView, value_at
from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s
from boostcore.engine.runtime.threads cimport (
    Team, count_tiles, keep_going, make_team, raise_failure, run_tasks,
)
from boostcore.engine.smooth.sines cimport Phasor, phasor, unaliased_doubles
from boostcore.engine.smooth.terms cimport Place, SmoothTerms, SmoothView, add_place, dot, locate

import numpy as np

cnp.import_array()

cdef enum:
    BLOCK = 32  # units


# A complex number for each unit of a block.
cdef struct Complexes:
    double real[BLOCK]
    double imaginary[BLOCK]


# One call of `shapley_values`.
cdef struct ShapleyJob:
    Team* team
    const SmoothView* smooth
    const MatrixView* matrix
    const MatrixView* background
    const double* shares  # of the background's rows
    const int32_t* players  # by term
    Py_ssize_t n_players
    const double* rule  # the points, and then their weights
    Py_ssize_t n_points
    bint pairs
    double* scratch
    Py_ssize_t scratch_size  # of one thread
    double* results  # (rows, players, outputs), with the players twice for pairs


# One thread's memory for a pair of rows. Only the players in whom the rows differ are listed.
cdef struct Comparison:
    Py_ssize_t count
    Py_ssize_t width  # outputs, units and room for a whole last block
    Py_ssize_t* listed
    double* origin  # the background row's sums
    double* changes  # what each listed player adds to them
    Complexes* steps  # c_j
    Complexes* ratios  # c_j / f_j
    double* credits  # a block for each listed player, or each pair


cdef void compare(
    const ShapleyJob* job, Comparison* rows, Py_ssize_t row, Py_ssize_t other
) noexcept nogil:
    cdef const SmoothView* smooth = job.smooth
    cdef Py_ssize_t term, i
    cdef Place ours, theirs
    cdef double* changes = rows.changes
    rows.count = 0
    for i in range(rows.width):
        rows.origin[i] = 0
    for term in range(smooth.n_terms):
        ours = locate(smooth, term, value_at(job.matrix, row, smooth.columns[term]))
        theirs = locate(smooth, term, value_at(job.background, other, smooth.columns[term]))
        add_place(smooth, theirs, 1.0, rows.origin)
        if ours.knot == theirs.knot and ours.share == theirs.share:
            continue
        i = 0
        while i < rows.count and rows.listed[i] != job.players[term]:
            i += 1
        changes = rows.changes + i * rows.width
        if i == rows.count:
            rows.listed[i] = job.players[term]
            rows.count += 1
            for i in range(rows.width):
                changes[i] = 0
        add_place(smooth, ours, 1.0, changes)
        add_place(smooth, theirs, -1.0, changes)


cdef inline void fill_phasors(
    const double* angles, double less, unaliased_doubles real, unaliased_doubles imaginary
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Phasor turned
    for i in range(BLOCK):
        turned = phasor(angles[i])
        real[i], imaginary[i] = turned.cosine - less, turned.sine


cdef inline void take_factor(
    const Complexes* step, double chance, Complexes* product, Complexes* ratio
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double real, imaginary, inverse, before
    for i in range(BLOCK):
        real, imaginary = 1 + chance * step.real[i], chance * step.imaginary[i]
        inverse = 1 / (real * real + imaginary * imaginary)
        ratio.real[i] = (step.real[i] * real + step.imaginary[i] * imaginary) * inverse
        ratio.imaginary[i] = (step.imaginary[i] * real - step.real[i] * imaginary) * inverse
        before = product.real[i]
        product.real[i] = before * real - product.imaginary[i] * imaginary
        product.imaginary[i] = before * imaginary + product.imaginary[i] * real


cdef inline void add_imaginary(
    const Complexes* first, const Complexes* second, unaliased_doubles sums
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(BLOCK):
        sums[i] += first.real[i] * second.imaginary[i] + first.imaginary[i] * second.real[i]


cdef void integrate(const ShapleyJob* job, Comparison* rows, Py_ssize_t start) noexcept nogil:
    """Fill in the credits of the block of units whose angles begin at `start` in the sums."""
    cdef Py_ssize_t point, one, other, i, count = rows.count, line = count if job.pairs else 0
    cdef Complexes origin, product, partial
    cdef Complexes* ratio
    fill_phasors(rows.origin + start, 0, origin.real, origin.imaginary)
    for one in range(count):
        angles = rows.changes + one * rows.width + start
        fill_phasors(angles, 1, rows.steps[one].real, rows.steps[one].imaginary)
    for i in range(count * max(line, 1) * BLOCK):
        rows.credits[i] = 0
    for point in range(job.n_points):
        for i in range(BLOCK):
            product.real[i] = job.rule[job.n_points + point] * origin.real[i]
            product.imaginary[i] = job.rule[job.n_points + point] * origin.imaginary[i]
        for one in range(count):
            take_factor(rows.steps + one, job.rule[point], &product, rows.ratios + one)
        for one in range(count):
            ratio = rows.ratios + one
            add_imaginary(&product, ratio, rows.credits + one * (line + 1) * BLOCK)
            if not job.pairs:
                continue
            for i in range(BLOCK):
                partial.real[i] = product.real[i] * ratio.real[i]
                partial.real[i] -= product.imaginary[i] * ratio.imaginary[i]
                partial.imaginary[i] = product.real[i] * ratio.imaginary[i]
                partial.imaginary[i] += product.imaginary[i] * ratio.real[i]
            for other in range(one):
                credits = rows.credits + (one * line + other) * BLOCK
                add_imaginary(&partial, rows.ratios + other, credits)


cdef void credit_block(
    const ShapleyJob* job, const Comparison* rows, Py_ssize_t first, double share, double* results
) noexcept nogil:
    """Weigh the credits of the units from `first` on by their amplitudes."""
    cdef Py_ssize_t n_units = job.smooth.n_units, size = min(<Py_ssize_t> BLOCK, n_units - first)
    cdef Py_ssize_t n_outputs = job.smooth.n_outputs, output, one, other, ours, theirs
    cdef Py_ssize_t line = rows.count if job.pairs else 0
    cdef Py_ssize_t down = job.n_players * n_outputs if job.pairs else 0
    cdef double half
    for output in range(n_outputs):
        amplitudes, own = job.smooth.amplitudes + output * n_units + first, results + output
        for one in range(rows.count):
            ours = rows.listed[one]
            credits = rows.credits + one * (line + 1) * BLOCK
            own[ours * (down + n_outputs)] += share * dot(amplitudes, credits, size)
            for other in range(one if job.pairs else 0):
                theirs, credits = rows.listed[other], rows.credits + (one * line + other) * BLOCK
                half = share * dot(amplitudes, credits, size) / 2
                own[ours * down + theirs * n_outputs] += half
                own[theirs * down + ours * n_outputs] += half
                own[ours * (down + n_outputs)] -= half
                own[theirs * (down + n_outputs)] -= half


cdef void explain_row(void* context, Py_ssize_t row, int thread) noexcept nogil:
    cdef const ShapleyJob* job = <const ShapleyJob*> context
    cdef Py_ssize_t n_outputs = job.smooth.n_outputs, n_players = job.n_players
    cdef Py_ssize_t down = n_players * n_outputs if job.pairs else 0, other, one, output, block
    cdef double* results = job.results + row * n_players * max(down, n_outputs)
    cdef Comparison rows
    rows.width = n_outputs + job.smooth.n_units + BLOCK
    rows.origin = job.scratch + thread * job.scratch_size
    rows.changes = rows.origin + rows.width
    rows.steps = <Complexes*> (rows.changes + n_players * rows.width)
    rows.ratios = rows.steps + n_players
    rows.listed = <Py_ssize_t*> (rows.ratios + n_players)
    rows.credits = <double*> (rows.ratios + n_players) + n_players
    for other in range(job.background.n_rows):
        if not keep_going(job.team, thread):
            return
        compare(job, &rows, row, other)
        for one in range(rows.count):
            own = results + rows.listed[one] * (down + n_outputs)
            for output in range(n_outputs):
                own[output] += job.shares[other] * rows.changes[one * rows.width + output]
        for block in range(count_tiles(job.smooth.n_units, BLOCK)):
            integrate(job, &rows, n_outputs + block * BLOCK)
            credit_block(job, &rows, block * BLOCK, job.shares[other], results)


def shapley_values(
    SmoothTerms terms not None,
    players not None,
    Matrix matrix not None,
    Matrix background not None,
    shares not None,
    rule not None,
    bint pairs,
    int threads,
):
    """Return rows by players by outputs, with the players twice for `pairs`.

    `players` numbers the player of each term from 0, and `rule` has the points and then the weights
    of a quadrature.
    """
    cdef const SmoothView* smooth = &terms.view
    if min(matrix.view.n_features, background.view.n_features) < terms.n_columns:
        raise ValueError(f"the smooth terms need {terms.n_columns} columns")
    if players.min() < 0:
        raise ValueError("the players are numbered from 0")
    matrix, background = matrix.by_columns(), background.by_columns()
    cdef Py_ssize_t n_rows = matrix.view.n_rows, n_players = players.max() + 1
    cdef Team team = make_team(min(threads, n_rows))
    cdef ShapleyJob job
    job.team, job.smooth, job.pairs, job.n_players = &team, smooth, pairs, n_players
    job.matrix, job.background = &matrix.view, &background.view
    job.shares = as_doubles(shares, background.view.n_rows)
    job.players = as_int32s(players, smooth.n_terms)
    job.rule, job.n_points = as_doubles(rule, len(rule)), len(rule) // 2
    job.scratch_size = (n_players + 1) * (smooth.n_outputs + smooth.n_units + BLOCK)
    job.scratch_size += n_players * (1 + BLOCK * (4 + (n_players if pairs else 1)))
    scratch = np.empty(team.threads * job.scratch_size)
    results = np.zeros((n_rows, *[n_players] * (1 + pairs), smooth.n_outputs))
    job.scratch, job.results = as_doubles(scratch, scratch.size), as_doubles(results, results.size)
    with nogil:
        run_tasks(&team, explain_row, &job, n_rows)
    raise_failure(&team)
    return results
