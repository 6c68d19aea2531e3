"""The replica-symmetric theory of retrieval, in float64 and without JAX."""

from boltzfield.theory.critical import (
    CriticalPoint,
    almeida_thouless,
    capacity_peak,
    critical_load,
    end_point,
    first_order,
    glass_temperature,
    spinodal,
)
from boltzfield.theory.many_patterns import correlated_branches, solve_correlated
from boltzfield.theory.one_pattern import branches, solve
from boltzfield.theory.solution import Solution

__all__ = [
    "CriticalPoint",
    "Solution",
    "almeida_thouless",
    "branches",
    "capacity_peak",
    "correlated_branches",
    "critical_load",
    "end_point",
    "first_order",
    "glass_temperature",
    "solve",
    "solve_correlated",
    "spinodal",
]
