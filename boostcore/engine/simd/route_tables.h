/* Routing many splits in one vector pass. Each row's slot looks its split up in tables, by byte
   shuffles over pages of 16 slots, and then picks its code from the few columns that are tested. */
#pragma once

#include "training.h"

#define MOST_TABLE_COLUMNS 64

/* A row moves if `code - low` is at most `span`. The tables are all 0 for a slot that is not split. */
typedef struct {
    uint8_t column[256], low[256], span[256];
    uint8_t step[256]; /* from the row's slot to its new one */
    const uint8_t *codes[MOST_TABLE_COLUMNS];
    int n_columns, first_page, stop_page;
} RouteTables;

#if VECTOR_BYTES == 64
#define TABLE_VECTORS 4
typedef __m512i byte_lanes;
#define bytewise(name) _mm512_##name##_epi8
#define load_bytes(source) _mm512_loadu_si512(source)
#define store_bytes(target, bytes) _mm512_storeu_si512(target, bytes)
#define load_page(table) _mm512_broadcast_i32x4(load_pair(table))
#define in_page(slots, first) \
    _mm512_cmplt_epu8_mask(bytewise(sub)(slots, first), bytewise(set1)(16))
#define look_up(found, page, slots, first) \
    _mm512_mask_shuffle_epi8(found, in_page(slots, first), page, bytewise(sub)(slots, first))
#define where_equal(found, first, second, bytes) \
    _mm512_mask_mov_epi8(found, _mm512_cmpeq_epi8_mask(first, second), bytes)
#define where_within(offset, span, bytes) \
    _mm512_maskz_mov_epi8(_mm512_cmple_epu8_mask(offset, span), bytes)
#elif VECTOR_BYTES == 32
#define TABLE_VECTORS 2
typedef __m256i byte_lanes;
#define bytewise(name) _mm256_##name##_epi8
#define load_bytes(source) _mm256_loadu_si256((const __m256i *)(source))
#define store_bytes(target, bytes) _mm256_storeu_si256((__m256i *)(target), bytes)
#define load_page(table) _mm256_broadcastsi128_si256(load_pair(table))
/* Outside the page, the sum has its highest bit set, for which a shuffle gives 0. */
#define look_up(found, page, slots, first) \
    _mm256_or_si256(found, bytewise(shuffle)(page, _mm256_adds_epu8(bytewise(sub)(slots, first), \
                                                                    bytewise(set1)(0x70))))
#define where_equal(found, first, second, bytes) \
    _mm256_or_si256(found, _mm256_and_si256(bytewise(cmpeq)(first, second), bytes))
#define where_within(offset, span, bytes) \
    _mm256_and_si256(bytewise(cmpeq)(_mm256_min_epu8(offset, span), offset), bytes)
#endif

/* Route `count` rows from `start` on, where `slots` points. */
static inline ptrdiff_t move_vectors_by_tables(uint8_t *slots, ptrdiff_t start, ptrdiff_t count,
                                               const RouteTables *tables) {
    ptrdiff_t row = 0;
#if VECTOR_BYTES >= 32
    for (; row + TABLE_VECTORS * VECTOR_BYTES <= count; row += TABLE_VECTORS * VECTOR_BYTES) {
        byte_lanes old[TABLE_VECTORS], column[TABLE_VECTORS], low[TABLE_VECTORS];
        byte_lanes span[TABLE_VECTORS], step[TABLE_VECTORS], code[TABLE_VECTORS];
        for (int i = 0; i < TABLE_VECTORS; i++) {
            old[i] = load_bytes(slots + row + i * VECTOR_BYTES);
            column[i] = low[i] = span[i] = step[i] = code[i] = bytewise(set1)(0);
        }
        for (int slot = 16 * tables->first_page; slot < 16 * tables->stop_page; slot += 16) {
            const byte_lanes first = bytewise(set1)((char)slot);
            for (int i = 0; i < TABLE_VECTORS; i++) {
                column[i] = look_up(column[i], load_page(tables->column + slot), old[i], first);
                low[i] = look_up(low[i], load_page(tables->low + slot), old[i], first);
                span[i] = look_up(span[i], load_page(tables->span + slot), old[i], first);
                step[i] = look_up(step[i], load_page(tables->step + slot), old[i], first);
            }
        }
        for (int number = 0; number < tables->n_columns; number++) {
            const uint8_t *codes = tables->codes[number] + start + row;
            for (int i = 0; i < TABLE_VECTORS; i++) {
                if (i * VECTOR_BYTES % 64 == 0) prefetch(codes + i * VECTOR_BYTES + 512);
                code[i] = where_equal(code[i], column[i], bytewise(set1)((char)number),
                                      load_bytes(codes + i * VECTOR_BYTES));
            }
        }
        for (int i = 0; i < TABLE_VECTORS; i++) {
            const byte_lanes moved = where_within(bytewise(sub)(code[i], low[i]), span[i], step[i]);
            store_bytes(slots + row + i * VECTOR_BYTES, bytewise(add)(old[i], moved));
        }
    }
#endif
    return row;
}
