"""Which parameters a training leaves alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from boltzfield.errors import InputError
from boltzfield.layers import Layer
from boltzfield.layers.base import role


class Fixed(NamedTuple):
    """For each part of a layer, the names of its fixed parameters."""

    visible: tuple[frozenset[str], ...]
    hidden: tuple[frozenset[str], ...]
    weights: tuple[bool, ...]  # for each visible part

    @classmethod
    def named(cls, names: Sequence[str], visible: Mapping[str, Layer], hidden: Layer) -> Self:
        """`visible` is the layer of that name, or the layers "input" and "output"."""
        known: set[str] = set()

        def chosen(*aliases: str) -> bool:
            known.update(aliases)
            return not set(aliases).isdisjoint(names)

        def of_layer(layer: Layer, *owners: str) -> list[frozenset[str]]:
            return [
                frozenset(
                    name
                    for name in part.parameter_names()
                    if chosen(*owners, *_spellings(name, owners))
                )
                for part in layer.parts
            ]

        fixed = cls(
            tuple(x for owner, layer in visible.items() for x in of_layer(layer, owner, "visible")),
            tuple(of_layer(hidden, "hidden")),
            tuple(
                chosen("weights", f"{owner}_weights".removeprefix("visible_"))
                for owner, layer in visible.items()
                for _ in layer.parts
            ),
        )
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"this machine has no parameter {unknown[0]!r} to hold fixed; "
                f"choose from {', '.join(sorted(known))}"
            )
        return fixed

    @property
    def anything(self) -> bool:
        return any(map(any, self))

    @property
    def any_field(self) -> bool:
        return any(role(name) == "theta" for part in self.visible + self.hidden for name in part)


def _spellings(name: str, owners: Sequence[str]) -> list[str]:
    return [
        prefix + own for own in (name, role(name)) for prefix in ("", *(f"{o}." for o in owners))
    ]
