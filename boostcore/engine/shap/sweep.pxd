# Exact path-dependent TreeSHAP in one sweep down and up a tree, with one row in each lane.
#
# Let each feature be known with probability t. A known feature sends the row its own way, and an
# unknown one divides it by cover. A feature's Shapley value is the integral, over t from 0 to 1, of
# the derivative of the expected score by that feature's probability (Owen, "Multilinear extensions
# of games", 1972). That is a polynomial whose degree is below the number of features on a path, so
# a Gauss rule of half as many points is exact.
#
# At one point t the tree is a soft tree, and the sweep is its backward derivative. With z the
# product of the cover shares of the earlier turns on a split's feature, and F = z (1 - t) + t:
#
#     pull   = [the row goes left] - left share, or 0 if it left the path at one of those turns
#     p      = left share + pull t / F             the probability of the left side
#     reach  = the product of p or 1 - p from the root
#     mean   = p left mean + (1 - p) right mean
#     credit = pull (z / F^2) reach (left mean - right mean)
#
# So a split costs about ten operations per point, with no branch, no table and no division by
# anything that depends on the row. Means are convex combinations and F >= t, so depth and empty
# nodes do no harm. Lanes never mix, so their number does not show in the result.

from libc.stdint cimport uint64_t

from boostcore.engine.predict.packed_nodes cimport INPUT_MASK, KIND_SHIFT, StepTable, source_of_step
from boostcore.engine.predict.walk cimport goes_right, keep_scalar
from boostcore.engine.shap.plan cimport Visit

cdef extern from *:
    "typedef double* __restrict unaliased;"
    ctypedef double* unaliased

cdef enum:
    BLOCK_LANES = 32


cdef struct OneRow:
    double at[1]


cdef struct RowBlock:
    double at[BLOCK_LANES]


ctypedef fused Lanes:
    OneRow
    RowBlock


# A split on the current path. Depth 0 stands above the root, and passes everything to its left.
cdef struct Level:
    const Visit* visit
    # One number per point.
    double* known  # t / F
    double* weights  # the rule's weight times z / F^2
    double* slopes  # for interactions: the log derivative of the current turn, if the row takes it
    # Lanes.
    double* pull
    double* follows[2]  # 1 if the row takes this turn and the earlier ones on its feature, else 0
    double* reach  # by point
    double* means[2]  # by leaf value and point
    # For interactions.
    int side
    const Visit* hidden_from  # which sees a later turn on the same feature


# One thread's work on one tree.
cdef struct Sweep:
    const StepTable* steps
    const uint64_t* keys  # lanes by input
    Level* levels
    double* credits  # lanes by point, for interactions
    double* totals  # lanes by source, or by `pair_number`, and by output
    Py_ssize_t n_outputs
    Py_ssize_t first_output
    Py_ssize_t n_points
    const double* rule


