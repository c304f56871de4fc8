/* Operations on bitmaps, which hold one bit for each row of a block (see predict/tree_tops.pyx).
 *
 * A bitmap is one cache line. Row r is bit r / 64 of byte r % 64. In that order, eight bitmaps turn
 * into a byte for each row by shifts and masks alone, and no byte has to cross a vector.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define BITMAP_BYTES 64
#define BLOCK_ROWS (8 * BITMAP_BYTES)
#define CHUNK_BYTES 16 /* the table of one byte shuffle */

/* Each SIMD level defines the operations on a `Vector` of bits, and two measured costs in units of
 * one numeric split: STEP_COST for one step of a walk, and CHUNK_COST for one chunk of a set. */

#if defined(__AVX512BW__)
#include <immintrin.h>

#define STEP_COST 256
#define CHUNK_COST 2
typedef __m512i Vector;
#define load_vector(bytes) _mm512_loadu_si512(bytes)
#define store_vector(bytes, vector) _mm512_storeu_si512(bytes, vector)
#define repeat_byte(byte) _mm512_set1_epi8((char)(byte))
#define both(first, second) _mm512_and_si512(first, second)
#define either(first, second) _mm512_or_si512(first, second)
#define differ(first, second) _mm512_xor_si512(first, second)
#define shift_up(vector, bits) _mm512_slli_epi64(vector, bits)
#define shift_down(vector, bits) _mm512_srli_epi64(vector, bits)
#define flag_zeros(vector, flag) _mm512_maskz_mov_epi8(_mm512_testn_epi8_mask(vector, vector), flag)

static inline Vector look_up_bytes(const uint8_t* chunk, Vector places) {
    const Vector table = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i*)chunk));
    return _mm512_shuffle_epi8(table, places);
}

#elif defined(__AVX2__)
#include <immintrin.h>

#define STEP_COST 192
#define CHUNK_COST 2
typedef __m256i Vector;
#define load_vector(bytes) _mm256_loadu_si256((const __m256i*)(bytes))
#define store_vector(bytes, vector) _mm256_storeu_si256((__m256i*)(bytes), vector)
#define repeat_byte(byte) _mm256_set1_epi8((char)(byte))
#define both(first, second) _mm256_and_si256(first, second)
#define either(first, second) _mm256_or_si256(first, second)
#define differ(first, second) _mm256_xor_si256(first, second)
#define shift_up(vector, bits) _mm256_slli_epi64(vector, bits)
#define shift_down(vector, bits) _mm256_srli_epi64(vector, bits)
#define flag_zeros(vector, flag) both(_mm256_cmpeq_epi8(vector, repeat_byte(0)), flag)

static inline Vector look_up_bytes(const uint8_t* chunk, Vector places) {
    const Vector table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)chunk));
    return _mm256_shuffle_epi8(table, places);
}

#else

/* A vector is one word here. Compilers join words for SSE2 and NEON, except in the lookup. */
#define STEP_COST 96
#define CHUNK_COST 64
typedef uint64_t Vector;
#define repeat_byte(byte) ((uint8_t)(byte) * UINT64_C(0x0101010101010101))
#define both(first, second) ((first) & (second))
#define either(first, second) ((first) | (second))
#define differ(first, second) ((first) ^ (second))
#define shift_up(vector, bits) ((vector) << (bits))
#define shift_down(vector, bits) ((vector) >> (bits))

static inline Vector load_vector(const void* bytes) {
    Vector vector;
    memcpy(&vector, bytes, sizeof vector);
    return vector;
}

static inline void store_vector(void* bytes, Vector vector) {
    memcpy(bytes, &vector, sizeof vector);
}

/* No byte of `vector` has more than one bit, so adding 127 never carries into the next. */
static inline Vector flag_zeros(Vector vector, Vector flag) {
    return flag & ~((((vector + repeat_byte(127)) >> 7) & repeat_byte(1)) * 255);
}

static inline Vector look_up_bytes(const uint8_t* chunk, Vector places) {
    Vector found = 0;
    for (int shift = 0; shift < 64; shift += 8) {
        const int8_t place = (int8_t)(places >> shift);
        found |= (Vector)(chunk[place & (CHUNK_BYTES - 1)] & -(place >= 0)) << shift;
    }
    return found;
}

