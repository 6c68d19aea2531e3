"""The law of unobserved visible units, given the observed ones.

It is exact for a row whose gaps, or else the hidden layer, have few enough states to sum over.
Otherwise it comes from annealed, clamped chains.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from boltzfield import batching, boundary, checks, devices
from boltzfield.errors import InputError
from boltzfield.inference import row_chains
from boltzfield.inference.row_sums import exact_sums
from boltzfield.layers import Joined, Potts
from boltzfield.progress import progress
from boltzfield.sampling.gibbs import sweep_cost
from boltzfield.sampling.prepared import Prepared

# The most terms in one row's exact sum: states times the units on the other side.
_MOST_TERMS = {"auto": 2**23, "exact": 2**27, "sampling": 0}
# By default few rows get long chains, and many rows share about this much work.
_SAMPLING_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 2**37, 100, 4000


class Conditional(NamedTuple):
    """For each row: over `layer`'s features, the means; and ln Σ exp(−F) over its gaps.

    Means are in the user's units, and hold nothing for observed sites. Errors are standard ones.
    """

    layer: Joined
    means: np.ndarray
    errors: np.ndarray
    log_masses: np.ndarray
    log_mass_errors: np.ndarray
    exact: bool

    @classmethod
    def joined(cls, pieces: list["Conditional"]) -> "Conditional":
        arrays: Any = map(np.concatenate, zip(*(piece[1:5] for piece in pieces), strict=True))
        return cls._make([pieces[0].layer, *arrays, all(piece.exact for piece in pieces)])

    def best(self, modes: bool = True) -> np.ndarray:
        """Each site's mode if it is discrete, or else its mean. A Potts site has no mean."""
        columns = []
        for part, means in self.layer.split(self.means):
            if isinstance(part, Potts):
                means = means.argmax(-1)
            elif part.discrete and modes:
                low, high, _ = part.support
                means = np.where(means > (low + high) / 2, high, low)
            columns.append(means.reshape(len(means), -1))
        return np.hstack(columns)


def conditional(
    prepared: Prepared,
    states: np.ndarray,
    first_part: int | None,
    seed: Any,
    method: str,
    sweeps: int | None = None,
) -> Conditional:
    """With means for the visible parts from `first_part` on, or for none.

    `states` are in the prepared frame, with NaN where a site is unobserved.
    """
    most_terms = _MOST_TERMS[checks.one_of("method", method, _MOST_TERMS)]
    sweeps = None if sweeps is None else checks.whole_number("sweeps", sweeps, minimum=2)
    rng, machine = devices.generator(seed), prepared.precise
    first_part = len(machine.visible.parts) if first_part is None else first_part
    wanted = machine.divided(first_part)[1].visible
    first = machine.visible.size - wanted.size
    means, errors = np.zeros((2, len(states), wanted.size))
    masses, mass_errors = np.zeros((2, len(states)))
    gaps, left = np.isnan(states), np.ones(len(states), bool)

    with progress("Going through rows", len(states)) as report:
        with boundary.precision(np.float64):
            for rows, function, tables, width in exact_sums(machine, gaps, first, most_terms):
                means[rows], masses[rows] = batching.map_rows(
                    function, (machine, tables), states[rows], width=width, report=report
                )
                left[rows] = False
        if left.any() and method == "exact":
            raise InputError('there are too many states to sum exactly; use method="auto"')
        if left.any():
            seen = [not gap.any() for _, gap in machine.visible.split(gaps[left], "state_shape")]
            closed = min(seen.index(False), first_part)
            head, tail = prepared.machine.astype(np.float32).divided(closed)
            work = row_chains.CHAINS * left.sum() * sweep_cost(tail)
            sweeps = sweeps or int(np.clip(_SAMPLING_WORK // work, _FEWEST_SWEEPS, _MOST_SWEEPS))
            with boundary.precision(np.float32):
                base = prepared.base.astype(np.float32)
                means[left], errors[left], masses[left], mass_errors[left] = batching.map_rows(
                    functools.partial(row_chains.by_sampling, wanted.size),
                    (head, tail, base.unchecked(layers=base.parts[closed:]), sweeps),
                    states[left],
                    width=row_chains.CHAINS * (machine.visible.size + machine.hidden.size),
                    key=boundary.random_key(rng),
                    report=report,
                )
    origin, unit = (x[machine.visible.site_of_feature[first:]] for x in prepared.frame)
    means, errors = origin + unit * means, unit * errors
    return Conditional(wanted, means, errors, masses, mass_errors, exact=not left.any())
