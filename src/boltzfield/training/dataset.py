"""Training rows, kept compact, and the order in which they are visited."""

from typing import Any, NamedTuple

import numpy as np

from boltzfield.boundary import Values, slices
from boltzfield.layers import Joined, Potts
from boltzfield.models.gauge import Frame

_CHUNK_ELEMENTS = 2**18


class Batch(NamedTuple):
    """Rows of visible states. Each row keeps its own persistent chains, where it needs any."""

    states: Values  # where a site is unobserved, its latest draw
    unobserved: Values | None
    guesses: Values | None  # the latest draw with only the observed inputs clamped

    @property
    def has_chains(self) -> bool:
        return self.unobserved is not None or self.guesses is not None

    def with_gaps(self, rows: np.ndarray) -> np.ndarray:
        """Some rows' states, with NaN where they are unobserved."""
        states = self.states[rows]
        return (
            states if self.unobserved is None else np.where(self.unobserved[rows], np.nan, states)
        )


def compact_rows(
    blocks: list[np.ndarray], base: Joined, frame: Frame, dtype: Any, rng: np.random.Generator
) -> Batch:
    """Blocks of columns side by side, in `frame`, with unobserved sites drawn from `base`."""
    if base.discrete:
        dtype = np.min_scalar_type(-max(int(part.support.size) for part in base.parts))
    states, unobserved = np.empty((len(blocks[0]), base.sites), dtype), None
    for rows in _chunks(states):
        chunk = frame.states(np.hstack([block[rows] for block in blocks]))
        if chunk.dtype.kind == "f" and (missing := np.isnan(chunk)).any():
            unobserved = np.zeros(states.shape, bool) if unobserved is None else unobserved
            unobserved[rows] = missing
            chunk = np.where(missing, base.sample(np.zeros((len(chunk), base.size)), rng), chunk)
        states[rows] = chunk
    return Batch(states, unobserved, None)


def feature_moments(layer: Joined, states: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each feature's mean and variance over the rows that observe it, and those rows' weight."""
    results = []
    for part, block in layer.split(states, "state_shape"):
        block = block.reshape(len(block), -1)
        if isinstance(part, Potts):
            counts = _category_counts(block, weights, part.categories)
            total = np.repeat(counts.sum(1), part.categories)
            results.append((_ratio(counts.ravel(), total), np.zeros(part.size), total))
        else:
            results.append(_column_moments(block, weights, with_var=not part.discrete))
    return np.hstack(results)


def _category_counts(codes: np.ndarray, weights: np.ndarray, categories: int) -> np.ndarray:
    sites = codes.shape[1]
    counts = np.zeros(sites * (categories + 1))
    for rows in _chunks(codes):
        cells = np.nan_to_num(codes[rows], nan=categories) + np.arange(sites) * (categories + 1)
        counts += np.bincount(cells.astype(int).ravel(), weights[rows].repeat(sites), len(counts))
    return counts.reshape(sites, -1)[:, :categories]


def _column_moments(
    block: np.ndarray, weights: np.ndarray, with_var: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def weighted_mean(function: Any) -> tuple[np.ndarray, np.ndarray]:
        sums, total = np.zeros((2, block.shape[1]))
        for rows in _chunks(block):
            values, seen = function(block[rows]), weights[rows].sum()
            if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
                values, seen = np.where(missing, 0, values), weights[rows] @ ~missing
            sums, total = sums + np.einsum("r,rc->c", weights[rows], values), total + seen
        return _ratio(sums, total), total

    mean, total = weighted_mean(lambda x: x)
    var = weighted_mean(lambda x: (x - mean) ** 2)[0] if with_var else np.zeros_like(mean)
    return mean, var, total


def _ratio(sums: np.ndarray, total: np.ndarray) -> np.ndarray:
    return sums / np.where(total > 0, total, 1)


def _chunks(rows: np.ndarray) -> Any:
    return slices(len(rows), max(_CHUNK_ELEMENTS // rows.shape[1], 1))


class RowOrder:
    """An endless stream of row numbers, in shuffled epochs.

    A row comes up in proportion to its weight, by systematic resampling, so batches need no
    weights, and equal weights give plain permutations.
    """

    def __init__(self, weights: np.ndarray, rng: np.random.Generator) -> None:
        self._rows = np.flatnonzero(weights)
        self._edges = np.cumsum(weights[self._rows] / weights[self._rows].mean())[:-1]
        self._rng = rng
        self._waiting = np.empty(0, np.intp)

    def take(self, count: int) -> np.ndarray:
        rows = len(self._rows)
        if (epochs := -((len(self._waiting) - count) // rows)) > 0:
            points = np.arange(rows) + self._rng.random((epochs, 1))
            drawn = self._rng.permuted(np.searchsorted(self._edges, points, "right"), axis=1)
            self._waiting = np.concatenate([self._waiting, self._rows[drawn.ravel()]])
        taken, self._waiting = np.split(self._waiting, [count])
        return taken
