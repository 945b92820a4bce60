"""Counts a component's communities, by running many copies of regularised averaging from random ±1.

Chebyshev's recurrence, x' = 2·average(x) - x_before, keeps noise bounded and makes every eigenvector above
the threshold grow as fast as a polynomial can. Now and then the copies are rotated into Ritz vectors, to
keep them apart. Ritz values never overshoot, so one above the threshold is a community for certain.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from commdet_spark.engines.block import Block
from commdet_spark.kernels.dense import gram, neighbour_sums, transform
from commdet_spark.kernels.hashing import rademacher
from commdet_spark.kernels.jit import kernel
from commdet_spark.kernels.lanes import LANES
from commdet_spark.methods.averaging.regularised import Operator
from commdet_spark.methods.averaging.survey import Survey

MOST_ROUNDS_UNCHECKED = 7
LARGEST_GROWTH = 1e5  # between rotations; float32 must still hold the weak directions beside the strongest
ROUNDS_PER_LOG_SIZE = 9  # the cap: signal starts at 1/√n of the noise
EDGE_WIDTH = 2.0  # noise passes 1 by about n^(-2/3)
RISING = 0.3  # noise alone has Ritz values near 0; one above this may be on its way to the threshold
SPARE_COPIES = 2
PATIENCE = 3  # checks without a new community


@dataclass(frozen=True)
class Spectrum:
    """The Ritz vectors are `state["copies"] @ rotation`."""

    values: np.ndarray  # descending
    rotation: np.ndarray
    threshold: float
    is_conclusive: bool  # whether what it does not show is not there
    converged: bool  # no value was still rising

    @property
    def count(self) -> int:
        return max(1, int((self.values > self.threshold).sum()))

    @property
    def is_full(self) -> bool:
        """Whether there may be more communities than copies. Negative eigenvalues take up copies too."""
        return int((np.abs(self.values) > self.threshold).sum()) >= len(self.values) - SPARE_COPIES


def probe(survey: Survey, operator: Operator, copies: int = LANES, wanted: int = 2) -> Spectrum:
    """Stops early once `wanted` communities or more are found and no other is in sight."""
    engine, size = survey.engine, survey.sizes[operator.component]
    threshold = 1 + EDGE_WIDTH * size ** (-2 / 3)
    survey.progress.stage("averaging")
    engine.run(_start, operator, copies, survey.salt())
    largest = (
        max(2.0, math.sqrt(operator.largest_degree) / 2)
        if operator.weights.middle
        else operator.radius / 2 + 0.5
    )
    rotation, rounds, counts = None, 0, []
    while True:
        between = int(np.clip(math.log(LARGEST_GROWTH) / math.acosh(largest), 1, MOST_ROUNDS_UNCHECKED))
        for turn in range(between):
            arguments = operator, rounds + turn == 0, None if turn else rotation
            if turn < between - 1:
                engine.run(_round, *arguments, False)
            else:
                values, rotation = _ritz(*engine.total(_round, *arguments, True))
            survey.progress.round()
        rounds += between
        assert rotation is not None
        rising = (values > RISING) & (values <= threshold)
        spectrum = Spectrum(values, rotation, threshold, operator.is_even, not rising.any())
        counts.append(spectrum.count)
        is_steady = spectrum.converged or counts[-PATIENCE:].count(spectrum.count) == PATIENCE
        if (
            spectrum.is_full
            or (spectrum.count >= wanted and is_steady)
            or rounds >= ROUNDS_PER_LOG_SIZE * math.log(size)
        ):
            return spectrum
        largest = max(np.abs(values).max(), largest if values[0] <= threshold else 1.5)


def _ritz(overlaps: np.ndarray, energies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions that rounding has swallowed, or that a tiny graph lacks, come out as zero."""
    lengths = np.sqrt(np.maximum(np.diag(overlaps), 1e-300))
    spreads, axes = np.linalg.eigh((overlaps + overlaps.T) / 2 / np.outer(lengths, lengths))
    whitening = axes * np.where(spreads > 1e-12, np.abs(spreads) + 1e-300, np.inf) ** -0.5 / lengths[:, None]
    values, vectors = np.linalg.eigh(whitening.T @ (energies + energies.T) @ whitening / 2)
    return values[::-1], np.ascontiguousarray(whitening @ vectors[:, ::-1])


def _start(block: Block, operator: Operator, copies: int, salt: int) -> None:
    divisors = block.state["divisors"] = operator.divisors(block)
    scales = np.divide(1, np.sqrt(divisors), out=np.zeros_like(divisors), where=divisors > 0)
    signs = rademacher(block.rows.first, block.size, copies, salt)
    np.multiply(signs, scales[:, None], out=block.outgoing("copies", np.float32, copies))


def _round(
    block: Block, operator: Operator, first: bool, rotation: np.ndarray | None, is_check: bool
) -> np.ndarray | None:
    """Rotating commutes with averaging, so it can follow the sum and needs no superstep of its own."""
    state, heard = block.state, block.heard("copies")
    current, divisors = block.own(heard), state["divisors"]
    sums = neighbour_sums(
        operator.couplings(block), heard, block.outgoing("copies", np.float32, heard.shape[1])
    )
    before = current if first else state["copies"]
    if rotation is not None:
        current, before = (transform(rows, rotation, np.empty_like(rows)) for rows in (current, before))
        transform(sums, rotation, sums)
    report = None
    if is_check:
        report = np.stack(
            [gram(current, current * divisors[:, None], block.chunks), gram(current, sums, block.chunks)],
            axis=1,
        )
    _advance(sums, divisors, before, first)
    state["copies"] = current
    return report


@kernel
def _advance(sums: np.ndarray, divisors: np.ndarray, before: np.ndarray, first: bool) -> None:
    ahead, behind = (np.float32(1), np.float32(0)) if first else (np.float32(2), np.float32(1))
    for row in range(len(sums)):
        factor = ahead / divisors[row] if divisors[row] else np.float32(0)
        for lane in range(sums.shape[1]):
            sums[row, lane] = factor * sums[row, lane] - behind * before[row, lane]
