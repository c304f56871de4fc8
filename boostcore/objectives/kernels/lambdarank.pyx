# build: per SIMD level
"""LambdaMART's gradients: a logistic loss on pairs of rows, weighted by what swapping them costs.

Burges, "From RankNet to LambdaRank to LambdaMART: An Overview", 2010. The listwise loss of Bruch,
"An Alternative Cross Entropy Loss for Learning-to-Rank", 2021, shares its loop over the queries.

A thread takes whole queries, so no sum depends on the threads. It lays a query out in the order of
its scores, with one exponential per row and none per pair. One row against all those below it is
then a vector loop without branches.
"""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from boostcore.engine.base.exp_log cimport exponential, logarithm, to_bits
from boostcore.engine.base.radix_sort cimport Keyed, key_of, sort_by_key, thread_items
from boostcore.engine.base.sampling cimport mix
from boostcore.engine.runtime.buffers cimport ThreadBuffers, release, reserve_per_thread
from boostcore.engine.runtime.pointers cimport as_doubles, as_int64s, as_uint64s
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, Team, count_tiles, keep_going, make_team, raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()


# The ranking measure whose change, if two rows were swapped, weighs their pair.
cpdef enum Measure:
    PAIRWISE
    NDCG
    AVERAGE_PRECISION


cdef enum:
    LANES = 8  # the partial sums of `add_up`
    PARTS_PER_THREAD = 2  # less work is not worth waking a thread for
    SCRATCH_PER_ROW = 4 * 16 + 7 * 8  # bytes: two sorts with spare room, and a RankedQuery

# One call of `derivatives`, whose parameters describe most fields, or of another function here.
cdef struct RankingJob:
    Team team
    ThreadBuffers scratch
    Py_ssize_t n_queries
    Py_ssize_t parts
    void (*task)(RankingJob* job, Py_ssize_t query, int thread) noexcept nogil
    const int64_t* rows  # the numbers of the rows, query after query
    const int64_t* starts  # where each query begins in `rows`
    const double* scores
    const double* gains
    const double* discounts
    const double* weights  # of each query
    double* gradients  # for `arrange`, its result
    double* hessians
    Measure measure
    Py_ssize_t n_pairs
    bint samples
    bint scales_by_total
    bint scales_by_gap
    double logit_scale
    double hessian_factor
    const double* row_weights  # or NULL
    uint64_t* streams  # the state of each query's random numbers
    bint averages_ties


# One query's rows as a structure of arrays, from the best score down.
cdef struct RankedQuery:
    Py_ssize_t count
    double* scores
    double* odds  # exp(score), up to a factor that all rows share
    double* gains
    # Swapping i with a later j costs |gain[i] - gain[j]| * (from_above[i] - from_below[j]).
    double* from_above
    double* from_below
    double* gradients
    double* hessians
    # That cost is divided by gap_share * (score[i] - score[j]) + gap_floor.
    double gap_share
    double gap_floor


# What one pair adds to the derivatives of its two rows.
cdef struct PairLambda:
    double gradient  # of the row that ranks higher; the other row gets its negative
    double hessian


cdef inline PairLambda weigh_pair(
    RankedQuery ranking, Py_ssize_t upper, Py_ssize_t lower, bint plain
) noexcept nogil:
    """Return a pair's lambda. If `plain`, as in RankNet, the size of its gap in gain is ignored."""
    cdef double gain_gap = ranking.gains[upper] - ranking.gains[lower]
    cdef double gap = ranking.scores[upper] - ranking.scores[lower]
    cdef double cost = fabs(ranking.from_above[upper] - ranking.from_below[lower])
    cdef double share = 1.0 / (ranking.odds[upper] + ranking.odds[lower])
    cdef double wins = ranking.odds[upper] * share, loses = ranking.odds[lower] * share
    cdef double spread = wins * loses
    cost *= fabs(gain_gap) / (ranking.gap_share * gap + ranking.gap_floor)
    spread = spread if spread > 1e-16 else 1e-16
    cdef double scale = 1.0 / (fabs(gain_gap) if fabs(gain_gap) > 0 else 1.0) if plain else 1.0
    cdef double slope = -loses if gain_gap > 0 else wins
    return PairLambda(cost * slope * scale, 2.0 * cost * spread * scale)


