"""Chooses the scale at which to report communities, on a level that the driver holds.

Plain modularity merges small communities in a large graph, and splits large ones in a small graph. The
resolution with the shortest description mends the first, but cuts up a graph whose groups nest at every
scale. So that partition stands only if it is a scale of its own.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from commdet_spark.methods.averaging.evidence import SIGNIFICANT, divergence
from commdet_spark.methods.averaging.goal import Goal
from commdet_spark.methods.averaging.leiden import leiden
from commdet_spark.methods.averaging.levels import Level
from commdet_spark.methods.averaging.merging import merge_down

SMALLEST_SIZE = 8  # a resolution of n over this keeps even a triangle apart
FINER = 1.25  # a fitted resolution below this is plain modularity
PLATEAU = 0.05  # nats of entropy that halving the resolution may cost
CRUMBS = 0.5  # nats a vertex; finer rungs that save no more than this show no nested groups
MERGERS_TRIED = 32


class _Rung(NamedTuple):
    labels: np.ndarray
    communities: Level
    resolution: float


class Scale(NamedTuple):
    labels: np.ndarray
    resolution: float
    is_draft: bool = False  # too fine on purpose: choose again once single vertices have moved


def choose_scale(level: Level, goal: Goal, may_draft: bool) -> Scale:
    """Cells that mix communities leave crumbs on fine rungs and glue coarse ones. A draft gets round both."""
    ladder, component = list(_ladder(level, goal)), goal.largest
    savings = np.array([rung.communities.savings()[component] for rung in ladder])
    best = int(np.flatnonzero(savings == savings.max())[-1])  # a low resolution harms large communities least
    labels, communities, resolution = ladder[best]
    if resolution > 1 and savings[best] > SIGNIFICANT:
        around = [rung.communities for rung in ladder[max(0, best - 1) : best + 2]]
        steps = np.diff([_entropy(one.degrees[one.components == component]) for one in around])
        if (np.abs(steps) < PLATEAU).any() or _is_flat(communities, goal):
            return Scale(labels, resolution)
    only_crumbs = savings[best] - savings[-1] < CRUMBS * goal.survey.sizes[component]
    if may_draft and (only_crumbs or any(_is_flat(rung.communities, goal) for rung in ladder[best + 1 : -1])):
        draft = _draft(ladder, best, component)
        if len(draft.communities) > len(ladder[-1].communities):
            return Scale(draft.labels, draft.resolution, is_draft=True)
    if only_crumbs and not goal.is_small:
        return Scale(ladder[-1].labels, 1.0)
    return Scale(leiden(level, goal.resolutions(1.0), passes=1), 1.0)  # where groups nest, this finds more


def _draft(ladder: list[_Rung], best: int, component: int) -> _Rung:
    """The coarsest with at least half of the resolution that fits it: below that, mergers are in doubt."""
    rungs = ladder[:-1][: best + 1]  # never plain modularity, nor coarser than the best
    safe = (rung for rung in rungs[::-1] if 2 * rung.resolution >= rung.communities.fit(component).resolution)
    return next(safe, ladder[0])


def _ladder(level: Level, goal: Goal) -> Iterator[_Rung]:
    """Ever coarser partitions: halve the resolution again and again, each time merging the last communities."""
    labels = np.arange(len(level), dtype=np.int32)
    fitted = level.fit(goal.largest).resolution
    resolution = fitted if fitted > 1 else goal.survey.sizes[goal.largest] / SMALLEST_SIZE
    while True:
        resolution = resolution if resolution > FINER else 1.0
        merged = leiden(level, goal.resolutions(resolution), passes=1, restarts=1)
        level, labels = level.contract(merged), merged[labels]
        yield _Rung(labels, level, resolution)
        if resolution == 1:
            return
        resolution = min(resolution / 2, level.fit(goal.largest).resolution)


def shorten(level: Level, goal: Goal, labels: np.ndarray, resolution: float) -> tuple[np.ndarray, float]:
    """Merge the largest component's communities, if they are few and that shortens the description."""
    component, communities = goal.largest, level.contract(labels)
    only = goal.only(component).resolutions(1.0)
    count = np.count_nonzero(communities.components == component)
    best, most = labels, max(0.0, communities.savings()[component])
    for k in range(count - 1, 1, -1) if count <= MERGERS_TRIED else ():
        merged = merge_down(communities, only, k)
        communities, labels = communities.contract(merged), merged[labels]
        if (saved := communities.savings()[component]) > most:
            best, most = labels, saved
            resolution = min(resolution, communities.fit(component).resolution)
    return best, resolution


def reach_k(level: Level, goal: Goal, labels: np.ndarray, resolution: float) -> tuple[np.ndarray, float]:
    """Raise the resolution until there are k communities or more, and merge down to k."""
    assert goal.k is not None
    communities = level if level.csr is None else level.contract(labels)
    while (count := int(goal.is_active[communities.components].sum())) < goal.k:
        resolution *= max(1.2, (goal.k / count) ** 0.5)
        labels = leiden(level, goal.resolutions(resolution))
        communities = level.contract(labels)
    merged = merge_down(communities, goal.resolutions(resolution), goal.k)
    if communities.csr is not None:
        resolution = communities.contract(merged).fit(goal.largest).resolution
    return merged[labels], resolution


def _is_flat(communities: Level, goal: Goal) -> bool:
    """Whether the edges between communities show no grouping of them, by the test of `evidence`."""
    survey, component = goal.survey, goal.largest
    labels = leiden(communities, goal.resolutions(1.0))
    groups, ours = communities.contract(labels), communities.components == component
    leaving, members = (communities.degrees - communities.inside)[ours], np.bincount(labels[ours])
    if leaving.sum() <= 0 or members.max() == ours.sum():
        return True
    kept = groups.inside[groups.components == component].sum() - communities.inside[ours].sum()
    shares = leaving / leaving.sum()
    alone = np.square(shares).sum()
    chance = (np.square(np.bincount(labels[ours], shares)).sum() - alone) / (1 - alone)
    edges = leaving.sum() / survey.volumes[component] * survey.arcs[component] / 2
    return bool(edges * divergence(kept / leaving.sum(), chance) < ours.sum() * _entropy(members))


def _entropy(amounts: np.ndarray) -> float:
    shares = amounts[amounts > 0] / amounts.sum()
    return float(-(shares * np.log(shares)).sum())
