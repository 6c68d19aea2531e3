"""Hopfield networks, their dynamics and order parameters, and the machines equivalent to them."""

from boltzfield.hopfield.network import Hopfield, Recall
from boltzfield.hopfield.observables import (
    InputOverlaps,
    hidden_overlap,
    input_overlaps,
    magnetisations,
    spin_overlap,
)

__all__ = [
    "Hopfield",
    "InputOverlaps",
    "Recall",
    "hidden_overlap",
    "input_overlaps",
    "magnetisations",
    "spin_overlap",
]
