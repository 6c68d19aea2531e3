"""Listing the states of discrete units."""

import numpy as np

from boltzfield.layers import Joined, Potts


def site_sizes(layer: Joined) -> np.ndarray:
    """How many states each site has; infinitely many if it is real."""
    return np.concatenate([np.full(p.sites, float(p.support.size)) for p in layer.parts])


def all_features(layer: Joined, sites: np.ndarray | None = None) -> np.ndarray:
    """A row for each joint state of the chosen sites (by default all), over their features only."""
    chosen = np.ones(layer.sites, bool) if sites is None else sites
    parts = [part for part in layer.parts for _ in range(part.sites)]
    tables = [
        np.eye(part.categories)
        if isinstance(part, Potts)
        else np.array([[part.support.low], [1.0]])
        for part, wanted in zip(parts, chosen, strict=True)
        if wanted
    ]
    codes = np.indices([len(table) for table in tables]).reshape(len(tables), -1)
    return np.hstack([table[own] for table, own in zip(tables, codes, strict=True)])
