/* Route a block of rows through one split of a crown (see tree_tops.pyx).
 *
 * A row is one signed byte in every plane, and its position in the crown is one byte of
 * `Positions`, which stays in registers for a whole tree. Thresholds and positions arrive repeated
 * in the four bytes of a word, because broadcasting a word from memory costs only the load.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define BLOCK_ROWS 256
#define CHUNK_BYTES 16 /* the table of one byte shuffle */

/* Each level defines the operations on a vector of `Lanes`, and two measured costs in units of one
 * numeric split: STEP_COST for one step of a walk, and CHUNK_COST for one chunk of a set. */

#if defined(__AVX512BW__)
#include <immintrin.h>

#define STEP_COST 64
#define CHUNK_COST 1
typedef __m512i Lanes;
typedef __mmask64 Choice;
#define load_lanes(bytes) _mm512_loadu_si512(bytes)
#define store_lanes(bytes, lanes) _mm512_storeu_si512(bytes, lanes)
#define repeat_word(word) _mm512_set1_epi32((int)(word))
#define is_above(lanes, bound) _mm512_cmpgt_epi8_mask(lanes, bound)
#define lacks_bit(lanes, bit) _mm512_testn_epi8_mask(lanes, bit)
#define move_chosen(at, choice, source, target) \
    _mm512_mask_mov_epi8(at, _mm512_mask_cmpeq_epi8_mask(choice, at, source), target)

static inline Lanes merge_lookup(Lanes found, const uint8_t* chunk, Lanes index) {
    const Lanes table = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i*)chunk));
    return _mm512_or_si512(found, _mm512_shuffle_epi8(table, index));
}

#elif defined(__AVX2__)
#include <immintrin.h>

#define STEP_COST 56
#define CHUNK_COST 1
typedef __m256i Lanes;
typedef __m256i Choice;
#define load_lanes(bytes) _mm256_loadu_si256((const __m256i*)(bytes))
#define store_lanes(bytes, lanes) _mm256_storeu_si256((__m256i*)(bytes), lanes)
#define repeat_word(word) _mm256_set1_epi32((int)(word))
#define is_above(lanes, bound) _mm256_cmpgt_epi8(lanes, bound)
#define lacks_bit(lanes, bit) _mm256_cmpeq_epi8(_mm256_and_si256(lanes, bit), repeat_word(0))
#define move_chosen(at, choice, source, target) \
    _mm256_blendv_epi8(at, target, _mm256_and_si256(choice, _mm256_cmpeq_epi8(at, source)))

static inline Lanes merge_lookup(Lanes found, const uint8_t* chunk, Lanes index) {
    const Lanes table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)chunk));
    return _mm256_or_si256(found, _mm256_shuffle_epi8(table, index));
}

#else

/* One byte at a time, in loops that compilers vectorise for SSE2 and NEON, the lookup apart. */
#define STEP_COST 24
#define CHUNK_COST 40
typedef int8_t Lanes;
typedef int8_t Choice;
#define load_lanes(bytes) (*(const int8_t*)(bytes))
#define store_lanes(bytes, lanes) (*(int8_t*)(bytes) = (lanes))
#define repeat_word(word) ((int8_t)(word))
#define is_above(lanes, bound) ((lanes) > (bound))
#define lacks_bit(lanes, bit) (((lanes) & (bit)) == 0)
#define move_chosen(at, choice, source, target) ((choice) & ((at) == (source)) ? (target) : (at))

static inline Lanes merge_lookup(Lanes found, const uint8_t* chunk, Lanes index) {
    return (Lanes)(found | (chunk[index & (CHUNK_BYTES - 1)] & -(index >= 0)));
}

#endif

/* Without this barrier GCC fails to vectorise the portable loop inside a plain loop over splits. */
#if defined(__GNUC__) && !defined(__AVX2__)
#define end_of_split() __asm__ volatile("" ::: "memory")
#else
#define end_of_split() ((void)0)
#endif

#define EACH_VECTOR(i) for (size_t i = 0; i < BLOCK_ROWS / sizeof(Lanes); i++)

typedef struct {
    Lanes vectors[BLOCK_ROWS / sizeof(Lanes)];
} Positions;

static inline void start_positions(Positions* at) {
    EACH_VECTOR(i) at->vectors[i] = repeat_word(0);
}

static inline void store_positions(const Positions* at, uint8_t* bytes) {
    EACH_VECTOR(i) store_lanes(bytes + i * sizeof(Lanes), at->vectors[i]);
}

/* Move the rows at `source` whose byte in `plane` is above `threshold` to `target`. */
static inline void route_by_rank(
    Positions* at, const int8_t* plane, uint32_t threshold, uint32_t source, uint32_t target
) {
    const Lanes bound = repeat_word(threshold);
    const Lanes from = repeat_word(source), to = repeat_word(target);
    EACH_VECTOR(i) {
        const Choice goes_right = is_above(load_lanes(plane + i * sizeof(Lanes)), bound);
        at->vectors[i] = move_chosen(at->vectors[i], goes_right, from, to);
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
    const Lanes from = repeat_word(source), to = repeat_word(target);
    const int8_t* places = planes;
    Positions found;
    start_positions(&found);
    for (uint32_t chunk = 0; chunk < n_chunks; chunk++, set += CHUNK_BYTES) {
        places += BLOCK_ROWS;
        EACH_VECTOR(i) {
            const Lanes place = load_lanes(places + i * sizeof(Lanes));
            found.vectors[i] = merge_lookup(found.vectors[i], set, place);
        }
    }
    EACH_VECTOR(i) {
        const Lanes bit = load_lanes(planes + i * sizeof(Lanes));
        const Choice goes_right = lacks_bit(found.vectors[i], bit);
        at->vectors[i] = move_chosen(at->vectors[i], goes_right, from, to);
    }
}
