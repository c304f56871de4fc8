# build: per SIMD level
"""Sending binned rows to their children, and listing the rows whose histograms are needed.

Rows never change places: only their slots are rewritten, in row order, so memory is streamed. A
split of many rows takes one vector compare-and-blend over a tile of slots. The rows of smaller ones
each look their own route up. The smaller child of a split takes the new slot, which makes the rows
to list those whose slot is new: one more compare, and a compress.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memcpy, memset

from boostcore.engine.grow.slots cimport Slot, slot_of
from boostcore.engine.grow.state cimport bud, split_of, total_of
from boostcore.engine.hist.layout cimport BYTE_CODES, SPARSE, CodeColumn, Feature
from boostcore.engine.runtime.buffers cimport release, reserve
from boostcore.engine.runtime.intrinsics cimport (
    VECTOR_BYTES,
    list_vectors,
    move_vectors_in_set,
    move_vectors_in_wide_set,
    prepare_kernels,
)
from boostcore.engine.runtime.threads cimport Range, count_parts, count_tiles, part_range, run_tasks
from boostcore.engine.split.candidate cimport Split, split_categories
from boostcore.engine.split.gradient_sums cimport hessian_of

ctypedef fused Code:
    uint8_t
    uint16_t

cdef enum:
    TILE_ROWS = 8192
    TRIAL_ROWS = 1024
    TRIAL_SHARE = 32  # a trial takes no more than one row of this many
    NOT_LISTED = 255
    SCALAR_ROW_COST = 4  # in vector steps
    MARKED = 2  # neither False nor True
    PAGE_BYTES = BYTE_CODES >> 3  # of a set
    MOST_PAGES = 8  # of slots; with more, a look-up per row picks as quickly

# Of a row, as a share of routing it.
cdef double PICKING_COST = 0.2, VECTOR_PICKING_COST = 0.1

cdef const uint8_t* EVERY_CODE = b"\xff\xff"

prepare_kernels()


cdef inline uint32_t moves(const Route* route, uint32_t code) noexcept nogil:
    cdef uint32_t offset = (code - route.low) & route.code_mask
    cdef uint32_t member = offset & route.set_mask
    return (offset <= route.span) & (route.set[member >> 3] >> (member & 7))


cdef inline uint32_t code_of(const Route* route, Py_ssize_t row) noexcept nogil:
    """Two bytes, of which `moves` masks the second where codes have only one."""
    cdef uint16_t code
    memcpy(&code, route.codes + row * route.code_bytes, 2)
    return code


cdef inline void clear_route(Router* router, uint32_t slot) noexcept nogil:
    cdef Route* route = route_of(router, slot)
    memset(route, 0, sizeof(Route))
    route.codes = route.set = EVERY_CODE
    route.targets[0] = route.targets[1] = slot
    route.sparse_feature = -1


cdef inline Py_ssize_t picked_bytes(Py_ssize_t n_slots) noexcept nogil:
    return count_tiles(n_slots, BYTE_CODES) * PAGE_BYTES


cdef Py_ssize_t set_bytes(const Feature* feature) noexcept nogil:
    if not (feature.categorical or feature.decoder != NULL):
        return 0
    return max(feature.n_codes, BYTE_CODES) // 8 + 1


cdef void fill_set(
    const Router* router, const Split* split, const Feature* feature, uint8_t* set
) noexcept nogil:
    """Mark the codes that go right."""
    cdef const uint16_t* listed = split_categories(split, &router.growth.rule)
    cdef uint8_t bins[BYTE_CODES >> 3]
    cdef Py_ssize_t i, code
    memset(set, 255, set_bytes(feature))
    for i in range(split.category_count if feature.categorical else split.bin + 1):
        code = listed[i] if feature.categorical else i
        set[code >> 3] &= ~(1 << (code & 7))
    if split.missing_goes_left:
        set[feature.n_bins >> 3] &= ~(1 << (feature.n_bins & 7))
    if feature.decoder != NULL:
        memcpy(bins, set, sizeof(bins))
        memset(set, 0, sizeof(bins))
        for i in range(BYTE_CODES):
            code = feature.decoder.bins[i]
            set[i >> 3] |= ((bins[code >> 3] >> (code & 7)) & 1) << (i & 7)


cdef void reverse(Route* route) noexcept nogil:
    """Let the other child's rows be the ones that move."""
    cdef Py_ssize_t i, set_size = route.set_size
    cdef uint8_t* set = <uint8_t*> route.set
    route.moves_right = not route.moves_right
    for i in range(set_size):
        set[i] = ~set[i]
    if set_size == 0:
        route.low = (route.low + route.span + 1) & route.code_mask
        route.span = route.code_mask - route.span - 1


