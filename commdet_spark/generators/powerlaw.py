"""A degree-corrected block model (Karrer and Newman, 2011) with heavy-tailed degrees and community sizes.

A pair is joined at most once, which costs hubs some edges. The rates are solved for so that the mean
degrees are those asked for all the same.
"""

import math

import numpy as np

from commdet_spark.errors import OptionError
from commdet_spark.generators.model import CHUNK_ROWS, Parameters
from commdet_spark.generators.pairs import IndependentPairs, mean_weights

SIZE_RATIO = 50  # Of the largest community to the smallest, at most.
HUB_DEGREE = CHUNK_ROWS // 4  # One vertex's edges have to fit in a chunk.
SIZE_CLASS_RATIO = 1.15
RANK_BINS = 32


class PowerLaw(IndependentPairs):
    name = "powerlaw"

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters, damping=(max(parameters.degree, 1) / (3 * HUB_DEGREE)) ** 1.5)
        sizes = np.diff(self._starts)
        most = (parameters.vertices - int(np.sum(sizes**2)) / parameters.vertices) / 2
        if parameters.outside > most:
            raise OptionError(
                f"--outer {parameters.outer:g} would join more than half of the pairs between communities, "
                "which leaves no room for hubs. Lower it or -k, or raise --vertices."
            )
        self._inner_rates, self._outer_rate = _rates(parameters, sizes, self._damping)

    def _community_starts(self) -> np.ndarray:
        """Quantiles of a power law of exponent 2, drawn towards their mean as far as they must be."""
        vertices, k = self.parameters.vertices, self.parameters.k
        inner, outer = self.parameters.inner, self.parameters.outer
        mean, least = vertices / k, math.ceil(2 * inner) + 1
        if mean < least:
            raise OptionError(
                f"With --inner {inner:g} a community needs at least {least} vertices, to leave room for "
                f"hubs. Raise --vertices to {least * k}, or lower -k or --inner."
            )
        if k == 1:
            return np.array([0, vertices])
        quantiles = 1 / ((np.arange(k) + 0.5) / k + 1 / (SIZE_RATIO - 1))
        deviations = quantiles / quantiles.mean() - 1
        # A large community is sparse, and has to stay denser than the graph around it.
        headroom = max(0, math.sqrt(inner / outer) - 1) if outer else math.inf
        spread = min(1, (least / mean - 1) / deviations[-1], headroom / deviations[0])
        spare = np.maximum(0, mean * (1 + spread * deviations) - least)
        starts = least * np.arange(k + 1) + np.rint(np.append(0, np.cumsum(spare))).astype(np.int64)
        starts[-1] = vertices
        return starts


def _rates(parameters: Parameters, sizes: np.ndarray, damping: float) -> tuple[np.ndarray, float]:
    """The inner and outer rates, from a summary: classes of like communities, bins of like vertices."""
    _, size_class, copies = np.unique(
        np.floor(np.log(sizes) / math.log(SIZE_CLASS_RATIO)), return_inverse=True, return_counts=True
    )
    class_sizes = np.rint(np.bincount(size_class, sizes) / copies).astype(np.int64)
    inner_rates, weights, counts = [], [], []
    for size in class_sizes:
        ranks = np.unique(np.append(0, np.rint(np.geomspace(1, size, RANK_BINS)))).astype(np.int64)
        weight, count = mean_weights(ranks, size, damping), np.diff(ranks).astype(float)
        pairs = np.outer(count, count) - np.diag(count)
        inner_rates.append(_solve_rate(weight, pairs, size * parameters.inner))
        weights.append(weight)
        counts.append(count)

    bin_class = np.repeat(np.arange(len(copies)), [len(count) for count in counts])
    count, bin_copies = np.concatenate(counts), copies[bin_class]
    community_pairs = bin_copies[:, None] * (bin_copies - (bin_class[:, None] == bin_class))
    pairs = np.outer(count, count) * community_pairs
    outer_rate = _solve_rate(np.concatenate(weights), pairs, parameters.vertices * parameters.outside)
    return np.interp(sizes, class_sizes, class_sizes * inner_rates) / sizes, outer_rate


def _solve_rate(weights: np.ndarray, pairs: np.ndarray, volume: float) -> float:
    """The rate at which `volume` of the ordered pairs between bins are expected to be joined."""
    products = np.outer(weights, weights)
    rate, missing, unjoined = 0.0, volume, pairs
    # The expectation is concave in the rate, so Newton's method climbs to the root without passing it.
    while missing > 1e-4 * volume + 1e-12:
        rate += missing / np.sum(unjoined * products)
        joined = -pairs * np.expm1(-rate * products)
        missing, unjoined = volume - joined.sum(), pairs - joined
    return float(rate)
