"""The variation of information between two partitions, in nats and times the number of vertices.

NMI and AMI follow from it. Unlike mutual information it is a sum of non-negative terms, so nothing cancels
on a billion vertices. The expectation is that of Vinh, Epps and Bailey (2010): over shuffled labels, under
which a cell's count is hypergeometric.
"""

from typing import Any

import numpy as np

from commdet_spark.errors import LimitError
from commdet_spark.kernels.jit import kernel

NEGLIGIBLE = 1e-22  # Of the likeliest count's probability: about 10 standard deviations out.
MAX_TERMS = 500_000_000


@kernel
def variation(count: Any, found_size: Any, truth_size: Any) -> Any:
    """A cell's term, count * log(found_size * truth_size / count²), for numbers or arrays."""
    found_excess, truth_excess = (found_size - count) / count, (truth_size - count) / count
    return count * np.log1p(found_excess + truth_excess + found_excess * truth_excess)


def expected_variation(found_sizes: np.ndarray, truth_sizes: np.ndarray) -> float:
    vertices = float(found_sizes.sum())
    found, found_copies = np.unique(found_sizes.astype(float), return_counts=True)
    truth, truth_copies = np.unique(truth_sizes.astype(float), return_counts=True)
    deviations = np.sqrt(found).sum() * np.sqrt(truth).sum() / np.sqrt(vertices)
    if 10 * len(found) * len(truth) + 20 * deviations > MAX_TERMS:
        raise LimitError(
            f"its correction for chance would take too long with {len(found):,} and {len(truth):,} "
            "distinct community sizes"
        )
    return float(np.sum(found_copies * _expected_by_size(found, truth, truth_copies, vertices)))


@kernel
def _expected_by_size(
    found: np.ndarray, truth: np.ndarray, truth_copies: np.ndarray, vertices: float
) -> np.ndarray:
    totals = np.zeros(len(found))
    for row in range(len(found)):
        for column in range(len(truth)):
            totals[row] += truth_copies[column] * _expected_in_cell(found[row], truth[column], vertices)
    return totals


@kernel
def _expected_in_cell(found: float, truth: float, vertices: float) -> float:
    """Walk both ways from the likeliest count by ratios of probabilities: log-gamma would lose digits."""
    neither = vertices - found - truth
    least, most = max(0.0, -neither), min(found, truth)
    mode = min(max(np.floor((found + 1) * (truth + 1) / (vertices + 2)), least), most)
    mass, total = 1.0, variation(mode, found, truth) if mode else 0.0
    for step in (1, -1):
        count, weight = mode, 1.0
        while weight > NEGLIGIBLE and least <= count + step <= most:
            lower = min(count, count + step)
            above, below = (found - lower) * (truth - lower), (lower + 1) * (neither + lower + 1)
            weight *= above / below if step > 0 else below / above
            count += step
            mass += weight
            if count:
                total += weight * variation(count, found, truth)
    return total / mass
