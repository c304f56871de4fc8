/* The steps of training that compilers do not vectorise on their own. A function with "vectors" in
   its name handles whole vectors only, and returns how far it got; its caller does the rest. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__SSE2__) || defined(_M_X64)
#include <immintrin.h>
#define HAS_SSE2 1
#endif

#if defined(__AVX512BW__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if defined(__GNUC__)
#define prefetch(address) __builtin_prefetch(address)
#elif defined(HAS_SSE2)
#define prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define prefetch(address) ((void)(address))
#endif

/* Two 64-bit words that move and add as one. */
#if defined(HAS_SSE2)
typedef __m128i word_pair;
#define load_pair(source) _mm_loadu_si128((const __m128i *)(source))
#define store_pair(target, pair) _mm_storeu_si128((__m128i *)(target), pair)
#define add_pairs(first, second) _mm_add_epi64(first, second)
#else
typedef struct { uint64_t words[2]; } word_pair;
static inline word_pair load_pair(const void *source) {
    word_pair pair;
    memcpy(&pair, source, sizeof pair);
    return pair;
}
static inline void store_pair(void *target, word_pair pair) { memcpy(target, &pair, sizeof pair); }
static inline word_pair add_pairs(word_pair first, word_pair second) {
    first.words[0] += second.words[0];
    first.words[1] += second.words[1];
    return first;
}
#endif

/* Add two runs of words. For a few dozen words, a compiler's own loop spends more on its checks for
   overlap and on its tail than on the additions. `target` may be an input. */
static inline void add_words(int64_t *target, const int64_t *first, const int64_t *second,
                             ptrdiff_t count) {
    ptrdiff_t done = 0;
#if VECTOR_BYTES == 64
    for (; done + 8 <= count; done += 8)
        _mm512_storeu_si512(target + done, _mm512_add_epi64(_mm512_loadu_si512(first + done),
                                                            _mm512_loadu_si512(second + done)));
#endif
#if VECTOR_BYTES >= 32
    for (; done + 4 <= count; done += 4)
        _mm256_storeu_si256((__m256i *)(target + done),
                            _mm256_add_epi64(_mm256_loadu_si256((const __m256i *)(first + done)),
                                             _mm256_loadu_si256((const __m256i *)(second + done))));
#endif
    for (; done + 2 <= count; done += 2)
        store_pair(target + done, add_pairs(load_pair(first + done), load_pair(second + done)));
    if (done < count) target[done] = (int64_t)((uint64_t)first[done] + (uint64_t)second[done]);
}

/* A correctly rounded conversion. AVX2 has no instruction for it, so there the two halves become
   the mantissas of two doubles, whose sum rounds once. */
static inline double word_to_double(int64_t word) {
#if VECTOR_BYTES == 32
    const uint64_t high_bits = ((uint64_t)word >> 32) ^ 0x4530000080000000u;
    const uint64_t low_bits = ((uint64_t)word & 0xffffffffu) | 0x4330000000000000u;
    double high, low;
    memcpy(&high, &high_bits, 8);
    memcpy(&low, &low_bits, 8);
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
    return (double)word;
#endif
}

/* The reverse conversion, towards zero, for a value below 2**62. On AVX2, adding a large constant
   leaves each half in the mantissa of a double. */
static inline int64_t double_to_word(double value) {
#if VECTOR_BYTES == 32
    const double whole = trunc(value), high = whole + 0x1.8p84;
    const double low = (whole - (high - 0x1.8p84)) + 0x1.8p52;
    uint64_t high_bits, low_bits;
    memcpy(&high_bits, &high, 8);
    memcpy(&low_bits, &low, 8);
    return (int64_t)((high_bits << 32) + (low_bits - 0x4338000000000000u));
#else
    return (int64_t)value;
#endif
}

#if VECTOR_BYTES == 32
/* For each code, the byte of a 256-bit set that holds the code's bit. */
static inline __m256i bytes_of_set(const uint8_t *set, __m256i code) {
    const __m256i low = _mm256_broadcastsi128_si256(load_pair(set));
    const __m256i high = _mm256_broadcastsi128_si256(load_pair(set + 16));
    const __m256i byte = _mm256_and_si256(_mm256_srli_epi16(code, 3), _mm256_set1_epi8(15));
    return _mm256_blendv_epi8(_mm256_shuffle_epi8(low, byte), _mm256_shuffle_epi8(high, byte), code);
}

