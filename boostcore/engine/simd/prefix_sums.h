/* Prefix sums of a histogram whose bins have one word or two. */
#pragma once

#include "training.h"

#if VECTOR_BYTES == 64
typedef __m512i word_lanes;
#define no_words() _mm512_setzero_si512()
#define load_words(source) _mm512_loadu_si512(source)
#define store_words(target, words) _mm512_storeu_si512(target, words)
#define wordwise(name) _mm512_##name##_epi64

static inline word_lanes sum_within(word_lanes run, int words) {
    if (words == 1) run = _mm512_add_epi64(run, _mm512_alignr_epi64(run, no_words(), 7));
    run = _mm512_add_epi64(run, _mm512_alignr_epi64(run, no_words(), 6));
    return _mm512_add_epi64(run, _mm512_alignr_epi64(run, no_words(), 4));
}

static inline word_lanes spread_last(word_lanes run, int words) {
    return words == 1 ? _mm512_permutexvar_epi64(_mm512_set1_epi64(7), run)
                      : _mm512_shuffle_i64x2(run, run, 0xff);
}
#elif VECTOR_BYTES == 32
typedef __m256i word_lanes;
#define no_words() _mm256_setzero_si256()
#define load_words(source) _mm256_loadu_si256((const __m256i *)(source))
#define store_words(target, words) _mm256_storeu_si256((__m256i *)(target), words)
#define wordwise(name) _mm256_##name##_epi64

static inline word_lanes sum_within(word_lanes run, int words) {
    if (words == 1) run = _mm256_add_epi64(run, _mm256_slli_si256(run, 8));
    const word_lanes last = words == 1 ? _mm256_unpackhi_epi64(run, run) : run;
    return _mm256_add_epi64(run, _mm256_permute2x128_si256(last, last, 0x08));
}

static inline word_lanes spread_last(word_lanes run, int words) {
    return words == 1 ? _mm256_permute4x64_epi64(run, 0xff)
                      : _mm256_permute2x128_si256(run, run, 0x11);
}
#endif

#define VECTOR_WORDS (VECTOR_BYTES / 8)

/* Write the prefix sums of `count` words. */
static inline ptrdiff_t prefix_sum_vectors(int64_t *cumulative, const int64_t *sums,
                                           ptrdiff_t count, int words) {
    ptrdiff_t done = 0;
#if VECTOR_BYTES >= 32
    for (word_lanes before = no_words(); done + VECTOR_WORDS <= count; done += VECTOR_WORDS) {
        const word_lanes run = sum_within(load_words(sums + done), words);
        store_words(cumulative + done, wordwise(add)(run, before));
        before = wordwise(add)(before, spread_last(run, words));
    }
#endif
    return done;
}

/* Do the same, write the parent's less these to `sibling`, and clear `sums`, all in one loop.
   Meanwhile it fetches the stored sums that lie `ahead` words further on. */
static inline ptrdiff_t divide_vectors(int64_t *cumulative, int64_t *sibling, const int64_t *parent,
                                       int64_t *sums, ptrdiff_t count, int words, ptrdiff_t ahead) {
    ptrdiff_t done = 0;
#if VECTOR_BYTES >= 32
    for (word_lanes before = no_words(); done + VECTOR_WORDS <= count; done += VECTOR_WORDS) {
        const word_lanes run = sum_within(load_words(sums + done), words);
        const word_lanes own = wordwise(add)(run, before);
        prefetch(parent + ahead + done);
        prefetch(cumulative + ahead + done);
        store_words(sibling + done, wordwise(sub)(load_words(parent + done), own));
        store_words(cumulative + done, own);
        store_words(sums + done, no_words());
        before = wordwise(add)(before, spread_last(run, words));
    }
#endif
    return done;
}
