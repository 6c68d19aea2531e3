"""`log_likelihood`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from boltzfield import checks, devices
from boltzfield.errors import InputError
from boltzfield.inference.conditional import conditional
from boltzfield.inference.partition import METHODS, Estimate, estimate_log_z
from boltzfield.models import Model, ThreeLayerRBM, rows
from boltzfield.sampling.prepared import Prepared
from boltzfield.stream import pieces

# Past this mean error, the logarithm of a row's few annealed weights is noticeably biased.
_LARGEST_ROW_ERROR = 0.3


def log_likelihood(
    model: Model,
    x: Any,
    y: Any = None,
    seed: Any = None,
    *,
    conditional: bool = False,
    method: str = "auto",
    effort: float = 1.0,
) -> Estimate:
    """The mean of ln p(x), or of ln p(x, y), over rows. Whatever is NaN or absent is summed out.

    The error is that of the computation, not the scatter from row to row.

    Args:
        conditional: Give ln p(y | x), which needs no ln Z.
        method, effort: As for `log_partition`.
    """
    checks.one_of("method", method, METHODS)
    prepared, rng = Prepared.of(model), devices.generator(seed)
    log_z = Estimate(0.0, 0.0, "exact", True) if conditional else None
    row_method, found = "exact" if method == "exact" else "auto", []
    for piece in pieces(x, y):
        states = prepared.frame.states(rows.joint_states(model, *piece))
        log_z = log_z or estimate_log_z(prepared, method, rng, states, effort)
        given = (1, _input_count(model, states)) if conditional else (0, 0)
        found.append(row_scores(prepared, states, log_z.value, *given, rng, row_method))
    per_row, variances, exacts = map(np.hstack, zip(*found, strict=True))
    assert log_z is not None
    # Each row's logarithm is low by about half its variance, and that does not average out.
    row_error = math.hypot(np.sqrt(np.sum(variances)) / len(per_row), np.mean(variances) / 2)
    return replace(
        log_z.mapped(-1, per_row.mean() + log_z.value),
        error=math.hypot(log_z.error, row_error),
        method=log_z.method if exacts.all() else "ais",
        reliable=log_z.reliable and bool(np.sqrt(np.mean(variances)) < _LARGEST_ROW_ERROR),
        per_row=per_row,
    )


def _input_count(model: Model, states: np.ndarray) -> int:
    """The number of inputs, if there are outputs to score given them."""
    if not isinstance(model, ThreeLayerRBM) or np.isnan(states[:, model.input.sites :]).all():
        raise InputError("a conditional likelihood needs a three-layer model and its outputs y")
    return model.input.sites


def row_scores(
    prepared: Prepared,
    states: np.ndarray,
    log_z: float,
    conditional_share: float,
    inputs: int,
    seed: Any,
    method: str = "auto",
    sweeps: int | None = None,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each row's ln p(x, y) − share · ln p(x) in the user's units; variances; if all are exact.

    `states` and `log_z` are in the prepared frame, and x is the first `inputs` sites.
    """
    terms = [(1.0, states)]
    if conditional_share:
        only_x = np.where(np.arange(states.shape[1]) < inputs, states, np.float32("nan"))
        terms.append((-conditional_share, only_x))
    (values, variances), exact = np.zeros((2, len(states))), True
    for factor, own in terms:
        sums, gaps = conditional(prepared, own, None, seed, method, sweeps), np.isnan(own)
        # With nothing observed, a row's sum is Z itself.
        known = gaps.all(axis=1) & (conditional_share < 1)
        values += factor * np.where(known, 0, sums.log_masses - log_z)
        if not prepared.frame.changes_nothing:
            values -= factor * (~gaps @ np.log(prepared.frame.unit))
        variances += (factor * sums.log_mass_errors) ** 2
        exact &= sums.exact
    return values, variances, exact