static inline void move_members(uint8_t *slots, __m256i word, __m256i code, uint8_t slot,
                                uint8_t target) {
    const __m256i bits = _mm256_set1_epi64x((long long)0x8040201008040201u);
    const __m256i bit = _mm256_shuffle_epi8(bits, _mm256_and_si256(code, _mm256_set1_epi8(7)));
    const __m256i old = _mm256_loadu_si256((const __m256i *)slots);
    const __m256i moves = _mm256_and_si256(_mm256_cmpeq_epi8(old, _mm256_set1_epi8((char)slot)),
                                           _mm256_cmpeq_epi8(_mm256_and_si256(word, bit), bit));
    _mm256_storeu_si256((__m256i *)slots,
                        _mm256_blendv_epi8(old, _mm256_set1_epi8((char)target), moves));
}
#endif

/* Where a row is in `slot` and its code is in the 256-bit `set`, move it to the slot `target`. */
static inline ptrdiff_t move_vectors_in_set(uint8_t *slots, const uint8_t *codes, ptrdiff_t count,
                                            const uint8_t *set, uint8_t slot, uint8_t target) {
    ptrdiff_t row = 0;
#if VECTOR_BYTES == 64
    const __m512i low = _mm512_broadcast_i32x4(load_pair(set));
    const __m512i high = _mm512_broadcast_i32x4(load_pair(set + 16));
    const __m512i bits = _mm512_set1_epi64((long long)0x8040201008040201u);
    for (; row + 64 <= count; row += 64) {
        const __m512i code = _mm512_loadu_si512(codes + row), old = _mm512_loadu_si512(slots + row);
        const __m512i byte = _mm512_and_si512(_mm512_srli_epi16(code, 3), _mm512_set1_epi8(15));
        const __m512i word = _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(low, byte),
                                                      _mm512_movepi8_mask(code), high, byte);
        const __m512i bit = _mm512_shuffle_epi8(bits, _mm512_and_si512(code, _mm512_set1_epi8(7)));
        const __mmask64 here = _mm512_cmpeq_epi8_mask(old, _mm512_set1_epi8((char)slot));
        const __mmask64 moves = _mm512_mask_test_epi8_mask(here, word, bit);
        _mm512_storeu_si512(slots + row, _mm512_mask_set1_epi8(old, moves, (char)target));
    }
#elif VECTOR_BYTES == 32
    const word_pair halves[2] = {load_pair(set), load_pair(set + 16)}; /* which no store can touch */
    for (; row + 32 <= count; row += 32) {
        const __m256i code = _mm256_loadu_si256((const __m256i *)(codes + row));
        move_members(slots + row, bytes_of_set((const uint8_t *)halves, code), code, slot, target);
    }
#endif
    return row;
}

/* The same for two-byte codes and a set of `set_size` bytes, which is looked up a page at a time:
   1024 codes on AVX-512, and 256 on AVX2. It may read 128 bytes past the set's end. */
static inline ptrdiff_t move_vectors_in_large_set(uint8_t *slots, const uint16_t *codes,
                                                  ptrdiff_t count, const uint8_t *set,
                                                  ptrdiff_t set_size, uint8_t slot, uint8_t target) {
    ptrdiff_t row = 0;
#if VECTOR_BYTES == 64
    const __m512i one = _mm512_set1_epi16(1);
    for (; row + 32 <= count; row += 32) {
        const __m512i code = _mm512_loadu_si512(codes + row), place = _mm512_srli_epi16(code, 4);
        const __m256i old = _mm256_loadu_si256((const __m256i *)(slots + row));
        __m512i word = _mm512_setzero_si512(), first = word;
        for (ptrdiff_t byte = 0; byte < set_size; byte += 128) {
            const __m512i found = _mm512_permutex2var_epi16(_mm512_loadu_si512(set + byte), place,
                                                            _mm512_loadu_si512(set + byte + 64));
            word = _mm512_mask_mov_epi16(word, _mm512_cmpge_epu16_mask(place, first), found);
            first = _mm512_add_epi16(first, _mm512_set1_epi16(64));
        }
        word = _mm512_srlv_epi16(word, _mm512_and_si512(code, _mm512_set1_epi16(15)));
        const __mmask32 here = _mm256_cmpeq_epi8_mask(old, _mm256_set1_epi8((char)slot));
        const __mmask32 moves = _mm512_mask_test_epi16_mask(here, word, one);
        _mm256_storeu_si256((__m256i *)(slots + row), _mm256_mask_set1_epi8(old, moves, (char)target));
    }
#elif VECTOR_BYTES == 32
    const __m256i low_first = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15));
    for (; row + 32 <= count; row += 32) {
        const __m256i *pairs = (const __m256i *)(codes + row);
        const __m256i first = _mm256_shuffle_epi8(_mm256_loadu_si256(pairs), low_first);
        const __m256i second = _mm256_shuffle_epi8(_mm256_loadu_si256(pairs + 1), low_first);
        const __m256i code = _mm256_permute4x64_epi64(_mm256_unpacklo_epi64(first, second), 0xd8);
        __m256i page = _mm256_permute4x64_epi64(_mm256_unpackhi_epi64(first, second), 0xd8);
        __m256i word = _mm256_setzero_si256();
        for (ptrdiff_t byte = 0; byte < set_size; byte += 32) {
            const __m256i here = _mm256_cmpeq_epi8(page, _mm256_setzero_si256());
            word = _mm256_or_si256(word, _mm256_and_si256(here, bytes_of_set(set + byte, code)));
            page = _mm256_sub_epi8(page, _mm256_set1_epi8(1));
        }
        move_members(slots + row, word, code, slot, target);
    }
