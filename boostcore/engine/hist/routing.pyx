# build: per SIMD level
"""Row partitioning for binned columns.

Rows never change places: only their slots are rewritten, in row order, so memory is streamed. A
split of many rows takes one vector compare-and-blend over a tile of slots, many such splits share a
pass through tables, and the rows of small splits each look up their own route. Each tile is then
listed for the histograms. The last pass of a tree sums its leaves instead.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.grow.quantise cimport (
    begin_slot_sums, has_uneven_hessians, is_coarse, sum_part,
)
from boostcore.engine.grow.slots cimport Slot, slot_of
from boostcore.engine.grow.state cimport Growth, node_hessian, split_of
from boostcore.engine.hist.layout cimport BYTE_CODES, SPARSE, BinnedFeature, Code, CodeColumn
from boostcore.engine.hist.listing cimport (
    COUNT_LANES, FEW_LISTED, TILE_ROWS, count_tile, counts_of, list_by_batch, list_tile,
    record_rows,
)
from boostcore.engine.hist.route_tables cimport (
    add_to_tables, clear_tables, move_by_tables, table_steps,
)
from boostcore.engine.hist.router cimport ROW_BITS, Route, offsets_of
from boostcore.engine.hist.staging cimport SparePages, Stage, stage_rows
from boostcore.engine.runtime.buffers cimport reserve_array
from boostcore.engine.runtime.intrinsics cimport (
    VECTOR_BYTES, list_vectors, move_vectors_in_large_set, move_vectors_in_set, prepare_kernels,
)
from boostcore.engine.runtime.threads cimport (
    ROWS_PER_THREAD, Range, count_parts, count_tiles, part_range, run_tasks,
)
from boostcore.engine.split.candidate cimport Split, split_categories

cdef enum:
    SAMPLE_ROWS = 128  # for each slot, about how many rows are sampled to find the smaller child
    MOST_SAMPLE_ROWS = 1024
    SAMPLE_SHARE = 32  # but no more than one of this many in a thread's share
    SCALAR_ROW_COST = 4  # of routing one row by a look-up, in vector steps
    MARKED = 2  # a row that moves, among marks that are otherwise False or True
    PAGE_BYTES = BYTE_CODES >> 3  # a page is 256 bits of a set
    LEAST_TABLE_SPLITS = 6
    MOST_PAGES = 8  # with more pages of slots, a look-up per row picks as quickly

# The cost of testing whether a row is picked, as a share of the cost of routing it.
cdef double PICKING_COST = 0.2, VECTOR_PICKING_COST = 0.1

cdef const uint8_t* EVERY_CODE = b"\xff\xff"

prepare_kernels()


cdef inline uint32_t moves(const Route* route, uint32_t code) noexcept nogil:
    cdef uint32_t offset = (code - route.low) & route.code_mask
    cdef uint32_t member = offset & route.set_mask
    return (offset <= route.span) & (route.set[member >> 3] >> (member & 7))


cdef inline uint32_t code_of(const Route* route, Py_ssize_t row) noexcept nogil:
    """Read two bytes. For a one-byte column, `moves` masks the second off."""
    cdef uint16_t code
    memcpy(&code, route.codes + row * route.code_bytes, 2)
    return code


cdef inline void clear_route(Router* router, uint32_t slot) noexcept nogil:
    cdef Route* route = &router.routes[slot]
    memset(route, 0, sizeof(Route))
    route.codes = route.set = EVERY_CODE
    route.child_slots[0] = route.child_slots[1] = slot
    route.sparse_feature = -1


cdef inline Py_ssize_t picked_bytes(Py_ssize_t n_slots) noexcept nogil:
    return count_tiles(n_slots, BYTE_CODES) * PAGE_BYTES


cdef Py_ssize_t set_bytes(const BinnedFeature* feature) noexcept nogil:
    if not (feature.categorical or feature.decoder != NULL):
        return 0
    return max(feature.n_codes, BYTE_CODES) // 8 + 1


cdef void fill_set(
    const Router* router, const Split* split, const BinnedFeature* feature, uint8_t* set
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


cdef void describe_route(
    Router* router, Route* route, const Split* split, uint8_t* set
) noexcept nogil:
    cdef const BinnedFeature* feature = router.layout.features + split.feature
    cdef const CodeColumn* column
    route.moves_right = True
    route.code_mask = 0xFFFF
    if feature.column != SPARSE:
        column = router.layout.columns + feature.column
        route.codes = column.codes
        route.code_bytes = 1 + column.two_byte
        route.code_mask = 0xFFFF if column.two_byte else 0xFF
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
        if not router.feature_marks[split.feature]:
            router.feature_marks[split.feature] = True
            router.sparse_features[router.n_sparse_features] = split.feature
            router.n_sparse_features += 1


cdef void sample_children(Router* router) noexcept nogil:
    """Count on a sample of the rows, by slot, how many more would move than stay.

    Hessians do not tell which child has fewer rows. A wrong guess only costs time.
    """
    cdef Py_ssize_t n_rows = router.layout.n_rows
    cdef Py_ssize_t size = min(MOST_SAMPLE_ROWS, SAMPLE_ROWS * router.growth.slots.count)
    cdef Py_ssize_t threads = min(router.growth.team.threads, n_rows // ROWS_PER_THREAD + 1)
    cdef Py_ssize_t row = 0, step = max(SAMPLE_SHARE * threads, n_rows // size) | 1
    cdef const Route* route
    cdef uint32_t slot
    while row < n_rows:
        slot = slot_of(&router.growth.slots, row)
        route = &router.routes[slot]
        router.surplus[slot] += 2 * moves(route, code_of(route, row)) - 1
        row += step


cdef bint plan_routes(Router* router, const int32_t* parents, Py_ssize_t count) noexcept nogil:
    """Describe the parents' splits as routes. The caller then fills in the children's slots."""
    cdef Growth* growth = router.growth
    cdef const BinnedFeature* features = router.layout.features
    cdef Py_ssize_t i, left, slot, size = 0, n_slots = growth.slots.count + 2 * count
    cdef double whole = node_hessian(growth, 0)
    cdef int64_t excess
    cdef uint8_t* set
    for i in range(count):
        size += set_bytes(features + split_of(growth, parents[i]).feature)
    if not (
        reserve_array(&growth.arena, &router.routes, n_slots * sizeof(Route))
        and reserve_array(&growth.arena, &router.picked, picked_bytes(n_slots))
        and reserve_array(&growth.arena, &router.sets, size)
        and reserve_array(&growth.arena, &router.split_slots, count * sizeof(int32_t))
        and reserve_array(&growth.arena, &router.sparse_features, count * sizeof(int32_t))
        and reserve_array(&growth.arena, &router.feature_marks, router.layout.n_features)
        and reserve_array(&growth.arena, &router.surplus, growth.slots.count * sizeof(int32_t))
    ):
        return False
    while router.n_routes < n_slots:
        clear_route(router, router.n_routes)
        router.n_routes += 1

    set = router.sets
    router.n_splits = count
    for i in range(count):
        slot = growth.nodes[parents[i]].slot
        router.split_slots[i] = slot
        router.routes[slot].share = node_hessian(growth, parents[i]) / whole
        describe_route(router, &router.routes[slot], split_of(growth, parents[i]), set)
        set += set_bytes(features + split_of(growth, parents[i]).feature)
    memset(router.surplus, 0, growth.slots.count * sizeof(int32_t))
    # Machines would draw different samples, and they must all build the same child.
    if has_uneven_hessians(&growth.quantised) and growth.team.cluster == NULL:
        if growth.n_searches and router.layout.n_columns:
            sample_children(router)
    for i in range(count):
        slot = growth.nodes[parents[i]].slot
        left = growth.nodes[parents[i]].left
        excess = node_hessian(growth, left + 1) - node_hessian(growth, left)
        if (router.surplus[slot] or excess) > 0 and router.routes[slot].sparse_feature < 0:
            reverse(&router.routes[slot])
    return True


cdef inline void move_in_range(
    Slot* slots, const Code* codes, Py_ssize_t count, Slot slot, const Route* route
) noexcept nogil:
    cdef Code low = route.low, span = route.span
    cdef Slot new_slot = route.child_slots[1]
    cdef Py_ssize_t i
    for i in range(count):
        slots[i] = new_slot if (slots[i] == slot) & (<Code> (codes[i] - low) <= span) else slots[i]


cdef inline Py_ssize_t move_bytes_in_set(
    uint8_t* slots, Py_ssize_t start, Py_ssize_t count, const Route* route, uint8_t slot,
    uint8_t new_slot,
) noexcept nogil:
    if route.code_bytes == 1:
        return move_vectors_in_set(slots, route.codes + start, count, route.set, slot, new_slot)
    cdef const uint16_t* codes = <const uint16_t*> route.codes + start
    return move_vectors_in_large_set(slots, codes, count, route.set, route.set_size, slot, new_slot)


cdef inline void move_in_set(
    Slot* slots, Py_ssize_t start, Py_ssize_t count, Slot slot, const Route* route
) noexcept nogil:
    cdef uint8_t marks[TILE_ROWS]
    cdef Slot new_slot = route.child_slots[1]
    cdef Py_ssize_t i, done
    if Slot is uint8_t:
        done = move_bytes_in_set(slots, start, count, route, slot, new_slot)
    else:
        for i in range(count):
            marks[i] = slots[i] == slot
        done = move_bytes_in_set(marks, start, count, route, True, MARKED)
        for i in range(done):
            slots[i] = new_slot if marks[i] == MARKED else slots[i]
    for i in range(done, count):
        if slots[i] == slot and moves(route, code_of(route, start + i)):
            slots[i] = new_slot


cdef inline void move_split(
    Slot* slots, Py_ssize_t start, Py_ssize_t count, Slot slot, const Route* route
) noexcept nogil:
    cdef Slot stayers = route.child_slots[0]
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
        slots[i] = route.child_slots[moves(route, code_of(route, start + i))]


cdef inline bint picks_in_vectors(const Router* router) noexcept nogil:
    return VECTOR_BYTES >= 32 and router.growth.slots.count <= MOST_PAGES * BYTE_CODES


cdef inline Py_ssize_t pick_vectors(
    const Slot* slots, Py_ssize_t count, const Router* router, uint8_t* rests
) noexcept nogil:
    """Set `rests` to 0 for the rows of picked slots. Large slots take one pass for each page."""
    cdef const uint8_t* picked = router.picked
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
    """Do as `move_rows` does, after picking out the rows of the slots that need it."""
    cdef const uint8_t* picked = router.picked
    cdef const Route* routes = router.routes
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
        slots[row] = route.child_slots[moves(route, code_of(route, start + row))]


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
        route = &router.routes[slots[entry_rows[entry]]]
        if route.sparse_feature == feature and moves(route, bins[entry]):
            slots[entry_rows[entry]] = route.sparse_slot
        entry += 1


cdef inline void route_rows(Slot* slots, const Router* router, Py_ssize_t part) noexcept nogil:
    cdef Range rows = part_range(router.layout.n_rows, router.parts, part)
    cdef const int32_t* split_slots = router.split_slots
    cdef uint32_t* entries = router.entries + rows.start
    cdef uint32_t* offsets = offsets_of(router, part)
    cdef uint32_t* end = entries
    cdef uint32_t* first
    cdef uint32_t* counts
    cdef Py_ssize_t n_new = router.growth.slots.count - router.first_listed
    cdef bint has_few = False, lists_all = router.n_batches == 1 and router.n_listed == n_new
    cdef Py_ssize_t i, tile, start, count
    cdef SparePages spare = SparePages(0, 0)
    cdef Slot slot
    for i in range(router.n_sparse_features):
        move_sparse(slots, router, router.sparse_features[i], rows)
    for tile in range(count_tiles(rows.stop - rows.start, TILE_ROWS)):
        start = rows.start + tile * TILE_ROWS
        count = min(TILE_ROWS, rows.stop - start)
        if Slot is uint8_t and router.n_own_splits < router.n_splits:
            move_by_tables(slots + start, start, count, &router.tables)
        for i in range(router.n_vector_splits):
            slot = split_slots[i]
            move_split(slots + start, start, count, slot, &router.routes[slot])
        if router.picks:
            move_few_rows(slots + start, start, count, router)
        elif router.n_vector_splits < router.n_own_splits:
            move_rows(slots + start, start, count, router.routes)
        first = end = end if router.stage == NULL else entries
        if router.n_batches == 1:
            end = list_tile(slots + start, router, start, count, start - rows.start, end, has_few)
            has_few = (end - first) * FEW_LISTED < count
        if router.stage != NULL:
            stage_rows(
                <Stage*> router.stage, part, &spare, first, end - first, rows.start,
                router.growth.quantised.row_sums,
            )
        if not router.growth.counts_rows:
            continue
        counts = counts_of(router, part)
        if lists_all and (end - first) * COUNT_LANES < count * router.n_listed:
            for i in range(end - first):
                counts[first[i] >> ROW_BITS] += 1
        else:
            count_tile(slots + start, router, start, count, counts)
    memset(offsets, 0, (router.n_batches + 2) * 4)
    offsets[1] = end - entries
    if router.n_batches > 1:
        list_by_batch(slots, router, rows, entries, offsets)


cdef void route_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Router* router = <const Router*> context
    if router.growth.slots.is_large:
        route_rows(router.growth.slots.large, router, part)
    else:
        route_rows(router.growth.slots.small, router, part)
    if router.growth.quantised.slots != NULL:
        sum_part(&router.growth.quantised, part, thread)


cdef double vector_cost(const Router* router, uint32_t slot) noexcept nogil:
    """Estimate a split's vector pass from the bytes per row, as a share of routing row by row."""
    cdef const Route* route = &router.routes[slot]
    cdef Py_ssize_t slot_bytes = 4 if router.growth.slots.is_large else 1
    cdef double steps = slot_bytes * (route.child_slots[0] != slot)
    if route.set_mask:
        if VECTOR_BYTES < 32:
            return INFINITY
        steps += count_tiles(route.set_size, 128 if VECTOR_BYTES == 64 else PAGE_BYTES)
        steps += 2 * (slot_bytes - 1)  # to turn large slots into byte marks, and to read those back
    if route.code_bytes:
        steps += max(slot_bytes, route.code_bytes)
    return steps / (SCALAR_ROW_COST * VECTOR_BYTES)


