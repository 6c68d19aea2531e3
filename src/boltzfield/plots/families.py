"""Pictures of a model of a sequence family. Each function returns a Matplotlib figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from boltzfield.data.alphabets import GAP
from boltzfield.errors import InputError, from_extra
from boltzfield.models import RBM, rows
from boltzfield.proteins.scans import SUBSTITUTION

if TYPE_CHECKING:
    import pandas as pd

_UNITS, _SEPARATION = 8, 5
# Letters lower than this share of a unit's tallest could not be read, and take long to draw.
_LOWEST_LETTER = 0.04
_CHEMISTRY = {
    "ACFILMVW": "#222222",
    "GP": "#e69f00",
    "NQSTY": "#009e73",
    "HKR": "#0072b2",
    "DE": "#d55e00",
}
_BASES = {"A": "#009e73", "C": "#0072b2", "G": "#e69f00", "TU": "#d55e00"}


def contact_map(contacts: "pd.DataFrame") -> Figure:
    """All scores above the diagonal; below it, the best L pairs that are at least 5 sites apart."""
    sites = int(contacts["j"].max())
    scores = np.full((sites, sites), np.nan)
    scores[contacts["i"] - 1, contacts["j"] - 1] = contacts["score"]
    best = contacts[contacts["j"] - contacts["i"] >= _SEPARATION].nlargest(sites, "score")
    figure = Figure(figsize=(6.6, 5.6), layout="constrained")
    axes, edges = figure.subplots(), (0.5, sites + 0.5, sites + 0.5, 0.5)
    top = float(np.nanquantile(abs(scores), 0.99)) or 1
    image = axes.imshow(scores, cmap="Greys", vmin=0, vmax=top, extent=edges)
    size = np.clip(260 / sites, 2, 12)
    axes.plot(best["i"], best["j"], "s", ms=size, mew=0, color="#d55e00", label=f"best {len(best)}")
    axes.set(xlabel="site", ylabel="site")
    figure.legend(loc="outside upper left", frameon=False)
    figure.colorbar(image, label="contact score", shrink=0.8)
    return figure


def mutation_map(mutations: "pd.DataFrame") -> Figure:
    """The scores of the single mutants, by residue and new letter."""
    singles = mutations["mutant"].str.upper().str.extract(f"^{SUBSTITUTION.pattern}$")
    singles = singles.assign(score=mutations["score"]).dropna().astype({1: int})
    if singles.empty:
        raise InputError("a heat map shows single mutants, and there are none")
    grid = singles.pivot_table("score", index=2, columns=1)
    grid = grid.reindex(
        columns=range(first := grid.columns.min(), (last := grid.columns.max()) + 1)
    )
    figure = Figure(figsize=(np.clip(grid.shape[1] / 12, 6, 22), 4), layout="constrained")
    axes, limit = figure.subplots(), singles["score"].abs().quantile(0.99) or 1
    edges = first - 0.5, last + 0.5, len(grid) - 0.5, -0.5
    image = axes.imshow(grid, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto", extent=edges)
    axes.set(yticks=range(len(grid)), yticklabels=grid.index, xlabel="residue", facecolor="0.75")
    figure.colorbar(image, label="score (higher is fitter)", pad=0.01)
    return figure


def logos(model: RBM, units: Sequence[int] | None = None) -> Figure:
    """Hidden units' weights as sequence logos: by default, the 8 strongest away from gaps."""
    import pandas as pd

    logomaker = from_extra("bio", "logomaker")
    alphabet = rows.alphabet_of(model)
    weights = model.matrix.reshape(model.visible.sites, len(alphabet), -1)
    weights = weights - weights.mean(axis=1, keepdims=True)
    if units is None:
        # Runs of gaps have the largest weights, and say the least about the family.
        signs = np.array([-1 if letter == GAP else 1 for letter in alphabet])
        units = np.argsort(-signs @ (weights**2).sum(axis=0))[:_UNITS].tolist()
    colours = {**(_BASES if len(alphabet) <= 5 else _CHEMISTRY), GAP: "0.6"}
    width = np.clip(len(weights) / 6, 6, 30)
    figure = Figure(figsize=(width, 0.5 + 1.3 * len(units)), layout="constrained")
    panels = figure.subplots(len(units), sharex=True, squeeze=False)[:, 0]
    for axes, unit in zip(panels, units, strict=True):
        own = weights[..., unit].astype(float)
        own[abs(own) < _LOWEST_LETTER * abs(own).max()] = 0
        heights = pd.DataFrame(own, range(1, len(own) + 1), list(alphabet))
        logomaker.Logo(
            heights, ax=axes, color_scheme=colours, flip_below=False, font_name="DejaVu Sans"
        )
        axes.set_ylabel(f"unit {unit}")
    panels[-1].set_xlabel("site")
    return figure