#endif

#define EACH_VECTOR(i) for (size_t i = 0; i < BITMAP_BYTES / sizeof(Vector); i++)

typedef struct {
    Vector vectors[BITMAP_BYTES / sizeof(Vector)];
} Bitmap;

static inline Bitmap load_bitmap(const uint8_t* bytes) {
    Bitmap bitmap;
    EACH_VECTOR(i) bitmap.vectors[i] = load_vector(bytes + i * sizeof(Vector));
    return bitmap;
}

static inline void store_bitmap(uint8_t* bytes, Bitmap bitmap) {
    EACH_VECTOR(i) store_vector(bytes + i * sizeof(Vector), bitmap.vectors[i]);
}

static inline Bitmap fill_bitmap(uint8_t byte) {
    Bitmap bitmap;
    EACH_VECTOR(i) bitmap.vectors[i] = repeat_byte(byte);
    return bitmap;
}

#define COMBINE_BITMAPS(name, operation)                                                    \
    static inline Bitmap name(Bitmap first, Bitmap second) {                                \
        EACH_VECTOR(i) first.vectors[i] = operation(first.vectors[i], second.vectors[i]);   \
        return first;                                                                       \
    }
COMBINE_BITMAPS(in_both, both)
COMBINE_BITMAPS(in_either, either)
COMBINE_BITMAPS(in_one, differ)

/* Exchange the bits of `low` at `mask << distance` with those of `high` at `mask`. */
#define SWAP_BITS(low, high, distance, mask)                                                \
    {                                                                                       \
        const Vector swapped = both(differ(shift_down(low, distance), high), repeat_byte(mask)); \
        high = differ(high, swapped);                                                       \
        low = differ(low, shift_up(swapped, distance));                                     \
    }

/* In each place of eight runs of bytes, move bit i of run k to bit k of run i. */
static inline void transpose_bits(const uint8_t* source, uint8_t* target) {
    EACH_VECTOR(i) {
        const size_t at = i * sizeof(Vector);
        Vector part[8];
        for (int b = 0; b < 8; b++) part[b] = load_vector(source + b * BITMAP_BYTES + at);
        for (int b = 0; b < 4; b++) SWAP_BITS(part[b], part[b + 4], 4, 0x0F)
        for (int b = 0; b < 4; b++) SWAP_BITS(part[b + (b & 2)], part[b + (b & 2) + 2], 2, 0x33)
        for (int b = 0; b < 4; b++) SWAP_BITS(part[2 * b], part[2 * b + 1], 1, 0x55)
        for (int b = 0; b < 8; b++) store_vector(target + b * BITMAP_BYTES + at, part[b]);
    }
}

/* Convert between a byte for each row and eight bitmaps, of which number b has the bytes' bit b. */
#define join_digits(digits, bytes) transpose_bits((const uint8_t*)(digits), bytes)
#define split_digits(bytes, digits) transpose_bits(bytes, (uint8_t*)(digits))

/* Return those of the first `count` rows whose category is not in a bit set. The first plane holds
 * a row's bit within its byte of the set. One plane per chunk of the set follows, with the place of
 * that byte in the chunk, or a negative number where it lies in another. */
static inline Bitmap outside_set(
    const uint8_t* planes, const uint8_t* set, uint32_t n_chunks, size_t count
) {
    Bitmap outside = fill_bitmap(0);
    for (size_t bit = 0; bit * BITMAP_BYTES < count; bit++, planes += BITMAP_BYTES) {
        Bitmap found = fill_bitmap(0);
        for (size_t chunk = 0; chunk < n_chunks; chunk++) {
            Bitmap bytes = load_bitmap(planes + (chunk + 1) * BLOCK_ROWS);
            EACH_VECTOR(i)
                bytes.vectors[i] = look_up_bytes(set + chunk * CHUNK_BYTES, bytes.vectors[i]);
            found = in_either(found, bytes);
        }
        found = in_both(found, load_bitmap(planes));
        EACH_VECTOR(i) found.vectors[i] = flag_zeros(found.vectors[i], repeat_byte(1 << bit));
        outside = in_either(outside, found);
    }
    return outside;
}
