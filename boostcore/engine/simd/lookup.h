/* Look a block of rows up in a small table of doubles, without a gather.
 *
 * AVX-512 picks sixteen 32-bit words out of thirty-two with one permute, and blends extend that to
 * larger tables. So a table comes as the lower halves of its values and the upper halves. Up to
 * MAX_LOOKUP values this beats plain loads. At other SIMD levels MAX_LOOKUP is 0, and callers keep
 * to their scalar loops. Counts are rounded up to whole vectors, and a table's size to a power of
 * two of at least 32, so callers must pad all arrays.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#if defined(__AVX512BW__)
#include <immintrin.h>

#define MAX_LOOKUP 256

static inline __m512i among_32(const uint32_t* table, __m512i index) {
    const __m512i lower = _mm512_loadu_si512(table), upper = _mm512_loadu_si512(table + 16);
    return _mm512_permutex2var_epi32(lower, index, upper);
}

#define DOUBLE_THE_TABLE(half, whole)                                                         \
    static inline __m512i among_##whole(const uint32_t* table, __m512i index) {               \
        const __mmask16 is_upper = _mm512_test_epi32_mask(index, _mm512_set1_epi32(half));    \
        const __m512i lower = among_##half(table, index);                                     \
        return _mm512_mask_blend_epi32(is_upper, lower, among_##half(table + half, index));   \
    }
DOUBLE_THE_TABLE(32, 64)
DOUBLE_THE_TABLE(64, 128)
DOUBLE_THE_TABLE(128, 256)

static inline void add_joined(double* sums, __m512i lower, __m512i index, __m512i upper) {
    const __m512d values = _mm512_castsi512_pd(_mm512_permutex2var_epi32(lower, index, upper));
    _mm512_storeu_pd(sums, _mm512_add_pd(_mm512_loadu_pd(sums), values));
}

/* Add the value at `positions[i]` to each `sums[i]`, where the table has `size` values. */
static inline void add_looked_up(
    const uint32_t* lowers, const uint32_t* uppers, size_t size, const uint8_t* positions,
    double* __restrict sums, size_t count
) {
    const __m512i first = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i second = _mm512_add_epi32(first, _mm512_set1_epi32(8));
#define ADD(among)                                                                          \
    for (size_t i = 0; i < count; i += 16) {                                                \
        const __m512i index = _mm512_cvtepu8_epi32(_mm_loadu_si128((__m128i*)(positions + i))); \
        const __m512i lower = among(lowers, index), upper = among(uppers, index);           \
        add_joined(sums + i, lower, first, upper);                                          \
        add_joined(sums + i + 8, lower, second, upper);                                     \
    }
    if (size <= 32) ADD(among_32)
    else if (size <= 64) ADD(among_64)
    else if (size <= 128) ADD(among_128)
    else ADD(among_256)
}

#else

#define MAX_LOOKUP 0
#define add_looked_up(lowers, uppers, size, positions, sums, count) ((void)0)

#endif
