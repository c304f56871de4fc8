from libc.stdint cimport int32_t

from boostcore.engine.hist.router cimport Router


cdef bint plan_routes(Router* router, const int32_t* parents, Py_ssize_t count) noexcept nogil
cdef bint route_and_list(
    Router* router, Py_ssize_t first_listed, Py_ssize_t n_listed, Py_ssize_t batch_nodes
) noexcept nogil
