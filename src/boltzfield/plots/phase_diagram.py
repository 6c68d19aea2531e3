"""The (load, T) phase diagram, drawn from `experiments.paper.phase_lines`."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from boltzfield.plots.paper import LOAD, PAGE_WIDTH

_RETRIEVAL, _METASTABLE, _GLASS, _DISORDERED = "#a9d0e8", "#dcecf6", "#f6dfc6", "#f7f7f7"
_STYLES: dict[str, dict] = {
    "spinodal": {"color": "black", "label": "retrieval is lost"},
    "first order": {"color": "black", "linestyle": "--", "label": "equal free energies"},
    "weak spinodal": {"color": "black", "linestyle": ":", "label": "weak state appears"},
    "glass": {"color": "#c4661f", "label": "$T_g$"},
    "AT": {"color": "crimson", "linestyle": "-.", "label": "de Almeida-Thouless"},
}

Lines = dict[str, pd.DataFrame]


def phase_diagram(table: pd.DataFrame) -> Figure:
    figure = Figure((PAGE_WIDTH, 3.1), layout="constrained")
    panels = {"free": _free, "weak input": _weak_input, "full input": _full_input}
    for ax, (case, draw) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        rows = table[table.case == case]
        draw(ax, dict(list(rows.groupby("line"))))
        n, C = rows.n.iloc[0], rows.C.iloc[0]
        ax.set_title("free" if case == "free" else f"clamped, $n = {n:g}$, $C = {C:g}$")
        ax.set_xlabel(LOAD)
    figure.axes[0].set_ylabel("temperature $T$")
    keys = [Line2D([], [], **style) for style in _STYLES.values()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), columnspacing=1.2)
    return figure


def _free(ax: Axes, lines: Lines) -> None:
    ax.set(xlim=(0, 0.35), ylim=(0, 3), facecolor=_DISORDERED)
    corner = ax.inset_axes((0.62, 0.42, 0.34, 0.24), xlim=(0.2, 0.285), ylim=(0, 0.08))
    corner.set(xticks=[0.2, 0.25], yticks=[0, 0.05])
    corner.tick_params(labelsize="x-small", length=2, pad=1)
    for axes in (ax, corner):
        axes.fill_between(lines["glass"].load, lines["glass"]["T"], color=_GLASS, linewidth=0)
        _shade_retrieval(axes, lines)
        _draw_lines(axes, lines)
    _name(ax, {"paramagnet": (0.08, 2.78), "spin glass": (0.1, 2.1), "retrieval": (0.047, 0.3)})
    _name(ax, {"metastable\nretrieval": (0.172, 0.3)})


def _weak_input(ax: Axes, lines: Lines) -> None:
    ax.set(xlim=(0, 0.12), ylim=(0, 1), facecolor=_DISORDERED)
    ax.fill_between(lines["AT weak"].load, lines["AT weak"]["T"], color=_GLASS, linewidth=0)
    _shade_retrieval(ax, lines)
    _shade_left_of(ax, lines["crossover"], _RETRIEVAL)
    _draw_lines(ax, lines)
    ax.plot("load", "T", "o", color="black", data=lines["spinodal"].tail(1))
    _name(ax, {"weak retrieval": (0.085, 0.65), "glassy": (0.103, 0.2)})
    ax.text(0.017, 0.86, "smooth crossover", color="0.25", fontsize="x-small")
    ax.text(0.07, 0.335, "of the weak state", color="crimson", fontsize="x-small", rotation=7)
    _name(ax, {"retrieval": (0.016, 0.1), "meta-\nstable": (0.068, 0.14)})


def _full_input(ax: Axes, lines: Lines) -> None:
    ax.set(xlim=(0, 3), ylim=(0, 3), facecolor=_RETRIEVAL)
    ax.fill_between(lines["AT"].load, lines["AT"]["T"], color=_GLASS, linewidth=0)
    for name, line in lines.items():
        if name.startswith("m = "):
            ax.plot(line.load, line["T"], color="0.4", linewidth=0.6)
            at = line.iloc[int(0.8 * len(line)) + 5]
            ax.annotate(f" ${name}$", (at.load, at["T"]), color="0.25", fontsize="x-small")
    _draw_lines(ax, lines)
    _name(ax, {"retrieval,\nwith no jump": (2.35, 2.0), "glassy": (2.5, 0.3)})


def _shade_retrieval(ax: Axes, lines: Lines) -> None:
    _shade_left_of(ax, lines["spinodal"], _METASTABLE)
    _shade_left_of(ax, lines["first order"], _RETRIEVAL)


def _shade_left_of(ax: Axes, line: pd.DataFrame, colour: str) -> None:
    ax.fill_betweenx(line["T"], line.load, color=colour, linewidth=0.5)


def _draw_lines(ax: Axes, lines: Lines) -> None:
    for name, line in lines.items():
        if style := _STYLES.get(name.removesuffix(" weak")):
            ax.plot(line.load, line["T"], **style)


def _name(ax: Axes, places: dict[str, tuple[float, float]]) -> None:
    for name, place in places.items():
        ax.text(*place, name, ha="center", va="center", fontsize="small", linespacing=1)
