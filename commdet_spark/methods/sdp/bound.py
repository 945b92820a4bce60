"""An upper bound on the optimum, by weak duality.

Let t be the largest eigenvalue of M^-½ (B - Diag y) M^-½. Then Diag(y + t · mass) - B is positive
semidefinite, so no Z scores more than Σy + t · Σmass. That holds for any y; for ours, Σy is the objective.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from commdet_spark.engines.engine import Engine
from commdet_spark.linear.lanczos import Eigenvalue, extreme_eigenvalue
from commdet_spark.methods.sdp.program import Program, ScaledMatrix

RESOLUTION = 0.2  # of the gap, or of the tolerance if that is larger
MOST_ITERATIONS = 1000
LEAST_SCALE = (
    1e-3  # of the volume; the optimum of a complete graph is 0, and a gap relative to it has no sense
)


class Bound(NamedTuple):
    value: float
    gap: float
    iterations: int  # of Lanczos' method
    is_resolved: bool  # the residual became as small as was asked


def scale(program: Program, value: float) -> float:
    """What a gap or a gain is relative to."""
    return max(value, LEAST_SCALE * program.volume)


def find_bound(engine: Engine, program: Program, objective: float, tolerance: float, salt: int) -> Bound:
    """Adds the residual that was asked for, or more: at the top, the spectrum is a cluster."""

    def converge(residual: float) -> Eigenvalue:
        return extreme_eigenvalue(engine, ScaledMatrix(program), residual, limit=MOST_ITERATIONS, salt=salt)

    top = converge(math.inf)  # a few iterations tell whether many are worth their while
    margin = RESOLUTION * max(top.value, tolerance * scale(program, objective) / program.mass)
    if top.residual > margin:
        top = converge(margin)
    value = objective + program.mass * (max(top.value, 0) + max(top.residual, margin))
    return Bound(value, (value - objective) / scale(program, value), top.iterations, top.residual <= margin)
