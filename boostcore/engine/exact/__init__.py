"""Pre-sorted columns, and the split finders that try every threshold."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
