"""Figs. 2 to 5 of the paper, drawn from the tables of `experiments.paper`."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

# Inches: both columns of a journal page.
PAGE_WIDTH = 7.0
LOAD = r"load $\lambda = P/N$"

_SMOOTH: dict = {"origin": "lower", "aspect": "auto", "interpolation": "bilinear"}
_DOT: dict = {"marker": "o", "markersize": 3}


def critical_loads(table: pd.DataFrame) -> Figure:
    figure = Figure((PAGE_WIDTH, 2.9), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for ax, along, fixed in ((left, "n", "C"), (right, "C", "n")):
        curves = table[table.along == along].groupby(fixed)
        for colour, (value, curve) in zip(_colours(len(curves)), curves, strict=True):
            ax.plot(curve[along], curve.critical_load, color=colour, label=f"${fixed} = {value:g}$")
            if along == "n":
                ax.plot(curve.n.iloc[-1], curve.critical_load.iloc[-1], "o", color=colour)
    left.axvspan(table.n.max(), 0.5, color="0.93", linewidth=0)
    left.text(0.451, 0.2, "no jump in $m$\nfor $n > n^*$", rotation=90, ha="center", va="center")
    left.set(xlabel="input overlap $n$", ylabel=r"critical load $\lambda_c$ at $T = 0$")
    left.set(xlim=(0, 0.5), ylim=(0, 0.4))
    right.set(xlabel="input noise $C$", xlim=(0, table.C.max()))
    left.legend(loc="upper left")
    right.legend(loc="upper right")
    return figure


def overlap_maps(table: pd.DataFrame) -> Figure:
    rows, columns = table["T"].nunique(), table.load.nunique()
    figure = Figure((PAGE_WIDTH, 0.8 + 1.55 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    keys: dict[str, Artist] = {"retrieval is lost": Line2D([], [], color="crimson", linewidth=1.2)}
    for ax, ((T, load), panel) in zip(axes.flat, table.groupby(["T", "load"]), strict=True):
        grid = panel.pivot(index="n", columns="C", values=["m", "replicon", "critical_load"])
        C, n = grid["m"].columns, grid.index
        image = ax.imshow(grid["m"], vmin=0, vmax=1, extent=(C[0], C[-1], n[0], n[-1]), **_SMOOTH)
        # At T = 0 replica symmetry is unstable everywhere, and hatching would say nothing.
        if T > 0 and (panel.replicon < 0).any():
            hatched = ax.contourf(C, n, grid["replicon"], [-1e9, 0], colors="none", hatches=["///"])
            hatched.set(edgecolor=(1, 1, 1, 0.5), linewidth=0)
            keys["replica symmetry is unstable"] = Patch(
                facecolor="0.4", edgecolor="white", hatch="///"
            )
        if panel.critical_load.min() < load < panel.critical_load.max():
            ax.contour(C, n, grid["critical_load"], [load], colors="crimson", linewidths=1.2)
        ax.set_title(rf"$T = {T:g}$, $\lambda = {load:g}$")
        ax.set(xlabel="input noise $C$", ylabel="input overlap $n$", xticks=[0, 1, 2])
        ax.label_outer()
    figure.colorbar(image, ax=axes, label="output overlap $m$", aspect=14 * rows, pad=0.02)
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=2)
    return figure


def overlap_against_temperature(table: pd.DataFrame) -> Figure:
    figure = Figure((0.7 * PAGE_WIDTH, 3.6), layout="constrained")
    draw_theory_against_simulation(figure.subplots(), table)
    return figure


def draw_theory_against_simulation(ax: Axes, table: pd.DataFrame) -> None:
    """Curves and points from `experiments.paper.overlap_against_temperature`."""
    loads = table.groupby("load")
    for colour, (load, rows) in zip(_colours(len(loads)), loads, strict=True):
        curve, points = rows[rows.source == "theory"], rows[rows.source == "simulation"]
        stable = curve.replicon >= 0
        ax.plot(curve["T"][stable], curve.m[stable], color=colour, label=rf"$\lambda = {load:g}$")
        dashed = ~stable.shift(fill_value=False)  # One point more, so that the two parts meet.
        ax.plot(curve["T"][dashed], curve.m[dashed], "--", color=colour)
        comparable = points.replicon >= 0
        for some, fill in ((points[comparable], colour), (points[~comparable], "white")):
            style = {"color": colour, "mfc": fill, "elinewidth": 0.8, "capsize": 2.5, **_DOT}
            ax.errorbar(some["T"], some.m, some.m_error, linestyle="none", **style)
    keys = {
        "theory": Line2D([], [], color="0.3"),
        f"simulation, $N = K = {table.N.max():.0f}$": Line2D([], [], color="0.3", ls="", **_DOT),
        "replica symmetry unstable": Line2D([], [], color="0.3", ls="--", mfc="white", **_DOT),
    }
    ax.set(xlabel="temperature $T$", ylabel="output overlap $m$")
    ax.set(xlim=(0, table["T"].max()), ylim=(table.m.min() - 0.15, 1.03))
    ax.add_artist(ax.legend(loc="upper right", frameon=False, fontsize="small"))
    ax.legend(keys.values(), keys, loc="lower left", frameon=False, fontsize="small")


def _colours(count: int) -> np.ndarray:
    return colormaps["viridis"](np.linspace(0, 0.82, count))
