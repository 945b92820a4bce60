"""Fewer communities, by merging the neighbours whose union costs least modularity."""

from __future__ import annotations

import numpy as np

from commdet_spark.kernels.csr import Csr
from commdet_spark.kernels.jit import kernel
from commdet_spark.kernels.moves import best_partners
from commdet_spark.methods.averaging.levels import Level, compact

SHARE_AT_ONCE = 8  # merge an eighth of the surplus in a round, so that the last mergers are one by one


def merge_down(communities: Level, resolutions: np.ndarray, k: int) -> np.ndarray:
    """Labels that leave k communities in the components whose resolution is not 0."""
    labels = np.arange(len(communities), dtype=np.int32)
    while (surplus := np.count_nonzero(resolutions[communities.components]) - k) > 0:
        masses, prices = communities.nodes(resolutions)
        partners, gains = map(np.concatenate, zip(*communities.apply(_partners, prices, masses), strict=True))
        order = np.argsort(-gains, kind="stable")
        movers = order[np.isfinite(gains[order])][
            : max(1, surplus // (SHARE_AT_ONCE if communities.csr else 2))
        ]
        merged = compact(_hook(movers, partners))
        communities, labels = communities.contract(merged), merged[labels]
    return labels


def _partners(csr: Csr, prices: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A kernel that is pickled itself loses its cache, and each worker would compile it."""
    return best_partners(csr, prices, masses)


@kernel
def _hook(movers: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Each mover joins its partner, unless that would make a chain."""
    labels, is_host = np.arange(len(partners), dtype=np.int32), np.zeros(len(partners), np.bool_)
    for mover in movers:
        partner = partners[mover]
        if labels[partner] == partner and not is_host[mover]:
            labels[mover], is_host[partner] = partner, True
    return labels
