"""Threads, the reduce step, buffers and the SIMD level."""

# It must be the first to load the OpenMP runtime, so before any kernel is imported.
from boostcore.engine.runtime import openmp as openmp
