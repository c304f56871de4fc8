# build: per SIMD level
"""The passes over the rows that fit several linear models at once, each to rows of its own."""

cimport numpy as cnp
from libc.math cimport fabs

from boostcore.engine.runtime.pointers cimport as_doubles
from boostcore.engine.smooth.families cimport MULTINOMIAL, Family, differentiate

import numpy as np

cnp.import_array()


cdef class RowScores:
    """The scores of several fits and their derivatives, all of shape (rows, fits, outputs).

    Parameters
    ----------
    kind, power
        The `Family` of the loss.
    targets : ndarray of shape (rows,)
    weights : ndarray of shape (rows, fits)
    scores : ndarray
        Where the fits start. It is changed in place.
    """

    cdef Family family
    cdef Py_ssize_t n_rows, n_fits, n_outputs
    cdef object targets, weights, hessians
    cdef readonly object scores, gradients

    def __cinit__(self, int kind, double power, targets, weights, scores):
        self.family = Family(kind, power)
        self.n_rows, self.n_fits, self.n_outputs = scores.shape
        self.targets, self.weights, self.scores = targets, weights, scores
        self.gradients, self.hessians = np.zeros(scores.shape), np.zeros(scores.shape)
        self.move(np.zeros(scores.shape), np.zeros(self.n_fits))

    def move(self, changes not None, lengths not None):
        """Add the changes times each fit's length of step, and renew the weighted gradients."""
        cdef Py_ssize_t row, fit, at, i, n_fits = self.n_fits, n_outputs = self.n_outputs
        cdef Py_ssize_t size = self.n_rows * n_fits * n_outputs
        cdef const double* change = as_doubles(changes, size)
        cdef const double* length = as_doubles(lengths, n_fits)
        cdef const double* targets = as_doubles(self.targets, self.n_rows)
        cdef const double* weights = as_doubles(self.weights, self.n_rows * n_fits)
        cdef double* scores = as_doubles(self.scores, size)
        cdef double* gradients = as_doubles(self.gradients, size)
        cdef double* hessians = as_doubles(self.hessians, size)
        with nogil:
            for row in range(self.n_rows):
                for fit in range(n_fits):
                    at = (row * n_fits + fit) * n_outputs
                    for i in range(at, at + n_outputs):
                        scores[i] += length[fit] * change[i]
                    if weights[row * n_fits + fit] == 0:
                        continue
                    differentiate(
                        self.family,
                        targets[row],
                        scores + at,
                        n_outputs,
                        gradients + at,
                        hessians + at,
                    )
                    for i in range(at, at + n_outputs):
                        gradients[i] *= weights[row * n_fits + fit]

    def mean_hessian(self):
        """Return the mean second derivative of a row's loss by one score, in the first fit."""
        hessians = self.hessians[:, 0]
        if self.family.kind == MULTINOMIAL:
            hessians = hessians * (1 - hessians) * self.n_outputs / (self.n_outputs - 1)
        return float(np.average(hessians.mean(axis=1), weights=self.weights[:, 0]))

    def bends(self, changes not None):
        """Return each fit's second derivative along these changes, and the largest of them."""
        cdef Py_ssize_t row, fit, at, i, n_fits = self.n_fits, n_outputs = self.n_outputs
        cdef Py_ssize_t size = self.n_rows * n_fits * n_outputs
        result = np.zeros((2, n_fits))
        cdef const double* change = as_doubles(changes, size)
        cdef const double* weights = as_doubles(self.weights, self.n_rows * n_fits)
        cdef const double* hessians = as_doubles(self.hessians, size)
        cdef double* bends = as_doubles(result, 2 * n_fits)
        cdef double squares, mean
        with nogil:
            for row in range(self.n_rows):
                for fit in range(n_fits):
                    if weights[row * n_fits + fit] == 0:
                        continue
                    at, squares, mean = (row * n_fits + fit) * n_outputs, 0, 0
                    for i in range(at, at + n_outputs):
                        squares += hessians[i] * change[i] * change[i]
                        mean += hessians[i] * change[i]
                        bends[n_fits + fit] = max(bends[n_fits + fit], fabs(change[i]))
                    if self.family.kind == MULTINOMIAL:
                        squares -= mean * mean
                    bends[fit] += weights[row * n_fits + fit] * squares
        return result
