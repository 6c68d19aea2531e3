"""Block Gibbs sweeps of a machine of 0/1 and one-hot units, fused into one loop.

Each chain keeps the logits of both layers. After a draw, the other layer's logits are mended with
the weight rows of the units that changed, or summed afresh from the active ones if those are fewer.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from boltzfield.kernels.draws import draw_layer
from boltzfield.kernels.philox import fill_uniform
from boltzfield.kernels.products import Picks, add_product, copy, empty_picks, pick_changes
from boltzfield.kernels.vectors import TILE, count_bits, differing

# Summing afresh this often keeps the rounding of mended logits near that of a plain product.
FRESH_EVERY = 32


class Side(NamedTuple):
    """One layer, for a group of chains. Every width is padded to a multiple of TILE."""

    blocks: np.ndarray  # (blocks, 2), as `draw_layer` takes them
    biases: np.ndarray  # (1 or chains, width)
    tiles: np.ndarray  # the weights from the other layer to this one
    clamp: np.ndarray  # (0, 1 or chains, width): a unit's value, or −1 where it is free
    state: np.ndarray  # (chains, width)
    logits: np.ndarray  # (chains, width)


@njit(cache=True)
def sweep_chains(
    visible: Side, hidden: Side, start: np.ndarray, key: np.ndarray, first_chain: int, sweeps: int
) -> None:
    """From the hidden states `start`, draw the visible and then the hidden layer, repeatedly."""
    chains, width = len(start), max(visible.state.shape[1], hidden.state.shape[1])
    picks = empty_picks(chains, width)
    scratch = np.zeros((7, width), np.float32)
    drawn, uniform, zeros, work = scratch[0], scratch[1], scratch[2], scratch[3:]

    for chain in range(chains):
        _adopt(hidden, visible, chain, start[chain], picks, zeros, True)
    for step in range(2 * sweeps):
        side, other = (hidden, visible) if step % 2 else (visible, hidden)
        add_product(side.logits, picks, side.tiles)
        new = drawn[: side.state.shape[1]]
        new.fill(0)
        noise = uniform[: (side.blocks[:, 0].sum() + TILE - 1) // TILE * TILE]
        afresh = (step + 1) // 2 % FRESH_EVERY == 0
        for chain in range(chains):
            fill_uniform(noise, first_chain + chain, step, 0, key[0], key[1])
            draw_layer(new, side.logits[chain], side.blocks, noise, work)
            if len(side.clamp):
                clamp = _row(side.clamp, chain)
                for unit in range(len(new)):
                    new[unit] = new[unit] if clamp[unit] < 0 else clamp[unit]
            _adopt(side, other, chain, new, picks, zeros, afresh)


@njit(cache=True)
def _adopt(
    side: Side,
    other: Side,
    chain: int,
    new: np.ndarray,
    picks: Picks,
    zeros: np.ndarray,
    afresh: bool,
) -> None:
    """Make `new` the chain's state, and list the rows that bring the other layer up to date."""
    old = side.state[chain]
    if afresh or _distance(new, zeros) <= _distance(new, old):
        copy(other.logits[chain], _row(other.biases, chain))
        pick_changes(picks, chain, new, zeros)
    else:
        pick_changes(picks, chain, new, old)
    copy(old, new)


@njit(cache=True, forceinline=True)
def _distance(left: np.ndarray, right: np.ndarray) -> int:
    count = 0
    for start in range(0, len(left), TILE):
        count += count_bits(differing(left[start:], right[start:]))
    return count


@njit(cache=True, forceinline=True)
def _row(rows: np.ndarray, chain: int) -> np.ndarray:
    return rows[min(chain, len(rows) - 1)]
