"""Sums over all the states of discrete units."""

import math

import jax
import numpy as np
from jax import Array

from boltzfield.boundary import Values, dot
from boltzfield.layers import Joined, Potts
from boltzfield.models.flat import Flat

# A sum runs over blocks of about this many terms, which stay in the cache.
_BLOCK_TERMS = 2**17


def site_sizes(layer: Joined) -> np.ndarray:
    """How many states each site has; infinitely many if it is real."""
    return np.concatenate([np.full(p.sites, float(p.support.size)) for p in layer.parts])


def all_features(layer: Joined, sites: np.ndarray | None = None) -> Values:
    """A row for each joint state of the chosen sites (by default all). Other features are 0."""
    chosen = np.ones(layer.sites, bool) if sites is None else sites
    sizes = site_sizes(layer)[chosen].astype(int)
    codes = np.indices(sizes, np.int16).reshape(len(sizes), math.prod(sizes))
    parts = [part for part in layer.parts for _ in range(part.sites)]
    features, owners = np.zeros((codes.shape[1], layer.size)), layer.site_of_feature
    for site, own in zip(np.flatnonzero(chosen), codes, strict=True):
        part = parts[site]
        table = np.eye(part.categories) if isinstance(part, Potts) else np.c_[[part.support.low, 1]]
        features[:, owners == site] = table[own]
    return features


def terms(machine: Flat) -> float:
    """The length of the exact sum for Z: states on the smaller side, times units on the other."""
    machine = smaller_side_visible(machine)
    return machine.visible.state_count * machine.hidden.size


def smaller_side_visible(machine: Flat) -> Flat:
    visible, hidden, _ = machine
    keep = visible.state_count * hidden.size <= hidden.state_count * visible.size
    return machine if keep else machine.mirrored()


def halves(machine: Flat) -> tuple[Values, Values]:
    """Two lists of features, such that each visible state is the sum of one from each."""
    bits = np.cumsum(np.log2(site_sizes(machine.visible)))
    inner = bits <= max(math.log2(_BLOCK_TERMS / machine.hidden.size), bits[-1] / 2)
    return all_features(machine.visible, ~inner), all_features(machine.visible, inner)


def log_weights(machine: Flat, outer: Array, inner: Array) -> Array:
    """−F of every sum of a row of `outer` and a row of `inner`."""
    theta = machine.visible.theta
    cgf = machine.hidden.cgf_of_sums(dot(outer, machine.weights), dot(inner, machine.weights))
    return dot(outer, theta)[:, None] + dot(inner, theta) + cgf


def log_z(machine: Flat) -> Array:
    """ln Z in one piece, for compiled code that differentiates it."""
    machine = smaller_side_visible(machine)
    outer, inner = (half.astype(machine.weights.dtype) for half in halves(machine))
    return jax.nn.logsumexp(log_weights(machine, outer, inner))
