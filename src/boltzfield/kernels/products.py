"""Products of rows of bits with a tiled matrix, which need no multiplication.

A row with few bits on, or few that changed, lists them and adds up their rows of the matrix. Other
rows share tables that hold the sum for every pattern of four bits, and add one entry for each four
(the method of Arlazarov, Dinic, Kronrod and Faradzev). Which way a row goes depends on it alone, so
its rounding does not depend on how threads share the rows.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from boltzfield.kernels.lanes import (
    LANES,
    as_word,
    count_bits,
    filled,
    inner_loop,
    load,
    load_padded,
    lowest_bit,
    store,
)
from boltzfield.kernels.tiles import aligned

_NIBBLE, _PATTERNS = 4, 16


class Product(NamedTuple):
    """totals = biases + bits @ matrix, for a group of rows."""

    bits: np.ndarray  # (words, rows)
    tiles: np.ndarray
    biases: np.ndarray  # (1 or rows, columns)
    totals: np.ndarray  # with spare columns
    most_listed: int
    summed: np.ndarray  # the bits for which the totals hold
    # For each row, how many bits are listed, their places in a tile, and their changes.
    counts: np.ndarray
    places: np.ndarray
    signs: np.ndarray
    # The other rows, and room for their tables and their running sums.
    tabled: np.ndarray
    tables: np.ndarray
    sums: np.ndarray


@njit(cache=True)
def new_product(rows: int, tiles: np.ndarray, biases: np.ndarray, most_listed: int) -> Product:
    """With all bits off, and the totals still to be summed afresh."""
    height = tiles.shape[1] // LANES
    bits = np.zeros((2, -(-height // 64) * 2, rows), np.uint32)
    # Odd strides keep successive rows in different sets of the cache.
    lists, totals = (rows, min(most_listed, height) // 32 * 32 + 48), len(tiles) * LANES + 48
    return Product(
        bits[0],
        tiles,
        biases,
        aligned(rows, totals),
        most_listed,
        bits[1],
        np.empty(rows, np.int64),
        np.empty(lists, np.uint32),
        np.empty(lists, np.float32),
        np.empty(rows, np.uint64),
        aligned(LANES // _NIBBLE, _PATTERNS * LANES),
        aligned(rows, LANES),
    )


@inner_loop
def pack_rows(bits: np.ndarray, values: np.ndarray, level: float) -> None:
    """A bit for each of the `values` that is above `level`."""
    for row in range(len(values)):
        for word in range(len(bits)):
            bits[word, row] = as_word(load_padded(values[row], word * LANES) - level)


@inner_loop
def pack_columns(bits: np.ndarray, values: np.ndarray, first: int) -> None:
    """Set the bits of positive `values`, with their columns from `first` on as the rows."""
    for place in range(len(values)):
        words, own, bit = bits[place // LANES], values[place, first:], np.uint32(1 << place % LANES)
        for row in range(len(words)):
            words[row] |= bit if own[row] > 0 else np.uint32(0)


@inner_loop
def unpack_rows(values: np.ndarray, bits: np.ndarray) -> None:
    for row in range(len(values)):
        for word in range(len(bits)):
            own, packed = values[row, word * LANES :], bits[word, row]
            for bit in range(min(len(own), LANES)):
                own[bit] = np.float32(np.uint32(packed >> np.uint32(bit)) & np.uint32(1) != 0)


@inner_loop
def multiply(product: Product, afresh: bool) -> None:
    """Bring the totals up to date with the bits."""
    bits, summed, counts = product.bits, product.summed, product.counts
    tabled = 0
    for row in range(len(counts)):
        on = changed = 0
        for word in range(len(bits)):
            on += count_bits(bits[word, row])
            changed += count_bits(np.uint32(bits[word, row] ^ summed[word, row]))
        if afresh or changed >= min(on, product.most_listed):
            _restart(product, row)
            changed = on
        if changed > product.most_listed:
            product.tabled[tabled], counts[row] = row, 0
            tabled += 1
        else:
            counts[row] = _listed(product, row)
        for word in range(len(bits)):
            summed[word, row] = bits[word, row]
    for index in range(0, len(product.tiles), 2):
        if tabled < len(counts):
            _add_listed(product, product.tiles[index], product.tiles[index + 1], index * LANES)
        for own in (index, index + 1):
            if tabled and own * LANES < product.biases.shape[1]:
                _add_tabled(product, product.tabled[:tabled], product.tiles[own], own * LANES)


@inner_loop
def _restart(product: Product, row: int) -> None:
    totals, biases = product.totals[row], product.biases[min(row, len(product.biases) - 1)]
    for column in range(0, len(totals) - LANES + 1, LANES):
        store(totals, column, load_padded(biases, column))
    for word in range(len(product.summed)):
        product.summed[word, row] = 0


@inner_loop
def _listed(product: Product, row: int) -> int:
    places, signs, count = product.places[row], product.signs[row], np.uint64(0)
    # Two words at a time, since the end of each inner loop is a branch that cannot be foreseen.
    for word in range(0, len(product.bits), 2):
        new = _pair(product.bits, word, row)
        changes = new ^ _pair(product.summed, word, row)
        while changes:
            bit = lowest_bit(changes)
            places[count], signs[count] = (word * LANES + bit) * LANES, 2 * (new >> bit & 1) - 1
            count += np.uint64(1)
            changes &= changes - 1
    return int(count)


@inner_loop
def _pair(bits: np.ndarray, word: int, row: int) -> np.int64:
    return np.int64(bits[word, row]) | np.int64(bits[word + 1, row]) << LANES


@inner_loop
def _add_listed(product: Product, tile: np.ndarray, next_tile: np.ndarray, column: int) -> None:
    """Two tiles at a time, so that one sum need not wait for its last term."""
    for row in range(len(product.counts)):
        if not product.counts[row]:
            continue
        totals, places, signs = product.totals[row], product.places[row], product.signs[row]
        left, right = load(totals, column), load(totals, column + LANES)
        for k in range(product.counts[row]):
            left = left + signs[k] * load(tile, places[k])
            right = right + signs[k] * load(next_tile, places[k])
        store(totals, column, left)
        store(totals, column + LANES, right)


@inner_loop
def _add_tabled(product: Product, rows: np.ndarray, tile: np.ndarray, column: int) -> None:
    # The sums lie side by side meanwhile, as the rows of the totals are on too many pages.
    tables, sums = product.tables, product.sums
    for k in range(len(rows)):
        store(sums, k * LANES, load(product.totals[rows[k]], column))
    for word in range(len(tile) // LANES**2):
        for nibble in range(LANES // _NIBBLE):
            _tabulate(tables[nibble], tile, (word * LANES + nibble * _NIBBLE) * LANES)
        words = product.bits[word]
        for k in range(len(rows)):
            total, patterns = load(sums, k * LANES), np.int64(words[rows[k]])
            for nibble in range(LANES // _NIBBLE):
                entry = nibble * _PATTERNS + (patterns >> nibble * _NIBBLE & _PATTERNS - 1)
                total = total + load(tables, entry * LANES)
            store(sums, k * LANES, total)
    for k in range(len(rows)):
        store(product.totals[rows[k]], column, load(sums, k * LANES))


@inner_loop
def _tabulate(table: np.ndarray, tile: np.ndarray, start: int) -> None:
    """The sums of all subsets of four successive rows."""
    a, b = load(tile, start), load(tile, start + LANES)
    c, d = load(tile, start + 2 * LANES), load(tile, start + 3 * LANES)
    for pattern, low in enumerate((filled(0), a, b, a + b)):
        store(table, pattern * LANES, low)
        store(table, (pattern + 4) * LANES, low + c)
        store(table, (pattern + 8) * LANES, low + d)
        store(table, (pattern + 12) * LANES, low + (c + d))