cdef inline double add_up(const double* terms, Py_ssize_t count, bint absolute) noexcept nogil:
    """Sum in fixed lanes, which vectorises and rounds alike at any vector width."""
    cdef double lanes[LANES]
    cdef double total = 0.0
    cdef Py_ssize_t i, lane, whole = count // LANES
    for lane in range(LANES):
        lanes[lane] = 0.0
    for i in range(whole):
        for lane in range(LANES):
            lanes[lane] += fabs(terms[i * LANES + lane]) if absolute else terms[i * LANES + lane]
    for i in range(whole * LANES, count):
        total += fabs(terms[i]) if absolute else terms[i]
    for lane in range(LANES):
        total += lanes[lane]
    return total


cdef double pair_top_rows(RankingJob* job, RankedQuery ranking, int thread) noexcept nogil:
    """Pair each of the top rows with all below it, and return the sum of the absolute lambdas."""
    cdef double gradients[BLOCK_ROWS]
    cdef double hessians[BLOCK_ROWS]
    cdef Py_ssize_t upper, i, start, count
    cdef double total = 0.0
    cdef PairLambda pair
    for upper in range(min(job.n_pairs, ranking.count)):
        if ranking.count > BLOCK_ROWS and not keep_going(&job.team, thread):
            break
        start = upper + 1
        while start < ranking.count:
            count = min(<Py_ssize_t> BLOCK_ROWS, ranking.count - start)
            if job.measure == PAIRWISE:
                for i in range(count):
                    pair = weigh_pair(ranking, upper, start + i, True)
                    gradients[i], hessians[i] = pair.gradient, pair.hessian
            else:
                for i in range(count):
                    pair = weigh_pair(ranking, upper, start + i, False)
                    gradients[i], hessians[i] = pair.gradient, pair.hessian
            for i in range(count):
                ranking.gradients[start + i] -= gradients[i]
                ranking.hessians[start + i] += hessians[i]
            ranking.gradients[upper] += add_up(gradients, count, False)
            ranking.hessians[upper] += add_up(hessians, count, False)
            total += add_up(gradients, count, True)
            start += count
    return total


cdef void pair_drawn_rows(
    RankingJob* job, RankedQuery ranking, Keyed* items, uint64_t key, int thread
) noexcept nogil:
    """Pair each row with rows drawn from those of another relevance."""
    cdef Py_ssize_t i, drawn, upper, lower, _, start = 0, stop = 0, count = ranking.count
    cdef PairLambda pair
    for i in range(count):
        items[i] = Keyed(key_of(ranking.gains[i]), i)
        # The scores make the draws new in each round, and the same when training is resumed.
        key = mix(key, to_bits(ranking.scores[i]))
    items = sort_by_key(items, items + count, count)
    if items[0].key == items[count - 1].key:
        return
    for i in range(count):
        if i == stop:
            start = i
            while stop < count and items[stop].key == items[start].key:
                stop += 1
        if job.n_pairs > BLOCK_ROWS and not keep_going(&job.team, thread):
            return
        for _ in range(job.n_pairs):
            key = mix(key, i)
            drawn = key % <uint64_t> (count - (stop - start))
            drawn += stop - start if drawn >= start else 0
            upper = min(items[i].payload, items[drawn].payload)
            lower = max(items[i].payload, items[drawn].payload)
            pair = weigh_pair(ranking, upper, lower, job.measure == PAIRWISE)
            ranking.gradients[upper] += pair.gradient
            ranking.gradients[lower] -= pair.gradient
            ranking.hessians[upper] += pair.hessian
            ranking.hessians[lower] += pair.hessian