cdef void describe(Router* router, Route* route, const Split* split, uint8_t* set) noexcept nogil:
    cdef const Feature* feature = router.layout.features + split.feature
    cdef const CodeColumn* column
    cdef uint8_t* mark = <uint8_t*> router.feature_marks.data + split.feature
    route.moves_right = True
    route.code_mask = 0xFFFF
    if feature.column != SPARSE:
        column = router.layout.columns + feature.column
        route.codes = column.codes
        route.code_bytes = 1 + column.wide
        route.code_mask = 0xFFFF if column.wide else 0xFF
    if set_bytes(feature):
        fill_set(router, split, feature, set)
        route.set = set
        route.set_size = set_bytes(feature)
        route.span = route.set_mask = route.code_mask
        return
    route.low = split.bin + 1
    route.span = (feature.n_bins if split.missing_goes_left else feature.n_codes) - 1 - route.low
    if feature.column == SPARSE:
        # Only stored entries can be visited, so the default bin's side has to stay.
        route.sparse_feature = split.feature
        if moves(route, feature.default_bin):
            reverse(route)
        if not mark[0]:
            mark[0] = True
            (<int32_t*> router.sparse_features.data)[router.n_sparse_features] = split.feature
            router.n_sparse_features += 1


cdef void run_trial(Router* router, int32_t* surplus) noexcept nogil:
    """Count on a few rows, by slot, how many more would move than stay.

    Hessians do not tell which child has fewer rows. A wrong guess costs time and nothing else.
    """
    cdef Py_ssize_t n_rows = router.layout.n_rows
    cdef Py_ssize_t row = 0, step = max(TRIAL_SHARE, n_rows // TRIAL_ROWS) | 1
    cdef const Route* route
    cdef uint32_t slot
    while row < n_rows:
        slot = slot_of(&router.growth.slots, row)
        route = route_of(router, slot)
        surplus[slot] += 2 * moves(route, code_of(route, row)) - 1
        row += step


cdef bint plan_routes(Router* router, const int32_t* parents, Py_ssize_t count) noexcept nogil:
    """Describe the parents' splits as routes. The caller then fills in their targets."""
    cdef Growth* growth = router.growth
    cdef const Feature* features = router.layout.features
    cdef Py_ssize_t i, left, slot, size = 0, words = growth.rule.format.words
    cdef Py_ssize_t n_slots = growth.slots.count + 2 * count
    cdef int32_t* surplus
    cdef double whole = hessian_of(total_of(growth, 0), words)
    cdef int64_t excess
    cdef uint8_t* set
    for i in range(count):
        size += set_bytes(features + split_of(growth, parents[i]).feature)
    if not (
        reserve(&router.routes, n_slots * sizeof(Route), growth.team)
        and reserve(&router.picked, picked_bytes(n_slots), growth.team)
        and reserve(&router.sets, size, growth.team)
        and reserve(&router.split_slots, count * 4, growth.team)
        and reserve(&router.sparse_features, count * 4, growth.team)
        and reserve(&router.feature_marks, router.layout.n_features, growth.team)
        and reserve(&router.trial_counts, growth.slots.count * 4, growth.team)
    ):
        return False
    while router.n_routes < n_slots:
        clear_route(router, router.n_routes)
        router.n_routes += 1

    set = <uint8_t*> router.sets.data
    surplus = <int32_t*> router.trial_counts.data
    router.n_splits = count
    for i in range(count):
        slot = bud(growth, parents[i]).slot
        (<int32_t*> router.split_slots.data)[i] = slot
        route_of(router, slot).share = hessian_of(total_of(growth, parents[i]), words) / whole
        describe(router, route_of(router, slot), split_of(growth, parents[i]), set)
        set += set_bytes(features + split_of(growth, parents[i]).feature)
    memset(surplus, 0, growth.slots.count * 4)
    # Machines would disagree about a trial, and they must all sum the same child.
    if growth.statistics.values.hessians != NULL and growth.team.cluster == NULL:
        if growth.n_targets and router.layout.n_columns:
            run_trial(router, surplus)
    for i in range(count):
        slot = bud(growth, parents[i]).slot
        left = bud(growth, parents[i]).left
        excess = hessian_of(total_of(growth, left + 1), words) - hessian_of(
            total_of(growth, left), words
        )
        if (surplus[slot] or excess) > 0 and route_of(router, slot).sparse_feature < 0:
            reverse(route_of(router, slot))
    return True


cdef inline void move_in_range(
    Slot* slots, const Code* codes, Py_ssize_t count, Slot slot, const Route* route
) noexcept nogil:
    cdef Code low = route.low, span = route.span
    cdef Slot target = route.targets[1]
    cdef Py_ssize_t i
    for i in range(count):
        slots[i] = target if (slots[i] == slot) & (<Code> (codes[i] - low) <= span) else slots[i]


cdef inline Py_ssize_t move_bytes_in_set(
    uint8_t* slots, Py_ssize_t start, Py_ssize_t count, const Route* route, uint8_t slot,
    uint8_t target,
) noexcept nogil:
    if route.code_bytes == 1:
        return move_vectors_in_set(slots, route.codes + start, count, route.set, slot, target)
    return move_vectors_in_wide_set(
        slots, <const uint16_t*> route.codes + start, count, route.set, route.set_size, slot, target
    )


cdef inline void move_in_set(
    Slot* slots, Py_ssize_t start, Py_ssize_t count, Slot slot, const Route* route
) noexcept nogil:
    cdef uint8_t marks[TILE_ROWS]
    cdef Slot target = route.targets[1]
    cdef Py_ssize_t i, done
    if Slot is uint8_t:
        done = move_bytes_in_set(slots, start, count, route, slot, target)
    else:
        for i in range(count):
            marks[i] = slots[i] == slot
        done = move_bytes_in_set(marks, start, count, route, True, MARKED)
        for i in range(done):
            slots[i] = target if marks[i] == MARKED else slots[i]
    for i in range(done, count):
        if slots[i] == slot and moves(route, code_of(route, start + i)):
            slots[i] = target


cdef inline void move_split(
    Slot* slots, Py_ssize_t start, Py_ssize_t count, Slot slot, const Route* route
) noexcept nogil:
    cdef Slot stayers = route.targets[0]
    cdef Py_ssize_t i
    if route.set_mask:
        move_in_set(slots, start, count, slot, route)
    elif route.code_bytes == 1:
        move_in_range(slots, route.codes + start, count, slot, route)
    elif route.code_bytes == 2:
        move_in_range(slots, <const uint16_t*> route.codes + start, count, slot, route)
    if stayers != slot:
        for i in range(count):
            slots[i] = stayers if slots[i] == slot else slots[i]


cdef inline void move_rows(
    Slot* slots, Py_ssize_t start, Py_ssize_t count, const Route* routes
) noexcept nogil:
    cdef const Route* route
    cdef Py_ssize_t i
    for i in range(count):
        route = routes + slots[i]
        slots[i] = route.targets[moves(route, code_of(route, start + i))]


cdef inline bint picks_in_vectors(const Router* router) noexcept nogil:
    return VECTOR_BYTES >= 32 and router.growth.slots.count <= MOST_PAGES * BYTE_CODES


cdef inline Py_ssize_t pick_vectors(
    const Slot* slots, Py_ssize_t count, const Router* router, uint8_t* rests
) noexcept nogil:
    """Leave 0 for the picked rows. Wide slots are looked up by their low byte, page by page."""
    cdef const uint8_t* picked = <const uint8_t*> router.picked.data
    cdef uint8_t places[TILE_ROWS]
    cdef Py_ssize_t i, page, done = 0
    if Slot is uint8_t:
        memset(rests, True, count)
        done = move_vectors_in_set(rests, slots, count, picked, True, 0)
    else:
        for i in range(count):
            places[i] = <uint8_t> slots[i]
            rests[i] = (slots[i] >> 8) + 1
        for page in range(count_tiles(router.growth.slots.count, BYTE_CODES)):
            done = move_vectors_in_set(rests, places, count, picked, page + 1, 0)
            picked += PAGE_BYTES
    return done


cdef inline void move_few_rows(
    Slot* slots, Py_ssize_t start, Py_ssize_t count, const Router* router
) noexcept nogil:
    """The same, after picking out the rows of the slots that need it."""
    cdef const uint8_t* picked = <const uint8_t*> router.picked.data
    cdef const Route* routes = route_of(router, 0)
    cdef const Route* route
    cdef uint8_t rests[TILE_ROWS]
    cdef uint32_t rows[TILE_ROWS]
    cdef uint32_t* end = rows
    cdef Py_ssize_t i, row, done = 0
    if picks_in_vectors(router):
        done = pick_vectors(slots, count, router, rests)
    for i in range(done, count):
        rests[i] = ~(picked[slots[i] >> 3] >> (slots[i] & 7)) & 1
    for i in range(list_vectors(rests, count, 0, 1, &end), count):
        end[0] = i
        end += not rests[i]
    for i in range(end - rows):
        row = rows[i]
        route = routes + slots[row]
        slots[row] = route.targets[moves(route, code_of(route, start + row))]


cdef inline void move_sparse(
    Slot* slots, const Router* router, int32_t feature, Range rows
) noexcept nogil:
    cdef const int32_t* entry_rows = router.layout.entry_rows
    cdef const uint16_t* bins = router.layout.entry_bins
    cdef Py_ssize_t stop = router.layout.entry_starts[feature + 1]
    cdef Py_ssize_t middle, high = stop, entry = router.layout.entry_starts[feature]
    cdef const Route* route
    while rows.start and entry < high:
        middle = (entry + high) >> 1
        if entry_rows[middle] < rows.start:
            entry = middle + 1
        else:
            high = middle
    while entry < stop and entry_rows[entry] < rows.stop:
        route = route_of(router, slots[entry_rows[entry]])
        if route.sparse_feature == feature and moves(route, bins[entry]):
            slots[entry_rows[entry]] = route.sparse_target
        entry += 1


cdef inline uint32_t* list_tile(
    const Slot* slots, const Router* router, Py_ssize_t start, Py_ssize_t count, uint32_t first_row,
    uint32_t* end,
) noexcept nogil:
    """Where there are several batches, the entries' node indices mean nothing."""
    cdef const uint8_t* active = router.growth.statistics.values.active
    cdef uint8_t indices[TILE_ROWS]
    cdef Slot index, first = router.first_listed, limit = router.n_listed
    cdef uint8_t byte_limit = min(router.n_listed, <Py_ssize_t> NOT_LISTED)
    cdef Py_ssize_t i
    for i in range(count):
        index = slots[i] - first
        if Slot is not uint8_t:
            index = min(index, <Slot> NOT_LISTED - 1) if index < limit else <Slot> NOT_LISTED
        indices[i] = index
    if active != NULL:
        for i in range(count):
            indices[i] = indices[i] if active[start + i] else NOT_LISTED
    for i in range(list_vectors(indices, count, first_row, byte_limit, &end), count):
        end[0] = (<uint32_t> indices[i] << ROW_BITS) | (first_row + i)
        end += indices[i] < byte_limit
    return end


cdef inline void list_by_batch(
    const Slot* slots, const Router* router, Range rows, uint32_t* entries, uint32_t* offsets
) noexcept nogil:
    """A counting sort: one round counts each batch's rows, and the next places them."""
    cdef uint32_t listed[TILE_ROWS]
    cdef const uint32_t* end
    cdef uint32_t row, index, batch, first = router.first_listed, size = router.batch_nodes
    cdef Py_ssize_t i, placing, tile, start, count
    slots += rows.start
    for placing in range(2):
        for tile in range(count_tiles(rows.stop - rows.start, TILE_ROWS)):
            start = tile * TILE_ROWS
            count = min(TILE_ROWS, rows.stop - rows.start - start)
            end = list_tile(slots + start, router, rows.start + start, count, start, listed)
            for i in range(end - listed):
                row = listed[i] & ROW_MASK
                index = slots[row] - first
                batch = index // size
                if placing:
                    entries[offsets[batch + 1]] = (index - batch * size) << ROW_BITS | row
                offsets[batch + 2 - placing] += 1
        for batch in range(0 if placing else router.n_batches):
            offsets[batch + 2] += offsets[batch + 1]


cdef inline void route_rows(Slot* slots, const Router* router, Py_ssize_t part) noexcept nogil:
    cdef Range rows = part_range(router.layout.n_rows, router.parts, part)
    cdef const int32_t* split_slots = <const int32_t*> router.split_slots.data
    cdef uint32_t* entries = <uint32_t*> router.entries.data + rows.start
    cdef uint32_t* offsets = offsets_of(router, part)
    cdef uint32_t* end = entries
    cdef Py_ssize_t i, tile, start, count
    cdef Slot slot
    for i in range(router.n_sparse_features):
        move_sparse(slots, router, (<const int32_t*> router.sparse_features.data)[i], rows)
    for tile in range(count_tiles(rows.stop - rows.start, TILE_ROWS)):
        start = rows.start + tile * TILE_ROWS
        count = min(TILE_ROWS, rows.stop - start)
        for i in range(router.n_vector_splits):
            slot = split_slots[i]
            move_split(slots + start, start, count, slot, route_of(router, slot))
        if router.picks:
            move_few_rows(slots + start, start, count, router)
        elif router.n_vector_splits < router.n_splits:
            move_rows(slots + start, start, count, route_of(router, 0))
        if router.n_batches == 1:
            end = list_tile(slots + start, router, start, count, start - rows.start, end)
    memset(offsets, 0, (router.n_batches + 2) * 4)
    offsets[1] = end - entries
    if router.n_batches > 1:
        list_by_batch(slots, router, rows, entries, offsets)


cdef void route_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Router* router = <const Router*> context
    if router.growth.slots.wide:
        route_rows(<uint32_t*> router.growth.slots.words.data, router, part)
    else:
        route_rows(<uint8_t*> router.growth.slots.bytes.data, router, part)


cdef double vector_cost(const Router* router, uint32_t slot) noexcept nogil:
    """A vector pass, counted by the bytes of a row, as a share of routing every row by itself."""
    cdef const Route* route = route_of(router, slot)
    cdef Py_ssize_t slot_bytes = 4 if router.growth.slots.wide else 1
    cdef double steps = slot_bytes * (route.targets[0] != slot)
    if route.set_mask:
        if VECTOR_BYTES < 32:
            return INFINITY
        steps += count_tiles(route.set_size, 128 if VECTOR_BYTES == 64 else PAGE_BYTES)
        steps += 2 * (slot_bytes - 1)  # to make marks of wide slots, and read them back
    if route.code_bytes:
        steps += max(slot_bytes, route.code_bytes)
    return steps / (SCALAR_ROW_COST * VECTOR_BYTES)


cdef void choose_methods(Router* router) noexcept nogil:
    """Give each split its cheaper way, unless picking rows out would cost what that saves."""
    cdef int32_t* slots = <int32_t*> router.split_slots.data
    cdef uint8_t* picked = <uint8_t*> router.picked.data
    cdef double cost, all_vectors = 0.0
    cdef double mixed = VECTOR_PICKING_COST if picks_in_vectors(router) else PICKING_COST
    cdef Py_ssize_t i, count = 0
    for i in range(router.n_splits):
        cost = vector_cost(router, slots[i])
        all_vectors += cost
        mixed += min(cost, route_of(router, slots[i]).share)
        if cost <= route_of(router, slots[i]).share:
            slots[count], slots[i] = slots[i], slots[count]
            count += 1
    router.picks = mixed < min(all_vectors, 1.0)
    if not router.picks:
        router.n_vector_splits = router.n_splits if all_vectors <= 1 else 0
        return
    router.n_vector_splits = count
    memset(picked, 0, picked_bytes(router.growth.slots.count))
    for i in range(count, router.n_splits):
        picked[slots[i] >> 3] |= 1 << (slots[i] & 7)


cdef bint route_and_list(
    Router* router, Py_ssize_t first_listed, Py_ssize_t n_listed, Py_ssize_t batch_nodes
) noexcept nogil:
    """Apply the planned routes, if any, and list the active rows of `n_listed` slots."""
    cdef Growth* growth = router.growth
    cdef Py_ssize_t i, feature
    router.first_listed = first_listed
    router.n_listed = n_listed
    router.batch_nodes = batch_nodes
    router.n_batches = (n_listed + batch_nodes - 1) // batch_nodes
    router.parts = count_parts(growth.team, router.layout.n_rows)
    choose_methods(router)
    if not (
        reserve(&router.entries, router.layout.n_rows * 4, growth.team)
        and reserve(&router.offsets, router.parts * (router.n_batches + 2) * 4, growth.team)
        and run_tasks(growth.team, route_part, router, router.parts)
    ):
        return False
    for i in range(router.n_splits):
        clear_route(router, (<const int32_t*> router.split_slots.data)[i])
    for i in range(router.n_sparse_features):
        feature = (<const int32_t*> router.sparse_features.data)[i]
        (<uint8_t*> router.feature_marks.data)[feature] = False
    router.n_splits = router.n_sparse_features = 0
    return True


cdef void release_router(Router* router) noexcept nogil:
    release(&router.routes)
    release(&router.picked)
    release(&router.sets)
    release(&router.split_slots)
    release(&router.sparse_features)
    release(&router.feature_marks)
    release(&router.trial_counts)
    release(&router.entries)
    release(&router.offsets)