cdef void choose_tables(Router* router) noexcept nogil:
    """Put the splits that suit the tables last, and use those if that is cheaper."""
    cdef int32_t* slots = router.split_slots
    cdef const Route* route
    cdef double one_pass = 1.0 / (SCALAR_ROW_COST * VECTOR_BYTES), apart = 0.0
    cdef Py_ssize_t i, first = router.n_splits
    router.n_own_splits = router.n_splits
    if VECTOR_BYTES < 32 or router.growth.slots.is_large or router.n_splits < LEAST_TABLE_SPLITS:
        return
    clear_tables(&router.tables)
    for i in range(router.n_splits - 1, -1, -1):
        route = &router.routes[slots[i]]
        if route.code_bytes != 1 or route.set_mask or route.child_slots[0] != slots[i]:
            continue
        if add_to_tables(
            &router.tables, slots[i], route.child_slots[1], route.codes, route.low, route.span
        ):
            apart += min(one_pass, route.share)
            first -= 1
            slots[first], slots[i] = slots[i], slots[first]
    if table_steps(&router.tables) * one_pass < apart and first < router.n_splits:
        router.n_own_splits = first


cdef void choose_methods(Router* router) noexcept nogil:
    """Choose a vector pass or row-by-row routing for each split, whichever is cheaper overall."""
    cdef int32_t* slots = router.split_slots
    cdef double cost, all_vectors = 0.0
    cdef double mixed = VECTOR_PICKING_COST if picks_in_vectors(router) else PICKING_COST
    cdef Py_ssize_t i, count = 0
    choose_tables(router)
    for i in range(router.n_own_splits):
        cost = vector_cost(router, slots[i])
        all_vectors += cost
        mixed += min(cost, router.routes[slots[i]].share)
        if cost <= router.routes[slots[i]].share:
            slots[count], slots[i] = slots[i], slots[count]
            count += 1
    router.picks = mixed < min(all_vectors, 1.0)
    if not router.picks:
        router.n_vector_splits = router.n_own_splits if all_vectors <= 1 else 0
        return
    router.n_vector_splits = count
    memset(router.picked, 0, picked_bytes(router.growth.slots.count))
    for i in range(count, router.n_own_splits):
        router.picked[slots[i] >> 3] |= 1 << (slots[i] & 7)