cdef void tabulate_swap_costs(const RankingJob* job, RankedQuery ranking) noexcept nogil:
    cdef double hits = 0.0, reciprocals = 0.0
    cdef Py_ssize_t i
    for i in range(ranking.count):
        if job.measure == PAIRWISE:
            ranking.from_above[i], ranking.from_below[i] = 1.0, 0.0
        elif job.measure == NDCG:
            ranking.from_above[i] = ranking.from_below[i] = job.discounts[i]
        else:
            # The relevant row's own precision changes, and so does that of each hit in between.
            ranking.from_above[i] = (hits + 1.0) / (i + 1)
            hits += 1.0 if ranking.gains[i] > 0 else 0.0
            ranking.from_below[i] = hits / (i + 1) - reciprocals
            reciprocals += 1.0 / (i + 1) if ranking.gains[i] > 0 else 0.0
            ranking.from_above[i] -= reciprocals


cdef inline Keyed* sort_query(const RankingJob* job, Py_ssize_t query, Keyed* items) noexcept nogil:
    """List a query's rows from the best score down. Ties keep their order."""
    cdef const int64_t* rows = job.rows + job.starts[query]
    cdef Py_ssize_t i, count = job.starts[query + 1] - job.starts[query]
    for i in range(count):
        items[i] = Keyed(key_of(-job.scores[rows[i]]), rows[i])
    return sort_by_key(items, items + count, count)


cdef inline void store(
    const RankingJob* job, Py_ssize_t row, double gradient, double hessian
) noexcept nogil:
    cdef double weight = 1.0 if job.row_weights == NULL else job.row_weights[row]
    job.gradients[row], job.hessians[row] = weight * gradient, weight * hessian


cdef inline double next_uniform(uint64_t* stream) noexcept nogil:
    """Advance the linear congruential generator whose 15-bit draws LightGBM uses for this loss."""
    stream[0] = 214013 * stream[0] + 2531011
    return <double> (stream[0] >> 16 & 0x7FFF) / 32768.0


cdef void differentiate_query(RankingJob* job, Py_ssize_t query, int thread) noexcept nogil:
    cdef Py_ssize_t i, row, count = job.starts[query + 1] - job.starts[query]
    cdef Keyed* items = thread_items(&job.scratch, thread)
    cdef double* room = <double*> (items + 4 * count)
    cdef const Keyed* order = sort_query(job, query, items)
    cdef double middle, total, scale = job.weights[query]
    cdef RankedQuery ranking
    ranking.count = count
    ranking.scores, ranking.odds, ranking.gains = room, room + count, room + 2 * count
    ranking.from_above, ranking.from_below = room + 3 * count, room + 4 * count
    ranking.gradients, ranking.hessians = room + 5 * count, room + 6 * count
    for i in range(count):
        ranking.scores[i] = job.scores[order[i].payload]
        ranking.gains[i] = job.gains[order[i].payload]
        ranking.gradients[i] = ranking.hessians[i] = 0.0
    middle = 0.5 * ranking.scores[0] + 0.5 * ranking.scores[count - 1]
    for i in range(count):
        ranking.odds[i] = exponential(job.logit_scale * (ranking.scores[i] - middle))
    ranking.gap_share, ranking.gap_floor = 0.0, 1.0
    if job.scales_by_gap and order[0].key != order[count - 1].key:
        ranking.gap_share, ranking.gap_floor = 1.0, 0.01
    tabulate_swap_costs(job, ranking)
    if job.samples:
        pair_drawn_rows(job, ranking, items + 2 * count, query, thread)
        scale /= job.n_pairs if job.scales_by_total else 1
    else:
        total = 2.0 * job.logit_scale * pair_top_rows(job, ranking, thread)
        if job.scales_by_total and total > 0:
            scale *= logarithm(1.0 + total) / (0.6931471805599453 * total)
    scale *= job.logit_scale
    # `weigh_pair` has doubled the hessians.
    cdef double on_hessians = scale * (0.5 * job.hessian_factor * job.logit_scale)
    for i in range(count):
        row = order[i].payload
        store(job, row, scale * ranking.gradients[i], on_hessians * ranking.hessians[i])


