"""Figures of the communities. Each draws a bounded number of marks, however many there are."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from commdet_spark.page.style import BLUE, HALF, INK, MUTED, SHADES, SQUARE, colour

BARS = 24
POINTS = 800
LINKS = 70
LABELLED_CELLS = 5  # communities, up to which the matrix has room for its numbers


def sizes(numbers: np.ndarray, counts: np.ndarray) -> Figure:
    figure = Figure(HALF)
    axes = figure.subplots()
    if len(counts) <= BARS:
        axes.bar(_positions(axes, numbers), counts, 0.7, color=_colours(len(counts)))
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    else:
        ranks = _thinned(len(counts))
        shown = np.sort(counts)[::-1][ranks]
        axes.loglog(ranks + 1, shown, color=BLUE)
        axes.fill_between(ranks + 1, shown, 0.7, color=BLUE, alpha=0.12, linewidth=0)
        axes.set(xlabel="rank by size", xlim=(1, len(counts)), ylim=(0.7, max(2 * shown[0], 12)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_ylabel("vertices")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    return figure


def conductance(numbers: np.ndarray, counts: np.ndarray, values: np.ndarray) -> Figure:
    figure = Figure(HALF)
    axes = figure.subplots()
    if len(counts) <= BARS:
        axes.bar(_positions(axes, numbers), np.nan_to_num(values), 0.7, color=_colours(len(counts)))
        axes.set_ylim(0, 1)
    else:
        defined = np.flatnonzero(~np.isnan(values))
        shown = defined[_thinned(len(defined))]
        axes.scatter(counts[shown], values[shown], 14, BLUE, alpha=0.45, linewidths=0)
        axes.set(
            xscale="log",
            xlabel="vertices",
            xlim=(0.7 * counts[shown].min(), max(2 * counts.max(), 120)),
            ylim=(-0.03, 1.03),
        )
        axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_ylabel("conductance")
    return figure


def densities(counts: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Weight per pair of vertices. Links count an inner edge twice, and so do the pairs."""
    pairs = np.outer(counts, counts) - np.diag(counts)
    return np.divide(links, pairs, out=np.zeros(links.shape), where=pairs > 0)


def matrix(numbers: np.ndarray, density: np.ndarray) -> Figure:
    figure = Figure(SQUARE)
    axes = figure.subplots()
    scale = LogNorm(min(density[density > 0].min(), density.max() / 10), density.max())
    ends = np.arange(len(numbers) + 1) - 0.5
    cells = axes.pcolormesh(
        ends, ends, np.ma.masked_equal(density, 0), cmap=SHADES, norm=scale, edgecolors="white", linewidth=0.6
    )
    figure.colorbar(cells, shrink=0.75, label="edge weight per pair of vertices").outline.set_visible(False)
    axes.set_yticks(_positions(axes, numbers), map(str, numbers))
    axes.set(aspect="equal", frame_on=False, xlim=ends[[0, -1]], ylim=ends[[-1, 0]])
    axes.tick_params(length=0, labelsize=7 if len(numbers) > 12 else 9)
    axes.grid(False)
    if len(numbers) <= LABELLED_CELLS:
        for (row, column), value in np.ndenumerate(density):
            is_dark = value and scale(value) > 0.5
            axes.text(
                column, row, f"{value:.2g}", ha="center", va="center", color="white" if is_dark else INK
            )
    return figure


def network(numbers: np.ndarray, counts: np.ndarray, links: np.ndarray) -> Figure:
    """Communities on a circle, in an order that puts each beside one that it is strongly joined to."""
    figure, count = Figure(SQUARE), len(numbers)
    axes = figure.subplots()
    order = [0]
    while len(order) < count:
        order.append(
            max((rank for rank in range(count) if rank not in order), key=lambda rank: links[order[-1], rank])
        )
    angles = np.pi - 2 * np.pi * np.argsort(order) / count
    places = np.stack([np.cos(angles), np.sin(angles)], axis=1) * (count > 1) * (0.7 if count < 5 else 1)
    between = np.triu(links, 1)
    widest = np.clip(90 * between.max() / (between.sum() or 1), 1.5, 5)  # thin where many are alike
    for cell in np.argsort(between, axis=None)[-LINKS:]:
        one, other = divmod(cell, count)
        if between[one, other]:
            share = between[one, other] / between.max()
            curve = Path(
                [places[one], 0.2 * (places[one] + places[other]), places[other]],
                [Path.MOVETO, Path.CURVE3, Path.CURVE3],
            )
            axes.add_patch(
                PathPatch(
                    curve, fill=False, color=MUTED, linewidth=0.3 + widest * share, alpha=0.2 + 0.35 * share
                )
            )
    diameter = min(70, 680 / count)  # points
    areas = np.maximum(diameter**2 * counts / counts.max(), 16)
    axes.scatter(places[:, 0], places[:, 1], areas, _colours(count), edgecolors="white", zorder=2)
    for number, place, area in zip(numbers, places, areas, strict=True):
        fits = np.sqrt(area) > 6 + 5 * len(str(number))
        away = (0, 0) if fits else place * (np.sqrt(area) / 2 + 6 + 2 * len(str(number)))
        axes.annotate(
            str(number),
            place,
            away,
            textcoords="offset points",
            ha="center",
            va="center",
            color="white" if fits else MUTED,
            size=8,
            weight="bold",
        )
    axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect="equal")
    axes.set_axis_off()
    return figure


def _positions(axes: Axes, numbers: np.ndarray) -> np.ndarray:
    """Name the communities along the x axis."""
    names = list(map(str, numbers))
    axes.set_xticks(range(len(names)), names, rotation=90 if sum(map(len, names)) > 38 else 0, size=8)
    axes.set_xlabel("community")
    return np.arange(len(names))


def _colours(count: int) -> list[str]:
    return [colour(rank) for rank in range(count)]


def _thinned(count: int) -> np.ndarray:
    """Positions below `count`: all of the first, and ever fewer of the later."""
    return np.arange(count) if count <= POINTS else np.unique(np.geomspace(1, count, POINTS).astype(int)) - 1
