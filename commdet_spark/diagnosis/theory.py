"""What Becchetti et al., "Find Your Place", assume and predict, for one graph."""

from __future__ import annotations

import math
from typing import Any

from commdet_spark.diagnosis.spectrum import Spectrum

REGULAR = 1e-9  # a γ that only the rounding of weights explains


def expected_rounds(spectrum: Spectrum, k: int, vertices: int) -> int | None:
    """Inequality (3.4) for a typical start, |α₂| = 1/√vertices. None without a gap after λ_k."""
    signal, rest = spectrum.at(k), spectrum.rest(k)
    if signal is None or rest is None or not spectrum.is_above(signal, rest) or signal >= 1:
        return None
    per_round = math.log(signal / rest) if rest > 0 else math.inf
    return 1 + math.ceil(math.log(2 * vertices / (1 - signal)) / per_round)


def check_theorems(labels: dict[str, Any], spectrum: Spectrum, connected: bool) -> dict[str, Any]:
    """A hypothesis is None where it cannot be tested. A theorem holds if all of its hypotheses do."""
    k, gamma, nu = labels["k"], labels["gamma"], labels["nu"]
    is_even = labels["smallest"] == labels["largest"] and not labels["unlabelled"]
    is_regular = None if gamma is None else gamma <= REGULAR
    second, third, rest = spectrum.at(2), spectrum.at(3), spectrum.rest(k)

    def above(value: float | None, other: float | None, applies: bool = True) -> bool | None:
        """On a disconnected graph the eigenvalues are one component's, and say nothing of the whole."""
        if value is None or other is None or not (connected and applies):
            return None
        return spectrum.is_above(value, other)

    differs = above(None if nu is None or second is None else abs(second - nu), 0)
    two = {"connected": connected, "two communities of equal size": k == 2 and is_even}
    gap = {"lambda2 > lambda": above(second, rest, k == 2)}
    second_is_nu = {"lambda2 = nu": None if differs is None else not differs}
    hypotheses = {
        "3.3": {**two, "regular (gamma = 0)": is_regular, **second_is_nu, **gap},
        "4.7": {
            **two,
            "gamma <= (nu - lambda3) / 208": (
                gamma <= (nu - third) / 208 if connected and k == 2 and third is not None else None
            ),
            "lambda < nu": above(nu, rest, k == 2),
            **gap,
        },
        "5.2": {
            "connected": connected,
            "two or more communities of equal size": k >= 2 and is_even,
            "regular (gamma = 0)": is_regular,
            "k < sqrt(community size)": k * k < labels["smallest"],
            **second_is_nu,
            "lambda < nu": above(nu, rest),
        },
    }
    return {name: {"holds": _all(tests), "hypotheses": tests} for name, tests in hypotheses.items()}


def _all(tests: dict[str, bool | None]) -> bool | None:
    return False if False in tests.values() else None if None in tests.values() else True
