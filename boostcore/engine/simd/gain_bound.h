/* The loop of gain_bound.pxd for AVX2 and AVX-512. The order of the thresholds does not matter, so
   shuffles within lanes can separate hessians from gradients. A compiler's own loop would keep the
   order, leave the last thresholds to scalar code, and take up to twice as long. */
#pragma once

#include "training.h"

/* What thresholds are tested against, in units of the 32 bits that are read of each sum. */
typedef struct {
    uint32_t total[2], extra[2]; /* (hessian, gradient) of the node and of `ThresholdBlock.extra` */
    float bar, least, l2;        /* the score to reach, a child's least hessian, and the penalty */
    float carry;                 /* the most that the unread bits of wide sums can add */
} GainBound;

#define HAS_BOUND_KERNEL (VECTOR_BYTES >= 32)

#if VECTOR_BYTES == 64
typedef __m512 float_lanes;
typedef __m512i integer_lanes;
typedef __mmask16 lane_flags;
#define wide(name) _mm512_##name
#define as_integers(lanes) _mm512_castps_si512(lanes)
#define lanes_that(test, first, second) _mm512_cmp_ps_mask(first, second, test)
#define in_both(first, second) _kand_mask16(first, second)
#define in_none(flags) (!(flags))
#elif VECTOR_BYTES == 32
typedef __m256 float_lanes;
typedef __m256i integer_lanes;
typedef __m256 lane_flags;
#define wide(name) _mm256_##name
#define as_integers(lanes) _mm256_castps_si256(lanes)
#define lanes_that(test, first, second) _mm256_cmp_ps(first, second, test)
#define in_both(first, second) _mm256_and_ps(first, second)
#define in_none(flags) (!_mm256_movemask_ps(flags))
#endif

#if HAS_BOUND_KERNEL
#define BOUND_LANES (VECTOR_BYTES / 4)
#define load_halves(sums, vector) wide(loadu_ps)((const float *)(sums) + (vector) * BOUND_LANES)
#define to_floats(halves) wide(cvtepi32_ps)(halves)
#define each_half(half) wide(set1_epi32)((int)(half))
#define times(first, second) wide(mul_ps)(first, second)

/* Which of the thresholds in a vector may match the best split. */
static inline lane_flags may_win(const GainBound bound, const int64_t *sums, int words) {
    float_lanes first = load_halves(sums, 0), second = load_halves(sums, 1);
    if (words == 2) {
        first = wide(shuffle_ps)(first, second, 0xdd);
        second = wide(shuffle_ps)(load_halves(sums, 2), load_halves(sums, 3), 0xdd);
    }
    const integer_lanes hessian = wide(add_epi32)(
        each_half(bound.extra[0]), as_integers(wide(shuffle_ps)(first, second, 0x88)));
    const integer_lanes gradient = wide(add_epi32)(
        each_half(bound.extra[1]), as_integers(wide(shuffle_ps)(first, second, 0xdd)));
    float_lanes left = to_floats(hessian), left_gradient = to_floats(gradient);
    float_lanes right = to_floats(wide(sub_epi32)(each_half(bound.total[0]), hessian));
    float_lanes right_gradient = to_floats(wide(sub_epi32)(each_half(bound.total[1]), gradient));
    const lane_flags allowed =
        lanes_that(_CMP_GE_OQ, wide(min_ps)(left, right), wide(set1_ps)(bound.least));
    if (words == 2) {
        const float_lanes carry = wide(set1_ps)(bound.carry), sign = wide(set1_ps)(-0.0f);
        right = wide(max_ps)(wide(sub_ps)(right, carry), wide(setzero_ps)());
        left_gradient = wide(add_ps)(wide(andnot_ps)(sign, left_gradient), carry);
        right_gradient = wide(add_ps)(wide(andnot_ps)(sign, right_gradient), carry);
    }
    left = wide(add_ps)(left, wide(set1_ps)(bound.l2));
    right = wide(add_ps)(right, wide(set1_ps)(bound.l2));
    const float_lanes score = wide(add_ps)(times(times(left_gradient, left_gradient), right),
                                           times(times(right_gradient, right_gradient), left));
    const float_lanes bar = times(times(wide(set1_ps)(bound.bar), left), right);
    return in_both(allowed, lanes_that(_CMP_NLT_UQ, score, bar));
}

/* Narrow the thresholds from `*first` to `*stop` down to a range outside which none can match the
   best split. It may be empty. They fill at least one vector. */
static inline void find_contenders(GainBound bound, const int64_t *sums, ptrdiff_t *first,
                                   ptrdiff_t *stop, int words) {
    ptrdiff_t low = 0, high = *stop - BOUND_LANES;
    while (low < high && in_none(may_win(bound, sums + low * words, words))) low += BOUND_LANES;
    if (low >= high) {
        *first = in_none(may_win(bound, sums + high * words, words)) ? *stop : high;
        return;
    }
    while (high > low && in_none(may_win(bound, sums + high * words, words))) high -= BOUND_LANES;
    *first = low;
    *stop = high + BOUND_LANES;
}

#undef wide
#undef times
#else
#define find_contenders(bound, sums, first, stop, words) ((void)0)
#endif
