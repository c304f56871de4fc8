/* Count the keys below a value in one node of a search tree (see predict/thresholds.pyx).
 *
 * A node holds 16 ascending keys, of which the last is never below the value. NaN counts none.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NODE_KEYS 16

#if defined(__AVX512BW__)
#include <immintrin.h>

static inline size_t count_floats_below(const float* keys, float value) {
    const __m512 values = _mm512_set1_ps(value);
    return _mm_popcnt_u32(_mm512_cmp_ps_mask(values, _mm512_loadu_ps(keys), _CMP_GT_OQ));
}

static inline size_t count_doubles_below(const double* keys, double value) {
    const __m512d values = _mm512_set1_pd(value);
    const __mmask8 lower = _mm512_cmp_pd_mask(values, _mm512_loadu_pd(keys), _CMP_GT_OQ);
    const __mmask8 upper = _mm512_cmp_pd_mask(values, _mm512_loadu_pd(keys + 8), _CMP_GT_OQ);
    return _mm_popcnt_u32(_mm512_kunpackb(upper, lower));
}

#elif defined(__AVX2__)
#include <immintrin.h>

#define floats_below(keys, values) \
    _mm256_castps_si256(_mm256_cmp_ps(values, _mm256_loadu_ps(keys), _CMP_GT_OQ))
#define doubles_below(keys, values) \
    _mm256_castpd_si256(_mm256_cmp_pd(values, _mm256_loadu_pd(keys), _CMP_GT_OQ))

/* Count the 32-bit words of ones in two vectors. */
static inline size_t count_words(__m256i first, __m256i second) {
    return (size_t)_mm_popcnt_u32(_mm256_movemask_epi8(_mm256_packs_epi32(first, second))) / 2;
}

static inline size_t count_floats_below(const float* keys, float value) {
    const __m256 values = _mm256_set1_ps(value);
    return count_words(floats_below(keys, values), floats_below(keys + 8, values));
}

static inline size_t count_doubles_below(const double* keys, double value) {
    const __m256d values = _mm256_set1_pd(value);
    return count_words(
        _mm256_blend_epi32(doubles_below(keys, values), doubles_below(keys + 4, values), 0xAA),
        _mm256_blend_epi32(doubles_below(keys + 8, values), doubles_below(keys + 12, values), 0xAA)
    );
}

#else

/* Three comparisons find the quarter, and three more the place in it. */
#define COUNT_BELOW(name, Number)                                                           \
    static inline size_t name(const Number* keys, Number value) {                           \
        const size_t at = 4 * ((value > keys[3]) + (value > keys[7]) + (value > keys[11])); \
        return at + (value > keys[at]) + (value > keys[at + 1]) + (value > keys[at + 2]);   \
    }
COUNT_BELOW(count_floats_below, float)
COUNT_BELOW(count_doubles_below, double)

#endif

/* Search the root for many values. In lanes this takes four rounds of a permute and a comparison,
 * and `n` is rounded up to whole vectors. */
static inline void search_root(const float* keys, const float* values, int32_t* nodes, size_t n) {
#if defined(__AVX512BW__)
    const __m512 root = _mm512_loadu_ps(keys);
    for (size_t i = 0; i < n; i += 16) {
        const __m512 own = _mm512_loadu_ps(values + i);
        __m512i at = _mm512_setzero_si512();
        for (int step = 8; step; step /= 2) {
            const __m512i place = _mm512_add_epi32(at, _mm512_set1_epi32(step - 1));
            const __m512 key = _mm512_permutexvar_ps(place, root);
            const __mmask16 is_above = _mm512_cmp_ps_mask(own, key, _CMP_GT_OQ);
            at = _mm512_mask_add_epi32(at, is_above, at, _mm512_set1_epi32(step));
        }
        _mm512_storeu_si512(nodes + i, at);
    }
#elif defined(__AVX2__)
    /* Each round has its own table, which holds the keys that it can meet. */
    const __m256 tables[4] = {
        _mm256_set1_ps(keys[7]),
        _mm256_setr_ps(keys[3], keys[11], 0, 0, 0, 0, 0, 0),
        _mm256_setr_ps(keys[1], keys[5], keys[9], keys[13], 0, 0, 0, 0),
        _mm256_setr_ps(keys[0], keys[2], keys[4], keys[6], keys[8], keys[10], keys[12], keys[14]),
    };
    for (size_t i = 0; i < n; i += 8) {
        const __m256 own = _mm256_loadu_ps(values + i);
        __m256i at = _mm256_setzero_si256();
        for (int round = 0; round < 4; round++) {
            const __m256 key = _mm256_permutevar8x32_ps(tables[round], at);
            const __m256i is_above = _mm256_castps_si256(_mm256_cmp_ps(own, key, _CMP_GT_OQ));
            at = _mm256_sub_epi32(_mm256_add_epi32(at, at), is_above);
        }
        _mm256_storeu_si256((__m256i*)(nodes + i), at);
    }
#else
    for (size_t i = 0; i < n; i++) nodes[i] = (int32_t)count_floats_below(keys, values[i]);
#endif
}
