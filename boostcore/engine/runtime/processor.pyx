"""Detects which vector instructions the processor and its operating system support."""

cdef extern from "processor.h":
    int detect_level()


def supported_level():
    """Return 0 for portable code, 1 for AVX2 and 2 for AVX-512."""
    return detect_level()
