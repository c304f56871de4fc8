"""The gain of a split, and the scans that find the best one."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
