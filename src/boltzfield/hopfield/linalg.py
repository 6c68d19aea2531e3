"""Orthogonalising rows, for the projection rule and for comparing subspaces."""

import numpy as np


def singular_directions(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """U and Vᵀ of the decomposition UΣVᵀ, without the directions in which Σ is only rounding."""
    left, sizes, right = np.linalg.svd(matrix.astype(np.float64), full_matrices=False)
    real = sizes > sizes[0] * max(matrix.shape) * np.finfo(np.float64).eps
    return left[:, real], right[real]


def whitened(patterns: np.ndarray) -> np.ndarray:
    """(ξξᵀ/N)^(−1/2) ξ: the nearest orthogonal rows of length √N, within the patterns' span."""
    left, right = singular_directions(patterns)
    return np.sqrt(patterns.shape[1]) * left @ right


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The orthogonal factor UVᵀ of the decomposition UΣVᵀ."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right
