"""The compiled loops behind the losses and metrics."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
