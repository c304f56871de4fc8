/* Take one row down many trees at once (see predict/tree_heaps.pyx).
 *
 * In the byte form of the heaps, each lane of a vector is a tree. A node is LANE_TREES inputs and
 * then as many ranks. At each level, the sides that the lanes have taken so far pick their nodes by
 * blends, and byte shuffles fetch the row's ranks. So every node is read, but in order and with no
 * gather. Ranks are signed, since AVX2 compares signed bytes only.
 */
#pragma once

#include "tree_top.h"

#define LANE_TREES 64

/* Return the child of a heap's node that a rank leads to. Compilers take twice the instructions. */
static inline size_t step_down(size_t node, uint32_t split, const uint32_t* rank) {
#if defined(__GNUC__) && defined(__x86_64__)
    __asm__("cmpl %2, %1; adcq %0, %0" : "+r"(node) : "r"(split), "m"(*rank) : "cc");
    return node;
#else
    return 2 * node + (split < *rank);
#endif
}

/* Each SIMD level defines the most levels and inputs with which lanes beat single steps. */
#if defined(__AVX512BW__)

#define MAX_LANE_DEPTH 8
#define MAX_LANE_INPUTS 256
typedef __mmask64 Sides;
#define is_above(first, second) _mm512_cmpgt_epi8_mask(first, second)
#define pick(sides, left, right) _mm512_mask_blend_epi8(sides, left, right)
#define add_bytes(first, second) _mm512_add_epi8(first, second)
#define add_up_to_255(first, second) _mm512_adds_epu8(first, second)
#define count_right(counts, sides) _mm512_mask_add_epi8(counts, sides, counts, repeat_byte(1))

#elif defined(__AVX2__)

#define MAX_LANE_DEPTH 6
#define MAX_LANE_INPUTS 128
typedef __m256i Sides;
#define is_above(first, second) _mm256_cmpgt_epi8(first, second)
#define pick(sides, left, right) _mm256_blendv_epi8(left, right, sides)
#define add_bytes(first, second) _mm256_add_epi8(first, second)
#define add_up_to_255(first, second) _mm256_adds_epu8(first, second)
#define count_right(counts, sides) _mm256_sub_epi8(counts, sides)

#endif

#if defined(__AVX2__)

static inline Vector fetch_ranks(const uint8_t* ranks, size_t n_chunks, Vector inputs) {
    Vector found = repeat_byte(0);
    for (size_t chunk = 0; chunk < n_chunks; chunk++, ranks += CHUNK_BYTES) {
        /* An input outside this chunk gets its top bit set, and so finds nothing. */
        const Vector places = add_up_to_255(inputs, repeat_byte(128 - CHUNK_BYTES));
        found = either(found, look_up_bytes(ranks, places));
        inputs = add_bytes(inputs, repeat_byte(-CHUNK_BYTES));
    }
    return found;
}

/* BELOW_n gives each lane's byte of the node n levels below node i, which is at level d. */
#define BELOW_0(bytes, d, i) load_vector((bytes) + (i) * 2 * LANE_TREES)
#define BELOW_1(b, d, i) pick(sides[d], BELOW_0(b, d + 1, 2 * (i)), BELOW_0(b, d + 1, 2 * (i) + 1))
#define BELOW_2(b, d, i) pick(sides[d], BELOW_1(b, d + 1, 2 * (i)), BELOW_1(b, d + 1, 2 * (i) + 1))
#define BELOW_3(b, d, i) pick(sides[d], BELOW_2(b, d + 1, 2 * (i)), BELOW_2(b, d + 1, 2 * (i) + 1))
#define BELOW_4(b, d, i) pick(sides[d], BELOW_3(b, d + 1, 2 * (i)), BELOW_3(b, d + 1, 2 * (i) + 1))
#define BELOW_5(b, d, i) pick(sides[d], BELOW_4(b, d + 1, 2 * (i)), BELOW_4(b, d + 1, 2 * (i) + 1))
#define BELOW_6(b, d, i) pick(sides[d], BELOW_5(b, d + 1, 2 * (i)), BELOW_5(b, d + 1, 2 * (i) + 1))
#define BELOW_7(b, d, i) pick(sides[d], BELOW_6(b, d + 1, 2 * (i)), BELOW_6(b, d + 1, 2 * (i) + 1))

#define TAKE_LEVEL(level)                                                                   \
    if (level < MAX_LANE_DEPTH && level < depth) {                                          \
        const Vector found = fetch_ranks(ranks, n_chunks, BELOW_##level(nodes, 0, 1));      \
        sides[level] = is_above(found, BELOW_##level(nodes + LANE_TREES, 0, 1));            \
        at = count_right(add_bytes(at, at), sides[level]);                                  \
    }

/* Write the position below the last level that a row reaches in each of LANE_TREES trees. */
static inline void descend_lanes(
    const uint8_t* nodes, int depth, const uint8_t* ranks, size_t n_chunks, uint8_t* positions
) {
    for (size_t lane = 0; lane < LANE_TREES; lane += sizeof(Vector), nodes += sizeof(Vector)) {
        Vector at = repeat_byte(0);
        Sides sides[8] = {0};
        TAKE_LEVEL(0) TAKE_LEVEL(1) TAKE_LEVEL(2) TAKE_LEVEL(3)
        TAKE_LEVEL(4) TAKE_LEVEL(5) TAKE_LEVEL(6) TAKE_LEVEL(7)
        store_vector(positions + lane, at);
    }
}

#else

#define MAX_LANE_DEPTH 0
#define MAX_LANE_INPUTS 0
#define descend_lanes(nodes, depth, ranks, n_chunks, positions) ((void)0)

#endif
