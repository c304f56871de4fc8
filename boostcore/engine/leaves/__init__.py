"""Leaf values that are set after a tree has grown."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
