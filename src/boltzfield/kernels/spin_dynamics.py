"""Sweeps of spins whose couplings J = scale · ξᵀξ are never built.

A chain carries its overlaps ξ·s. One spin's field is then its row of ξ times the overlaps, and a
flip adds that row to them: both cost the number of patterns, not the number of spins.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from boltzfield.kernels.pattern_rows import add_row, row_dot
from boltzfield.kernels.philox import fill_uniform

# Each use of randomness in a sweep has its own stream of counters.
_ORDER, _FLIPS, _HIDDEN = range(3)


class Couplings(NamedTuple):
    rows: np.ndarray  # ξ, a row for each spin
    patterns: int
    scale: float
    diagonal: np.ndarray  # of ξᵀξ
    field: np.ndarray
    tie: float  # a local field this close to 0 is 0 but for rounding


class State(NamedTuple):
    """A row for each chain."""

    spins: np.ndarray
    held: np.ndarray  # true for clamped spins
    overlaps: np.ndarray
    hidden: np.ndarray
    keys: np.ndarray  # of the chain's generator
    sweeps: np.ndarray  # made so far
    at_rest: np.ndarray


@njit(cache=True, nogil=True)
def add_overlaps(rows: np.ndarray, patterns: int, spins: np.ndarray, out: np.ndarray) -> None:
    for chain in range(len(spins)):
        overlaps = out[chain]
        for i in range(len(rows)):
            add_row(rows[i], overlaps, spins[chain, i])
        overlaps[patterns:] = 0


@njit(cache=True, nogil=True, error_model="numpy")
def glauber_sweeps(network: Couplings, state: State, T: float, sweeps: int) -> None:
    """Update one spin at a time, in a fresh random order each sweep. At T = 0, stop at rest."""
    rows, patterns, scale, diagonal, field, tie = network
    # A large network is shuffled in short runs of neighbours, whose rows are read in sequence.
    run = min(1 + len(rows) // 256, 32)
    order, uniform = np.empty(-(-len(rows) // run), np.int64), _room_for_draws(len(rows))
    # No flip moves a local field by more than `jolt`. So while flips are rare, a spin's last
    # alignment, less all the jolts since, often proves that it stays without a look at its row.
    jolt, last_seen = 2 * scale * diagonal.max(), np.empty(len(rows))
    for chain in range(len(state.spins)):
        spins, held, overlaps = state.spins[chain], state.held[chain], state.overlaps[chain]
        jolts, last_seen[:] = 0.0, 0.0
        for _ in range(sweeps):
            if state.at_rest[chain]:
                break
            _shuffle(order, uniform, state, chain)
            if T > 0:
                _draw(uniform, state, chain, _FLIPS)
            moved = False
            for k in range(len(order)):
                first: int = order[k] * run
                end = min(first + run, len(rows))
                # Unsigned indices spare every access the test for a negative one.
                for i in range(np.uint64(first), np.uint64(end)):
                    at_least = last_seen[i] - jolts
                    if held[i] or (at_least > 0 and not _flips(at_least, T, tie, uniform[i])):
                        continue
                    others = row_dot(rows[i], overlaps) - diagonal[i] * spins[i]
                    alignment = spins[i] * (scale * others + field[i])
                    if _flips(alignment, T, tie, uniform[i]):
                        spins[i], alignment, moved = -spins[i], -alignment, True
                        add_row(rows[i], overlaps, 2 * spins[i])
                        overlaps[patterns:] = 0
                        jolts += jolt
                    last_seen[i] = alignment + jolts
            state.sweeps[chain] += 1
            state.at_rest[chain] = T == 0 and not moved


@njit(cache=True, nogil=True, error_model="numpy")
def parallel_sweeps(network: Couplings, state: State, T: float, sweeps: int, memory: float) -> None:
    """Move the hidden layer, then every spin at once. `memory` is exp(−1 / its time scale)."""
    rows, patterns, scale, _, field, tie = network
    weight = math.sqrt(scale)
    uniform, for_hidden = _room_for_draws(len(rows)), _room_for_draws(2 * patterns)
    for chain in range(len(state.spins)):
        spins, held, overlaps = state.spins[chain], state.held[chain], state.overlaps[chain]
        hidden = state.hidden[chain]
        for _ in range(sweeps):
            if state.at_rest[chain]:
                break
            # The exact Ornstein-Uhlenbeck step. The layer starts in equilibrium with the spins.
            kept = memory if state.sweeps[chain] > 0 else 0.0
            _draw(for_hidden, state, chain, _HIDDEN)
            moved = False
            for mu in range(patterns):
                lag = kept * (hidden[mu] - weight * overlaps[mu])
                radius = math.sqrt(-2 * T * (1 - kept**2) * math.log(for_hidden[2 * mu]))
                noise = radius * math.cos(2 * math.pi * for_hidden[2 * mu + 1])
                hidden[mu] = weight * overlaps[mu] + lag + noise
                moved |= abs(lag) > 1e-9 * weight
            _draw(uniform, state, chain, _FLIPS)
            for i in range(len(rows)):
                alignment = spins[i] * (weight * row_dot(rows[i], hidden) + field[i])
                if _flips(alignment, T, tie, uniform[i]) and not held[i]:
                    spins[i], moved = -spins[i], True
                    add_row(rows[i], overlaps, 2 * spins[i])
            overlaps[patterns:] = 0
            state.sweeps[chain] += 1
            state.at_rest[chain] = T == 0 and not moved


@njit(cache=True, forceinline=True, error_model="numpy")
def _flips(alignment: float, T: float, tie: float, uniform: float) -> bool:
    """Whether a spin leaves its state, given the product of the spin and its local field."""
    if T == 0:
        return alignment < -tie
    x = alignment * (2 / T)
    # A cubic lies below 1 + eˣ everywhere, and spares most spins the exponential.
    return (
        uniform * (2 + x * (1 + x * (1 / 2 + x * (1 / 6)))) < 1 and uniform * (1 + math.exp(x)) < 1
    )


@njit(cache=True)
def _shuffle(order: np.ndarray, room: np.ndarray, state: State, chain: int) -> None:
    """Fill `order` with a random permutation (Fisher and Yates)."""
    _draw(room[: (len(order) + 3) // 4 * 4], state, chain, _ORDER)
    for k in range(len(order)):
        j = int(np.float64(room[k]) * (k + 1))
        order[k], order[j] = order[j], k


@njit(cache=True)
def _room_for_draws(count: int) -> np.ndarray:
    return np.empty((count + 3) // 4 * 4, np.float32)


@njit(cache=True)
def _draw(out: np.ndarray, state: State, chain: int, stream: int) -> None:
    sweep, key = state.sweeps[chain], state.keys[chain]
    fill_uniform(out, sweep & 0xFFFFFFFF, sweep >> 32, stream, key[0], key[1])