cdef void differentiate_list(RankingJob* job, Py_ssize_t query, int thread) noexcept nogil:
    """Compare the softmax of a query's scores with its rows' shares of the perturbed gains."""
    cdef const int64_t* rows = job.rows + job.starts[query]
    cdef Py_ssize_t i, _, count = job.starts[query + 1] - job.starts[query]
    cdef double* chances = <double*> thread_items(&job.scratch, thread)
    cdef double* terms = chances + count
    cdef double* gradients = chances + 2 * count
    cdef double total, gains, top = job.scores[rows[0]]
    if count == 1:
        store(job, rows[0], 0.0, 0.0)
        return
    for i in range(count):
        chances[i] = job.scores[rows[i]]
        top = max(top, chances[i])
        terms[i] = job.gains[rows[i]] - next_uniform(&job.streams[query])
    for i in range(count):
        chances[i] = exponential(chances[i] - top)
    total, gains = add_up(chances, count, False), add_up(terms, count, False)
    for i in range(count):
        chances[i] /= total
        gradients[i] = terms[i] = chances[i] - terms[i] / gains
    # Two more terms of a Neumann series stand in for the hessian's entries off the diagonal.
    for _ in range(2):
        for i in range(count):
            terms[i] /= max(1.0 - chances[i], 1e-16)
        total = add_up(terms, count, False)
        for i in range(count):
            terms[i] = chances[i] * (total - terms[i])
            gradients[i] += terms[i]
    for i in range(count):
        store(job, rows[i], gradients[i], chances[i] * (1.0 - chances[i]))


cdef void arrange_query(RankingJob* job, Py_ssize_t query, int thread) noexcept nogil:
    """Write what each position holds on average over all orders of the tied rows.

    McSherry and Najork, "Computing Information Retrieval Performance Measures Efficiently in the
    Presence of Tied Scores", 2008.
    """
    cdef const Keyed* order = sort_query(job, query, thread_items(&job.scratch, thread))
    cdef Py_ssize_t offset = job.starts[query], count = job.starts[query + 1] - offset
    cdef Py_ssize_t i, start = 0, stop
    cdef double first, excess, mean, others, above = 0.0
    while start < count:
        # Summing the differences from the first keeps the mean of equal values exact.
        first, excess, stop = job.gains[order[start].payload], 0.0, start + 1
        while job.averages_ties and stop < count and order[stop].key == order[start].key:
            excess += job.gains[order[stop].payload] - first
            stop += 1
        mean = first + excess / (stop - start)
        for i in range(start, stop):
            job.gradients[offset + i] = mean
        if job.measure == AVERAGE_PRECISION:
            # Given that one of the tied rows is a hit, `others` is the chance that another is.
            excess += first * (stop - start)
            others = (excess - 1.0) / max(stop - start - 1, 1)
            for i in range(start, stop):
                job.gradients[offset + i] *= above + 1.0 + (i - start) * others
            above += excess
        start = stop


