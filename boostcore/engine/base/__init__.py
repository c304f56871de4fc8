"""Matrices, trees, sorting, sampling and exact sums, which every stage uses."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
