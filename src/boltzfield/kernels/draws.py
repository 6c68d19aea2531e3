"""Draws of 0/1 and one-hot units from their logits, a vector of sites at a time.

Every array needs a vector's room past its last entry.
"""

import math

import numpy as np

from boltzfield.kernels.lanes import (
    LANES,
    Lanes,
    as_word,
    filled,
    inner_loop,
    larger,
    load,
    shifted_bits,
    smaller,
    store,
)

# Adding this rounds a float32 to a whole number, and leaves that + 127 in its lowest bits.
_ROUNDER = 1.5 * 2**23 + 127
_LN_2, _ROUGH_LN_2 = math.log(2), 0.693359375


@inner_loop
def draw_layer(
    bits: np.ndarray, logits: np.ndarray, blocks: np.ndarray, uniform: np.ndarray, sums: np.ndarray
) -> None:
    """Draw each block of (sites, categories) into words, where 0 categories stands for 0/1 units.

    A one-hot block's logits come category by category, and its bits go out site by site.
    """
    for word in range(len(bits)):
        bits[word] = 0
    unit = site = 0
    for block in range(len(blocks)):
        sites, categories = int(blocks[block, 0]), int(blocks[block, 1])
        for first in range(0, sites, LANES):
            count, chance = min(sites - first, LANES), load(uniform, site + first)
            if categories:
                _draw_categories(logits, unit + first, sites, categories, chance, sums)
                for lane in range(count):
                    place = unit + (first + lane) * categories + np.int64(sums[lane])
                    bits[place >> 5] |= 1 << (place & 31)
            else:
                on = as_word(chance * exp(0 - load(logits, unit + first)) < 1 - chance)
                pair, word = (on & (1 << count) - 1) << (unit & 31), unit + first >> 5
                bits[word] |= pair
                bits[word + 1] |= pair >> 32
        unit, site = unit + sites * max(categories, 1), site + sites


@inner_loop
def _draw_categories(
    logits: np.ndarray, first: int, stride: int, categories: int, uniform: Lanes, sums: np.ndarray
) -> None:
    """Leave each lane's category at the start of `sums`."""
    peak, total, chosen = load(logits, first), filled(0), filled(0)
    for category in range(1, categories):
        peak = larger(peak, load(logits, first + category * stride))
    for category in range(categories):
        total = total + exp(load(logits, first + category * stride) - peak)
        store(sums, category * LANES, total)
    for category in range(categories - 1):
        chosen = chosen + (load(sums, category * LANES) < uniform * total)
    store(sums, 0, chosen)


@inner_loop
def exp(x: Lanes) -> Lanes:
    """e^x to 3 parts in 10⁷, with x held to ±40, beyond which no float32 draw can tell."""
    x = smaller(larger(x, -40), 40)
    rounded = x * (1 / _LN_2) + _ROUNDER
    power = rounded - _ROUNDER
    r = x - power * _ROUGH_LN_2 + power * (_ROUGH_LN_2 - _LN_2)
    series = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return (1 + r * (1 + r * (1 / 2 + r * series))) * shifted_bits(rounded, 23)
