/* `append_filtered` of shap/states.pxd for 8 states at a time, by AVX-512's compress. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __AVX512F__
#include <immintrin.h>
#define HAS_STATE_VECTORS 1

/* Write the states that have a row in both filters, each flipped by its mask, and count them. Up to
 * 7 more words of each array are read and written. */
static inline ptrdiff_t keep_state_vectors(
    uint64_t* kept_rows, uint64_t* kept_tags, const uint64_t* rows, const uint64_t* tags,
    ptrdiff_t count, const uint64_t* first, uint64_t first_flip, const uint64_t* second,
    uint64_t second_flip, uint64_t bit) {
    ptrdiff_t kept = 0;
    for (ptrdiff_t i = 0; i < count; i += 8) {
        __m512i one =
            _mm512_xor_si512(_mm512_loadu_si512(first + i), _mm512_set1_epi64(first_flip));
        __m512i other =
            _mm512_xor_si512(_mm512_loadu_si512(second + i), _mm512_set1_epi64(second_flip));
        __m512i own = _mm512_and_si512(_mm512_loadu_si512(rows + i), _mm512_and_si512(one, other));
        __m512i tag = _mm512_or_si512(_mm512_loadu_si512(tags + i), _mm512_set1_epi64(bit));
        __mmask8 found = _mm512_test_epi64_mask(own, own);
        /* Merging spares some processors the false dependency of the zeroing form. */
        _mm512_storeu_si512(kept_rows + kept, _mm512_mask_compress_epi64(own, found, own));
        _mm512_storeu_si512(kept_tags + kept, _mm512_mask_compress_epi64(tag, found, tag));
        kept += _mm_popcnt_u32(found);
    }
    return kept;
}
#else
#define HAS_STATE_VECTORS 0
#define keep_state_vectors(...) 0
#endif
