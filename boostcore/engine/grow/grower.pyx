"""The one grower: which nodes are split, and in what order.

A tree is the first `max_leaves - 1` splits of one queue, ordered by depth or by gain. A pass over
the rows is too dear to spend on a single split, so the grower plays the queue through on what it
knows so far, and has the finder apply, in one pass, the splits that came up and are not yet made.
New children may push some of those out of the queue again; they are dropped at the end. The tree
is exactly the one that splitting a node at a time would give.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs, ldexp
from libc.stdint cimport INT32_MAX, int8_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.sampling cimport make_shuffle, mix
from boostcore.engine.grow.finder cimport Blocks
from boostcore.engine.grow.quantise cimport quantise, release_statistics
from boostcore.engine.grow.queue cimport Queue, pop, push
from boostcore.engine.grow.slots cimport slot_of
from boostcore.engine.grow.state cimport NONE, Bud, bud, candidate_of, groups_of, split_of, total_of
from boostcore.engine.runtime.buffers cimport release, reserve, reserve_per_thread
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.split.candidate cimport (
    NO_FEATURE,
    Split,
    beats,
    clear_split,
    left_cell,
    split_bytes,
)
from boostcore.engine.split.category_scan cimport scan_scratch_bytes
from boostcore.engine.split.gain cimport (
    NEWTON,
    Criterion,
    Rule,
    gain_exponent,
    in_cell_units,
    newton_step,
    node_score,
    score_of_step,
)
from boostcore.engine.split.gradient_sums cimport (
    CellFormat,
    copy_cell,
    gradient_of,
    hessian_of,
    subtract_cells,
)
from boostcore.engine.split.monotone cimport Bounds, child_bounds, clipped

import numpy as np

from boostcore.engine.grow.constraints import group_masks

cnp.import_array()

CRITERIA = ("newton", "error", "entropy", "poisson")  # in the order of `Criterion`

cdef double SAME_VALUE = 2.0**-40  # the relative difference below which rows count as alike
cdef double LIMIT_SLACK = 1 - 2.0**-40  # so that rounding does not fail a child that is on a limit
cdef double GAIN_SLACK = 1 - 2.0**-23  # a gain that equals the limit in float32 passes
cdef double ROOM_PER_LEAD = 3, MOST_ROOM = 4  # in splits


cdef class Grower:
    """Grows one tree at a time, and keeps its working memory from one to the next."""

    def __cinit__(self, Blocks blocks not None, settings, size_t histogram_bytes):
        cdef Growth* growth = &self.growth
        self.finder = blocks.make_finder(histogram_bytes)
        self.finder.growth = growth
        self.limits = Limits(
            Penalty(settings.l1, settings.l2, settings.max_step or INFINITY),
            settings.leaf_width,
            min(settings.max_leaves, INT32_MAX),
            settings.best_first,
            settings.narrow_sums and self.finder.takes_narrow_cells,
            settings.min_child_hessian,
            min(settings.min_child_rows, INT32_MAX),
            min(settings.min_split_rows, INT32_MAX),
            settings.min_gain,
        )
        growth.max_depth = min(settings.max_depth or INT32_MAX, INT32_MAX)
        growth.node_candidates = settings.node_candidates
        growth.statistics.n_rows = blocks.n_rows
        growth.rule.criterion = <Criterion> <int> CRITERIA.index(settings.criterion)
        growth.rule.places_midway = settings.threshold_placement == "midway"
        growth.rule.splits_at_zero_gain = settings.splits_at_zero_gain
        growth.rule.clips_monotone_gain = settings.clips_monotone_gain
        growth.rule.ranks_light_categories = settings.rare_categories == "neutral"
        growth.rule.last_tie_wins_going_left = settings.tie_break == "scan_order"
        growth.rule.last_tie_wins = settings.tie_break == "scan_order" and self.finder.last_tie_wins
        growth.rule.random_thresholds = settings.random_thresholds
        growth.rule.one_hot_below = min(settings.one_hot_below, INT32_MAX)
        growth.rule.most_levels = blocks.most_levels
        growth.rule.max_categories = min(
            max(settings.max_split_categories - 1, 1), blocks.most_levels
        )
        per_tree = min(settings.features_per_tree or INT32_MAX, blocks.n_features)
        per_level = min(settings.features_per_level or INT32_MAX, per_tree)
        per_node = min(settings.features_per_node or INT32_MAX, per_level)
        growth.sampler.tree = make_shuffle(blocks.n_features, per_tree)
        growth.sampler.level = make_shuffle(per_tree, per_level)
        growth.sampler.node = make_shuffle(per_level, per_node)
        growth.sampler.shuffles_nodes = per_node < per_level
        growth.sampler.shuffles_ties = settings.shuffle_ties and per_node == per_level
        growth.sampler.keeps_drawing = settings.redraws_features
        directions = np.array(settings.monotone, np.int8) if any(settings.monotone) else None
        if directions is not None and settings.leaf_width != 1:
            raise ValueError("monotone constraints need one value per leaf")
        growth.directions = <int8_t*> address(directions, cnp.NPY_INT8, blocks.n_features)
        growth.rule.bounded = directions is not None
        masks = group_masks(settings.interactions, blocks.n_features)
        growth.feature_groups = <uint64_t*> address(masks, cnp.NPY_UINT64, masks.size)
        growth.group_words = masks.shape[1]
        self.constraints = (directions, masks)

    def __dealloc__(self):
        cdef Growth* growth = &self.growth
        release_statistics(&growth.statistics)
        release(&growth.slots.bytes)
        release(&growth.slots.words)
        release(&growth.slot_nodes)
        release(&growth.nodes)
        release(&growth.totals)
        release(&growth.splits)
        release(&growth.targets)
        release(&growth.node_groups)
        release(&growth.candidates.buffer)
        release(&growth.scratch.buffer)
        release(&self.chosen)
        release(&self.queue)
        release(&self.doubts)

    cdef bint grow(self, RowValues values, uint64_t key, Team* team) noexcept nogil:
        """Grow a tree in `self.growth`. After a failure the grower must not be used again."""
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t i, first_node, count
        cdef int32_t parent
        cdef bint running
        growth.team = team
        growth.n_nodes = 0
        running = self.start_tree(values, key) and self.open_targets(0)
        running = running and self.finder.search_root() and self.close_targets()
        while running:
            count = self.choose_within_limit() if self.limits.max_leaves else self.choose_all()
            if count == 0:
                break
            first_node = growth.n_nodes
            running = self.reserve_nodes(first_node + 2 * count)
            for i in range(count if running else 0):
                parent = (<int32_t*> self.chosen.data)[i]
                bud(growth, parent).left = growth.n_nodes
                self.add_node(parent, mix(bud(growth, parent).key, 0))
                self.add_node(parent, mix(bud(growth, parent).key, 1))
                self.constrain(parent)
            running = (
                running
                and self.open_targets(first_node)
                and self.finder.advance(<int32_t*> self.chosen.data, count)
                and self.close_targets()
            )
        for i in range(growth.n_nodes):
            self.finder.forget(i)
        return running

    cdef bint start_tree(self, RowValues values, uint64_t key) noexcept nogil:
        cdef Growth* growth = &self.growth
        cdef const Limits* limits = &self.limits
        cdef Rule* rule = &growth.rule
        cdef bint limits_rows = limits.min_child_rows > 1 or limits.min_split_rows > 2
        # Where every hessian is 1, their sum is the row count already.
        cdef bint counted = limits_rows and values.hessians != NULL
        cdef double least = limits.min_child_hessian, least_to_split = 0.0
        cdef const CellFormat* format = &growth.statistics.format
        growth.statistics.values = values
        if not quantise(
            &growth.statistics, limits.width, counted, limits.narrow_sums, growth.team
        ):
            return False
        if values.hessians == NULL:
            least = max(least, <double> limits.min_child_rows)
            least_to_split = limits.min_split_rows
        rule.format = format[0]
        rule.has_labels = values.labels != NULL
        rule.penalty = in_cell_units(limits.penalty, format)
        rule.plain = format.words <= 2 and rule.criterion == NEWTON and not rule.bounded
        rule.plain &= limits.penalty.max_step == INFINITY
        rule.min_hessian = max(1.0, ldexp(least, format.hessian_exponent) * LIMIT_SLACK)
        rule.min_rows = limits.min_child_rows
        self.min_split_hessian = max(
            2 * rule.min_hessian, ldexp(least_to_split, format.hessian_exponent)
        )
        self.min_gain = ldexp(limits.min_gain * GAIN_SLACK, -gain_exponent(rule))
        growth.split_size = split_bytes(rule)
        growth.sampler.key = key
        growth.slots.wide = False
        growth.slots.count = 0
        if not (
            self.reserve_nodes(1)
            and self.finder.reserve_slots(1)
            and reserve(&growth.slots.bytes, growth.statistics.n_rows, growth.team)
            and reserve_per_thread(&growth.scratch, scan_scratch_bytes(rule), growth.team)
        ):
            return False
        memset(growth.slots.bytes.data, 0, growth.statistics.n_rows)
        self.add_node(NONE, mix(key, 0))
        memset(groups_of(growth, 0), 255, growth.group_words * 8)
        self.finder.give_new_slot(0)
        return True

    cdef bint reserve_nodes(self, Py_ssize_t count) noexcept nogil:
        cdef Growth* growth = &self.growth
        return (
            reserve(&growth.nodes, count * sizeof(Bud), growth.team)
            and reserve(&growth.totals, count * growth.rule.format.words * 8, growth.team)
            and reserve(&growth.splits, count * growth.split_size, growth.team)
            and reserve(&growth.node_groups, count * growth.group_words * 8, growth.team)
            and reserve(&self.chosen, count * 4, growth.team)
            and reserve(&self.queue, count * 4, growth.team)
        )

    cdef void add_node(self, Py_ssize_t parent, uint64_t key) noexcept nogil:
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t node = growth.n_nodes, words = growth.rule.format.words
        cdef int32_t depth = 0 if parent == NONE else bud(growth, parent).depth + 1
        cdef int64_t* total = total_of(growth, node)
        growth.n_nodes += 1
        cdef Bounds free = Bounds(-INFINITY, INFINITY)
        bud(growth, node)[0] = Bud(
            parent, NONE, depth, NONE, NONE, NONE, False, False, key, NULL, free
        )
        if parent == NONE:
            copy_cell(total, <int64_t*> growth.statistics.total.data, words)
        elif node == bud(growth, parent).left:
            copy_cell(total, left_cell(split_of(growth, parent)), words)
        else:
            subtract_cells(total, total_of(growth, parent), total - words, words)

    cdef void constrain(self, Py_ssize_t parent) noexcept nogil:
        """Hand a node's constraints down to its new children."""
        cdef const Growth* growth = &self.growth
        cdef Py_ssize_t child, word, left = bud(growth, parent).left
        cdef Py_ssize_t feature = split_of(growth, parent).feature
        cdef const uint64_t* groups = growth.feature_groups + feature * growth.group_words
        for child in range(left, left + 2):
            for word in range(growth.group_words):
                groups_of(growth, child)[word] = groups_of(growth, parent)[word] & groups[word]
            if growth.rule.bounded:
                bud(growth, child).bounds = child_bounds(
                    bud(growth, parent).bounds,
                    growth.directions[feature],
                    step_of(growth, left),
                    step_of(growth, left + 1),
                    child == left,
                )

    cdef Target make_target(self, Py_ssize_t node) noexcept nogil:
        cdef const Growth* growth = &self.growth
        cdef const Bud* new = bud(growth, node)
        cdef const int64_t* total = total_of(growth, node)
        cdef Py_ssize_t words = growth.rule.format.words
        cdef double score = node_score(&growth.rule, total)
        cdef uint64_t level_key = mix(growth.sampler.key, 1 + new.depth)
        if growth.rule.bounded and growth.rule.clips_monotone_gain:
            score = score_of_step(
                <double> gradient_of(total, words, 0),
                <double> hessian_of(total, words),
                growth.rule.penalty,
                clipped(step_of(growth, node), new.bounds),
            )
        return Target(node, fabs(score), fabs(score) - score, new.bounds, level_key, new.key)

    cdef bint deserves_search(self, Py_ssize_t node) noexcept nogil:
        cdef const Growth* growth = &self.growth
        cdef const CellFormat* format = &growth.rule.format
        cdef const int64_t* total = total_of(growth, node)
        cdef int64_t gradient, hessian = hessian_of(total, format.words)
        cdef Py_ssize_t output
        if bud(growth, node).depth >= growth.max_depth or hessian < self.min_split_hessian:
            return False
        if format.counted:
            if total[format.words - 1] < max(self.limits.min_split_rows, 2 * growth.rule.min_rows):
                return False
        if growth.statistics.values.labels != NULL:
            for output in range(format.width):
                gradient = gradient_of(total, format.words, output)
                if gradient == -hessian or (gradient == 0 and format.width == 1):
                    return False
        return True

    cdef bint open_targets(self, Py_ssize_t first_node) noexcept nogil:
        """List the new nodes that could be split, and clear each thread's candidates for them."""
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t node, count = growth.n_nodes - first_node
        cdef Bud* new
        cdef int thread
        if not (
            reserve(&growth.targets, count * sizeof(Target), growth.team)
            and reserve_per_thread(&growth.candidates, count * growth.split_size, growth.team)
        ):
            return False
        growth.n_targets = 0
        for node in range(first_node, growth.n_nodes):
            if not self.deserves_search(node):
                continue
            new = bud(growth, node)
            new.target = growth.n_targets
            (<Target*> growth.targets.data)[new.target] = self.make_target(node)
            for thread in range(growth.team.threads):
                clear_split(candidate_of(growth, new.target, thread))
            growth.n_targets += 1
        return True

    cdef bint close_targets(self) noexcept nogil:
        """Give each target the best of the threads' candidates, and judge it."""
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t target, node, words = growth.rule.format.words
        cdef Split* best
        cdef Split* other
        cdef bint doubtful = False
        cdef int thread
        for target in range(growth.n_targets):
            node = (<Target*> growth.targets.data)[target].node
            best = candidate_of(growth, target, 0)
            for thread in range(1, growth.team.threads):
                other = candidate_of(growth, target, thread)
                if beats(other.tier, other.gain, other.place, best):
                    best = other
            if best.feature != NO_FEATURE and best.gain >= self.min_gain:
                if not best.saw_missing:
                    best.missing_goes_left = 2 * hessian_of(left_cell(best), words) >= hessian_of(
                        total_of(growth, node), words
                    )
                memcpy(split_of(growth, node), best, growth.split_size)
                bud(growth, node).splittable = best.gain > 0 or growth.rule.splits_at_zero_gain
                doubtful |= best.gain == 0 and growth.rule.splits_at_zero_gain
        if doubtful and growth.statistics.values.labels == NULL and not self.settle_doubts():
            return False
        for target in range(growth.n_targets):
            node = (<Target*> growth.targets.data)[target].node
            if not bud(growth, node).splittable:
                self.finder.forget(node)
        return True

    cdef bint settle_doubts(self) noexcept nogil:
        """Keep a split that gains nothing only where the node's rows differ, as in XOR."""
        cdef Growth* growth = &self.growth
        cdef const RowValues* values = &growth.statistics.values
        cdef Py_ssize_t target, row, output, node, n_rows = growth.statistics.n_rows
        cdef int32_t* examples  # by slot: a row plus one, NONE before the first, 0 if not in doubt
        cdef int32_t* example
        cdef double first, second
        if not reserve(&self.doubts, growth.slots.count * 4, growth.team):
            return False
        examples = <int32_t*> self.doubts.data
        memset(examples, 0, growth.slots.count * 4)
        for target in range(growth.n_targets):
            node = (<Target*> growth.targets.data)[target].node
            if bud(growth, node).splittable and split_of(growth, node).gain == 0:
                bud(growth, node).splittable = False
                examples[bud(growth, node).slot] = NONE
        for row in range(n_rows):
            example = examples + slot_of(&growth.slots, row)
            if example[0] == 0 or ratio(values, n_rows, 0, row) != ratio(values, n_rows, 0, row):
                continue
            if example[0] == NONE:
                example[0] = row + 1
            for output in range(growth.rule.format.width):
                first = ratio(values, n_rows, output, example[0] - 1)
                second = ratio(values, n_rows, output, row)
                if fabs(first - second) > SAME_VALUE * fabs(first):
                    node = (<int32_t*> growth.slot_nodes.data)[example - examples]
                    bud(growth, node).splittable = True
                    example[0] = 0
                    break
        return True

    cdef Py_ssize_t choose_all(self) noexcept nogil:
        cdef Py_ssize_t target, count = 0
        cdef int32_t node
        for target in range(self.growth.n_targets):
            node = (<Target*> self.growth.targets.data)[target].node
            if bud(&self.growth, node).splittable:
                bud(&self.growth, node).kept = True
                (<int32_t*> self.chosen.data)[count] = node
                count += 1
        return count

    cdef Py_ssize_t choose_within_limit(self) noexcept nogil:
        """Mark the splits that the queue keeps so far, and choose among the unmade ones."""
        cdef double cutoff = INFINITY
        cdef Py_ssize_t count = self.play_queue(&cutoff)
        return self.play_queue(&cutoff) if count and self.limits.best_first else count

    cdef Py_ssize_t play_queue(self, double* cutoff) noexcept nogil:
        """Play the queue through. `cutoff` becomes the least gain that it keeps, or 0 if all.

        The further an unmade split is above the cutoff that is given, the more room is left for its
        descendants, which are yet to be seen. This only saves making splits that get dropped.
        """
        cdef Growth* growth = &self.growth
        cdef Queue queue = Queue(growth, <int32_t*> self.queue.data, 0, self.limits.best_first)
        cdef Py_ssize_t node, count = 0
        cdef double gain, least = INFINITY, budget = self.limits.max_leaves - 1
        for node in range(growth.n_nodes):
            bud(growth, node).kept = False
        push(&queue, 0)
        while queue.size and budget > 0:
            node = pop(&queue)
            gain = split_of(growth, node).gain
            least = min(least, gain)
            bud(growth, node).kept = True
            budget -= 1
            if bud(growth, node).left != NONE:
                push(&queue, bud(growth, node).left)
                push(&queue, bud(growth, node).left + 1)
                continue
            (<int32_t*> self.chosen.data)[count] = node
            count += 1
            if gain > cutoff[0]:
                budget -= min(MOST_ROOM, ROOM_PER_LEAD * (gain / cutoff[0] - 1))
        cutoff[0] = 0.0 if budget > 0 else least
        return count


cdef inline double step_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    cdef const int64_t* total = total_of(growth, node)
    cdef Py_ssize_t words = growth.rule.format.words
    cdef double gradient = <double> gradient_of(total, words, 0)
    return newton_step(gradient, <double> hessian_of(total, words), growth.rule.penalty)


cdef inline double ratio(
    const RowValues* values, Py_ssize_t n_rows, Py_ssize_t output, Py_ssize_t row
) noexcept nogil:
    """A row's gradient per unit of hessian, or NaN if the row does not count."""
    cdef double hessian = 1.0 if values.hessians == NULL else values.hessians[row]
    if hessian <= 0 or (values.active != NULL and not values.active[row]):
        return NAN
    return values.gradients[output * n_rows + row] / hessian
