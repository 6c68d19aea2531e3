"""Patterns laid out for the dynamics: a row for each spin, and one bit an entry if all are ±1."""

import numpy as np

from boltzfield.kernels.batches import in_batches
from boltzfield.kernels.pattern_rows import BITS, WORD_BITS
from boltzfield.kernels.spin_dynamics import Couplings, add_overlaps
from boltzfield.memory import aligned_zeros

_BITS = np.array(BITS, np.uint32)


def from_rows(rows: np.ndarray, patterns: int, scale: float, field: np.ndarray) -> Couplings:
    """The couplings scale · ξᵀξ, given ξ by spin: real, or as words of sign bits."""
    if is_packed(rows):
        diagonal = np.full(len(rows), float(patterns))
    else:
        diagonal = np.einsum("im,im->i", rows, rows, dtype=np.float64)
    lengths = np.sqrt(diagonal)
    largest_field = scale * lengths.max() * lengths.sum() + np.abs(field).max()
    return Couplings(rows, patterns, scale, diagonal, field, 1e-14 * float(largest_field))


def by_spin(patterns: np.ndarray) -> np.ndarray:
    """The rows for `from_rows`, given a pattern a row."""
    words = np.empty((_words(len(patterns)), patterns.shape[1]), np.uint32)
    # One word's patterns at a time stay in the cache for both the test and the packing.
    for word, start in zip(words, range(0, len(patterns), WORD_BITS), strict=True):
        block = patterns[start : start + WORD_BITS]
        negative = block == -1
        if not (negative | (block == 1)).all():
            dtype = np.float32 if patterns.dtype == np.float32 else np.float64
            return np.array(patterns.T, dtype, order="C")
        np.einsum("bi,b->i", negative, _BITS[: len(block)], out=word)
    return np.ascontiguousarray(words.T)


def by_pattern(rows: np.ndarray, patterns: int) -> np.ndarray:
    """The first `patterns` patterns, one a row, as float64."""
    if not is_packed(rows):
        return rows[:, :patterns].T.astype(np.float64)
    word, bit = np.divmod(np.arange(patterns), WORD_BITS)
    return np.where(rows.T[word] & _BITS[bit, None], -1.0, 1.0)


def random_signs(spins: int, patterns: int, rng: np.random.Generator) -> np.ndarray:
    """Packed rows of independent ±1 patterns, which never exist unpacked."""
    return rng.integers(0, 2**WORD_BITS, (spins, _words(patterns)), np.uint32)


def overlap_sums(couplings: Couplings, spins: np.ndarray, bias: np.ndarray | int = 0) -> np.ndarray:
    """bias + ξ·s for int8 rows of spins, padded for the kernels, in a type that cannot wrap."""
    rows, patterns = couplings.rows, couplings.patterns
    if is_packed(rows):
        fits_short = len(rows) + np.abs(bias).max() <= np.iinfo(np.int16).max
        shape = (len(spins), rows.shape[1] * WORD_BITS)
        sums = aligned_zeros(shape, np.int16 if fits_short else np.int32)
    else:
        sums = aligned_zeros((len(spins), patterns), np.float64)
    sums[:, :patterns] = bias
    in_batches(
        lambda batch: add_overlaps(rows, patterns, spins[batch], sums[batch]),
        len(spins),
        sweep_seconds(couplings),
    )
    return sums


def sweep_seconds(couplings: Couplings) -> float:
    """Roughly what a sweep of one chain costs, to decide how to divide the work."""
    return len(couplings.rows) * (1e-8 + 1e-10 * couplings.patterns)


def is_packed(rows: np.ndarray) -> bool:
    return rows.dtype == np.uint32


def _words(patterns: int) -> int:
    return -(-patterns // WORD_BITS)
