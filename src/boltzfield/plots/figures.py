"""Every figure of the theory, written with its data."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib

from boltzfield import checks
from boltzfield.experiments import paper as data
from boltzfield.files import PathLike, replacing, writable_folder
from boltzfield.plots import paper
from boltzfield.plots.phase_diagram import phase_diagram

_PRINT_STYLE: dict[Any, Any] = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.titlesize": "medium",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "hatch.linewidth": 0.5,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "savefig.dpi": 300,
}


def write_figures(
    folder: PathLike, N: int = 1000, samples: int = 16, seed: Any = 0
) -> Iterator[Path]:
    """Write each figure as PNG, PDF and CSV, and yield the first. The rest is for Fig. 5."""
    checks.whole_number("N", N, minimum=10)
    checks.whole_number("samples", samples, minimum=2)
    checks.generator(seed)
    folder = writable_folder(folder)
    simulated = partial(
        data.overlap_against_temperature, (0.1, 0.2, 0.5, 1, 2), N=N, samples=samples, seed=seed
    )
    figures: dict[str, tuple[Callable, Callable]] = {
        "fig2_critical_load": (data.critical_loads, paper.critical_loads),
        "fig3_maps_at_zero_T": (
            partial(data.overlap_maps, [0], [0.1, 0.15, 0.25, 0.5]),
            paper.overlap_maps,
        ),
        "fig4_maps_at_positive_T": (
            partial(data.overlap_maps, [0.25, 0.5, 1], [0.05, 0.1, 0.2, 0.5]),
            paper.overlap_maps,
        ),
        "fig5_theory_and_simulation": (simulated, paper.overlap_against_temperature),
        "phase_diagram": (data.phase_lines, phase_diagram),
    }
    for name, (compute, draw) in figures.items():
        table = compute()
        with replacing(folder / f"{name}.csv") as draft:
            table.to_csv(draft, index=False, float_format="%.10g")
        with matplotlib.rc_context(_PRINT_STYLE):
            figure = draw(table)
            for suffix in ("png", "pdf"):
                with replacing(folder / f"{name}.{suffix}") as draft:
                    figure.savefig(draft)
        yield folder / f"{name}.png"
