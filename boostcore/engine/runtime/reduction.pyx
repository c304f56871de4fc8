"""The reduce step, through which every sum over rows passes. On one machine it does nothing."""

cimport numpy as cnp
from cpython.ref cimport PyObject

from boostcore.engine.runtime.threads cimport RAISED, fail

cnp.import_array()


cdef bint add_across(Team* team, int64_t* words, Py_ssize_t count) noexcept nogil:
    """Replace these words by their sums over all machines. Returns False if that failed the team.

    Every machine must come here equally often and with equal counts, on the thread that Python
    called from.
    """
    cdef cnp.npy_intp size = count
    if team.cluster == NULL:
        return True
    with gil:
        try:
            view = cnp.PyArray_SimpleNewFromData(1, &size, cnp.NPY_INT64, words)
            view[:] = (<object> <PyObject*> team.cluster).add(view.copy())
        except BaseException as error:
            (<object> <PyObject*> team.cluster).failure = error
            fail(team, RAISED)
            return False
    return True
