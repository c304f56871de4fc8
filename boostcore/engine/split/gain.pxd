# The split gain of second-order boosting: score(left) + score(right) - score(parent).
#
# With T the gradient sum shrunk towards zero by l1, and d = H + l2, the best step for a leaf is
# -u / d, where u is T cut to at most max_step * d. Its score is u (2 T - u) / d, which without a
# cut is the familiar T² / d. It is all in fixed-point units, so no data can overflow it.

from libc.math cimport copysign, fabs, ldexp
from libc.stdint cimport int64_t

from boostcore.engine.base.exp_log cimport logarithm
from boostcore.engine.split.gradient_sums cimport SumsFormat, gradient_of, hessian_of

# How a node is scored. `TreeSettings.criterion` describes the choices.
cdef enum Criterion:
    NEWTON = 0
    ERROR = 1
    ENTROPY = 2
    POISSON = 3


# Which categories a split ranks. `TreeSettings.rare_categories` describes the choices.
cdef enum RareCategories:
    NEUTRAL = 0
    HEAVIER_SIDE = 1
    LEFT_OUT = 2
    LEFT_OUT_RANKING_MISSING = 3


# The regularisation of leaf values.
cdef struct Penalty:
    double l1
    double l2
    double max_step  # infinite where there is no limit


# How one tree's splits are scored and chosen, in fixed-point units. See also `TreeSettings`.
cdef struct SplitRule:
    SumsFormat format
    Criterion criterion
    Penalty penalty
    bint plain  # one output, Newton's criterion, no limit on values and no row counts
    bint has_labels  # each output's gradients have one sign
    bint bounded  # monotone constraints apply
    double min_hessian  # at least 1, so that a child is never empty
    int64_t min_rows
    double min_gain
    double path_smoothing
    const double* gain_factors  # per feature, or NULL
    bint estimates_rows  # `min_rows` applies to estimates, as limited_scan.pyx describes
    bint limits_bins  # that module applies `min_rows`, since no word of the sums counts rows
    bint abandons_features
    bint places_midway  # `threshold_placement` is "midway"
    bint splits_at_zero_gain
    bint clips_monotone_gain
    bint scores_steps_linearly
    RareCategories rare_categories
    double category_rows  # `category_smoothing` as a number of rows
    double category_hessian  # the same as a sum of hessians
    double category_l2
    int64_t min_category_rows
    bint last_tie_wins_going_left  # among thresholds that send the missing values left
    bint last_tie_wins  # among the thresholds of a feature with no missing value in the node
    int random_thresholds  # how many are drawn for each feature of a node; 0 tries all
    int one_hot_below
    int max_categories  # in one split's list
    int most_levels  # of any feature


cdef inline double scaled_penalty(double penalty, int exponent) noexcept nogil:
    cdef double overwhelming = 1e100  # shrinks every step to nothing, yet its square is finite
    return min(ldexp(penalty, exponent), overwhelming)


cdef inline double as_hessian(double penalty, const SumsFormat* format) noexcept nogil:
    return scaled_penalty(penalty, format.hessian_exponent)


cdef inline Penalty in_fixed_point(Penalty penalty, const SumsFormat* format) noexcept nogil:
    return Penalty(
        scaled_penalty(penalty.l1, format.gradient_exponent),
        as_hessian(penalty.l2, format),
        ldexp(penalty.max_step, format.gradient_exponent - format.hessian_exponent),
    )


cdef inline int gain_exponent(const SplitRule* rule) noexcept nogil:
    """Return the power of two that turns a gain in fixed-point units into real units."""
    if rule.criterion == NEWTON:
        return rule.format.hessian_exponent - 2 * rule.format.gradient_exponent
    return -rule.format.gradient_exponent


cdef inline double least_passing(double gain_limit) noexcept nogil:
    """Lower a limit on the gain so that a gain that equals it in float32 passes."""
    return gain_limit * (1 - 2.0**-23)


cdef inline double shrunk(double gradient, double l1) noexcept nogil:
    cdef double size = fabs(gradient) - l1
    return size if size > 0 else 0.0


cdef inline double cut(double size, double denominator, double max_step) noexcept nogil:
    cdef double limit = max_step * denominator
    return size if size < limit else limit


cdef inline double score_numerator(
    double gradient, double denominator, Penalty penalty, bint may_cut
) noexcept nogil:
    cdef double size = shrunk(gradient, penalty.l1)
    cdef double used = cut(size, denominator, penalty.max_step)
    return used * (2 * size - used) if may_cut else size * size


cdef inline double pair_numerator(
    double left_gradient,
    double left_hessian,
    double right_gradient,
    double right_hessian,
    Penalty penalty,
    bint may_cut,
) noexcept nogil:
    cdef double left = left_hessian + penalty.l2
    cdef double right = right_hessian + penalty.l2
    return (
        score_numerator(left_gradient, left, penalty, may_cut) * right
        + score_numerator(right_gradient, right, penalty, may_cut) * left
    )


cdef inline double pair_score(
    double left_gradient, double left, double right_gradient, double right, Penalty penalty
) noexcept nogil:
    """Return two children's Newton scores, added over one denominator since division is slow."""
    cdef double above = pair_numerator(left_gradient, left, right_gradient, right, penalty, False)
    return above / ((left + penalty.l2) * (right + penalty.l2))


cdef inline double newton_step(double gradient, double hessian, Penalty penalty) noexcept nogil:
    cdef double denominator = hessian + penalty.l2
    cdef double size = cut(shrunk(gradient, penalty.l1), denominator, penalty.max_step)
    return copysign(size / denominator, -gradient) + 0.0 if denominator > 0 else 0.0


cdef inline double smoothed(
    double step, double rows, double parent_step, double smoothing
) noexcept nogil:
    """Move a node's step towards its parent's, the more the fewer rows it has."""
    return (step * rows + parent_step * smoothing) / (rows + smoothing) if smoothing else step


cdef inline double score_of_step(
    double gradient, double hessian, Penalty penalty, double step, bint is_linear
) noexcept nogil:
    """Return the Newton score of a leaf that takes `step`, not its best one. It can be negative."""
    cdef double slope = gradient * step + penalty.l1 * fabs(step)
    return -slope if is_linear else -(2 * slope + (hessian + penalty.l2) * step * step)


cdef inline double log_likelihood(double mass, double whole) noexcept nogil:
    """Return mass * ln(mass / whole), shifted by a multiple of `mass` that keeps it positive.

    The shift cancels in a gain. It exceeds the logarithm of any ratio of two 62-bit sums.
    """
    return mass * (logarithm(mass / whole) + 44.0) if mass > 0 else 0.0


cdef inline double node_score(const SplitRule* rule, const int64_t* sums) noexcept nogil:
    """Return the score of a node with these sums, under any criterion. It is never negative."""
    cdef Py_ssize_t output, words = rule.format.words
    cdef double hessian = <double> hessian_of(sums, words)
    cdef double denominator = hessian + rule.penalty.l2
    cdef double gradient = 0.0, score = 0.0
    for output in range(rule.format.width):
        gradient = <double> gradient_of(sums, words, output)
        if rule.criterion == NEWTON:
            score += score_numerator(gradient, denominator, rule.penalty, True)
        elif rule.criterion == ERROR:
            score += fabs(gradient)
        else:
            score += log_likelihood(-gradient, hessian)
    if rule.criterion == ENTROPY and rule.format.width == 1:
        score += log_likelihood(hessian + gradient, hessian)
    return score / denominator if rule.criterion == NEWTON else score