cdef void run_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef RankingJob* job = <RankingJob*> context
    cdef Py_ssize_t query
    for query in range(job.n_queries * part // job.parts, job.n_queries * (part + 1) // job.parts):
        job.task(job, query, thread)


cdef run(RankingJob* job, queries, scores, gains, results, int threads):
    cdef Py_ssize_t n_rows = len(queries.rows), longest = np.diff(queries.starts).max()
    job.n_queries = len(queries)
    job.rows = as_int64s(queries.rows, n_rows)
    job.starts = as_int64s(queries.starts, job.n_queries + 1)
    job.scores = as_doubles(scores, n_rows)
    job.gains = as_doubles(gains, n_rows)
    job.gradients = as_doubles(results, n_rows)
    job.parts = min(job.n_queries, count_tiles(n_rows, BLOCK_ROWS))
    job.team = make_team(min(threads, count_tiles(job.parts, PARTS_PER_THREAD)))
    job.scratch.buffer.data = job.scratch.buffer.allocation = NULL
    job.scratch.buffer.capacity = 0
    with nogil:
        if reserve_per_thread(&job.scratch, longest * SCRATCH_PER_ROW, &job.team):
            run_tasks(&job.team, run_part, job, job.parts)
    release(&job.scratch.buffer)
    raise_failure(&job.team)


def derivatives(
    queries,
    scores not None,
    gains not None,
    weights not None,
    discounts not None,
    gradients not None,
    hessians not None,
    int threads,
    *,
    Measure measure,
    Py_ssize_t n_pairs,
    bint samples,
    bint scales_by_total,
    bint scales_by_gap,
    double logit_scale=1.0,
    double hessian_factor=2.0,
    row_weights=None,
):
    """Fill in each row's gradient and hessian.

    Parameters
    ----------
    queries : Queries
    scores, gains : ndarray of float64, shape (rows,)
        Gains are relevances, divided by the best that their query's measure can reach.
    weights : ndarray of float64, shape (queries,)
    discounts : ndarray of float64, shape (rows of the longest query,)
    n_pairs : int
        How many top rows are paired with all others or, with ``samples``, each row's draws.
    scales_by_total, scales_by_gap : bool
        XGBoost's two normalisations: of a query's total, and by a pair's gap in score.
    logit_scale : float
        The log odds that a row beats another, per unit of their gap in score.
    hessian_factor : float
    row_weights : ndarray of float64, shape (rows,), optional
        Further factors on each row's own derivatives.
    """
    cdef RankingJob job
    job.measure, job.n_pairs, job.samples = measure, n_pairs, samples
    job.scales_by_total, job.scales_by_gap = scales_by_total, scales_by_gap
    job.logit_scale, job.hessian_factor = logit_scale, hessian_factor
    job.row_weights = as_doubles(row_weights, len(queries.rows))
    job.weights = as_doubles(weights, len(queries))
    job.hessians = as_doubles(hessians, len(queries.rows))
    job.discounts = as_doubles(discounts, np.diff(queries.starts).max())
    job.task = differentiate_query
    run(&job, queries, scores, gains, gradients, threads)


def listwise(
    queries,
    scores not None,
    gains not None,
    row_weights,
    streams not None,
    gradients not None,
    hessians not None,
    int threads,
):
    """Fill in the derivatives of the listwise cross entropy. Every gain is at least 1.

    ``streams`` holds a uint64 for each query, which begins as its seed and advances with each call.
    """
    cdef RankingJob job
    job.row_weights = as_doubles(row_weights, len(queries.rows))
    job.streams = as_uint64s(streams, len(queries))
    job.hessians = as_doubles(hessians, len(queries.rows))
    job.task = differentiate_list
    run(&job, queries, scores, gains, gradients, threads)


def arrange(
    queries,
    scores not None,
    values not None,
    int threads,
    bint counts_hits=False,
    bint averages_ties=True,
):
    """Return the rows' values query after query, and within each from the best score down.

    With ``averages_ties`` each is the mean over all orders of the rows with equal scores, which
    otherwise keep their order. With ``counts_hits`` the values are 0 and 1, and a 1 stands for the
    number of ones down to and including it.
    """
    cdef RankingJob job
    job.measure = AVERAGE_PRECISION if counts_hits else NDCG
    job.averages_ties = averages_ties
    arranged = np.empty(len(values))
    job.task = arrange_query
    run(&job, queries, scores, values, arranged, threads)
    return arranged
