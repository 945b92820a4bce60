"""Whether a partition is more than noise: how much it shortens the description of the graph.

The model is the degree-corrected planted partition (Zhang and Peixoto, 2020). A share f of the edges lies
inside communities where chance would put a share e. That saves m·KL(f‖e) nats, and naming each vertex's
community costs the logarithm of the number of such partitions. Optimised noise never pays for itself.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from commdet_spark.methods.averaging.survey import Survey
from commdet_spark.scoring.structure import Totals

SIGNIFICANT = 5.0  # nats; odds of about 150 to 1
LEAST_DISPERSION = 0.02  # a clique with equal weights has no variance at all


class Fit(NamedTuple):
    """Rates of edges inside and between communities, relative to chance."""

    inner: float
    outer: float

    @classmethod
    def of(cls, inside: float, chance: float, edges: float) -> Fit:
        """From the shares f and e. Half an edge stands in for none at all."""
        if not 0 < chance < min(inside, 1 - 0.5 / edges):
            return cls(1.0, 1.0)
        inside = min(inside, 1 - 0.5 / edges)
        return cls(inside / chance, (1 - inside) / (1 - chance))

    @property
    def sharpness(self) -> float:
        """Log-likelihood per unit of modularity gain."""
        return math.log(self.inner / self.outer)

    @property
    def resolution(self) -> float:
        """The one at which modularity is this model's likelihood (Newman, 2016)."""
        return (self.inner - self.outer) / self.sharpness if self.sharpness else 1.0


def fit(volumes: np.ndarray, inside: np.ndarray, arcs: float) -> Fit:
    """For the communities of one component."""
    total = volumes.sum()
    return (
        Fit.of(inside.sum() / total, np.square(volumes / total).sum(), arcs / 2) if total else Fit(1.0, 1.0)
    )


def savings(survey: Survey, totals: Totals, components: np.ndarray) -> np.ndarray:
    """Nats saved in each component, given each community's component. Weights count only where they help."""
    count = len(survey.sizes)
    cost = _log_factorial(survey.sizes) - np.bincount(components, _log_factorial(totals.sizes), count)
    for kind in (totals.sizes == 1, totals.sizes > 1):  # which vertices stay alone has to be stated too
        cost -= _log_factorial(np.bincount(components[kind], minlength=count))
    pairs = np.maximum(survey.sizes * (survey.sizes - 1.0), 1)

    def saved(volumes: np.ndarray, inside: np.ndarray, squares: np.ndarray) -> np.ndarray:
        total = np.bincount(components, volumes, count)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares, chances = inside / total[components], np.square(volumes / total[components])
            share, chance = np.bincount(components, shares, count), np.bincount(components, chances, count)
            # Variance over mean of an entry: the weight that carries as much news as one sparse edge.
            edges = (
                total / 2 / np.maximum(squares / total - total / pairs, LEAST_DISPERSION * squares / total)
            )
            # A rate for each community fits uneven sizes better, and each costs half the log of its edges.
            own = edges[components] * shares
            extra = own * np.log(shares / chances * (chance / share)[components]) - np.log1p(own) / 2
            extra = np.maximum(np.bincount(components, np.nan_to_num(extra), count), 0) * (share > chance)
            return np.nan_to_num(edges * divergence(share, chance)) + extra

    by_count = saved(totals.arcs, totals.arcs_inside, survey.arcs)
    by_weight = saved(totals.volumes, totals.inside, survey.squares)
    return np.maximum(by_count, by_weight / _heaviness(survey, totals, components)) - cost


def _heaviness(survey: Survey, totals: Totals, components: np.ndarray) -> np.ndarray:
    """The mean weight inside communities over the typical one, at least 1.

    Communities can be built around the outliers among random weights. One such edge is still only one edge.
    """
    weight, arcs = (
        np.bincount(components, sums, len(survey.sizes)) for sums in (totals.inside, totals.arcs_inside)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.fmax(weight / arcs * survey.volumes / survey.squares, 1)


def divergence(share: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """KL(share‖chance) where the share is above chance, else 0."""
    share, chance = np.clip(share, 1e-15, 1 - 1e-15), np.clip(chance, 1e-15, 1 - 1e-15)
    nats = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    return np.where(share > chance, nats, 0)


def _log_factorial(counts: np.ndarray) -> np.ndarray:
    distinct, positions = np.unique(counts, return_inverse=True)
    return np.array([math.lgamma(count + 1) for count in distinct.tolist()])[positions]
