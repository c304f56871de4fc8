"""Smooth terms: their scores and Shapley values, and the passes that train them."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
