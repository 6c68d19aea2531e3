"""Statistics in which samples should agree with the data."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA

from boltzfield import batching, boundary
from boltzfield.models import Model, rows
from boltzfield.models.flat import Flat
from boltzfield.sampling.gibbs import clamp_features

_MOST_ROWS, _MOST_CORRELATED = 10_000, 1000


class Summary(NamedTuple):
    """Of the visible features, with real ones in the data's standard deviations."""

    means: np.ndarray
    covariances: np.ndarray  # of each pair of different sites' features
    components: np.ndarray  # each row's place on the first two principal components of the data


def summaries(model: Model, x: Any, y: Any, samples: np.ndarray) -> tuple[Summary, Summary]:
    """Of the data and of samples. Features that the data never observes are left out."""
    machine = Flat.of(model.free()).astype(np.float64)
    tables = [
        _features(machine, rows.joint_states(model, *given)) for given in ((x, y), (samples, None))
    ]
    seen = ~np.isnan(tables[0]).all(axis=0)
    data, drawn = (table[:, seen] for table in tables)
    real = machine.visible.per_feature(lambda part: not part.discrete)[seen]
    mean, deviation = np.nanmean(data, axis=0), np.nanstd(data, axis=0)
    origin, unit = real * mean, np.where(real & (deviation > 0), deviation, 1)

    varied = np.argsort(-deviation / unit)[:_MOST_CORRELATED]
    sites = machine.visible.site_of_feature[seen][varied]
    pairs = sites[:, None] < sites

    def centred(table: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return np.nan_to_num((table - centre) / unit)

    analysis = PCA(min(2, *data.shape), random_state=0).fit(centred(data, mean))

    def summary(table: np.ndarray) -> Summary:
        own = np.nanmean(table, axis=0)
        values, observed = centred(table, own)[:, varied], 1.0 - np.isnan(table[:, varied])
        covariances = values.T @ values / np.maximum(observed.T @ observed, 1)
        places = analysis.transform(centred(table, mean))
        return Summary((own - origin) / unit, covariances[pairs], places)

    return summary(data), summary(drawn)


def _features(machine: Flat, states: np.ndarray) -> np.ndarray:
    some = states[:: -(-len(states) // _MOST_ROWS)]
    with boundary.precision(np.float64):
        return batching.map_rows(clamp_features, machine, some, width=machine.visible.size)