#endif
    return row;
}

#if VECTOR_BYTES == 32
/* The positions of the set bits of a byte, one to a 32-bit lane. */
static inline __m256i positions_of_bits(unsigned mask) {
    const __m128i one_per_byte = _mm_cvtsi64_si128((long long)_pext_u64(
        0x0706050403020100u, _pdep_u64(mask, 0x0101010101010101u) * 0xff));
    return _mm256_cvtepu8_epi32(one_per_byte);
}
/* Each module has its own table, which it must fill by calling `prepare_kernels` on import. */
static __m256i position_table[256];
static inline void prepare_kernels(void) {
    for (unsigned mask = 0; mask < 256; mask++) position_table[mask] = positions_of_bits(mask);
}
#else
#define prepare_kernels() ((void)0)
#endif

/* Move the keys that do not exceed `bound` to the front, and count them in `*kept`. */
static inline ptrdiff_t keep_vectors_up_to(int64_t *keys, ptrdiff_t count, int64_t bound,
                                           ptrdiff_t *kept) {
    ptrdiff_t done = 0, end = 0;
#if VECTOR_BYTES == 64
    for (; done + 8 <= count; done += 8) {
        const __m512i key = _mm512_loadu_si512(keys + done);
        const __mmask8 keeps = _mm512_cmple_epi64_mask(key, _mm512_set1_epi64(bound));
        _mm512_storeu_si512(keys + end, _mm512_maskz_compress_epi64(keeps, key));
        end += _mm_popcnt_u32(keeps);
    }
#elif VECTOR_BYTES == 32
    for (; done + 4 <= count; done += 4) {
        const __m256i key = _mm256_loadu_si256((const __m256i *)(keys + done));
        const __m256i above = _mm256_cmpgt_epi64(key, _mm256_set1_epi64x(bound));
        const unsigned halves = (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(above)) ^ 0xff;
        _mm256_storeu_si256((__m256i *)(keys + end),
                            _mm256_permutevar8x32_epi32(key, position_table[halves]));
        end += _mm_popcnt_u32(halves) / 2;
    }
#endif
    *kept = end;
    return done;
}

/* Append `index << 24 | row` to `*list` for each row whose index is below `limit`, with rows
   numbered from `first_row`. It never writes more entries than it has read rows. */
static inline ptrdiff_t list_vectors(const uint8_t *indices, ptrdiff_t count, uint32_t first_row,
                                     uint32_t limit, uint32_t **list) {
    ptrdiff_t row = 0;
    uint32_t *end = *list;
#if VECTOR_BYTES == 64
    __m512i rows = _mm512_add_epi32(_mm512_set1_epi32((int)first_row), _mm512_setr_epi32(
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    for (; row + 16 <= count; row += 16) {
        const __m512i index = _mm512_cvtepu8_epi32(load_pair(indices + row));
        const __mmask16 listed = _mm512_cmplt_epu32_mask(index, _mm512_set1_epi32((int)limit));
        const __m512i entry = _mm512_or_si512(_mm512_slli_epi32(index, 24), rows);
        _mm512_storeu_si512(end, _mm512_maskz_compress_epi32(listed, entry));
        end += _mm_popcnt_u32(listed);
        rows = _mm512_add_epi32(rows, _mm512_set1_epi32(16));
    }
#elif VECTOR_BYTES == 32
    __m256i rows = _mm256_add_epi32(_mm256_set1_epi32((int)first_row),
                                    _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    for (; row + 8 <= count; row += 8) {
        const __m256i index = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(indices + row)));
        const __m256i below = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)limit), index);
        const unsigned listed = (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(below));
        const __m256i entry = _mm256_or_si256(_mm256_slli_epi32(index, 24), rows);
        _mm256_storeu_si256((__m256i *)end,
                            _mm256_permutevar8x32_epi32(entry, position_table[listed]));
        end += _mm_popcnt_u32(listed);
        rows = _mm256_add_epi32(rows, _mm256_set1_epi32(8));
    }
#endif
    *list = end;
    return row;
}

