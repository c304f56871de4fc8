# Exact path-dependent TreeSHAP in one sweep down and up a tree, with one row in each vector lane.
#
# Let each feature be known with probability t. A known feature sends the row its own way, and an
# unknown one divides it by cover. A feature's Shapley value is the integral, over t from 0 to 1, of
# the derivative of the expected score by that feature's probability (Owen, "Multilinear extensions
# of games", 1972). That is a polynomial whose degree is below the number of features on a path, so
# Gauss-Legendre quadrature with half as many points is exact.
#
# At one point t the tree is a soft tree, and the sweep differentiates it in reverse mode. Take the
# edges above a split that test its feature. As in TreeSHAP, the zero fraction z is the product of
# their shares of the cover, and the one fraction o is 1 if the row follows them all, and 0 if it
# does not. With F = z (1 - t) + t:
#
#     deviation = o ([the row goes left] - left share)
#     p         = left share + deviation t / F             the probability of the left side
#     reach     = the product of p or 1 - p from the root
#     mean      = p left mean + (1 - p) right mean
#     credit    = deviation (z / F^2) reach (left mean - right mean)
#
# So a split costs about ten operations per point, with no branch, no table and no division by
# anything that depends on the row. Means are convex combinations and F >= t, so deep trees and
# empty nodes lose no accuracy. Lanes never mix, so their number does not show in the result.

from libc.stdint cimport uint64_t

from boostcore.engine.predict.packed_nodes cimport INPUT_MASK, KIND_SHIFT, PackedView, used_number
from boostcore.engine.predict.walk cimport goes_right, keep_scalar
from boostcore.engine.shap.plan cimport PlannedSplit

cdef extern from *:
    "typedef double* __restrict unaliased;"
    ctypedef double* unaliased

cdef enum:
    BLOCK_LANES = 32


# The lanes of a sweep over one row: a single number.
cdef struct OneRow:
    double at[1]


# The lanes of a sweep over a block: a number for each row.
cdef struct ManyRows:
    double at[BLOCK_LANES]


# Each function is compiled for both. An argument named `kind` only selects which, and may be NULL.
ctypedef fused Lanes:
    OneRow
    ManyRows


# A split on the current path. Depth 0 stands above the root, and sends everything to its left.
cdef struct Frame:
    const PlannedSplit* split
    double* known  # by point: t / F
    double* weights  # by point: the rule's weight times z / F^2
    double* slopes  # by point, for interactions: (1 - z) / F, where z includes the edge to `side`
    double* deviation  # by lane
    double* one_fractions[2]  # by side and lane: o, including the edge to that side
    double* reach  # (points, lanes)
    double* means[2]  # by side: (leaf values, points, lanes)
    int side  # for interactions: the child that is being swept
    const PlannedSplit* skipped_for  # for interactions: see `credit_pairs`


# One thread's work on one tree.
cdef struct Sweep:
    const PackedView* packed
    uint64_t* keys  # (inputs, lanes)
    Frame* frames  # by depth
    double* credits  # (points, lanes), for interactions
    double* totals  # (used features or pairs of them, outputs, lanes)
    Py_ssize_t n_outputs
    Py_ssize_t first_output
    Py_ssize_t n_points
    const double* rule  # the quadrature's points, and then their weights


