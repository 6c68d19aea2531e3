"""Draws of 0/1 and one-hot units from their logits, as loops that vectorise."""

import numpy as np
from numba import njit

_FLOAT = np.float32
_vectorised = njit(cache=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"})


@_vectorised
def draw_layer(
    state: np.ndarray, logits: np.ndarray, blocks: np.ndarray, uniform: np.ndarray, work: np.ndarray
) -> None:
    """Draw each block of (sites, categories), where 0 categories stands for 0/1 units.

    A one-hot block's logits come category by category, and its state goes out site by site.
    """
    unit = site = 0
    for block in range(len(blocks)):
        sites, categories = int(blocks[block, 0]), int(blocks[block, 1])
        end = unit + sites * max(categories, 1)
        if categories:
            _draw_one_hot(state[unit:end], logits[unit:end], uniform[site : site + sites], work)
        else:
            _draw_binary(state[unit:end], logits[unit:end], uniform[site : site + sites])
        unit, site = end, site + sites


@_vectorised
def _draw_binary(state: np.ndarray, logits: np.ndarray, uniform: np.ndarray) -> None:
    for i in range(len(state)):
        state[i] = _FLOAT(uniform[i] * exp(-logits[i]) < _FLOAT(1) - uniform[i])


@_vectorised
def _draw_one_hot(
    state: np.ndarray, logits: np.ndarray, uniform: np.ndarray, work: np.ndarray
) -> None:
    sites = len(uniform)
    categories = len(state) // sites
    peak, total, chosen, running = work[0, :sites], work[1, :sites], work[2, :sites], work[3]
    peak.fill(-np.inf)
    total.fill(0)
    chosen.fill(0)
    for category in range(categories):
        row = logits[category * sites :]
        for s in range(sites):
            peak[s] = max(peak[s], row[s])
    for category in range(categories):
        row, sums = logits[category * sites :], running[category * sites :]
        for s in range(sites):
            total[s] += exp(row[s] - peak[s])
            sums[s] = total[s]
    for category in range(categories - 1):
        sums = running[category * sites :]
        for s in range(sites):
            chosen[s] += _FLOAT(sums[s] < uniform[s] * total[s])
    state.fill(0)
    for s in range(sites):
        state[s * categories + np.int32(chosen[s])] = 1


@njit(cache=True, forceinline=True, fastmath={"contract", "nnan", "nsz"})
def exp(x: np.float32) -> np.float32:
    """e^x to 3 parts in 10⁷, with x held to ±40, beyond which no float32 draw can tell."""
    x = min(max(x, _FLOAT(-40)), _FLOAT(40))
    power = np.rint(x * _FLOAT(1 / np.log(2)))
    r = x - power * _FLOAT(0.693359375) + power * _FLOAT(0.693359375 - np.log(2))
    series = _FLOAT(1 / 24) + r * (_FLOAT(1 / 120) + r * _FLOAT(1 / 720))
    series = _FLOAT(1) + r * (_FLOAT(1) + r * (_FLOAT(1 / 2) + r * (_FLOAT(1 / 6) + r * series)))
    return series * np.int32((np.int32(power) + 127) << 23).view(np.float32)
