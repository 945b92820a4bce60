"""Guédon and Vershynin: the SDP's error falls with the SNR at constant degree."""

import random
from collections.abc import Iterator
from itertools import product

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure

import commdet_spark
from benchmarks.claims.plots import THEORY, band, two_panels
from benchmarks.claims.trials import Rows
from commdet_spark.page.style import PALETTE
from tests.graphs import degrees_for, matched_share, planted
from tests.oracles.belief_propagation import belief_propagation

VERTICES, DEGREE, SEEDS = 20_000, 5, 3
SNRS = (0.8, 1.2, 1.5, 2, 2.5, 3, 4)
METHODS: dict[str, dict] = {
    "SDP": {"method": "sdp"},
    "default": {},
    "default, told k": {"k": 2},
    "protocol": {"method": "protocol"},
}


def measure() -> Rows:
    for snr, seed in product(SNRS, range(SEEDS)):
        inner, outer = degrees_for(2, DEGREE, snr)
        edges, truth = planted("sbm", VERTICES, 2, inner, outer, seed)
        linked = np.union1d(edges["src"], edges["dst"])
        for method, found in _answers(edges, linked, inner, outer, seed):
            overlap = pd.crosstab(found, truth[linked])
            yield {
                "snr": snr,
                "seed": seed,
                "method": method,
                "communities": len(overlap),
                "error": 1 - matched_share(found, truth[linked]),
                "majority_error": 1 - overlap.max(axis=1).sum() / len(linked),
            }


def _answers(
    edges: pa.Table, linked: np.ndarray, inner: float, outer: float, seed: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Each method's communities for the vertices that have an edge, in the order of their ids."""
    for method, options in METHODS.items():
        labels = commdet_spark.detect(edges, seed=seed, **options).labels
        yield method, labels.sort_by("id")["community"].to_numpy()
    src, dst = edges["src"].to_numpy(), edges["dst"].to_numpy()
    yield "belief propagation", belief_propagation(src, dst, VERTICES, 2, inner, outer, seed)[linked]
    igraph.set_random_number_generator(random.Random(seed))
    leiden = igraph.Graph(VERTICES, np.column_stack([src, dst])).community_leiden(
        "modularity", n_iterations=2
    )
    yield "Leiden", np.array(leiden.membership)[linked]


def tabulate(rows: pd.DataFrame) -> pd.DataFrame:
    scores = ["error", "majority_error", "communities"]
    return rows.groupby(["method", "snr"], sort=False)[scores].median().unstack("method").T


def draw(rows: pd.DataFrame) -> Figure:
    figure, left, right = two_panels()
    for (method, part), color in zip(rows.groupby("method", sort=False), PALETTE, strict=False):
        band(left, part, "snr", "error", color, str(method))
        band(right, part, "snr", "majority_error", color)
    for axes in (left, right):  # the SDP, which the others would hide
        axes.lines[0].set(marker="D", markersize=6, markerfacecolor="none", zorder=3)
    left.set(title="Error, communities matched one to one", xlabel="SNR", ylim=(0, 1))
    right.set(title="Error, each community given its majority", xlabel="SNR", ylim=0)
    left.axvline(1, label="detection threshold", **THEORY)
    right.axvline(1, **THEORY)
    figure.legend(loc="outside right center")
    return figure
