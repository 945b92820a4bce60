"""How well communities fit the graph: modularity, coverage and conductance, as NetworkX defines them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from commdet_spark.engines.block import Block
from commdet_spark.graph.tallies import add_tallies, tally
from commdet_spark.kernels.csr import Csr, column_at, row_sums, weight_at
from commdet_spark.kernels.jit import kernel


class Totals(NamedTuple):
    """Sums over each community's vertices. An edge inside one counts twice, as it does in the volume."""

    labels: np.ndarray
    sizes: np.ndarray
    volumes: np.ndarray
    inside: np.ndarray
    arcs: np.ndarray  # the volume, and below the inside, with every weight taken as 1
    arcs_inside: np.ndarray

    @classmethod
    def add(cls, parts: Sequence[Totals]) -> Totals:
        return cls(*add_tallies(parts))

    def select(self, which: np.ndarray) -> Totals:
        return Totals(*(column[which] for column in self))

    def modularity(self) -> float:
        """Σ over communities of inside / 2m - (volume / 2m)². Without edges, 0."""
        total = self.volumes.sum()
        return float(self.inside.sum() / total - np.square(self.volumes / total).sum()) if total else 0.0

    def conductance(self) -> np.ndarray:
        """cut / min(volume, the rest's volume); NaN where either is 0."""
        rest = self.volumes.sum() - self.volumes
        if len(rest):  # for the one community where the subtraction can cancel
            rest[self.volumes.argmax()] = np.delete(self.volumes, self.volumes.argmax()).sum()
        smaller = np.minimum(self.volumes, rest)
        cuts = np.maximum(self.volumes - self.inside, 0)
        return np.divide(cuts, smaller, out=np.full(len(cuts), np.nan), where=smaller > 0)


def block_totals(block: Block, csr: Csr, labels: np.ndarray) -> tuple[Totals, np.ndarray]:
    """A block's totals for labels by column, and each vertex's weight inside its community."""
    inside, arcs_inside = _inside(csr, labels)
    columns = (
        np.ones(block.size, np.int64),
        row_sums(csr.offsets, csr.weights),
        inside,
        np.diff(csr.offsets),
        arcs_inside,
    )
    return Totals(*tally(block.own(labels), *columns)), inside


@kernel
def _inside(csr: Csr, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    offsets, columns, weights, home = csr
    inside, arcs = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(inside)):
        weight, count = 0.0, 0
        for arc in range(offsets[row], offsets[row + 1]):
            same = labels[column_at(columns, arc, labels, 1)] == labels[home + row]
            weight += same * weight_at(weights, arc)
            count += same
        inside[row], arcs[row] = weight, count
    return inside, arcs
