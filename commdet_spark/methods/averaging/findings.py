"""What each route found in each component, which of them stands, and how to say so."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from commdet_spark.methods.averaging.evidence import SIGNIFICANT
from commdet_spark.methods.averaging.goal import TINY, Goal
from commdet_spark.methods.averaging.moving import Assessment
from commdet_spark.methods.averaging.spectrum import Spectrum
from commdet_spark.wording import counted

BETTER_FIT = 1.05


class Findings:
    """Arrays have an entry per component. One that neither route splits is one community."""

    def __init__(self, goal: Goal, is_refreshed: bool = False) -> None:
        count = len(goal.is_active)
        self.goal, self.is_refreshed = goal, is_refreshed
        self.spectra: dict[int, Spectrum] = {}
        self.colours = np.ones(count, np.int64)
        self.few_counts = np.ones(count, np.int64)  # colours that kept a vertex
        self.few_savings, self.few_modularities = np.zeros(count), np.zeros(count)
        self.searched, self.resolution = goal, 1.0
        self.many: Assessment | None = None

    def add_few(self, component: int, colours: int, assessment: Assessment) -> None:
        self.colours[component] = colours
        self.few_counts[component] = np.count_nonzero(assessment.components == component)
        self.few_savings[component] = assessment.savings[component]
        self.few_modularities[component] = assessment.modularities()[component]

    def add_many(self, searched: Goal, resolution: float, assessment: Assessment) -> Assessment:
        self.searched, self.resolution, self.many = searched, resolution, assessment
        return assessment

    @property
    def uses_many(self) -> np.ndarray:
        """The shorter description wins. The spectrum's answer stands if modularity's is no more than noise."""
        goal = self.goal
        if self.many is None:
            return np.zeros(len(self.colours), bool)
        is_vouched = np.full(len(self.colours), bool(goal.resolution or goal.k))
        if goal.is_tiny:
            is_vouched |= self.many.beats_chance()
        is_vouched[[component for component, spectrum in self.spectra.items() if spectrum.is_full]] = True
        has_few = self.few_counts >= (goal.k or 2)
        to_beat = self.few_savings * has_few
        if goal.survey.graph.weighted:
            # The probe softens weights. An answer that fits them clearly better need only be half as short.
            to_beat /= 1 + (self.many.modularities() > BETTER_FIT * self.few_modularities)
        is_better = self.many.savings > np.maximum(to_beat, SIGNIFICANT)
        return self.searched.is_active & (is_better | is_vouched & ~has_few)

    @property
    def first_labels(self) -> np.ndarray:
        """Where each component's colours start among the final labels; and last, where those of many do."""
        return np.cumsum(np.r_[0, self.colours])

    @property
    def converged(self) -> bool:
        """False if the probe's cap came while a first community may still have been emerging."""
        uses_many = self.uses_many
        return all(
            spectrum.converged or spectrum.count > 1 or uses_many[one]
            for one, spectrum in self.spectra.items()
        )

    def main_labels(self) -> np.ndarray:
        by_few = np.flatnonzero(np.repeat(self.goal.is_main, self.colours))
        if self.many is None:
            return by_few
        return np.r_[
            by_few, self.first_labels[-1] + self.many.totals.labels[self.uses_many[self.many.components]]
        ]

    def details(self) -> dict[str, Any]:
        component, counts, route = self._shown()
        spectrum = self.spectra.get(component)
        return {
            "route": route,
            "structure": bool((counts > 1).any()),
            "components": len(counts),
            "main_communities": int(counts[self.goal.is_main].sum()),
            "resolution": float(self.resolution) if route == "many" else None,
            "refreshed": self.is_refreshed,
            "evidence": {
                "bits_saved": self._bits(component, route),
                "eigenvalues": spectrum and spectrum.values.round(4).tolist(),
                "threshold": spectrum and float(spectrum.threshold),
            },
        }

    def verdict(self) -> str:
        goal, (component, counts, route) = self.goal, self._shown()
        sentences = [self._choice(counts, route)]
        if route != "none":
            sentences.append(self._strength(component, route))
        if small := np.count_nonzero(~goal.is_main & (counts == 1)) if route != "none" or goal.k else 0:
            follow = "follows as a community of its" if small == 1 else "follow as communities of their"
            sentences.append(f"{counted(int(small), 'small component')} {follow} own.")
        return " ".join(sentences)

    def _shown(self) -> tuple[int, np.ndarray, str]:
        """The largest component with structure, all components' numbers of communities, and its route."""
        uses_many, counts = self.uses_many, self.few_counts
        if self.many is not None:
            counts = np.where(uses_many, np.bincount(self.many.components, minlength=len(counts)), counts)
        component = int(np.lexsort((-self.goal.survey.arcs, counts == 1))[0])
        return (
            component,
            counts,
            "none" if counts[component] == 1 else "many" if uses_many[component] else "few",
        )

    def _choice(self, counts: np.ndarray, route: str) -> str:
        goal, count = self.goal, counts[self.goal.is_main | (counts > 1)].sum()
        if goal.k:
            return (
                f"{counted(int(counts[goal.is_main].sum()), 'main community', 'main communities')}, as asked."
            )
        if route == "none" and goal.resolution:
            return f"Modularity at resolution {goal.resolution:g} splits no connected component."
        if route == "none":
            doubt = (
                "" if self.converged else " A very weak signal may have been emerging when the search ended."
            )
            return f"No community structure was detected: each connected component is one community.{doubt}"
        if route == "few":
            return (
                f"Chose {count:,} communities, counted from the spectrum and found by regularised averaging."
            )
        start = ", starting from the earlier result" if self.is_refreshed else ""
        how = (
            "as asked"
            if goal.resolution
            else "plain modularity"
            if self.resolution == 1
            else "fitted to the graph"
        )
        return f"Chose {count:,} communities at resolution {self.resolution:.3g} ({how}){start}."

    def _strength(self, component: int, route: str) -> str:
        bits, spectrum = self._bits(component, route), self.spectra.get(component)
        if bits * math.log(2) > SIGNIFICANT:
            per_vertex = bits / self.goal.survey.sizes[component]
            return (
                f"The evidence is strong: they shorten the graph's description by {bits:,.0f} bits, "
                f"{per_vertex:.2f} a vertex."
            )
        if spectrum is not None and spectrum.count > 1:
            return (
                f"The structure is real but weak: an eigenvalue of {spectrum.values[1]:.3f} stands above the "
                f"{spectrum.threshold:.3f} that noise reaches. Many single vertices are in doubt: see `confidence`."
            )
        if self.goal.is_tiny:
            return f"With {TINY} vertices or fewer, no test can tell them from chance."
        return "There is no evidence that they are more than chance."

    def _bits(self, component: int, route: str) -> float:
        savings = self.many.savings if self.many is not None and route == "many" else self.few_savings
        return round(float(savings[component]) / math.log(2), 1)
