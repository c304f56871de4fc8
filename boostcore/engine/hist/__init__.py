"""Binned columns, and the split finder that builds histograms of them."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
