/* The loop of gain_bound.pxd for AVX2. The order of the thresholds does not matter, so shuffles
   within lanes can separate hessians from gradients. A compiler's own loop would keep the order,
   and take twice as long. */
#pragma once

#include "training.h"

/* What thresholds are tested against, in units of the 32 bits that are read of each sum. */
typedef struct {
    uint32_t total[2], extra[2]; /* (hessian, gradient) of the node and of `ThresholdBlock.extra` */
    float bar, least, l2;        /* the score to reach, a child's least hessian, and the penalty */
    float carry;                 /* the most that the unread bits of wide sums can add */
} GainBound;

#define HAS_BOUND_KERNEL (VECTOR_BYTES == 32)

#if HAS_BOUND_KERNEL
#define load_halves(words) _mm256_loadu_ps((const float *)(words))
#define to_floats(halves) _mm256_cvtepi32_ps(halves)

/* Which of eight thresholds may match the best split. */
static inline __m256 may_win(const GainBound bound, const int64_t *sums, int words) {
    __m256 first = load_halves(sums), second = load_halves(sums + 4);
    if (words == 2) {
        first = _mm256_shuffle_ps(first, second, 0xdd);
        second = _mm256_shuffle_ps(load_halves(sums + 8), load_halves(sums + 12), 0xdd);
    }
    const __m256i hessian = _mm256_add_epi32(_mm256_set1_epi32((int)bound.extra[0]),
        _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88)));
    const __m256i gradient = _mm256_add_epi32(_mm256_set1_epi32((int)bound.extra[1]),
        _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xdd)));
    __m256 left = to_floats(hessian), left_gradient = to_floats(gradient);
    __m256 right = to_floats(_mm256_sub_epi32(_mm256_set1_epi32((int)bound.total[0]), hessian));
    __m256 right_gradient =
        to_floats(_mm256_sub_epi32(_mm256_set1_epi32((int)bound.total[1]), gradient));
    const __m256 allowed =
        _mm256_cmp_ps(_mm256_min_ps(left, right), _mm256_set1_ps(bound.least), _CMP_GE_OQ);
    if (words == 2) {
        const __m256 carry = _mm256_set1_ps(bound.carry), sign = _mm256_set1_ps(-0.0f);
        right = _mm256_max_ps(_mm256_sub_ps(right, carry), _mm256_setzero_ps());
        left_gradient = _mm256_add_ps(_mm256_andnot_ps(sign, left_gradient), carry);
        right_gradient = _mm256_add_ps(_mm256_andnot_ps(sign, right_gradient), carry);
    }
    left = _mm256_add_ps(left, _mm256_set1_ps(bound.l2));
    right = _mm256_add_ps(right, _mm256_set1_ps(bound.l2));
    const __m256 score =
        _mm256_add_ps(_mm256_mul_ps(_mm256_mul_ps(left_gradient, left_gradient), right),
                      _mm256_mul_ps(_mm256_mul_ps(right_gradient, right_gradient), left));
    const __m256 bar = _mm256_mul_ps(_mm256_mul_ps(_mm256_set1_ps(bound.bar), left), right);
    return _mm256_and_ps(allowed, _mm256_cmp_ps(score, bar, _CMP_NLT_UQ));
}

/* Whether none of `count` thresholds can match the best split. There are at least eight. */
static inline int none_can_win(GainBound bound, const int64_t *sums, ptrdiff_t count, int words) {
    __m256 matches = _mm256_setzero_ps();
    for (ptrdiff_t done = 0; done < count; done += 8) {
        const ptrdiff_t first = done < count - 8 ? done : count - 8;
        matches = _mm256_or_ps(matches, may_win(bound, sums + first * words, words));
    }
    return !_mm256_movemask_ps(matches);
}
#else
#define none_can_win(bound, sums, count, words) 0
#endif
