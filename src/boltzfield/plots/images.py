"""Rows of small images."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure, SubFigure

_UNOBSERVED = "#cfe3f5"


def draw_image_rows(figure: Figure | SubFigure, rows: Sequence[tuple[str, np.ndarray]]) -> None:
    """Each row is a label and a stack of images from 0 to 1. NaN shows in blue."""
    colours = colormaps["gray_r"].with_extremes(bad=_UNOBSERVED)
    grid = figure.subplots(len(rows), len(rows[0][1]), squeeze=False)
    for line, (label, images) in zip(grid, rows, strict=True):
        line[0].set_ylabel(label, rotation=0, ha="right", va="center")
        for axes, image in zip(line, images, strict=True):
            axes.imshow(image, cmap=colours, vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set_color("0.8")
