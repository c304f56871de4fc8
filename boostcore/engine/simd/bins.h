/* A binary search among at most 255 edges, for sixteen values at once. */
#pragma once

#include "training.h"

#define HAS_VECTOR_SEARCH (VECTOR_BYTES == 64)

/* `tree` holds the edges rounded to float32 in breadth-first order from index 1, padded with
   infinity to `levels` full levels. Rounding keeps the order but can make a value equal to an edge:
   the bins are right, and 1 is returned, unless that happened. NaN gets bin 0. */
static inline int search_sixteen(const float *tree, int levels, const double *values, uint16_t *bins) {
#if HAS_VECTOR_SEARCH
    const __m512 value = _mm512_insertf32x8(
        _mm512_castps256_ps512(_mm512_cvtpd_ps(_mm512_loadu_pd(values))),
        _mm512_cvtpd_ps(_mm512_loadu_pd(values + 8)), 1);
    const __m512i one = _mm512_set1_epi32(1);
    __m512i node = one;
    __mmask16 equal = 0;
    for (int level = 0; level < levels; level++) {
        const int first = level < 5 ? 0 : 1 << level;
        __m512 edge = _mm512_permutex2var_ps(_mm512_loadu_ps(tree + first), node,
                                             _mm512_loadu_ps(tree + first + 16));
        for (int next = first + 32; next < 2 * first; next += 32) {
            const __m512 found = _mm512_permutex2var_ps(_mm512_loadu_ps(tree + next), node,
                                                        _mm512_loadu_ps(tree + next + 16));
            edge = _mm512_mask_mov_ps(edge, _mm512_cmpge_epi32_mask(node, _mm512_set1_epi32(next)), found);
        }
        equal |= _mm512_cmp_ps_mask(value, edge, _CMP_EQ_OQ);
        node = _mm512_add_epi32(node, node);
        node = _mm512_mask_add_epi32(node, _mm512_cmp_ps_mask(value, edge, _CMP_GT_OQ), node, one);
    }
    node = _mm512_sub_epi32(node, _mm512_set1_epi32(1 << levels));
    _mm256_storeu_si256((__m256i *)bins, _mm512_cvtepi32_epi16(node));
    return !equal;
#else
    return 0;
#endif
}
