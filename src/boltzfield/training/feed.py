"""Batches of training rows, from a window that is kept in memory.

Usually the window is all of the data. Over a stream it moves, and each time holds blocks of rows
from all over the file.
"""

from typing import Any

import jax
import numpy as np

from boltzfield.stream import Stream, slices
from boltzfield.training.problem import Problem
from boltzfield.training.update import Batch

WINDOW_BYTES = 2**26
_BLOCK_CELLS, _CHUNK_CELLS = 2**17, 2**19
# Rows' own chains start afresh in a new window, so it stays for a few epochs.
_EPOCHS_WITH_CHAINS = 4


class RowOrder:
    """An endless stream of row numbers, in shuffled epochs.

    A row comes up in proportion to its weight, by systematic resampling, so batches need no
    weights, and equal weights give plain permutations.
    """

    def __init__(self, weights: np.ndarray, rng: np.random.Generator) -> None:
        self._rows = np.flatnonzero(weights)
        self._edges = np.cumsum(weights[self._rows] / weights[self._rows].mean())[:-1]
        self._rng = rng
        self.waiting = np.empty(0, np.intp)

    def take(self, count: int) -> np.ndarray:
        rows = len(self._rows)
        if (epochs := -((len(self.waiting) - count) // rows)) > 0:
            points = np.arange(rows) + self._rng.random((epochs, 1))
            drawn = self._rng.permuted(np.searchsorted(self._edges, points, "right"), axis=1)
            self.waiting = np.concatenate([self.waiting, self._rows[drawn.ravel()]])
        taken, self.waiting = np.split(self.waiting, [count])
        return taken


class Feed:
    def __init__(
        self,
        problem: Problem,
        held_out: np.ndarray,
        guesses: bool,
        dtype: Any,
        rng: np.random.Generator,
    ) -> None:
        self._problem, self._held_out, self._guesses, self._rng = problem, held_out, guesses, rng
        base, count = problem.base, len(problem.weights)
        if base.discrete:
            dtype = np.min_scalar_type(-max(2, *(int(part.support.size) for part in base.parts)))
        self._dtype, self.sites = np.dtype(dtype), base.sites
        streamed = any(isinstance(side.states, Stream) for side in problem.sides)
        self._block = max(_BLOCK_CELLS // base.sites, 1) if streamed else count
        blocks = -(-count // self._block)
        fitting = WINDOW_BYTES // (self._block * base.sites * self._dtype.itemsize)
        self._per_window, self._moves = int(np.clip(fitting, 1, blocks)), 1 < blocks > fitting
        self._block_order = RowOrder(np.ones(blocks), rng)
        self._pending: list[Any] = []
        self._move()

    def take(self, updates: int, batch_size: int, room: int) -> Batch:
        """A stack of `room` batches, of which the first `updates` count."""
        if self._pending:
            rows, *chains = self._pending
            for kept, moved in zip(jax.tree.leaves(self._window.chains), chains, strict=True):
                kept[rows] = np.asarray(moved)[: len(rows)]
            self._pending = []
        if self._moves and self._left <= 0:
            self._move()
        self._rows = self._order.take(updates * batch_size).reshape(updates, batch_size)
        self._left -= self._rows.size
        rows = np.resize(self._rows, (room, batch_size))
        return jax.tree.map(lambda array: array[rows], self._window)

    def keep(self, chains: Batch) -> None:
        """The last stack's chains. They go in at the next `take`, so a position stays valid."""
        self._pending = [self._rows, *jax.tree.leaves(chains)]

    def position(self) -> dict[str, Any]:
        return {
            "blocks": self._blocks,
            "blocks_waiting": self._block_order.waiting,
            "waiting": self._order.waiting,
            "left": self._left,
            "chains": self._window.chains,
            "pending": self._pending,
        }

    def restore(self, position: dict[str, Any]) -> None:
        if self._moves:
            self._load(position["blocks"])
        self._block_order.waiting, self._order.waiting = (
            position["blocks_waiting"],
            position["waiting"],
        )
        self._left, self._pending = position["left"], position["pending"]
        for kept, saved in zip(
            jax.tree.leaves(self._window.chains), position["chains"], strict=True
        ):
            kept[:] = saved

    def _move(self) -> None:
        while not self._load(np.sort(self._block_order.take(self._per_window))):
            pass

    def _load(self, blocks: np.ndarray) -> bool:
        """Make these blocks the window, unless none of their rows has any weight."""
        problem, size = self._problem, max(_CHUNK_CELLS // self.sites, 1)
        spans = [
            range(len(problem.weights))[b * self._block : (b + 1) * self._block] for b in blocks
        ]
        numbers = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        weights = np.where(np.isin(numbers, self._held_out), 0, problem.weights[numbers])
        if not weights.any():
            return False
        states, first = np.empty((len(numbers), self.sites), self._dtype), 0
        unobserved = np.zeros(states.shape, bool) if problem.gaps.any() else None
        for own in (span[part] for span in spans for part in slices(len(span), size)):
            chunk, rows = problem.states(slice(own.start, own.stop)), slice(first, first + len(own))
            if unobserved is not None:
                unobserved[rows] = np.isnan(chunk)
            states[rows], first = problem.filled(chunk, self._rng), rows.stop
        self._window = Batch(states, unobserved, states.copy() if self._guesses else None)
        self._blocks, self._order = blocks, RowOrder(weights, self._rng)
        epochs = _EPOCHS_WITH_CHAINS if jax.tree.leaves(self._window.chains) else 1
        self._left = epochs * float(weights.sum())
        return True
