from libc.stdint cimport int64_t

from boostcore.engine.runtime.threads cimport Team

cdef bint add_across(Team* team, int64_t* words, Py_ssize_t count) noexcept nogil
