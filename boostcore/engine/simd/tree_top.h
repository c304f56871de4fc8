/* Route a block of rows through one split of a tree top (see predict/tree_tops.pyx).
 *
 * A row is one signed byte in every plane, and its position in the tree top is one byte of
 * `Positions`, which stays in registers for a whole tree. Thresholds and positions arrive repeated
 * in the four bytes of a word, because broadcasting a word from memory costs only the load.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define BLOCK_ROWS 256
#define CHUNK_BYTES 16 /* the table of one byte shuffle */

/* Each SIMD level defines the operations on a `Vector` of bytes, and two measured costs in units of
 * one numeric split: STEP_COST for one step of a walk, and CHUNK_COST for one chunk of a set. */

#if defined(__AVX512BW__)
#include <immintrin.h>

#define STEP_COST 64
#define CHUNK_COST 1
typedef __m512i Vector;
typedef __mmask64 Mask;
#define load_vector(bytes) _mm512_loadu_si512(bytes)
#define store_vector(bytes, vector) _mm512_storeu_si512(bytes, vector)
#define repeat_word(word) _mm512_set1_epi32((int)(word))
#define is_above(vector, bound) _mm512_cmpgt_epi8_mask(vector, bound)
#define lacks_bit(vector, bit) _mm512_testn_epi8_mask(vector, bit)
#define move_masked(at, mask, source, target) \
    _mm512_mask_mov_epi8(at, _mm512_mask_cmpeq_epi8_mask(mask, at, source), target)

static inline Vector merge_lookup(Vector found, const uint8_t* chunk, Vector index) {
    const Vector table = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i*)chunk));
    return _mm512_or_si512(found, _mm512_shuffle_epi8(table, index));
}

#elif defined(__AVX2__)
#include <immintrin.h>

#define STEP_COST 56
#define CHUNK_COST 1
typedef __m256i Vector;
typedef __m256i Mask;
#define load_vector(bytes) _mm256_loadu_si256((const __m256i*)(bytes))
#define store_vector(bytes, vector) _mm256_storeu_si256((__m256i*)(bytes), vector)
#define repeat_word(word) _mm256_set1_epi32((int)(word))
#define is_above(vector, bound) _mm256_cmpgt_epi8(vector, bound)
#define lacks_bit(vector, bit) _mm256_cmpeq_epi8(_mm256_and_si256(vector, bit), repeat_word(0))
#define move_masked(at, mask, source, target) \
    _mm256_blendv_epi8(at, target, _mm256_and_si256(mask, _mm256_cmpeq_epi8(at, source)))

static inline Vector merge_lookup(Vector found, const uint8_t* chunk, Vector index) {
    const Vector table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)chunk));
    return _mm256_or_si256(found, _mm256_shuffle_epi8(table, index));
}

#else

/* A vector is one byte here. Compilers vectorise the loops for SSE2 and NEON, except the lookup. */
#define STEP_COST 24
#define CHUNK_COST 40
typedef int8_t Vector;
typedef int8_t Mask;
#define load_vector(bytes) (*(const int8_t*)(bytes))
#define store_vector(bytes, vector) (*(int8_t*)(bytes) = (vector))
#define repeat_word(word) ((int8_t)(word))
#define is_above(vector, bound) ((vector) > (bound))
#define lacks_bit(vector, bit) (((vector) & (bit)) == 0)
#define move_masked(at, mask, source, target) ((mask) & ((at) == (source)) ? (target) : (at))

static inline Vector merge_lookup(Vector found, const uint8_t* chunk, Vector index) {
    return (Vector)(found | (chunk[index & (CHUNK_BYTES - 1)] & -(index >= 0)));
}

#endif

/* Without this barrier GCC fails to vectorise the portable loop inside a plain loop over splits. */
#if defined(__GNUC__) && !defined(__AVX2__)
#define end_of_split() __asm__ volatile("" ::: "memory")
#else
#define end_of_split() ((void)0)
#endif

#define EACH_VECTOR(i) for (size_t i = 0; i < BLOCK_ROWS / sizeof(Vector); i++)

typedef struct {
    Vector vectors[BLOCK_ROWS / sizeof(Vector)];
} Positions;

static inline void start_positions(Positions* at) {
    EACH_VECTOR(i) at->vectors[i] = repeat_word(0);
}

static inline void store_positions(const Positions* at, uint8_t* bytes) {
    EACH_VECTOR(i) store_vector(bytes + i * sizeof(Vector), at->vectors[i]);
}

/* Move the rows at `source` whose byte in `plane` is above `threshold` to `target`. */
static inline void route_by_rank(
    Positions* at, const int8_t* plane, uint32_t threshold, uint32_t source, uint32_t target
) {
    const Vector bound = repeat_word(threshold);
    const Vector from = repeat_word(source), to = repeat_word(target);
    EACH_VECTOR(i) {
        const Mask goes_right = is_above(load_vector(plane + i * sizeof(Vector)), bound);
        at->vectors[i] = move_masked(at->vectors[i], goes_right, from, to);
    }
    end_of_split();
}

/* Move the rows at `source` whose category is not in the bit set to `target`. The first plane holds
 * a row's bit within its byte of the set. One plane per chunk of the set follows, with the place of
 * that byte in the chunk, or a negative number where it lies in another. */
static inline void route_by_set(
    Positions* at, const int8_t* planes, const uint8_t* set, uint32_t n_chunks, uint32_t source,
    uint32_t target
) {
    const Vector from = repeat_word(source), to = repeat_word(target);
    const int8_t* places = planes;
    Positions found;
    start_positions(&found);
    for (uint32_t chunk = 0; chunk < n_chunks; chunk++, set += CHUNK_BYTES) {
        places += BLOCK_ROWS;
        EACH_VECTOR(i) {
            const Vector place = load_vector(places + i * sizeof(Vector));
            found.vectors[i] = merge_lookup(found.vectors[i], set, place);
        }
    }
    EACH_VECTOR(i) {
        const Vector bit = load_vector(planes + i * sizeof(Vector));
        const Mask goes_right = lacks_bit(found.vectors[i], bit);
        at->vectors[i] = move_masked(at->vectors[i], goes_right, from, to);
    }
}
