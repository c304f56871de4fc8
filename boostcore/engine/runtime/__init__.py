"""Threads, the reduce step, buffers and the SIMD level."""

# `openmp` must be the first to load the OpenMP runtime, so it is imported before any kernel.
from boostcore.engine.runtime import openmp as openmp
