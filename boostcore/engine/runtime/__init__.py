"""Threads, the reduce step, buffers and the SIMD level."""

# This module must be the first to load the OpenMP runtime, so it comes before any kernel.
from boostcore.engine.runtime import openmp as openmp
