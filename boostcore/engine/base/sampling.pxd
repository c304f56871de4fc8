# Counter-based random draws: each is a pure function of a key and a row or feature number. No draw
# depends on another, so they come out alike on any number of threads or machines.

from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef inline uint64_t mix(uint64_t key, uint64_t number) noexcept nogil:
    """Return output `number` of the SplitMix64 generator that starts at `key`."""
    cdef uint64_t bits = key + (number + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline double uniform_draw(uint64_t key, uint64_t number) noexcept nogil:
    return (mix(key, number) >> 11) * 2.0**-53


# A draw of `kept` out of `size` items without replacement, by a permutation that is never stored.
cdef struct Shuffle:
    uint32_t size
    uint32_t mask  # one less than the power of two that holds `size`
    int shift  # half the bits of `mask`, rounded up
    uint32_t kept  # the items that land before this position are drawn


cdef inline Shuffle make_shuffle(uint32_t size, uint32_t kept) noexcept nogil:
    cdef Shuffle shuffle
    cdef int bits = 1
    while (<uint64_t> 1 << bits) < size:
        bits += 1
    shuffle.size = size
    shuffle.mask = <uint32_t> ((<uint64_t> 1 << bits) - 1)
    shuffle.shift = (bits + 1) // 2
    shuffle.kept = kept
    return shuffle


cdef inline uint32_t scrambled(const Shuffle* shuffle, uint64_t key, uint32_t item) noexcept nogil:
    """Permute the numbers up to `mask`, by three rounds of a multiplication and a xorshift."""
    cdef int step
    cdef uint64_t part
    for step in range(3):
        part = key >> (10 * step)
        item = (item * <uint32_t> (part | 1) + <uint32_t> (part >> 5)) & shuffle.mask
        item ^= item >> shuffle.shift
    return item


cdef inline uint32_t rotated(const Shuffle* shuffle, uint64_t key, uint32_t item) noexcept nogil:
    item += <uint32_t> (((key >> 32) * shuffle.size) >> 32)
    return item - shuffle.size if item >= shuffle.size else item


cdef inline uint32_t shuffled(const Shuffle* shuffle, uint64_t key, uint32_t item) noexcept nogil:
    """Return where `item` lands in the permutation that `key` picks.

    A result past the end is scrambled again, which is known as cycle walking. The closing rotation
    makes every position equally likely even for very few items.
    """
    item = scrambled(shuffle, key, item)
    while item >= shuffle.size:
        item = scrambled(shuffle, key, item)
    return rotated(shuffle, key, item)


cdef inline void shuffle_all(
    Shuffle shuffle, uint64_t key, uint32_t* items, uint32_t* pending, Py_ssize_t count
) noexcept nogil:
    """Apply `shuffled` to many items in place, in passes that have no branch to mispredict."""
    cdef Py_ssize_t i, n_scrambled, n_pending = count
    cdef uint32_t at
    for i in range(count):
        pending[i] = i
    while n_pending:
        n_scrambled, n_pending = n_pending, 0
        for i in range(n_scrambled):
            at = pending[i]
            items[at] = scrambled(&shuffle, key, items[at])
            pending[n_pending] = at
            n_pending += items[at] >= shuffle.size
    for i in range(count):
        items[i] = rotated(&shuffle, key, items[i])


# The inverse of the permutation of `shuffled`, which `item_at` applies.
cdef struct Unshuffle:
    Shuffle shuffle
    uint64_t key
    uint32_t inverses[3]  # of each round's factor, modulo 2**32


cdef inline Unshuffle make_unshuffle(const Shuffle* shuffle, uint64_t key) noexcept nogil:
    cdef Unshuffle inverse
    cdef uint32_t factor
    cdef int step, _
    inverse.shuffle = shuffle[0]
    inverse.key = key
    for step in range(3):
        # An odd number is its own inverse to 3 bits, and each Newton iteration doubles the bits.
        factor = inverse.inverses[step] = <uint32_t> (key >> (10 * step) | 1)
        for _ in range(4):
            inverse.inverses[step] *= 2 - factor * inverse.inverses[step]
    return inverse


cdef inline uint32_t item_at(const Unshuffle* inverse, uint32_t place) noexcept nogil:
    cdef const Shuffle* shuffle = &inverse.shuffle
    cdef uint32_t rotation = <uint32_t> (((inverse.key >> 32) * shuffle.size) >> 32)
    cdef uint32_t item = place - rotation if place >= rotation else place + shuffle.size - rotation
    cdef int step
    while True:
        for step in range(2, -1, -1):
            item ^= item >> shuffle.shift
            item -= <uint32_t> (inverse.key >> (10 * step + 5))
            item = item * inverse.inverses[step] & shuffle.mask
        if item < shuffle.size:
            return item


# Nested draws of features: a level draws from its tree's features, and a node from its level's.
cdef struct FeatureSampler:
    Shuffle tree
    Shuffle level
    Shuffle node
    uint64_t key  # of the tree being grown
    bint shuffles_nodes  # a node draws only some features, and a tie goes to the first drawn
    bint shuffles_ties  # a node keeps every feature, and a tie goes to a random one
    bint keeps_drawing  # look past a node's features when none of them can split it


cdef enum:
    NOT_DRAWN = -1


cdef inline int32_t place_in_tree(const FeatureSampler* sampler, int32_t feature) noexcept nogil:
    cdef uint32_t place
    if sampler.tree.kept == sampler.tree.size:
        return feature
    place = shuffled(&sampler.tree, sampler.key, feature)
    return <int32_t> place if place < sampler.tree.kept else NOT_DRAWN


cdef inline int32_t turn_in_ties(
    const FeatureSampler* sampler, uint64_t node_key, int32_t feature
) noexcept nogil:
    """Rank a feature at random, more cheaply than a shuffle. The low bits keep ranks distinct."""
    return <int32_t> (mix(~node_key, feature) >> 34 & ~sampler.tree.mask) | feature


cdef inline int32_t place_in_node(
    const FeatureSampler* sampler, uint64_t level_key, uint64_t node_key, int32_t place
) noexcept nogil:
    """Return a feature's place in a node's draw, given its place in the tree's."""
    if sampler.level.kept < sampler.level.size:
        place = shuffled(&sampler.level, level_key, place)
        if <uint32_t> place >= sampler.level.kept:
            return NOT_DRAWN
    if sampler.shuffles_nodes:
        place = shuffled(&sampler.node, node_key, place)
        if <uint32_t> place >= sampler.node.kept and not sampler.keeps_drawing:
            return NOT_DRAWN
    return place
