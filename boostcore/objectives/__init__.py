"""Losses and metrics."""

from boostcore.engine import add_simd_folder

add_simd_folder(__path__)
