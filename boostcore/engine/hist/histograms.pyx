# build: per SIMD level
"""Histogram subtraction: from a node's bin sums to the scanned histograms of it and its sibling.

Histograms are kept as prefix sums, which is how the scan reads them. Those subtract like the bins
themselves, so the sibling needs no prefix sum of its own. Each feature is accumulated, subtracted
and scanned in one go, while it is in the first-level cache. The missing bin is not kept: it is the
node's total less the last prefix sum.

A stored histogram holds, in words:

    the prefix sums of the plain and bundled features, each from its `first_bin`
    per sparse group: where its records begin, and where they end
    records: a sparse feature's number, then its prefix sums

A sparse feature has a record only while enough of the node lies outside its default bin to make a
child. Once that fails it can split no descendant either, so deep nodes visit few features.
"""

from libc.string cimport memset

from boostcore.engine.base.sampling cimport NOT_DRAWN
from boostcore.engine.grow.state cimport NONE, candidate_of, open_search, total_of
from boostcore.engine.hist.layout cimport BinnedFeature, CodeColumn, SparseGroup
from boostcore.engine.runtime.buffers cimport thread_buffer
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.split.candidate cimport Search, Split
from boostcore.engine.split.category_scan cimport scan_categories
from boostcore.engine.split.gain_bound cimport FEW_BINS, few_cannot_win
from boostcore.engine.split.gradient_sums cimport (
    ManyWords, OneWord, SumsSize, TwoWords, add_sums, clear_sums, copy_sums, hessian_of,
    subtract_sums, words_of,
)
from boostcore.engine.split.limited_scan cimport FeatureBins, scan_limited
from boostcore.engine.split.numeric_scan cimport SCAN_PADDING, scan_bins


cdef extern from "prefix_sums.h" nogil:
    Py_ssize_t prefix_sum_vectors(int64_t* prefix, const int64_t* sums, Py_ssize_t count, int words)
    Py_ssize_t divide_vectors(
        int64_t* prefix, int64_t* sibling, const int64_t* parent, int64_t* sums, Py_ssize_t count,
        int words, Py_ssize_t ahead
    )

cdef enum:
    CACHED_WORDS = 4096  # stored histograms up to this size stay too near to be worth prefetching
    MOST_AHEAD = 512  # words


cdef inline Py_ssize_t scratch_bins(const BinnedLayout* layout) noexcept nogil:
    return (layout.most_bins + 2 * SCAN_PADDING) & ~(SCAN_PADDING - 1)


cdef size_t worker_scratch_bytes(const BinnedLayout* layout, Py_ssize_t words) noexcept nogil:
    """Return room for one feature three times: the node's, the sibling's, and its unpacked bins."""
    return 3 * scratch_bins(layout) * words * 8


cdef inline int64_t* record_bounds(
    const BinnedLayout* layout, Py_ssize_t words, const int64_t* stored, Py_ssize_t group
) noexcept nogil:
    return <int64_t*> stored + layout.n_dense_bins * words + 2 * group


cdef Py_ssize_t record_words(
    const BinnedLayout* layout, Py_ssize_t words, const int64_t* parent, Py_ssize_t group
) noexcept nogil:
    if parent == NULL:
        return layout.groups[group].n_features + layout.groups[group].n_bins * words
    cdef const int64_t* bounds = record_bounds(layout, words, parent, group)
    return bounds[1] - bounds[0]


cdef size_t stored_bytes(
    const BinnedLayout* layout, Py_ssize_t words, const int64_t* parent
) noexcept nogil:
    cdef Py_ssize_t group, size = layout.n_dense_bins * words
    for group in range(layout.n_groups):
        size += 2 + record_words(layout, words, parent, group)
    return size * 8


cdef void open_stored(
    const BinnedLayout* layout, Py_ssize_t words, int64_t* stored, const int64_t* parent
) noexcept nogil:
    cdef Py_ssize_t group, start = layout.n_dense_bins * words + 2 * layout.n_groups
    for group in range(layout.n_groups):
        record_bounds(layout, words, stored, group)[0] = start
        start += record_words(layout, words, parent, group)


