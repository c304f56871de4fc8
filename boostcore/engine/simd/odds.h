/* Sums in eight lanes of float32, which compilers do not keep in one vector on their own. */
#pragma once

#include <stddef.h>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

/* Multiply `width` odds, a multiple of 8, by `scale` and by their multipliers. None falls below
   `least` unless it was there already. `sums` gets the total of the products, their total when
   each is multiplied by its factor, and the total of their squares. It has room for four. */
static inline void multiply_odds(float *odds, const float *multipliers, const float *factors,
                                 ptrdiff_t width, float scale, float least, float *sums) {
#if defined(__AVX2__)
    __m256 totals = _mm256_setzero_ps(), mixtures = totals, squares = totals;
    for (ptrdiff_t first = 0; first < width; first += 8) {
        __m256 before = _mm256_loadu_ps(odds + first);
        __m256 after = _mm256_mul_ps(_mm256_mul_ps(before, _mm256_set1_ps(scale)),
                                     _mm256_loadu_ps(multipliers + first));
        after = _mm256_max_ps(after, _mm256_min_ps(before, _mm256_set1_ps(least)));
        _mm256_storeu_ps(odds + first, after);
        totals = _mm256_add_ps(totals, after);
        mixtures = _mm256_add_ps(mixtures, _mm256_mul_ps(after, _mm256_loadu_ps(factors + first)));
        squares = _mm256_add_ps(squares, _mm256_mul_ps(after, after));
    }
    __m256 fours =
        _mm256_hadd_ps(_mm256_hadd_ps(totals, mixtures), _mm256_hadd_ps(squares, squares));
    _mm_storeu_ps(sums, _mm_add_ps(_mm256_castps256_ps128(fours), _mm256_extractf128_ps(fours, 1)));
#else
    float lanes[3][8] = {{0}};
    for (ptrdiff_t first = 0; first < width; first += 8)
        for (int lane = 0; lane < 8; lane++) {
            float before = odds[first + lane], lowest = before < least ? before : least;
            float after = before * scale * multipliers[first + lane];
            odds[first + lane] = after = after > lowest ? after : lowest;
            lanes[0][lane] += after;
            lanes[1][lane] += after * factors[first + lane];
            lanes[2][lane] += after * after;
        }
    for (int kind = 0; kind < 3; kind++) {
        const float *own = lanes[kind];
        sums[kind] = ((own[0] + own[1]) + (own[2] + own[3]))
                     + ((own[4] + own[5]) + (own[6] + own[7]));
    }
#endif
}
