"""Several small features in one byte.

Features share a column as long as the combinations of their bins that really occur number at most
256. That covers one-hot groups, correlated features and any two or three small ones. One histogram
update then serves them all. Nothing is lost, so the model is the same with or without bundles.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memcpy, memset

from boostcore.engine.hist.layout cimport BYTE_CODES, CodeColumn, Decoder, Feature

import numpy as np

cnp.import_array()

cdef enum:
    MEMBER_CODES = 64  # a feature with more is left alone
    LEAST_ROWS = 1 << 14  # with fewer, unpacking each node's histogram costs more than is saved
    UNSEEN = -1


cdef struct Pairs:
    int count
    uint8_t first[BYTE_CODES]
    uint8_t second[BYTE_CODES]


cdef bint pair_up(
    const uint8_t* first, const uint8_t* second, Py_ssize_t n_rows, uint8_t* joint, Pairs* pairs
) noexcept nogil:
    """Number the pairs of codes as they appear, and tell whether a byte holds them all."""
    cdef int16_t numbers[MEMBER_CODES * BYTE_CODES]
    cdef Py_ssize_t row, pair
    memset(numbers, UNSEEN, sizeof(numbers))
    pairs.count = 0
    for row in range(n_rows):
        pair = second[row] * BYTE_CODES + first[row]
        if numbers[pair] == UNSEEN:
            if pairs.count == BYTE_CODES:
                return False
            numbers[pair] = pairs.count
            pairs.first[pairs.count] = first[row]
            pairs.second[pairs.count] = second[row]
            pairs.count += 1
        joint[row] = <uint8_t> numbers[pair]
    return True


cdef void choose_default(Feature* feature, Decoder* decoder, int n_codes) noexcept:
    """Leave the bin that most codes stand for to be found by subtraction."""
    cdef int uses[MEMBER_CODES]
    cdef int code
    memset(uses, 0, sizeof(uses))
    feature.default_bin = 0
    for code in range(n_codes):
        uses[decoder.bins[code]] += 1
        if uses[decoder.bins[code]] > uses[feature.default_bin]:
            feature.default_bin = decoder.bins[code]
    decoder.n_rare = 0
    for code in range(n_codes):
        if decoder.bins[code] != feature.default_bin:
            decoder.rare_codes[decoder.n_rare] = code
            decoder.n_rare += 1


cdef void admit(
    BinnedLayout* layout, int32_t host, int32_t number, Decoder* decoders, const Pairs* pairs
) noexcept:
    """Move a feature into column `host`. `decoders` ends with the newcomer's, after the others'."""
    cdef CodeColumn* column = layout.columns + host
    cdef Feature* feature = layout.features + number
    cdef Decoder* decoder = decoders
    cdef uint8_t old[BYTE_CODES]
    cdef int32_t code, member = column.first_member
    layout.columns[feature.column].first_member = -1
    feature.column = host
    feature.next_member = member
    feature.decoder = decoder
    memcpy(decoder.bins, pairs.second, pairs.count)
    choose_default(feature, decoder, pairs.count)
    column.first_member = number
    column.n_codes = pairs.count
    while member >= 0:
        feature = layout.features + member
        decoder -= 1
        memcpy(old, decoder.bins, BYTE_CODES)
        for code in range(pairs.count):
            decoder.bins[code] = old[pairs.first[code]] if feature.decoder else pairs.first[code]
        feature.decoder = decoder
        choose_default(feature, decoder, pairs.count)
        member = feature.next_member


cdef object bundle_columns(BinnedLayout* layout):
    """Bundle what can be. Returns the memory of the decoders, which the caller must keep."""
    cdef Py_ssize_t number, place, n_rows = layout.n_rows
    if n_rows < LEAST_ROWS:
        return None
    # The smallest first; the sort is stable, so the columns of a one-hot group stay together.
    small = sorted(
        [
            (layout.features[number].n_bins, number)
            for number in range(layout.n_features)
            if layout.features[number].column >= 0
            and layout.features[number].n_codes <= MEMBER_CODES
        ]
    )
    cdef cnp.ndarray memory = np.zeros(len(small) * sizeof(Decoder), np.uint8)
    cdef cnp.ndarray scratch = np.empty(n_rows, np.uint8)
    cdef uint8_t* joint = <uint8_t*> cnp.PyArray_DATA(scratch)
    cdef int32_t column, host = -1
    cdef Pairs pairs
    cdef bint fits
    for place, (_, number) in enumerate(small):
        column = layout.features[number].column
        with nogil:
            fits = host >= 0 and pair_up(
                layout.columns[host].codes, layout.columns[column].codes, n_rows, joint, &pairs
            )
        if fits:
            memcpy(layout.columns[host].codes, joint, n_rows)
            admit(layout, host, number, <Decoder*> cnp.PyArray_DATA(memory) + place, &pairs)
        else:
            host = column
        PyErr_CheckSignals()
    return memory
