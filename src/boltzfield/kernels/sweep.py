"""Block Gibbs sweeps of a machine of 0/1 and one-hot units, fused into one loop.

Each chain keeps its states as bits, and the logits of both layers, which a draw only has to mend.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from boltzfield.kernels.draws import draw_layer
from boltzfield.kernels.lanes import LANES, inner_loop
from boltzfield.kernels.philox import fill_uniform
from boltzfield.kernels.products import Product, multiply, pack_rows
from boltzfield.kernels.tiles import aligned

# Summing afresh this often keeps the rounding of mended logits near that of a plain product.
FRESH_EVERY = 32
# The generator fills this many at a time without leaving vector registers.
_DRAWS = 64


class Side(NamedTuple):
    """One layer, for a group of chains."""

    blocks: np.ndarray  # (blocks, 2), as `draw_layer` takes them
    logits: Product  # whose bits are the other layer's states
    held: np.ndarray  # (words, 0 or 1 or chains): the units that are clamped
    values: np.ndarray  # and those of them that are on
    # Room for one chain's draw.
    uniform: np.ndarray
    sums: np.ndarray
    drawn: np.ndarray


@njit(cache=True)
def new_side(blocks: np.ndarray, logits: Product, clamp: np.ndarray) -> Side:
    """`clamp` has 0 or 1 or each chain's row, with a unit's value or −1 where it is free."""
    sites, categories = np.int64(0), np.int64(0)
    for block in blocks:
        sites, categories = sites + block[0], max(categories, block[1])
    words = len(logits.tiles)
    held, values = np.empty((2, words, len(clamp)), np.uint32)
    pack_rows(held, clamp, -0.5)
    pack_rows(values, clamp, 0.5)
    uniform = aligned(1, sites + _DRAWS + LANES)[0]
    uniform.fill(0)
    sums, drawn = aligned(1, categories * LANES)[0], np.empty(words + 1, np.uint32)
    return Side(blocks, logits, held, values, uniform[: -(-sites // _DRAWS) * _DRAWS], sums, drawn)


@inner_loop
def sweep_chains(
    visible: Side, hidden: Side, key: np.ndarray, first_chain: int, sweeps: int
) -> None:
    """From the hidden states, draw the visible and then the hidden layer, repeatedly."""
    for sweep in range(sweeps):
        afresh = sweep % FRESH_EVERY == 0
        _draw(visible, hidden.logits.bits, afresh, key, first_chain, 2 * sweep)
        _draw(hidden, visible.logits.bits, afresh, key, first_chain, 2 * sweep + 1)


@inner_loop
def _draw(
    side: Side, states: np.ndarray, afresh: bool, key: np.ndarray, first_chain: int, step: int
) -> None:
    multiply(side.logits, afresh)
    drawn, clamps = side.drawn, side.held.shape[1]
    for chain in range(states.shape[1] if len(side.blocks) else 0):
        fill_uniform(side.uniform, first_chain + chain, step, 0, key[0], key[1])
        draw_layer(drawn, side.logits.totals[chain], side.blocks, side.uniform, side.sums)
        own = min(chain, clamps - 1)
        for word in range(len(states)):
            if clamps:
                drawn[word] = drawn[word] & ~side.held[word, own] | side.values[word, own]
            states[word, chain] = drawn[word]
