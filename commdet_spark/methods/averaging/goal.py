"""What is asked for: which components to split, and at what resolution."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from commdet_spark.methods.averaging.survey import Survey
from commdet_spark.options import DetectOptions

TINY = 50  # vertices; no test has power on so few, and modularity decides
SMALL_ARCS = 200_000
MAIN_SHARE = 0.1  # of the mean main community; a smaller component cannot hold one


@dataclass(frozen=True)
class Goal:
    survey: Survey
    is_active: np.ndarray  # per component; the others stay whole
    is_main: np.ndarray  # per component, whether it is large enough for a main community
    resolution: float | None = None
    k: int | None = None  # communities in the active components

    @property
    def largest(self) -> int:
        return int(np.argmax(self.survey.arcs * self.is_active))

    @property
    def is_tiny(self) -> bool:
        return bool(self.survey.sizes[self.survey.arcs > 0].sum() <= TINY)

    def only(self, component: int) -> Goal:
        return replace(self, is_active=np.arange(len(self.is_active)) == component)

    @property
    def fits_driver(self) -> bool:
        return bool(self.survey.arcs[self.is_active].sum() <= 2 * self.survey.driver_edges)

    @property
    def is_small(self) -> bool:
        """Whether it is quickest to hand the driver the graph as it is."""
        return self.fits_driver and bool(self.survey.arcs[self.is_active].sum() <= SMALL_ARCS)

    def vertex_resolutions(self, resolution: float) -> np.ndarray:
        """For moving single vertices. At all of a high, fitted resolution, large communities would shed them."""
        return self.resolutions(resolution if self.resolution or self.k else min(resolution, resolution**0.5))

    def resolutions(self, resolution: float) -> np.ndarray:
        """Per component, for masses that are shares of the component's volume. 0 keeps a component whole."""
        survey = self.survey
        if self.resolution or self.k:  # one modularity over the whole graph
            return resolution * survey.volumes * self.is_active / survey.volumes.sum()
        # Each component is a graph of its own. Smaller ones get the largest's size of community.
        scaled = resolution * survey.arcs / survey.arcs[self.largest]
        return np.maximum(scaled, min(1.0, resolution)) * self.is_active


def make_goal(survey: Survey, options: DetectOptions) -> Goal:
    sizes, k = survey.sizes, options.k
    is_main = sizes >= MAIN_SHARE * sizes[survey.arcs > 0].sum() / (k or 1)
    if k:
        # At most k components, and enough to hold k communities. If all are small, the k largest.
        order = np.argsort(-sizes, kind="stable")
        count = max(min(k, int(is_main.sum()) or k), int(np.searchsorted(np.cumsum(sizes[order]), k)) + 1)
        is_main = np.isin(np.arange(len(sizes)), order[:count])
        is_active = is_main & (sizes > 1) & (count < k)
        return Goal(survey, is_active, is_main, k=max(1, k - int((is_main & ~is_active).sum())))
    goal = Goal(survey, sizes > 1, is_main, options.resolution)
    if goal.resolution or goal.is_tiny:
        return goal
    return replace(goal, is_active=(sizes > 3) & (survey.arcs >= 2 * sizes))  # a tree never passes the test
