"""Pictures of a trained model. Each function returns a Matplotlib figure."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boltzfield.errors import InputError
from boltzfield.inference.comparison import summaries
from boltzfield.layers import Layer
from boltzfield.models import Model, ThreeLayerRBM
from boltzfield.sampling.sample import sample

_DATA, _SAMPLES = "#0072b2", "#d55e00"
_MOST_UNITS, _MOST_POINTS, _DEFAULT_SAMPLES = 64, 20_000, 2000


def training_curve(model: Model) -> Figure:
    """The likelihood, the learning rate and the sweeps over the model's last training."""
    if not (history := model.history):
        raise InputError("this model has no record of a training to draw")
    watched = "log_likelihood" in history
    figure = Figure(figsize=(6.4, 5 if watched else 2.4), layout="constrained")
    ratios = [3, 1] if watched else [1]
    panels = figure.subplots(len(ratios), sharex=True, height_ratios=ratios, squeeze=False)[:, 0]
    updates = history["update"]
    if watched:
        error = np.nan_to_num(history["log_z_error"])
        curves = ("log_likelihood", "training rows", _DATA), ("held_out", "held-out rows", _SAMPLES)
        for name, label, colour in curves:
            if np.isfinite(values := history[name]).any():
                panels[0].plot(updates, values, ".-", color=colour, label=label)
                panels[0].fill_between(
                    updates, values - error, values + error, color=colour, alpha=0.2
                )
        panels[0].set_ylabel("log-likelihood (nats per row)")
        panels[0].legend(frameon=False)
    panels[-1].plot(updates, history["learning_rate"], color="black")
    panels[-1].set(xlabel="update", ylabel="learning rate", ylim=0)
    sweeps = panels[-1].twinx()
    sweeps.step(updates, history["sweeps"], ":", color="0.45")
    sweeps.set(ylabel="sweeps (dotted)", ylim=(0, 1.3 * history["sweeps"].max()))
    return figure


def weights(model: Model) -> Figure:
    """The strongest hidden units' weights: as images, if the inputs have two axes."""
    layer: Layer = model.input if isinstance(model, ThreeLayerRBM) else model.visible
    matrix = model.free().matrix[: layer.size]
    order = np.argsort(-np.linalg.norm(matrix, axis=0))[:_MOST_UNITS]
    strongest, limit = matrix[:, order].T, np.quantile(abs(matrix[:, order]), 0.998) or 1
    style: dict[str, Any] = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    figure = Figure(figsize=(8, 7), layout="constrained")
    if len(layer.shape) != 2:
        axes = figure.subplots()
        image = axes.imshow(strongest, aspect="auto", interpolation="nearest", **style)
        axes.set(xlabel="visible unit", ylabel="hidden unit, strongest first")
    else:
        # Potts sites read best across, with their categories down.
        images = strongest.reshape(-1, *layer.shape)
        images = images.mT if layer.size > layer.sites else images
        columns = math.ceil(math.sqrt(len(order) * images.shape[1] / images.shape[2]))
        grid = figure.subplots(math.ceil(len(order) / columns), columns, squeeze=False).ravel()
        for axes in grid:
            axes.set_axis_off()
        for axes, unit, picture in zip(grid, order, images, strict=False):
            image = axes.imshow(picture, **style)
            axes.set_title(str(unit), fontsize=7, pad=1)
    figure.colorbar(image, ax=figure.axes, label="weight", shrink=0.6)
    return figure


def data_against_samples(
    model: Model, x: Any, y: Any = None, *, samples: np.ndarray | None = None, seed: Any = None
) -> Figure:
    """Means, pair covariances and principal components. `samples` are drawn if not given."""
    samples = sample(model, _DEFAULT_SAMPLES, seed=seed).visible if samples is None else samples
    data, drawn = summaries(model, x, y, samples)
    figure = Figure(figsize=(12, 4), layout="constrained")
    means, pairs, plane = figure.subplots(1, 3)
    _against(means, "means", data.means, drawn.means)
    _against(pairs, "pair covariances", data.covariances, drawn.covariances)
    for summary, label, colour in ((data, "data", _DATA), (drawn, "samples", _SAMPLES)):
        places = summary.components[:: -(-len(summary.components) // len(drawn.components))]
        plane.plot(
            places[:, 0], places[:, -1], ".", ms=3, alpha=0.4, mew=0, color=colour, label=label
        )
    plane.set(title="principal components of the data", xlabel="first", ylabel="second")
    plane.legend(frameon=False, markerscale=4)
    return figure


def _against(axes: Axes, title: str, data: np.ndarray, drawn: np.ndarray) -> None:
    step = len(data) // _MOST_POINTS + 1
    axes.plot(
        data[::step], drawn[::step], ".", ms=4, alpha=0.5, mew=0, color=_DATA, rasterized=True
    )
    axes.axline((0, 0), slope=1, color="0.4", linewidth=0.8)
    if len(data) > 2 and data.std() and drawn.std():
        title += f" (r = {np.corrcoef(data, drawn)[0, 1]:.3f})"
    axes.set(title=title, xlabel="data", ylabel="samples")
