"""SHAP values of trees."""

from boostcore.engine.runtime.simd_level import add_simd_folder

add_simd_folder(__path__)