/* Append to `*list` the number of each group of 16 rows that has an index below `limit`. */
static inline ptrdiff_t list_busy_vectors(const uint8_t *indices, ptrdiff_t count, uint8_t limit,
                                          uint32_t **list) {
    ptrdiff_t row = 0;
#if VECTOR_BYTES == 64
    uint32_t *end = *list;
    __m512i groups = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    uint64_t listed[128];
    const ptrdiff_t blocks = count / 256 < 32 ? count / 256 : 32;
    for (ptrdiff_t i = 0; i < 4 * blocks; i++)
        listed[i] = _mm512_cmplt_epu8_mask(_mm512_loadu_si512(indices + 64 * i),
                                           _mm512_set1_epi8((char)limit));
    for (; row < 256 * blocks; row += 256) {
        const __m256i bits = _mm256_loadu_si256((const __m256i *)(listed + row / 64));
        const __mmask16 busy = _mm256_test_epi16_mask(bits, bits);
        _mm512_storeu_si512(end, _mm512_maskz_compress_epi32(busy, groups));
        end += _mm_popcnt_u32(busy);
        groups = _mm512_add_epi32(groups, _mm512_set1_epi32(16));
    }
    *list = end;
#elif defined(HAS_SSE2)
    uint32_t *end = *list;
    for (; row + 16 <= count; row += 16) {
        const word_pair index = load_pair(indices + row);
        const word_pair raised = _mm_max_epu8(index, _mm_set1_epi8((char)limit));
        *end = (uint32_t)(row / 16);
        end += _mm_movemask_epi8(_mm_cmpeq_epi8(raised, index)) != 0xffff;
    }
    *list = end;
#endif
    return row;
}

/* Which entries of one side follow a change of value on the other. The carries of an addition take
   each of the other side's change bits on to this side's next entry, or out into `*pending`. */
static inline unsigned carry_changes(unsigned changes, unsigned side, int lanes, uint32_t *pending) {
    const unsigned others = side ^ ((1u << lanes) - 1), sum = (changes & others) + others + *pending;
    *pending = sum >> lanes;
    return sum & side;
}

/* Append each sorted entry to `ends[side]`, with its lowest bit set if any entry since that side's
   last had it. It never writes further past an end's start than it has read entries. */
static inline ptrdiff_t partition_vectors(const uint32_t *entries, const uint8_t *sides,
                                          ptrdiff_t count, uint32_t **ends, uint32_t *changed) {
    ptrdiff_t done = 0;
    uint32_t *first = ends[0], *second = ends[1], pending[2] = {changed[0], changed[1]};
#if VECTOR_BYTES == 64
    const __m512i one = _mm512_set1_epi32(1);
    for (; done + 16 <= count; done += 16) {
        __m512i entry = _mm512_loadu_si512(entries + done);
        const unsigned side = (unsigned)_mm_movemask_epi8(_mm_slli_epi16(load_pair(sides + done), 7));
        const unsigned changes = _mm512_test_epi32_mask(entry, one), size = _mm_popcnt_u32(side);
        const unsigned carried = carry_changes(changes, side ^ 0xffff, 16, pending) |
                                 carry_changes(changes, side, 16, pending + 1);
        entry = _mm512_mask_or_epi32(entry, (__mmask16)carried, entry, one);
        _mm512_storeu_si512(first, _mm512_maskz_compress_epi32((__mmask16)~side, entry));
        _mm512_storeu_si512(second, _mm512_maskz_compress_epi32((__mmask16)side, entry));
        first += 16 - size;
        second += size;
    }
#elif VECTOR_BYTES == 32
    const __m256i one = _mm256_set1_epi32(1), lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (; done + 8 <= count; done += 8) {
        __m256i entry = _mm256_loadu_si256((const __m256i *)(entries + done));
        const __m128i bytes = _mm_loadl_epi64((const __m128i *)(sides + done));
        const unsigned side = (unsigned)_mm_movemask_epi8(_mm_slli_epi16(bytes, 7));
        const unsigned changes = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_slli_epi32(entry, 31)));
        const unsigned size = _mm_popcnt_u32(side);
        const unsigned carried = carry_changes(changes, side ^ 0xff, 8, pending) |
                                 carry_changes(changes, side, 8, pending + 1);
        entry = _mm256_or_si256(
            entry, _mm256_and_si256(_mm256_srlv_epi32(_mm256_set1_epi32((int)carried), lane), one));
        _mm256_storeu_si256((__m256i *)first,
                            _mm256_permutevar8x32_epi32(entry, position_table[side ^ 0xff]));
        _mm256_storeu_si256((__m256i *)second,
                            _mm256_permutevar8x32_epi32(entry, position_table[side]));
        first += 8 - size;
        second += size;
    }
#endif
    ends[0] = first;
    ends[1] = second;
    changed[0] = pending[0];
    changed[1] = pending[1];
    return done;
}
