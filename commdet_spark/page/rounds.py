"""Figures of how a run went, round by round."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from commdet_spark.page.style import BLUE, RED, WIDE, colour

RESOLVED = 1e-11  # values are at most 1, so a smaller step is mostly rounding
MARKED_ROUNDS = 150


def convergence(stages: list[dict[str, Any]]) -> Figure:
    """Stages side by side, each a band, with a line where it counts changes."""
    figure = Figure((WIDE[0], 2.8))
    axes = figure.subplots()
    names = list(dict.fromkeys(stage["stage"] for stage in stages))
    total, done, most = sum(len(stage["changed"]) for stage in stages), 0, 1.0
    for stage in stages:
        changed, shade = np.array(stage["changed"], float), colour(names.index(stage["stage"]))
        axes.axvspan(done + 0.5, done + len(changed) + 0.5, color=shade, alpha=0.1, linewidth=0)
        marker = "o" if total <= MARKED_ROUNDS else ""
        axes.plot(done + 1 + np.arange(len(changed)), changed, color=shade, marker=marker, markersize=3.5)
        done, most = done + len(changed), np.nanmax(changed, initial=most)
    axes.set_yscale("symlog", linthresh=1, linscale=0.5)
    axes.set(xlabel="round", ylabel="vertices that changed", xlim=(0.5, total + 0.5), ylim=(-0.3, 2 * most))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    if len(names) > 1:
        patches = [Patch(color=colour(rank), label=name) for rank, name in enumerate(names)]
        figure.legend(handles=patches, loc="outside upper right", ncols=min(len(names), 6))
    return figure


def trace(values: np.ndarray) -> Figure:
    """A row of `values` is a vertex. They all tend to the mean, so their steps are drawn too, magnified."""
    figure = Figure(WIDE)
    plain, magnified = figure.subplots(1, 2, width_ratios=(1, 1.8))
    steps = np.diff(values)
    resolved = np.flatnonzero(np.abs(steps).max(axis=0) > RESOLVED)
    steps = steps[:, : resolved[-1] + 1 if len(resolved) else 1]
    scaled = steps / np.maximum(np.quantile(np.abs(steps), 0.75, axis=0), RESOLVED / 100)
    for row, step in zip(values, scaled, strict=True):
        line = {"color": BLUE if step[-1] >= 0 else RED, "alpha": 0.5, "linewidth": 0.9}
        plain.plot(1 + np.arange(len(row)), row, **line)
        magnified.plot(2 + np.arange(len(step)), step, marker="." if len(step) == 1 else "", **line)
    plain.set(title="Averaging draws the values together", ylabel="value x(t)")
    magnified.set(
        title="Their direction tells the communities apart: rising is blue, falling is red",
        ylabel="x(t) − x(t−1), rescaled",
        ylim=(-2.6, 2.6),
    )
    for axes in (plain, magnified):
        axes.set_xlabel("round t")
        axes.margins(x=0.01)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure
