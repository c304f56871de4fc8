# The vector kernels of simd/training.h, which describes each of them.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

cdef extern from "training.h" nogil:
    enum: VECTOR_BYTES
    ctypedef struct word_pair:
        pass
    void prepare_kernels()
    void prefetch(const void* address)
    word_pair load_pair(const void* source)
    void store_pair(void* target, word_pair pair)
    word_pair add_pairs(word_pair first, word_pair second)
    void add_words(int64_t* target, const int64_t* first, const int64_t* second, ptrdiff_t count)
    double word_to_double(int64_t word)
    int64_t double_to_word(double value)
    ptrdiff_t move_vectors_in_set(
        uint8_t* slots, const uint8_t* codes, ptrdiff_t count, const uint8_t* set, uint8_t slot,
        uint8_t target
    )
    ptrdiff_t move_vectors_in_large_set(
        uint8_t* slots, const uint16_t* codes, ptrdiff_t count, const uint8_t* set,
        ptrdiff_t set_size, uint8_t slot, uint8_t target
    )
    ptrdiff_t keep_vectors_up_to(int64_t* keys, ptrdiff_t count, int64_t bound, ptrdiff_t* kept)
    ptrdiff_t list_busy_vectors(
        const uint8_t* indices, ptrdiff_t count, uint8_t limit, uint32_t** list
    )
    ptrdiff_t list_vectors(
        const uint8_t* indices, ptrdiff_t count, uint32_t first_row, uint32_t limit, uint32_t** list
    )
    ptrdiff_t partition_vectors(
        const uint32_t* entries, const uint8_t* sides, ptrdiff_t count, uint32_t** ends,
        uint32_t* changed
    )