cdef inline Py_ssize_t pair_number(Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    cdef Py_ssize_t larger = max(first, second)
    return larger * (larger + 1) // 2 + min(first, second)


cdef inline Py_ssize_t count_lanes(Lanes* kind) noexcept nogil:
    return sizeof(Lanes) // sizeof(double)


cdef inline Lanes* totals_of(Lanes* kind, const Sweep* sweep, Py_ssize_t number) noexcept nogil:
    return <Lanes*> sweep.totals + number * sweep.n_outputs + sweep.first_output


cdef inline void route(
    const Sweep* sweep, const Visit* visit, Lanes* left, Lanes* pull
) noexcept nogil:
    """Find which of the rows that have followed this feature so far go left, and their pull."""
    cdef Py_ssize_t i, lanes = count_lanes(left)
    cdef const uint64_t* keys = sweep.keys + (visit.step.input & INPUT_MASK) * lanes
    cdef const double* follows = sweep.levels[visit.earlier >> 1].follows[visit.earlier & 1]
    cdef uint64_t threshold = visit.step.key
    cdef double share = visit.shares[0], followed
    if visit.step.input >> KIND_SHIFT:
        for i in range(lanes):
            left.at[i] = follows[i] * (1 - goes_right(sweep.steps, &visit.step, keys[i]))
    elif Lanes is OneRow:
        left.at[0] = follows[0] * (keys[0] <= threshold)  # a product, since a branch would miss
    else:
        for i in range(lanes):
            followed = follows[i]
            left.at[i] = followed if keys[i] <= threshold else 0.0
    for i in range(lanes):
        pull.at[i] = left.at[i] - follows[i] * share


cdef inline void weigh_points(const Sweep* sweep, const Visit* visit) noexcept nogil:
    """Fill in a split's `known` and `weights`. Call it first, so that the divisions have time."""
    cdef double* known = sweep.levels[visit.depth].known
    cdef double* weights = sweep.levels[visit.depth].weights
    cdef const double* rule = sweep.rule
    cdef Py_ssize_t n_points = sweep.n_points, point
    cdef double kept = visit.kept, t, inverse
    for point in range(n_points):
        t = rule[keep_scalar(point)]
        inverse = 1 / (kept * (1 - t) + t)
        known[point] = t * inverse
        weights[point] = rule[n_points + point] * kept * inverse * inverse


cdef inline void copy(Lanes* target, const double* source) noexcept nogil:
    """Load lanes with full vectors, where assigning the struct would move 16 bytes at a time."""
    cdef Py_ssize_t i
    for i in range(count_lanes(target)):
        target.at[i] = source[i] + 0


cdef inline void clear(Lanes* target, Lanes* finite) noexcept nogil:
    """Zero some lanes. A plain 0 becomes a string instruction, which is slow to start."""
    cdef Py_ssize_t i
    for i in range(count_lanes(target)):
        target.at[i] = 0 * finite.at[i]


cdef inline void open_level(Lanes* kind, const Sweep* sweep, const Visit* visit) noexcept nogil:
    """Step down to a split."""
    cdef Level* level = sweep.levels + visit.depth
    cdef const Level* parent = level - 1
    cdef const double* follows = sweep.levels[visit.earlier >> 1].follows[visit.earlier & 1]
    cdef Py_ssize_t lanes = count_lanes(kind), n_points = sweep.n_points, point, i, side
    cdef double share = parent.visit.shares[visit.side], sign = 1 - 2 * visit.side, known
    cdef Lanes* left = <Lanes*> level.follows[0]
    cdef double* right = level.follows[1]
    cdef Lanes above
    copy(&above, parent.pull)
    level.visit = visit
    weigh_points(sweep, visit)
    route(sweep, visit, left, <Lanes*> level.pull)
    for i in range(lanes):
        right[i] = follows[i] - left.at[i]
    for point in range(n_points):
        known = sign * parent.known[point]
        scale(level.reach + point * lanes, parent.reach + point * lanes, share, known, &above)
    for side in range(2):
        if visit.is_leaf[side]:
            spread_leaf(kind, sweep, visit.step.left + side, level.means[side])


cdef inline void scale(
    unaliased target, unaliased source, double share, double known, Lanes* pull
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count_lanes(pull)):
        target[i] = source[i] * (share + known * pull.at[i])


cdef inline void spread_leaf(
    Lanes* kind, const Sweep* sweep, Py_ssize_t node, double* means
) noexcept nogil:
    cdef Py_ssize_t width = sweep.steps.leaf_width, lanes = count_lanes(kind)
    cdef Py_ssize_t output, i
    cdef double value
    for output in range(width):
        value = sweep.steps.values[node * width + output]
        for _ in range(sweep.n_points):
            for i in range(lanes):
                means[i] = value
            means += lanes


cdef inline void blend(
    unaliased mean,
    unaliased left,
    unaliased right,
    unaliased reach,
    double share,
    double known,
    double weight,
    Lanes* pull,
    Lanes* credit,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double gap
    for i in range(count_lanes(pull)):
        gap = left[i] - right[i]
        mean[i] = right[i] + (share + known * pull.at[i]) * gap
        credit.at[i] += weight * reach[i] * gap


cdef inline void close_level(
    Lanes* kind, const Sweep* sweep, const Level* level, Py_ssize_t number
) noexcept nogil:
    """Credit a split whose sides are both finished, and hand its mean to its parent."""
    cdef const Visit* visit = level.visit
    cdef Py_ssize_t lanes = count_lanes(kind), n_points = sweep.n_points, output, point, i, at
    cdef Lanes* totals = totals_of(kind, sweep, number)
    cdef double* means = (level - 1).means[visit.side]
    cdef Lanes credit, pull
    copy(&pull, level.pull)
    for output in range(sweep.steps.leaf_width):
        clear(&credit, &pull)
        for point in range(n_points):
            at = (output * n_points + point) * lanes
            blend(
                means + at,
                level.means[0] + at,
                level.means[1] + at,
                level.reach + point * lanes,
                visit.shares[0],
                level.known[point],
                level.weights[point],
                &pull,
                &credit,
            )
        for i in range(lanes):
            totals[output].at[i] += pull.at[i] * credit.at[i]


cdef inline void visit_twig(Lanes* kind, const Sweep* sweep, const Visit* visit) noexcept nogil:
    """Open and close a split of two leaves at once. Half of a full tree's splits are such."""
    cdef const Level* parent = sweep.levels + visit.depth - 1
    cdef Py_ssize_t lanes = count_lanes(kind), n_points = sweep.n_points, output, point, i
    cdef Py_ssize_t width = sweep.steps.leaf_width
    cdef const double* values = sweep.steps.values + visit.step.left * width
    cdef Lanes* totals = totals_of(kind, sweep, source_of_step(&visit.step))
    cdef double* means = parent.means[visit.side]
    cdef const double* reach
    cdef double* known = sweep.levels[visit.depth].known
    cdef double share = parent.visit.shares[visit.side], sign = 1 - 2 * visit.side
    cdef double weight, known_above, gap, middle, slope
    cdef const double* above = parent.pull
    cdef Lanes left, pull, credit
    weigh_points(sweep, visit)
    route(sweep, visit, &left, &pull)
    clear(&credit, &pull)
    for point in range(n_points):
        weight = sweep.levels[visit.depth].weights[point]
        reach, known_above = parent.reach + point * lanes, sign * parent.known[point] * weight
        weight *= share
        for i in range(lanes):
            credit.at[i] += reach[i] * (weight + known_above * above[i])
    for output in range(width):
        gap = values[output] - values[width + output]
        middle = values[width + output] + visit.shares[0] * gap
        for point in range(n_points):
            slope = known[point] * gap
            for i in range(lanes):
                means[i] = middle + slope * pull.at[i]
            means += lanes
        for i in range(lanes):
            totals[output].at[i] += pull.at[i] * credit.at[i] * gap


cdef inline void sweep_values(
    Lanes* kind, const Sweep* sweep, const Visit* visit, const Visit* end
) noexcept nogil:
    """Add the SHAP values of some consecutive splits to the totals of their sources."""
    cdef const Level* level
    cdef int closed
    while visit < end:
        if visit.is_leaf[0] & visit.is_leaf[1]:
            visit_twig(kind, sweep, visit)
            for closed in range(1, visit.closes):
                level = sweep.levels + visit.depth - closed
                close_level(kind, sweep, level, source_of_step(&level.visit.step))
        else:
            open_level(kind, sweep, visit)
        visit += 1


# Interactions are second derivatives. A split's credit is proportional to the factor
# z (1 - t) + t [the row follows] of each other feature above it, so its derivative by that feature
# is the credit times (1 - z) / F if the row follows, and times -1 / (1 - t) if it does not.

cdef inline void note_turn(const Sweep* sweep, const Visit* visit) noexcept nogil:
    """Record in a split's parent which side is now being swept."""
    cdef Level* parent = sweep.levels + visit.depth - 1
    cdef double kept = parent.visit.kept * parent.visit.shares[visit.side], t
    cdef Py_ssize_t point
    parent.side = visit.side
    for point in range(sweep.n_points):
        t = sweep.rule[point]
        parent.slopes[point] = (1 - kept) / (kept * (1 - t) + t)


cdef inline void credit_pairs(
    Lanes* kind, const Sweep* sweep, const Level* level, Py_ssize_t output
) noexcept nogil:
    """Credit a finished split to the pairs of its feature with each other feature above it."""
    cdef const Visit* visit = level.visit
    cdef Py_ssize_t lanes = count_lanes(kind), n_points = sweep.n_points, point, i, at, depth
    cdef Lanes* credits = <Lanes*> sweep.credits
    cdef Lanes* total
    cdef const double* follows
    cdef Level* above
    cdef Lanes credit, strayed, followed
    cdef double factor, slope
    clear(&strayed, <Lanes*> level.pull)
    for point in range(n_points):
        at = (output * n_points + point) * lanes
        factor, slope = level.weights[point], 1 / (sweep.rule[point] - 1)
        for i in range(lanes):
            credit.at[i] = (factor * level.pull[i] * level.reach[point * lanes + i]) * (
                level.means[0][at + i] - level.means[1][at + i]
            )
            strayed.at[i] += slope * credit.at[i]
        for i in range(lanes):
            credits[point].at[i] = credit.at[i]

    sweep.levels[visit.earlier >> 1].hidden_from = visit
    for depth in range(visit.depth - 1, 0, -1):
        above = sweep.levels + depth
        sweep.levels[above.visit.earlier >> 1].hidden_from = visit
        if above.hidden_from == visit:
            continue
        clear(&followed, <Lanes*> level.pull)
        for point in range(n_points):
            slope = above.slopes[point]
            for i in range(lanes):
                followed.at[i] += slope * credits[point].at[i]
        follows = above.follows[above.side]
        for i in range(lanes):
            followed.at[i] = strayed.at[i] + follows[i] * (followed.at[i] - strayed.at[i])
        at = pair_number(source_of_step(&visit.step), source_of_step(&above.visit.step))
        total = totals_of(kind, sweep, at) + output
        for i in range(lanes):
            total.at[i] += followed.at[i]


cdef inline void sweep_pairs(
    Lanes* kind, const Sweep* sweep, const Visit* visit, const Visit* end
) noexcept nogil:
    """Add interactions to the totals of pairs, and SHAP values to each source's with itself."""
    cdef const Level* level
    cdef Py_ssize_t closed, source, output
    while visit < end:
        note_turn(sweep, visit)
        open_level(kind, sweep, visit)
        for closed in range(visit.closes):
            level = sweep.levels + visit.depth - closed
            source = source_of_step(&level.visit.step)
            close_level(kind, sweep, level, pair_number(source, source))
            for output in range(sweep.steps.leaf_width):
                credit_pairs(kind, sweep, level, output)
        visit += 1
