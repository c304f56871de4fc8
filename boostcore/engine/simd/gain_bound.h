/* The loop of gain_bound.pxd for AVX2. The order of the thresholds does not matter, so shuffles within
   lanes can part hessians from gradients. A compiler keeps the order, at twice the cost. */
#pragma once

#include "training.h"

/* Pairs are (hessian, gradient), in the halves of words that the sieve reads. */
typedef struct {
    uint32_t total[2], extra[2];
    float bar, least, l2, carry;
} Sieve;

#define HAS_SIEVE_KERNEL (VECTOR_BYTES == 32)

#if HAS_SIEVE_KERNEL
#define load_halves(words) _mm256_loadu_ps((const float *)(words))
#define to_floats(halves) _mm256_cvtepi32_ps(halves)

/* Which of eight cells may match. */
static inline __m256 sieve_eight(const Sieve sieve, const int64_t *cells, int words) {
    __m256 first = load_halves(cells), second = load_halves(cells + 4);
    if (words == 2) {
        first = _mm256_shuffle_ps(first, second, 0xdd);
        second = _mm256_shuffle_ps(load_halves(cells + 8), load_halves(cells + 12), 0xdd);
    }
    const __m256i hessian = _mm256_add_epi32(_mm256_set1_epi32((int)sieve.extra[0]),
        _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88)));
    const __m256i gradient = _mm256_add_epi32(_mm256_set1_epi32((int)sieve.extra[1]),
        _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xdd)));
    __m256 left = to_floats(hessian), left_gradient = to_floats(gradient);
    __m256 right = to_floats(_mm256_sub_epi32(_mm256_set1_epi32((int)sieve.total[0]), hessian));
    __m256 right_gradient =
        to_floats(_mm256_sub_epi32(_mm256_set1_epi32((int)sieve.total[1]), gradient));
    const __m256 allowed =
        _mm256_cmp_ps(_mm256_min_ps(left, right), _mm256_set1_ps(sieve.least), _CMP_GE_OQ);
    if (words == 2) {
        const __m256 carry = _mm256_set1_ps(sieve.carry), sign = _mm256_set1_ps(-0.0f);
        right = _mm256_max_ps(_mm256_sub_ps(right, carry), _mm256_setzero_ps());
        left_gradient = _mm256_add_ps(_mm256_andnot_ps(sign, left_gradient), carry);
        right_gradient = _mm256_add_ps(_mm256_andnot_ps(sign, right_gradient), carry);
    }
    left = _mm256_add_ps(left, _mm256_set1_ps(sieve.l2));
    right = _mm256_add_ps(right, _mm256_set1_ps(sieve.l2));
    const __m256 score =
        _mm256_add_ps(_mm256_mul_ps(_mm256_mul_ps(left_gradient, left_gradient), right),
                      _mm256_mul_ps(_mm256_mul_ps(right_gradient, right_gradient), left));
    const __m256 bar = _mm256_mul_ps(_mm256_mul_ps(_mm256_set1_ps(sieve.bar), left), right);
    return _mm256_and_ps(allowed, _mm256_cmp_ps(score, bar, _CMP_NLT_UQ));
}

/* Whether none of `count` cells may match. There are at least eight. */
static inline int sieve_vectors(const Sieve sieve, const int64_t *cells, ptrdiff_t count, int words) {
    __m256 matches = _mm256_setzero_ps();
    for (ptrdiff_t done = 0; done < count; done += 8) {
        const ptrdiff_t first = done < count - 8 ? done : count - 8;
        matches = _mm256_or_ps(matches, sieve_eight(sieve, cells + first * words, words));
    }
    return !_mm256_movemask_ps(matches);
}
#else
#define sieve_vectors(sieve, cells, count, words) 0
#endif
