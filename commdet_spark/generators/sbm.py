"""The stochastic block model G(2n, p, q) of Becchetti et al., "Find your place", for any number of blocks."""

import math

import numpy as np

from commdet_spark.errors import OptionError
from commdet_spark.generators.model import Parameters
from commdet_spark.generators.pairs import EQUAL_WEIGHTS, IndependentPairs


class BlockModel(IndependentPairs):
    """p and q are the probabilities that make the mean degrees exactly those asked for."""

    name = "sbm"

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters, EQUAL_WEIGHTS)
        vertices, k = parameters.vertices, parameters.k
        mean_size = int(np.sum(np.diff(self._starts) ** 2)) / vertices
        self._inner_rates = np.full(k, _rate("--inner", parameters.inner, mean_size - 1))
        self._outer_rate = (
            _rate("--outer", parameters.outer, (vertices - mean_size) / (k - 1)) if k > 1 else 0.0
        )


def _rate(option: str, degree: float, candidates: float) -> float:
    if degree > candidates:
        raise OptionError(
            f"{option} {degree:g} needs an edge probability above 1: it can be at most {candidates:g} "
            "with communities of this size. Lower it or -k, or raise --vertices."
        )
    if degree == candidates:
        return math.inf
    return -math.log1p(-degree / candidates)
