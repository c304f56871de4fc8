/* Look a block of rows up in a small table of 64-bit words, without a gather.
 *
 * AVX-512 picks eight words out of sixteen with one permute, and blends extend that to larger
 * tables. Up to MAX_LOOKUP words this beats plain loads. At other SIMD levels MAX_LOOKUP is 0, and
 * callers keep to their scalar loops. Counts are rounded up to whole vectors, and a table's size to
 * a power of two of at least 16, so callers must pad both arrays.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#if defined(__AVX512BW__)
#include <immintrin.h>

#define MAX_LOOKUP 128

static inline __m512i among_16(const uint64_t* table, __m512i index) {
    const __m512i lower = _mm512_loadu_si512(table), upper = _mm512_loadu_si512(table + 8);
    return _mm512_permutex2var_epi64(lower, index, upper);
}

#define DOUBLE_THE_TABLE(half, whole)                                                         \
    static inline __m512i among_##whole(const uint64_t* table, __m512i index) {               \
        const __mmask8 is_upper = _mm512_test_epi64_mask(index, _mm512_set1_epi64(half));     \
        const __m512i lower = among_##half(table, index);                                     \
        return _mm512_mask_blend_epi64(is_upper, lower, among_##half(table + half, index));   \
    }
DOUBLE_THE_TABLE(16, 32)
DOUBLE_THE_TABLE(32, 64)
DOUBLE_THE_TABLE(64, 128)

/* Run `loop` with the narrowest lookup that covers `size` words. */
#define FOR_TABLE_SIZE(size, loop)        \
    if ((size) <= 16) loop(among_16)      \
    else if ((size) <= 32) loop(among_32) \
    else if ((size) <= 64) loop(among_64) \
    else loop(among_128)

/* Take keys one level down a search tree whose root is at 1. That level has `size` nodes. */
static inline void descend_level(
    const uint64_t* tree, size_t size, const uint64_t* keys, uint64_t* __restrict places,
    size_t count
) {
    const uint64_t* table = size < 16 ? tree : tree + size; /* four levels fit in 16 words */
#define DESCEND(among)                                                                      \
    for (size_t i = 0; i < count; i += 8) {                                                 \
        const __m512i place = _mm512_loadu_si512(places + i);                               \
        const __m512i key = _mm512_loadu_si512(keys + i);                                   \
        const __mmask8 is_above = _mm512_cmpgt_epu64_mask(key, among(table, place));        \
        const __m512i left = _mm512_add_epi64(place, place), one = _mm512_set1_epi64(1);    \
        _mm512_storeu_si512(places + i, _mm512_mask_add_epi64(left, is_above, left, one));  \
    }
    FOR_TABLE_SIZE(size, DESCEND)
}

/* Add `values[positions[i]]` to each `sums[i]`, where `values` has `size` entries. */
static inline void add_looked_up(
    const double* values, size_t size, const uint8_t* positions, double* __restrict sums,
    size_t count
) {
#define ADD(among)                                                                          \
    for (size_t i = 0; i < count; i += 8) {                                                 \
        const __m128i bytes = _mm_loadl_epi64((const __m128i*)(positions + i));             \
        const __m512i found = among((const uint64_t*)values, _mm512_cvtepu8_epi64(bytes));  \
        const __m512d sum = _mm512_loadu_pd(sums + i);                                      \
        _mm512_storeu_pd(sums + i, _mm512_add_pd(sum, _mm512_castsi512_pd(found)));         \
    }
    FOR_TABLE_SIZE(size, ADD)
}

#else

#define MAX_LOOKUP 0
#define descend_level(tree, size, keys, places, count) ((void)0)
#define add_looked_up(values, size, positions, sums, count) ((void)0)

#endif