cdef void add_remote_sums(
    int64_t* sums, const int64_t* more, Py_ssize_t size, Py_ssize_t ahead
) noexcept nogil:
    """Add sums from another core's cache, and fetch those that lie `ahead` words further on."""
    cdef Py_ssize_t line, done = size // 8 * 8
    if size > MOST_AHEAD:
        ahead = MOST_AHEAD // 2
    for line in range(size // 8):
        prefetch(more + 8 * line + ahead)
        add_sums(sums + 8 * line, sums + 8 * line, more + 8 * line, 8)
    add_sums(sums + done, sums + done, more + done, size - done)


cdef inline void prefix_sum(
    int64_t* cumulative, const int64_t* sums, Py_ssize_t count, Py_ssize_t words
) noexcept nogil:
    cdef int64_t first = 0, second = 0
    cdef Py_ssize_t i, done = 0
    if words < 3:
        done = prefix_sum_vectors(cumulative, sums, count * words, words)
    if done:
        first, second = cumulative[done - words], cumulative[done - 1]
    if words == 1:
        for i in range(done, count):
            first += sums[i]
            cumulative[i] = first
    elif words == 2:
        for i in range(done // 2, count):
            first += sums[2 * i]
            second += sums[2 * i + 1]
            cumulative[2 * i] = first
            cumulative[2 * i + 1] = second
    else:
        copy_sums(cumulative, sums, words)
        for i in range(1, count):
            add_sums(cumulative + i * words, cumulative + (i - 1) * words, sums + i * words, words)


cdef inline void sum_around_default(
    int64_t* cumulative, const int64_t* sums, const BinnedFeature* feature, const int64_t* total,
    Py_ssize_t words,
) noexcept nogil:
    """Make prefix sums without the default bin: from zero below it, from the total above it."""
    cdef Py_ssize_t bin
    cdef int64_t* current = cumulative + (feature.n_codes - 1) * words
    if feature.default_bin > 0:
        prefix_sum(cumulative, sums, feature.default_bin, words)
    copy_sums(current, total, words)
    for bin in range(feature.n_codes - 2, feature.default_bin - 1, -1):
        subtract_sums(current - words, current, sums + bin * words, words)
        current -= words


cdef inline bint scan_feature(
    const ScanWorker* worker, Py_ssize_t index, int32_t number, const int64_t* cumulative
) noexcept nogil:
    """Search a feature in a node, and tell whether the node's children may still try it."""
    cdef const BinnedFeature* feature = worker.layout.features + number
    cdef const Growth* growth = worker.growth
    cdef Search search
    if worker.in_use != NULL or growth.rule.limits_bins or growth.rule.gain_factors != NULL:
        return scan_under_limits(worker, index, number, cumulative)
    if feature.n_bins <= FEW_BINS and not feature.categorical and few_cannot_win(
        &growth.rule, growth.searches + index, total_of(growth, growth.searches[index].number),
        candidate_of(growth, index, worker.thread), cumulative, feature.n_bins,
    ):
        return True
    if open_search(&search, growth, index, number, worker.places[number], worker.thread):
        if feature.categorical:
            search.is_rare = feature.is_rare
            scan_categories(&search, cumulative, feature.n_bins, NULL, feature.common_levels)
        else:
            scan_bins(&search, cumulative, feature.n_bins)
    return True


cdef inline bint is_abandoned(
    const ScanWorker* worker, Py_ssize_t node, const BinnedFeature* feature
) noexcept nogil:
    """Tell whether a feature could not split one of a node's ancestors."""
    cdef Py_ssize_t parent = worker.growth.nodes[node].parent
    if worker.in_use == NULL or parent == NONE:
        return False
    return not worker.in_use[parent * worker.layout.n_stored + feature.rank]


cdef bint scan_under_limits(
    const ScanWorker* worker, Py_ssize_t index, int32_t number, const int64_t* cumulative
) noexcept nogil:
    cdef const BinnedFeature* feature = worker.layout.features + number
    cdef const Growth* growth = worker.growth
    cdef Py_ssize_t node = growth.searches[index].number
    cdef Py_ssize_t room = scratch_bins(worker.layout) * growth.rule.format.words
    cdef bint stays_in_use = True
    cdef FeatureBins bins
    cdef Search search
    if is_abandoned(worker, node, feature):
        return False
    if open_search(&search, growth, index, number, worker.places[number], worker.thread):
        search.is_rare = feature.is_rare
        bins = FeatureBins(
            cumulative,
            feature.n_bins,
            max(feature.common_levels, 1) if feature.categorical else 0,
            feature.n_codes > feature.n_bins,
            feature.categorical or feature.n_bins == 1 or feature.edges[0] >= 0,
            <int32_t*> (worker.scratch + 2 * room),
            <Split*> thread_buffer(&growth.trials, worker.thread),
        )
        stays_in_use = scan_limited(&search, &bins)
    if worker.in_use == NULL:
        return True
    worker.in_use[node * worker.layout.n_stored + feature.rank] = stays_in_use
    return stays_in_use


cdef inline void divide_parent(
    int64_t* own, int64_t* sibling, const int64_t* parent, int64_t* sums, Py_ssize_t size,
    Py_ssize_t words, Py_ssize_t ahead,
) noexcept nogil:
    """Make the prefix sums of both children from the bins of one, and clear those."""
    cdef Py_ssize_t i, done = divide_vectors(own, sibling, parent, sums, size, words, ahead)
    cdef int64_t last = own[done - 1] if done else 0
    cdef int64_t running = own[done - words] if done else 0
    for i in range(done, size):
        running += sums[i]
        own[i], sibling[i], sums[i] = running, parent[i] - running, 0
        if words == 2:
            running, last = last, running


cdef inline bint search_member(
    SumsSize* size, const ScanWorker* worker, const NodeBuild* build, int32_t number, int64_t* sums
) noexcept nogil:
    """Search one feature of a column, and tell whether that has cleared the sums of its bins."""
    cdef const BinnedFeature* feature = worker.layout.features + number
    cdef Py_ssize_t i, code, bin, words = words_of(size, worker.growth.rule.format.words)
    cdef Py_ssize_t room = scratch_bins(worker.layout) * words, start = feature.first_bin * words
    cdef int64_t* own = worker.scratch
    cdef int64_t* sibling = build.parent + start if build.keeps_sibling else own + room
    cdef int64_t* unpacked = own + 2 * room
    cdef Py_ssize_t ahead, length = feature.n_bins * words
    cdef bint clears = feature.decoder == NULL and build.sibling != NONE and words <= 2
    if feature.decoder == NULL:
        own = own if build.stored == NULL else build.stored + start
        if clears:
            # The next feature's sums follow, but in a small table they may be another thread's.
            ahead = min(length, MOST_AHEAD) * (worker.layout.n_dense_bins * words > CACHED_WORDS)
            divide_parent(own, sibling, build.parent + start, sums, length, words, ahead)
        else:
            prefix_sum(own, sums, feature.n_bins, words)
    else:
        clear_sums(unpacked, feature.n_codes * words)
        for i in range(feature.decoder.n_rare):
            code = feature.decoder.rare_codes[i]
            bin = feature.decoder.bins[code]
            bin = (bin - (bin > feature.default_bin)) * words
            add_sums(unpacked + bin, unpacked + bin, sums + code * words, words)
        sum_around_default(own, unpacked, feature, total_of(worker.growth, build.node), words)
        if build.stored != NULL:
            copy_sums(build.stored + start, own, feature.n_bins * words)
    if build.sibling != NONE and not clears:
        subtract_sums(sibling, build.parent + start, own, feature.n_bins * words)
    if build.search != NONE:
        scan_feature(worker, build.search, number, own)
    if build.sibling != NONE:
        scan_feature(worker, build.sibling_search, number, sibling)
    return clears


cdef void search_column(
    const ScanWorker* worker, const NodeBuild* build, Py_ssize_t column, int64_t* sums
) noexcept nogil:
    """Search the features of one column, and leave its sums zeroed for the next pass."""
    cdef const CodeColumn* codes = worker.layout.columns + column
    cdef bint cleared = False
    cdef Py_ssize_t words = worker.growth.rule.format.words
    cdef int32_t number = codes.first_member
    while number >= 0:
        if worker.places[number] == NOT_DRAWN:
            pass
        elif is_abandoned(worker, build.node, worker.layout.features + number):
            pass
        elif words == 1:
            cleared = search_member(<OneWord*> NULL, worker, build, number, sums)
        elif words == 2:
            cleared = search_member(<TwoWords*> NULL, worker, build, number, sums)
        else:
            cleared = search_member(<ManyWords*> NULL, worker, build, number, sums)
        number = worker.layout.features[number].next_member
    if cleared:  # At most the bin of the missing values is left.
        sums[codes.n_codes * words - 1] = sums[(codes.n_codes - 1) * words] = 0
    else:
        memset(sums, 0, codes.n_codes * words * 8)


cdef void clear_sparse(
    const ScanWorker* worker, const NodeBuild* build, Py_ssize_t group, int64_t* sums
) noexcept nogil:
    """Zero the sums that `search_sparse` will read. The others may hold anything."""
    cdef const BinnedLayout* layout = worker.layout
    cdef Py_ssize_t words = worker.growth.rule.format.words
    cdef Py_ssize_t record, size = layout.groups[group].n_sums * words
    cdef const BinnedFeature* feature
    # A plain fill is so much quicker per word that it wins unless few features are left.
    if build.parent == NULL or size < 8 * record_words(layout, words, build.parent, group):
        memset(sums, 0, size * 8)
        return
    cdef const int64_t* bounds = record_bounds(layout, words, build.parent, group)
    record = bounds[0]
    while record < bounds[1]:
        feature = layout.features + build.parent[record]
        clear_sums(sums + feature.first_bin * words, (feature.n_codes - 1) * words)
        record += 1 + feature.n_bins * words


cdef inline bint can_split(
    const ScanWorker* worker, const BinnedFeature* feature, Py_ssize_t node,
    const int64_t* cumulative, Py_ssize_t words,
) noexcept nogil:
    cdef Py_ssize_t default = feature.default_bin
    cdef int64_t outside = hessian_of(cumulative + (default - 1) * words, words) if default else 0
    if default < feature.n_bins:
        outside += hessian_of(total_of(worker.growth, node), words)
        outside -= hessian_of(cumulative + default * words, words)
    return <double> outside >= worker.growth.rule.min_hessian


cdef inline bint is_too_light(
    const ScanWorker* worker, const BinnedFeature* feature, const int64_t* sums, Py_ssize_t words
) noexcept nogil:
    """Tell from a sparse feature's own bins that `can_split` would refuse it, as it does most."""
    cdef const int64_t* stop = sums + (feature.first_bin + feature.n_codes - 1) * words
    cdef int64_t outside = 0
    sums += feature.first_bin * words
    while sums < stop:
        outside += hessian_of(sums, words)
        sums += words
    return <double> outside < worker.growth.rule.min_hessian


cdef inline int64_t* keep_record(
    int64_t* end, int32_t number, const int64_t* cumulative, Py_ssize_t size
) noexcept nogil:
    if end == NULL:
        return NULL
    end[0] = number
    copy_sums(end + 1, cumulative, size)
    return end + 1 + size


cdef inline void search_records(
    SumsSize* size, const ScanWorker* worker, const NodeBuild* build, Py_ssize_t index,
    const int64_t* sums,
) noexcept nogil:
    cdef const BinnedLayout* layout = worker.layout
    cdef const SparseGroup* group = layout.groups + index
    cdef Py_ssize_t words = words_of(size, worker.growth.rule.format.words)
    cdef const int64_t* total = total_of(worker.growth, build.node)
    cdef int64_t* own = worker.scratch
    cdef int64_t* sibling = own + scratch_bins(layout) * words
    cdef int64_t* own_end = NULL
    cdef int64_t* sibling_end = NULL
    cdef Py_ssize_t length, position = 0, stop = group.n_features
    cdef const BinnedFeature* feature
    cdef int32_t number
    if build.stored != NULL:
        own_end = build.stored + record_bounds(layout, words, build.stored, index)[0]
    if build.parent != NULL:
        position = record_bounds(layout, words, build.parent, index)[0]
        stop = record_bounds(layout, words, build.parent, index)[1]
        sibling_end = build.parent + position if build.keeps_sibling else NULL
    while position < stop:
        number = group.features[position] if build.parent == NULL else build.parent[position]
        feature = layout.features + number
        length = feature.n_bins * words
        position += 1 if build.parent == NULL else 1 + length
        if worker.places[number] == NOT_DRAWN:
            continue
        if build.sibling == NONE and is_too_light(worker, feature, sums, words):
            continue
        sum_around_default(own, sums + feature.first_bin * words, feature, total, words)
        if build.search != NONE and can_split(worker, feature, build.node, own, words):
            if scan_feature(worker, build.search, number, own):
                own_end = keep_record(own_end, number, own, length)
        if build.sibling != NONE:
            subtract_sums(sibling, build.parent + position - length, own, length)
            if can_split(worker, feature, build.sibling, sibling, words):
                if scan_feature(worker, build.sibling_search, number, sibling):
                    sibling_end = keep_record(sibling_end, number, sibling, length)
    if own_end != NULL:
        record_bounds(layout, words, build.stored, index)[1] = own_end - build.stored
    if sibling_end != NULL:
        record_bounds(layout, words, build.parent, index)[1] = sibling_end - build.parent


cdef void search_sparse(
    const ScanWorker* worker, const NodeBuild* build, Py_ssize_t group, const int64_t* sums
) noexcept nogil:
    """Search the features of one sparse group."""
    if worker.growth.rule.format.words == 1:
        search_records(<OneWord*> NULL, worker, build, group, sums)
    elif worker.growth.rule.format.words == 2:
        search_records(<TwoWords*> NULL, worker, build, group, sums)
    else:
        search_records(<ManyWords*> NULL, worker, build, group, sums)