cdef bint route_and_list(
    Router* router, Py_ssize_t first_listed, Py_ssize_t n_listed, Py_ssize_t batch_nodes
) noexcept nogil:
    """Apply the planned routes, if any, and list the active rows of `n_listed` slots."""
    cdef Growth* growth = router.growth
    cdef Py_ssize_t i, size
    router.first_listed = first_listed
    router.n_listed = n_listed
    router.batch_nodes = batch_nodes
    router.n_batches = (n_listed + batch_nodes - 1) // batch_nodes
    router.parts = count_parts(growth.team, router.layout.n_rows)
    choose_methods(router)
    if growth.is_last_pass and is_coarse(&growth.rule.format):
        growth.quantised.parts = router.parts
        if not begin_slot_sums(&growth.quantised, &growth.slots):
            return False
    if growth.counts_rows:
        size = router.parts * (growth.slots.count - first_listed) * sizeof(uint32_t)
        if not reserve_array(&growth.arena, &router.counts, size):
            return False
        memset(router.counts, 0, size)
    if not (
        reserve_array(&growth.arena, &router.entries, router.layout.n_rows * sizeof(uint32_t))
        and reserve_array(&growth.arena, &router.offsets, router.parts * (router.n_batches + 2) * 4)
        and run_tasks(growth.team, route_part, router, router.parts)
    ):
        return False
    if growth.counts_rows:
        record_rows(router)
    for i in range(router.n_splits):
        clear_route(router, router.split_slots[i])
    for i in range(router.n_sparse_features):
        router.feature_marks[router.sparse_features[i]] = False
    router.n_splits = router.n_sparse_features = 0
    return True
