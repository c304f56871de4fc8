"""The tree grower, which decides which nodes are split: depth-wise, or leaf-wise (best first).

A tree is the first `max_leaves - 1` splits of a priority queue, ordered by depth or by gain. A pass
over the rows costs too much to spend on a single split. So the grower simulates the queue with the
gains that it knows so far, and the finder makes all the splits that came up in one pass. New
children may later push some of those splits out of the queue, and they are dropped at the end. The
tree is exactly the one that splitting one node at a time would give.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs, ldexp
from libc.stdint cimport INT32_MAX, int8_t
from libc.string cimport memset

from boostcore.engine.base.sampling cimport FeatureSampler, make_shuffle, mix
from boostcore.engine.grow.finder cimport Blocks
from boostcore.engine.grow.quantise cimport quantise
from boostcore.engine.grow.queue cimport NodeQueue, pop, push
from boostcore.engine.grow.slots cimport slot_of
from boostcore.engine.grow.state cimport (
    NONE, GrowingNode, groups_of, node_hessian, reserve_candidates, split_of, take_best, total_of,
)
from boostcore.engine.grow.weighted_draws cimport WeightedDraws, draw_by_weight
from boostcore.engine.runtime.buffers cimport release_arena, reserve_array, reserve_scratch
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_uint64s
from boostcore.engine.split.candidate cimport NO_FEATURE, Split, left_sums, split_bytes
from boostcore.engine.split.category_scan cimport scan_scratch_bytes
from boostcore.engine.split.gain cimport (
    LEFT_OUT, LEFT_OUT_RANKING_MISSING, NEWTON, Criterion, RareCategories, SplitRule, as_hessian,
    gain_exponent, in_fixed_point, least_passing, newton_step, node_score, score_of_step, smoothed,
)
from boostcore.engine.split.gradient_sums cimport (
    SumsFormat, copy_sums, count_of, gradient_of, has_counts, hessian_of, subtract_sums,
)
from boostcore.engine.split.monotone cimport child_bounds, clipped

import numpy as np

from boostcore.engine.grow.constraints import group_masks
from boostcore.engine.grow.settings import places_midway

cnp.import_array()

CRITERIA = ("newton", "error", "entropy", "poisson")  # in the order of `Criterion`
RARE = ("neutral", "heavier_side", "left_out", "left_out_ranking_missing")  # `RareCategories`

cdef double SAME_VALUE = 2.0**-40  # the relative difference below which rows count as alike
cdef double LIMIT_SLACK = 1 - 2.0**-40  # so that rounding does not fail a child that is on a limit
cdef double ROOM_PER_LEAD = 3, MOST_ROOM = 4  # in splits; see `choose_within_limit`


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
            settings.narrow_sums and self.finder.takes_narrow_sums,
            settings.min_child_hessian,
            min(settings.min_child_rows, INT32_MAX),
            min(settings.min_split_rows, INT32_MAX),
            settings.min_gain,
            settings.estimates_rows and not settings.random_thresholds,
            settings.records_rows,
            settings.clips_parent_gain,
            settings.zeroes_unsplit,
            settings.category_smoothing,
            settings.category_l2,
        )
        growth.max_depth = min(settings.max_depth or INT32_MAX, INT32_MAX)
        growth.node_candidates = settings.node_candidates
        growth.quantised.n_rows = blocks.n_rows
        growth.quantised.arena = &growth.arena
        self.read_rules(blocks, settings)
        self.read_draws(blocks.n_features, settings)
        directions = np.array(settings.monotone, np.int8) if any(settings.monotone) else None
        if directions is not None and settings.leaf_width != 1:
            raise ValueError("monotone constraints need one value per leaf")
        growth.directions = <int8_t*> address(directions, cnp.NPY_INT8, blocks.n_features)
        growth.rule.bounded = directions is not None or settings.path_smoothing > 0
        masks = group_masks(settings.interactions, blocks.n_features)
        growth.feature_groups = as_uint64s(masks, masks.size)
        growth.group_words = masks.shape[1]
        factors, weights = (
            np.array(it, np.float64) if len(it) else None
            for it in (settings.gain_factors, settings.feature_weights)
        )
        by_depth = np.array(settings.monotone_gain_factors or [1.0], np.float64)
        if factors is None and len(settings.monotone_gain_factors):
            factors = np.ones(blocks.n_features)
        self.n_monotone_factors = len(by_depth)
        self.monotone_factors = as_doubles(by_depth, len(by_depth))
        growth.rule.gain_factors = as_doubles(factors, blocks.n_features)
        growth.weighted.weights = as_doubles(weights, blocks.n_features)
        self.constraints = (directions, masks, factors, by_depth, weights)

    cdef void read_rules(self, Blocks blocks, settings) except *:
        cdef SplitRule* rule = &self.growth.rule
        rule.criterion = <Criterion> <int> CRITERIA.index(settings.criterion)
        rule.places_midway = places_midway(settings.threshold_placement)
        rule.splits_at_zero_gain = settings.splits_at_zero_gain
        rule.clips_monotone_gain = settings.clips_monotone_gain or settings.path_smoothing > 0
        rule.scores_steps_linearly = settings.scores_steps_linearly
        rule.path_smoothing = settings.path_smoothing
        rule.abandons_features = settings.abandons_features
        rule.rare_categories = <RareCategories> <int> RARE.index(settings.rare_categories)
        rule.category_rows = settings.category_smoothing
        rule.min_category_rows = min(settings.min_category_rows, INT32_MAX)
        rule.last_tie_wins_going_left = settings.tie_break != "lowest"
        rule.last_tie_wins = settings.tie_break == "highest" or (
            settings.tie_break == "scan_order" and self.finder.last_tie_wins
        )
        rule.random_thresholds = settings.random_thresholds
        rule.one_hot_below = min(settings.one_hot_below, INT32_MAX)
        rule.most_levels = blocks.most_levels
        rule.max_categories = min(max(settings.max_split_categories - 1, 1), blocks.most_levels)
        if rule.rare_categories == LEFT_OUT_RANKING_MISSING:
            rule.max_categories = blocks.most_levels
        self.growth.needs_rows = (
            settings.estimates_rows
            or settings.records_rows
            or settings.path_smoothing > 0
            or rule.rare_categories >= LEFT_OUT
        )
        has_factors = len(settings.gain_factors) or len(settings.monotone_gain_factors)
        if self.growth.needs_rows or rule.abandons_features or has_factors:
            if not self.finder.takes_narrow_sums or settings.leaf_width != 1:
                raise ValueError("these settings need binned blocks, and one value per leaf")

    cdef void read_draws(self, Py_ssize_t n_features, settings) except *:
        cdef FeatureSampler* sampler = &self.growth.sampler
        per_tree = min(settings.features_per_tree or INT32_MAX, n_features)
        per_level = min(settings.features_per_level or INT32_MAX, per_tree)
        per_node = min(settings.features_per_node or INT32_MAX, per_level)
        if len(settings.feature_weights):
            self.growth.weighted = WeightedDraws(NULL, n_features, per_tree, per_level, per_node)
            per_tree = per_level = per_node = n_features
        sampler.tree = make_shuffle(n_features, per_tree)
        sampler.level = make_shuffle(per_tree, per_level)
        sampler.node = make_shuffle(per_level, per_node)
        sampler.shuffles_nodes = per_node < per_level
        sampler.shuffles_ties = settings.shuffle_ties and per_node == per_level
        sampler.keeps_drawing = settings.redraws_features

    def __dealloc__(self):
        release_arena(&self.growth.arena)

    cdef bint grow(self, RowGradients values, uint64_t key, Team* team) noexcept nogil:
        """Grow a tree in `self.growth`. After a failure the grower must not be used again."""
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t i, first_node, count
        cdef int32_t parent
        cdef bint running
        growth.team = growth.arena.team = team
        growth.n_nodes = 0
        running = self.start_tree(values, key) and self.begin_searches(0)
        running = running and self.finder.search_root() and self.end_searches()
        while running:
            count = self.choose_within_limit() if self.limits.max_leaves else self.choose_all()
            if count == 0:
                break
            first_node = growth.n_nodes
            running = self.reserve_nodes(first_node + 2 * count)
            for i in range(count if running else 0):
                parent = self.chosen[i]
                growth.nodes[parent].left = growth.n_nodes
                self.add_node(parent, mix(growth.nodes[parent].key, 0))
                self.add_node(parent, mix(growth.nodes[parent].key, 1))
                self.constrain(parent)
            running = (
                running
                and self.begin_searches(first_node)
                and self.finder.advance(self.chosen, count)
                and self.end_searches()
            )
        for i in range(growth.n_nodes):
            self.finder.forget(i)
        return running

    cdef bint prepare(self, QuantisedGradients* quantised, RowGradients values) noexcept nogil:
        """Quantise a tree's gradients in the format that the limits call for."""
        cdef const Limits* limits = &self.limits
        cdef const SplitRule* rule = &self.growth.rule
        cdef bint limits_rows = limits.min_child_rows > 1 or limits.min_split_rows > 2
        # Where every hessian is 1, their sum already is the row count.
        cdef bint counted = limits_rows and values.hessians != NULL and not limits.estimates_rows
        # Only limited_scan.pyx and the scan of smoothed categories read packed counts.
        cdef bint may_pack = rule.rare_categories >= LEFT_OUT and not rule.random_thresholds
        quantised.values = values
        return quantise(
            quantised, limits.width, counted, limits.narrow_sums, limits.narrow_sums and may_pack
        )

    cdef bint start_tree(self, RowGradients values, uint64_t key) noexcept nogil:
        cdef Growth* growth = &self.growth
        cdef const Limits* limits = &self.limits
        cdef SplitRule* rule = &growth.rule
        cdef double least = limits.min_child_hessian, least_to_split = 0.0
        cdef const SumsFormat* format = &growth.quantised.format
        if not (growth.is_quantised or self.prepare(&growth.quantised, values)):
            return False
        if values.hessians == NULL:
            least = max(least, <double> limits.min_child_rows)
            least_to_split = limits.min_split_rows
        rule.format = format[0]
        rule.has_labels = values.labels != NULL
        rule.penalty = in_fixed_point(limits.penalty, format)
        rule.plain = format.words <= 2 and rule.criterion == NEWTON and not rule.bounded
        rule.plain &= limits.penalty.max_step == INFINITY
        rule.min_hessian = max(1.0, ldexp(least, format.hessian_exponent) * LIMIT_SLACK)
        rule.min_rows = limits.min_child_rows
        self.min_split_hessian = max(
            2 * rule.min_hessian, ldexp(least_to_split, format.hessian_exponent)
        )
        rule.min_gain = ldexp(least_passing(limits.min_gain), -gain_exponent(rule))
        rule.estimates_rows = limits.estimates_rows and values.hessians != NULL
        rule.estimates_rows &= rule.min_rows > 0
        rule.limits_bins = rule.estimates_rows or format.count_mask
        rule.category_hessian = as_hessian(limits.category_smoothing, format)
        rule.category_l2 = as_hessian(limits.category_l2, format)
        growth.counts_rows = growth.needs_rows and values.hessians != NULL
        growth.counts_rows &= not has_counts(format)
        growth.split_size = split_bytes(rule)
        growth.sampler.key = key
        growth.slots.is_large = False
        growth.slots.count = 0
        if not (
            self.reserve_nodes(1)
            and self.finder.reserve_slots(1)
            and reserve_array(&growth.arena, &growth.slots.small, growth.quantised.n_rows)
            and reserve_scratch(&growth.arena, &growth.scratch, scan_scratch_bytes(rule))
            and reserve_scratch(&growth.arena, &growth.trials, growth.split_size)
        ):
            return False
        if not growth.slots.is_clear:
            memset(growth.slots.small, 0, growth.quantised.n_rows)
        growth.slots.is_clear = False
        self.add_node(NONE, mix(key, 0))
        memset(groups_of(growth, 0), 255, growth.group_words * 8)
        self.finder.give_new_slot(0)
        return True

    cdef bint reserve_nodes(self, Py_ssize_t count) noexcept nogil:
        cdef Growth* growth = &self.growth
        return (
            reserve_array(&growth.arena, &growth.nodes, count * sizeof(GrowingNode))
            and reserve_array(&growth.arena, &growth.totals, count * growth.rule.format.words * 8)
            and reserve_array(&growth.arena, &growth.splits, count * growth.split_size)
            and reserve_array(&growth.arena, &growth.node_groups, count * growth.group_words * 8)
            and reserve_array(&growth.arena, &self.chosen, count * sizeof(int32_t))
            and reserve_array(&growth.arena, &self.queue, count * sizeof(int32_t))
        )

    cdef void add_node(self, Py_ssize_t parent, uint64_t key) noexcept nogil:
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t node = growth.n_nodes, words = growth.rule.format.words
        cdef int32_t depth = 0 if parent == NONE else growth.nodes[parent].depth + 1
        cdef int64_t* total = total_of(growth, node)
        growth.n_nodes += 1
        growth.nodes[node] = GrowingNode(
            parent, NONE, depth, NONE, NONE, NONE, False, False, False, key, NULL,
            Bounds(-INFINITY, INFINITY), 0, 0.0,
        )
        if parent == NONE:
            copy_sums(total, growth.quantised.total, words)
        elif node == growth.nodes[parent].left:
            copy_sums(total, left_sums(split_of(growth, parent)), words)
        else:
            subtract_sums(total, total_of(growth, parent), total - words, words)
        if growth.needs_rows:
            growth.nodes[node].rows = rows_of(growth, node)

    cdef void constrain(self, Py_ssize_t parent) noexcept nogil:
        """Hand a node's constraints down to its new children."""
        cdef const Growth* growth = &self.growth
        cdef Py_ssize_t child, word, left = growth.nodes[parent].left
        cdef Py_ssize_t feature = split_of(growth, parent).feature
        cdef const uint64_t* groups = growth.feature_groups + feature * growth.group_words
        cdef int direction = 0 if growth.directions == NULL else growth.directions[feature]
        for child in range(left, left + 2):
            for word in range(growth.group_words):
                groups_of(growth, child)[word] = groups_of(growth, parent)[word] & groups[word]
            if growth.rule.bounded:
                growth.nodes[child].bounds = child_bounds(
                    growth.nodes[parent].bounds,
                    direction,
                    step_of(growth, left),
                    step_of(growth, left + 1),
                    child == left,
                )

    cdef NodeSearch make_search(self, Py_ssize_t node) noexcept nogil:
        cdef const Growth* growth = &self.growth
        cdef const GrowingNode* new = &growth.nodes[node]
        cdef const int64_t* total = total_of(growth, node)
        cdef Py_ssize_t words = growth.rule.format.words
        cdef double step, score = node_score(&growth.rule, total)
        cdef uint64_t level_key = mix(growth.sampler.key, 1 + new.depth)
        if growth.rule.bounded and growth.rule.clips_monotone_gain:
            step = step_of(growth, node)
            growth.nodes[node].step = clipped(step, new.bounds)
            if self.limits.clips_parent_gain:
                step = new.step
            elif growth.rule.path_smoothing:
                # LightGBM scores a node as if it were a child of itself.
                step = newton_step_of(growth, node)
                step = smoothed(step, new.rows, new.step, growth.rule.path_smoothing)
            score = score_of_step(
                <double> gradient_of(total, words, 0),
                <double> hessian_of(total, words),
                growth.rule.penalty,
                step,
                growth.rule.scores_steps_linearly,
            )
        return NodeSearch(
            node, fabs(score), fabs(score) - score, new.bounds, level_key, new.key, new.rows,
            new.rows / <double> hessian_of(total, words), new.step,
            self.monotone_factors[min(new.depth, self.n_monotone_factors - 1)],
        )

    cdef bint deserves_search(self, Py_ssize_t node) noexcept nogil:
        """Tell whether a node is shallow enough, heavy enough and impure enough to be split."""
        cdef const Growth* growth = &self.growth
        cdef const SumsFormat* format = &growth.rule.format
        cdef const int64_t* total = total_of(growth, node)
        cdef int64_t gradient, hessian = hessian_of(total, format.words)
        cdef Py_ssize_t output
        if growth.nodes[node].depth >= growth.max_depth or hessian < self.min_split_hessian:
            return False
        if node and growth.nodes[growth.nodes[node].parent].is_last:
            return False
        if has_counts(format):
            if count_of(total, format) < max(self.limits.min_split_rows, 2 * growth.rule.min_rows):
                return False
        if growth.quantised.values.labels != NULL:
            for output in range(format.width):
                gradient = gradient_of(total, format.words, output)
                if gradient == -hessian or (gradient == 0 and format.width == 1):
                    return False
        return True

    cdef bint begin_searches(self, Py_ssize_t first_node) noexcept nogil:
        """List the new nodes that could be split."""
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t node, count = growth.n_nodes - first_node
        cdef GrowingNode* new
        if not (
            reserve_array(&growth.arena, &growth.searches, count * sizeof(NodeSearch))
            and reserve_candidates(growth, count)
        ):
            return False
        growth.n_searches = 0
        for node in range(first_node, growth.n_nodes):
            if not self.deserves_search(node):
                continue
            new = &growth.nodes[node]
            new.search = growth.n_searches
            growth.searches[new.search] = self.make_search(node)
            growth.n_searches += 1
        growth.is_last_pass = growth.n_searches == 0 and self.limits.max_leaves == 0
        return growth.weighted.weights == NULL or self.draw_weighted_features()

    cdef bint draw_weighted_features(self) noexcept nogil:
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t index, n_features = growth.weighted.n_features
        cdef const NodeSearch* search
        if not (
            reserve_array(&growth.arena, &growth.drawn, growth.n_searches * n_features)
            and reserve_array(&growth.arena, &self.draw_times, n_features * sizeof(int64_t))
        ):
            return False
        for index in range(growth.n_searches):
            search = growth.searches + index
            draw_by_weight(
                &growth.weighted, growth.sampler.key, search.level_key, search.key,
                growth.drawn + index * n_features, self.draw_times,
            )
        return True

    cdef bint end_searches(self) noexcept nogil:
        """Give each searched node the best of the threads' splits, if that one gains enough."""
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t index, node
        cdef Split* best
        cdef bint has_zero_gain = False
        # With factors, the limit has been applied to the gain before its factor.
        cdef double least_gain = growth.rule.min_gain if growth.rule.gain_factors == NULL else 0.0
        for index in range(growth.n_searches):
            node = growth.searches[index].number
            best = split_of(growth, node)
            take_best(growth, index, best)
            if best.feature != NO_FEATURE and best.gain >= least_gain:
                if not best.saw_missing:
                    best.missing_goes_left = unseen_go_left(growth, node, best)
                growth.nodes[node].splittable = best.gain > 0 or growth.rule.splits_at_zero_gain
                has_zero_gain |= best.gain == 0 and growth.rule.splits_at_zero_gain
        # With labels, `deserves_search` has already turned the pure nodes away.
        if has_zero_gain and growth.quantised.values.labels == NULL:
            if not self.reject_pure_nodes():
                return False
        for index in range(growth.n_searches):
            node = growth.searches[index].number
            if not growth.nodes[node].splittable:
                self.finder.forget(node)
        return True

    cdef bint reject_pure_nodes(self) noexcept nogil:
        """Keep a split without gain only if its node's rows differ, as they do in XOR.

        Each row is compared with an example from its slot. `examples` holds that row's number plus
        one, NONE until the slot's first row is seen, and 0 for a slot that needs no check.
        """
        cdef Growth* growth = &self.growth
        cdef const RowGradients* values = &growth.quantised.values
        cdef Py_ssize_t index, row, output, node, n_rows = growth.quantised.n_rows
        cdef int32_t* example
        cdef double first, second
        if not reserve_array(&growth.arena, &self.examples, growth.slots.count * sizeof(int32_t)):
            return False
        cdef int32_t* examples = self.examples
        memset(examples, 0, growth.slots.count * sizeof(int32_t))
        for index in range(growth.n_searches):
            node = growth.searches[index].number
            if growth.nodes[node].splittable and split_of(growth, node).gain == 0:
                growth.nodes[node].splittable = False
                examples[growth.nodes[node].slot] = NONE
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
                    node = growth.slot_nodes[example - examples]
                    growth.nodes[node].splittable = True
                    example[0] = 0
                    break
        return True

    cdef Py_ssize_t choose_all(self) noexcept nogil:
        cdef Py_ssize_t index, count = 0
        cdef int32_t node
        for index in range(self.growth.n_searches):
            node = self.growth.searches[index].number
            if self.growth.nodes[node].splittable:
                self.growth.nodes[node].kept = True
                self.chosen[count] = node
                count += 1
        return count

    cdef Py_ssize_t choose_within_limit(self) noexcept nogil:
        """Mark the splits that fit within `max_leaves`, and choose those that are not yet made.

        An unmade split that gains far more than the least one that is kept is likely to have
        descendants that will be kept too, so room is left for them. This saves work; the tree is
        the same.
        """
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t place, node, count = 0, most = self.limits.max_leaves - 1
        cdef double gain, cutoff, budget = most
        cdef Py_ssize_t n_ranked = self.rank_splits(&cutoff)
        for node in range(growth.n_nodes):
            growth.nodes[node].kept = False
        for place in range(n_ranked):
            node = self.chosen[place]
            if growth.nodes[node].left == NONE:
                # Splits that come to light later can only push this one further back.
                growth.nodes[node].is_last |= place + 1 == most
            if budget <= 0:
                continue
            growth.nodes[node].kept = True
            budget -= 1
            if growth.nodes[node].left == NONE:
                self.chosen[count] = node
                count += 1
                gain = split_of(growth, node).gain
                if self.limits.best_first and gain > cutoff:
                    budget -= min(MOST_ROOM, ROOM_PER_LEAD * (gain / cutoff - 1))
        return count

    cdef Py_ssize_t rank_splits(self, double* cutoff) noexcept nogil:
        """List in `chosen` the known splits that fit, in the order in which a queue takes them.

        `cutoff` becomes their least gain, or 0 if there is room for more.
        """
        cdef Growth* growth = &self.growth
        cdef NodeQueue queue = NodeQueue(growth, self.queue, 0, self.limits.best_first)
        cdef Py_ssize_t node, count = 0, most = self.limits.max_leaves - 1
        cdef double least = INFINITY
        push(&queue, 0)
        while queue.size and count < most:
            node = pop(&queue)
            least = min(least, split_of(growth, node).gain)
            self.chosen[count] = node
            count += 1
            if growth.nodes[node].left != NONE:
                push(&queue, growth.nodes[node].left)
                push(&queue, growth.nodes[node].left + 1)
        cutoff[0] = least if count == most else 0.0
        return count