cdef inline Py_ssize_t pair_number(Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    cdef Py_ssize_t larger = max(first, second)
    return larger * (larger + 1) // 2 + min(first, second)


cdef inline Py_ssize_t count_lanes(Lanes* kind) noexcept nogil:
    return sizeof(Lanes) // sizeof(double)


cdef inline Lanes* as_lanes(Lanes* kind, double* values) noexcept nogil:
    return <Lanes*> values


cdef inline Lanes* totals_of(Lanes* kind, const Sweep* sweep, Py_ssize_t number) noexcept nogil:
    return as_lanes(kind, sweep.totals) + number * sweep.n_outputs + sweep.first_output


cdef inline const double* fractions_above(const Sweep* sweep, int edge) noexcept nogil:
    return sweep.frames[edge >> 1].one_fractions[edge & 1]


cdef inline void route(
    const Sweep* sweep, const PlannedSplit* split, Lanes* left, Lanes* deviation
) noexcept nogil:
    """Find which of the rows that have followed this feature go left, and their deviations."""
    cdef Py_ssize_t i, lanes = count_lanes(left)
    cdef const uint64_t* keys = sweep.keys + (split.node.input & INPUT_MASK) * lanes
    cdef const double* one_fractions = fractions_above(sweep, split.previous_edge)
    cdef uint64_t threshold = split.node.key
    cdef double share = split.shares[0], followed
    if split.node.input >> KIND_SHIFT:
        for i in range(lanes):
            left.at[i] = one_fractions[i] * (1 - goes_right(sweep.packed, &split.node, keys[i]))
    elif Lanes is OneRow:
        left.at[0] = one_fractions[0] * (keys[0] <= threshold)  # a branch would be mispredicted
    else:
        for i in range(lanes):
            followed = one_fractions[i]
            left.at[i] = followed if keys[i] <= threshold else 0.0
    for i in range(lanes):
        deviation.at[i] = left.at[i] - one_fractions[i] * share


cdef inline void weigh_points(const Sweep* sweep, const PlannedSplit* split) noexcept nogil:
    """Fill in a split's `known` and `weights`. Calling this first hides the divisions' latency."""
    cdef double* known = sweep.frames[split.depth].known
    cdef double* weights = sweep.frames[split.depth].weights
    cdef const double* rule = sweep.rule
    cdef Py_ssize_t n_points = sweep.n_points, point
    cdef double zero_fraction = split.zero_fraction, t, inverse
    for point in range(n_points):
        t = rule[keep_scalar(point)]
        inverse = 1 / (zero_fraction * (1 - t) + t)
        known[point] = t * inverse
        weights[point] = rule[n_points + point] * zero_fraction * inverse * inverse


cdef inline void copy_lanes(Lanes* target, const double* values) noexcept nogil:
    """Load lanes with full vectors, where assigning the struct would move 16 bytes at a time."""
    cdef Py_ssize_t i
    for i in range(count_lanes(target)):
        target.at[i] = values[i] + 0


cdef inline void clear_lanes(Lanes* target, Lanes* finite) noexcept nogil:
    """Zero some lanes. Storing a plain 0 compiles to a string instruction, which starts slowly."""
    cdef Py_ssize_t i
    for i in range(count_lanes(target)):
        target.at[i] = 0 * finite.at[i]


cdef inline void open_split(
    Lanes* kind, const Sweep* sweep, const PlannedSplit* split
) noexcept nogil:
    """Step down to a split: route the rows, and find the probability of reaching it."""
    cdef Frame* frame = sweep.frames + split.depth
    cdef const Frame* parent = frame - 1
    cdef const double* one_fractions = fractions_above(sweep, split.previous_edge)
    cdef Py_ssize_t lanes = count_lanes(kind), n_points = sweep.n_points, point, i, side
    cdef double share = parent.split.shares[split.side], sign = 1 - 2 * split.side, known
    cdef Lanes* left = as_lanes(kind, frame.one_fractions[0])
    cdef double* right = frame.one_fractions[1]
    cdef Lanes above
    copy_lanes(&above, parent.deviation)
    frame.split = split
    weigh_points(sweep, split)
    route(sweep, split, left, as_lanes(kind, frame.deviation))
    for i in range(lanes):
        right[i] = one_fractions[i] - left.at[i]
    for point in range(n_points):
        known = sign * parent.known[point]
        scale_reach(frame.reach + point * lanes, parent.reach + point * lanes, share, known, &above)
    for side in range(2):
        if split.is_leaf[side]:
            spread_leaf(kind, sweep, split.node.left + side, frame.means[side])


cdef inline void scale_reach(
    unaliased target, unaliased values, double share, double known, Lanes* deviation
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count_lanes(deviation)):
        target[i] = values[i] * (share + known * deviation.at[i])


cdef inline void spread_leaf(
    Lanes* kind, const Sweep* sweep, Py_ssize_t node, double* means
) noexcept nogil:
    """Write a leaf's values as its means, which are the same at every point and in every lane."""
    cdef Py_ssize_t width = sweep.packed.leaf_width, lanes = count_lanes(kind)
    cdef Py_ssize_t output, i
    cdef double value
    for output in range(width):
        value = sweep.packed.values[node * width + output]
        for _ in range(sweep.n_points):
            for i in range(lanes):
                means[i] = value
            means += lanes


cdef inline void combine_children(
    unaliased mean,
    unaliased left,
    unaliased right,
    unaliased reach,
    double share,
    double known,
    double weight,
    Lanes* deviation,
    Lanes* credit,
) noexcept nogil:
    """Apply the formulas for the mean and the credit at one point, with a loop over the lanes."""
    cdef Py_ssize_t i
    cdef double gap
    for i in range(count_lanes(deviation)):
        gap = left[i] - right[i]
        mean[i] = right[i] + (share + known * deviation.at[i]) * gap
        credit.at[i] += weight * reach[i] * gap


cdef inline void close_split(
    Lanes* kind, const Sweep* sweep, const Frame* frame, Py_ssize_t number
) noexcept nogil:
    """Credit a split whose sides are both finished, and hand its mean to its parent."""
    cdef const PlannedSplit* split = frame.split
    cdef Py_ssize_t lanes = count_lanes(kind), n_points = sweep.n_points, output, point, i, at
    cdef Lanes* totals = totals_of(kind, sweep, number)
    cdef double* means = (frame - 1).means[split.side]
    cdef Lanes credit, deviation
    copy_lanes(&deviation, frame.deviation)
    for output in range(sweep.packed.leaf_width):
        clear_lanes(&credit, &deviation)
        for point in range(n_points):
            at = (output * n_points + point) * lanes
            combine_children(
                means + at,
                frame.means[0] + at,
                frame.means[1] + at,
                frame.reach + point * lanes,
                split.shares[0],
                frame.known[point],
                frame.weights[point],
                &deviation,
                &credit,
            )
        for i in range(lanes):
            totals[output].at[i] += deviation.at[i] * credit.at[i]


cdef inline void visit_leaf_pair(
    Lanes* kind, const Sweep* sweep, const PlannedSplit* split
) noexcept nogil:
    """Open and close a split of two leaves at once, as half of a full tree's splits are."""
    cdef const Frame* parent = sweep.frames + split.depth - 1
    cdef Py_ssize_t lanes = count_lanes(kind), n_points = sweep.n_points, output, point, i
    cdef Py_ssize_t width = sweep.packed.leaf_width
    cdef const double* values = sweep.packed.values + split.node.left * width
    cdef Lanes* totals = totals_of(kind, sweep, used_number(&split.node))
    cdef double* means = parent.means[split.side]
    cdef const double* reach
    cdef double* known = sweep.frames[split.depth].known
    cdef double share = parent.split.shares[split.side], sign = 1 - 2 * split.side
    cdef double weight, known_above, gap, middle, slope
    cdef const double* above = parent.deviation
    cdef Lanes left, deviation, credit
    weigh_points(sweep, split)
    route(sweep, split, &left, &deviation)
    clear_lanes(&credit, &deviation)
    for point in range(n_points):
        weight = sweep.frames[split.depth].weights[point]
        reach, known_above = parent.reach + point * lanes, sign * parent.known[point] * weight
        weight *= share
        for i in range(lanes):
            credit.at[i] += reach[i] * (weight + known_above * above[i])
    for output in range(width):
        gap = values[output] - values[width + output]
        middle = values[width + output] + split.shares[0] * gap
        for point in range(n_points):
            slope = known[point] * gap
            for i in range(lanes):
                means[i] = middle + slope * deviation.at[i]
            means += lanes
        for i in range(lanes):
            totals[output].at[i] += deviation.at[i] * credit.at[i] * gap


cdef inline void sweep_values(
    Lanes* kind, const Sweep* sweep, const PlannedSplit* split, const PlannedSplit* end
) noexcept nogil:
    """Add the SHAP values of some consecutive splits to the totals of their features."""
    cdef const Frame* frame
    cdef int closed
    while split < end:
        if split.is_leaf[0] & split.is_leaf[1]:
            visit_leaf_pair(kind, sweep, split)
            for closed in range(1, split.n_finished):
                frame = sweep.frames + split.depth - closed
                close_split(kind, sweep, frame, used_number(&frame.split.node))
        else:
            open_split(kind, sweep, split)
        split += 1


# Interactions are second derivatives. A split's credit is proportional to z (1 - t) + t o for each
# other feature above it. So its derivative by that feature is the credit times (1 - z) / F if the
# row has followed that feature's edges, and times -1 / (1 - t) if it has strayed from them.

cdef inline void note_edge(const Sweep* sweep, const PlannedSplit* split) noexcept nogil:
    """Record in a split's parent which side is being swept."""
    cdef Frame* parent = sweep.frames + split.depth - 1
    cdef double zero_fraction = parent.split.zero_fraction * parent.split.shares[split.side], t
    cdef Py_ssize_t point
    parent.side = split.side
    for point in range(sweep.n_points):
        t = sweep.rule[point]
        parent.slopes[point] = (1 - zero_fraction) / (zero_fraction * (1 - t) + t)


cdef inline void credit_pairs(
    Lanes* kind, const Sweep* sweep, const Frame* frame, Py_ssize_t output
) noexcept nogil:
    """Credit a finished split to the pairs of its feature with each other feature above it.

    A feature counts once, at its lowest edge, which marks the previous one to be skipped.
    """
    cdef const PlannedSplit* split = frame.split
    cdef Py_ssize_t lanes = count_lanes(kind), n_points = sweep.n_points, point, i, at, depth
    cdef Lanes* credits = as_lanes(kind, sweep.credits)
    cdef Lanes* total
    cdef const double* one_fractions
    cdef Frame* above
    cdef Lanes credit, strayed, followed
    cdef double factor, slope
    clear_lanes(&strayed, as_lanes(kind, frame.deviation))
    for point in range(n_points):
        at = (output * n_points + point) * lanes
        factor, slope = frame.weights[point], 1 / (sweep.rule[point] - 1)
        for i in range(lanes):
            credit.at[i] = (factor * frame.deviation[i] * frame.reach[point * lanes + i]) * (
                frame.means[0][at + i] - frame.means[1][at + i]
            )
            strayed.at[i] += slope * credit.at[i]
        for i in range(lanes):
            credits[point].at[i] = credit.at[i]

    sweep.frames[split.previous_edge >> 1].skipped_for = split
    for depth in range(split.depth - 1, 0, -1):
        above = sweep.frames + depth
        sweep.frames[above.split.previous_edge >> 1].skipped_for = split
        if above.skipped_for == split:
            continue
        clear_lanes(&followed, as_lanes(kind, frame.deviation))
        for point in range(n_points):
            slope = above.slopes[point]
            for i in range(lanes):
                followed.at[i] += slope * credits[point].at[i]
        one_fractions = above.one_fractions[above.side]
        for i in range(lanes):
            followed.at[i] = strayed.at[i] + one_fractions[i] * (followed.at[i] - strayed.at[i])
        at = pair_number(used_number(&split.node), used_number(&above.split.node))
        total = totals_of(kind, sweep, at) + output
        for i in range(lanes):
            total.at[i] += followed.at[i]


cdef inline void sweep_pairs(
    Lanes* kind, const Sweep* sweep, const PlannedSplit* split, const PlannedSplit* end
) noexcept nogil:
    """Add interactions to the totals of pairs. A feature's pair with itself gets its SHAP value."""
    cdef const Frame* frame
    cdef Py_ssize_t closed, used, output
    while split < end:
        note_edge(sweep, split)
        open_split(kind, sweep, split)
        for closed in range(split.n_finished):
            frame = sweep.frames + split.depth - closed
            used = used_number(&frame.split.node)
            close_split(kind, sweep, frame, pair_number(used, used))
            for output in range(sweep.packed.leaf_width):
                credit_pairs(kind, sweep, frame, output)
        split += 1
