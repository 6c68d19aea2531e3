"""What one pass over the rows tells of each column."""

from typing import Any

import numpy as np

from boltzfield.layers import Joined, Potts, Units
from boltzfield.stream import chunks


def feature_moments(layer: Joined, states: Any, weights: np.ndarray) -> np.ndarray:
    """Each feature's mean and variance over the rows that observe it, and those rows' weight."""

    def averaged(centres: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        sums = np.zeros((2, layer.size))
        for rows, chunk in chunks(states):
            blocks = zip(layer.split(chunk, "state_shape"), centres, strict=True)
            sums += np.hstack([_sums(*block, weights[rows], centre) for block, centre in blocks])
        return sums[0] / np.where(sums[1] > 0, sums[1], 1), sums[1]

    mean, total = averaged([None] * len(layer.parts))
    centres = [None if part.discrete else own.ravel() for part, own in layer.split(mean)]
    return np.stack([mean, np.zeros_like(mean) if layer.discrete else averaged(centres)[0], total])


def gaps_in(states: Any, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Whether each site has a gap in any row, and the share of the rows that have one."""
    sites, share = np.zeros(states.shape[1], bool), 0.0
    for rows, chunk in chunks(states) if states.dtype.kind == "f" else ():
        if (gaps := np.isnan(chunk)).any():
            sites |= gaps.any(axis=0)
            share += weights[rows][gaps.any(axis=1)].sum()
    return sites, share / weights.sum()


def _sums(part: Units, block: np.ndarray, weights: np.ndarray, centre: Any) -> np.ndarray:
    """Weighted sums of the features, or of their squares about a `centre`; and of the weights."""
    block = block.reshape(len(block), -1)
    if isinstance(part, Potts):
        slots = part.categories + 1
        cells = np.nan_to_num(block, nan=slots - 1).astype(int) + np.arange(part.sites) * slots
        counts = np.bincount(cells.ravel(), weights.repeat(part.sites), part.sites * slots)
        counts = counts.reshape(-1, slots)[:, :-1]
        return np.stack([counts.ravel(), counts.sum(1).repeat(part.categories)])
    values, seen = block if centre is None else (block - centre) ** 2, weights.sum()
    if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
        values, seen = np.where(missing, 0, values), weights @ ~missing
    if values.itemsize == 1 and (weights == 1).all():
        return np.stack(np.broadcast_arrays(values.sum(axis=0, dtype=np.int32), seen))
    return np.stack(np.broadcast_arrays(np.einsum("r,rc->c", weights, values), seen))
