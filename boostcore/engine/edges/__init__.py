"""Where the bins of each feature begin and end."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
