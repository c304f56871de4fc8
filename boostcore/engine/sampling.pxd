# Random draws as pure functions of a key and a row or feature number. No draw depends on another,
# so they come out alike on any number of threads or machines.

from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef inline uint64_t mix(uint64_t key, uint64_t number) noexcept nogil:
    """Output `number` of the SplitMix64 generator that starts at `key`."""
    cdef uint64_t bits = key + (number + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef struct Shuffle:
    uint32_t size
    uint32_t mask  # one less than the power of two that holds `size`
    int shift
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


cdef inline uint32_t shuffled(const Shuffle* shuffle, uint64_t key, uint32_t item) noexcept nogil:
    """Where `item` lands in the permutation that `key` picks, without building it.

    Each step is a bijection on a power-of-two range; a result past the end is fed in again. The
    closing rotation makes every position equally likely even for very few items.
    """
    cdef int step
    cdef uint64_t part
    while True:
        for step in range(3):
            part = key >> (10 * step)
            item = (item * <uint32_t> (part | 1) + <uint32_t> (part >> 5)) & shuffle.mask
            item ^= item >> shuffle.shift
        if item < shuffle.size:
            break
    item += <uint32_t> (((key >> 32) * shuffle.size) >> 32)
    return item - shuffle.size if item >= shuffle.size else item


# The permutation of `shuffled`, backwards.
cdef struct Unshuffle:
    Shuffle shuffle
    uint64_t key
    uint32_t inverses[3]  # of each step's factor


cdef inline Unshuffle make_unshuffle(const Shuffle* shuffle, uint64_t key) noexcept nogil:
    cdef Unshuffle inverse
    cdef uint32_t factor
    cdef int step, _
    inverse.shuffle = shuffle[0]
    inverse.key = key
    for step in range(3):
        # Newton's iteration doubles the correct bits, and an odd number is its own inverse to 3.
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


# Nested draws: a level draws from its tree's features, and a node from its level's.
cdef struct FeatureSampler:
    Shuffle tree
    Shuffle level
    Shuffle node
    uint64_t key  # of the tree being grown
    bint shuffles_nodes  # draw an order for each node even if it keeps every feature
    bint keeps_drawing  # look past a node's features when none of them can split it


cdef enum:
    NOT_DRAWN = -1


cdef inline int32_t place_in_tree(const FeatureSampler* sampler, int32_t feature) noexcept nogil:
    cdef uint32_t place
    if sampler.tree.kept == sampler.tree.size:
        return feature
    place = shuffled(&sampler.tree, sampler.key, feature)
    return <int32_t> place if place < sampler.tree.kept else NOT_DRAWN


cdef inline int32_t place_in_node(
    const FeatureSampler* sampler, uint64_t level_key, uint64_t node_key, int32_t place
) noexcept nogil:
    """A feature's turn in a node's draw, given its place in the tree's."""
    if sampler.level.kept < sampler.level.size:
        place = shuffled(&sampler.level, level_key, place)
        if <uint32_t> place >= sampler.level.kept:
            return NOT_DRAWN
    if sampler.shuffles_nodes:
        place = shuffled(&sampler.node, node_key, place)
        if <uint32_t> place >= sampler.node.kept and not sampler.keeps_drawing:
            return NOT_DRAWN
    return place
