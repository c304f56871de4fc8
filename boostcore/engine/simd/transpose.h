/* Turning sixteen columns of bytes into rows of sixteen bytes. */
#pragma once

#include "training.h"

#if VECTOR_BYTES == 64
typedef __m512i column_bytes;
#define load_column(source) _mm512_loadu_si512(source)
#define store_rows(target, rows) _mm512_storeu_si512(target, rows)
#define weave(half, bits) _mm512_unpack##half##_epi##bits
#elif VECTOR_BYTES == 32
typedef __m256i column_bytes;
#define load_column(source) _mm256_loadu_si256((const __m256i *)(source))
#define store_rows(target, rows) _mm256_storeu_si256((__m256i *)(target), rows)
#define weave(half, bits) _mm256_unpack##half##_epi##bits
#endif

/* Where a row's bytes are in the result, since vectors are woven within lanes of sixteen bytes. */
static inline size_t transposed_place(size_t row) {
    const size_t within = row % VECTOR_BYTES;
    return (row - within) * 16 + within % 16 * VECTOR_BYTES + within / 16 * 16;
}

/* Write the `VECTOR_BYTES` rows from `row` on. */
static inline void transpose_vectors(uint8_t *rows, const uint8_t *const *columns, ptrdiff_t row) {
#if VECTOR_BYTES >= 32
    static const int order[16] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    column_bytes first[16], second[16];
    for (int i = 0; i < 16; i++) first[i] = load_column(columns[i] + row);
#define weave_all(target, source, bits) \
    for (int i = 0; i < 8; i++) { \
        target[i] = weave(lo, bits)(source[2 * i], source[2 * i + 1]); \
        target[i + 8] = weave(hi, bits)(source[2 * i], source[2 * i + 1]); \
    }
    weave_all(second, first, 8)
    weave_all(first, second, 16)
    weave_all(second, first, 32)
    weave_all(first, second, 64)
    for (int i = 0; i < 16; i++) store_rows(rows + order[i] * VECTOR_BYTES, first[i]);
#else
    for (int i = 0; i < VECTOR_BYTES; i++)
        for (int column = 0; column < 16; column++) rows[16 * i + column] = columns[column][row + i];
#endif
}
