"""Prediction from trees and linear models, with the links and the derived features."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