cdef inline bint unseen_go_left(const Growth* growth, Py_ssize_t node, Split* split) noexcept nogil:
    """Choose the side of missing values where there were none to learn from: the heavier one."""
    cdef const SumsFormat* format = &growth.rule.format
    if split.category_count and growth.rule.rare_categories == LEFT_OUT:
        return False  # The rare categories go right, and an unseen one is the rarest of all.
    if growth.needs_rows and has_counts(format):
        return 2 * count_of(left_sums(split), format) > growth.nodes[node].rows
    return 2 * hessian_of(left_sums(split), format.words) >= node_hessian(growth, node)


cdef inline int64_t rows_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    """Return a new node's rows as its sums give them, or else an estimate from its parent's."""
    cdef Py_ssize_t parent = growth.nodes[node].parent
    cdef double hessian = node_hessian(growth, node)
    if has_counts(&growth.rule.format):
        return count_of(total_of(growth, node), &growth.rule.format)
    if not growth.counts_rows:
        return <int64_t> ldexp(hessian, -growth.rule.format.hessian_exponent)
    if parent == NONE:
        return growth.quantised.measures[0].nonzero
    return <int64_t> (hessian / node_hessian(growth, parent) * growth.nodes[parent].rows + 0.5)


cdef inline double step_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    """Return a node's value as a leaf, before any monotone bounds."""
    cdef const GrowingNode* own = &growth.nodes[node]
    cdef double step = newton_step_of(growth, node)
    if own.parent == NONE:
        return step
    return smoothed(step, own.rows, growth.nodes[own.parent].step, growth.rule.path_smoothing)


cdef inline double newton_step_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    cdef double gradient = <double> gradient_of(total_of(growth, node), growth.rule.format.words, 0)
    return newton_step(gradient, <double> node_hessian(growth, node), growth.rule.penalty)


cdef inline double ratio(
    const RowGradients* values, Py_ssize_t n_rows, Py_ssize_t output, Py_ssize_t row
) noexcept nogil:
    """Return a row's gradient per unit of hessian, or NaN if the row takes no part in growth."""
    cdef double hessian = 1.0 if values.hessians == NULL else values.hessians[row]
    if hessian <= 0 or (values.active != NULL and not values.active[row]):
        return NAN
    return values.gradients[output * n_rows + row] / hessian
