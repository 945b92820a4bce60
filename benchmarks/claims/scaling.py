"""Theorem 3.3: O(log n) rounds and O(m log n) messages."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.claims.plots import THEORY, band, two_panels
from benchmarks.claims.trials import Rows, run_protocol
from commdet_spark.page.style import BLUE
from tests.graphs import planted

SIZES = (1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000)
INNER, OUTER, SEEDS = 16, 4, 7


def measure() -> Rows:
    for vertices, seed in product(SIZES, range(SEEDS)):
        edges, truth = planted("regular", vertices, 2, INNER, OUTER, seed)
        trial = run_protocol(edges, truth, seed)
        messages = 2 * len(edges) * trial["rounds"]
        yield trial | {
            "vertices": vertices,
            "messages": messages,
            "per_m_log_n": messages / (len(edges) * np.log(vertices)),
        }


def _bound(vertices: pd.Series) -> pd.Series:
    """Inequality (3.4) with a typical start, |α₂| = 1/√N, and Lemma 3.5's λ."""
    degree = INNER + OUTER
    signal, noise = (INNER - OUTER) / degree, 2 * np.sqrt(degree - 1) / degree
    return 1 + np.log(2 * vertices / (1 - signal)) / np.log(signal / noise)


def tabulate(rows: pd.DataFrame) -> pd.DataFrame:
    return (
        rows.assign(bound=_bound(rows["vertices"]))
        .groupby("vertices")
        .agg(
            trials=("seed", "size"),
            exact=("exact", "sum"),
            rounds=("rounds", "median"),
            bound=("bound", "first"),
            messages=("messages", "median"),
            per_m_log_n=("per_m_log_n", "median"),
        )
    )


def draw(rows: pd.DataFrame) -> Figure:
    figure, left, right = two_panels()
    band(left, rows, "vertices", "rounds", BLUE, "measured")
    left.plot(tabulate(rows)["bound"], label="inequality (3.4), typical start", **THEORY)
    left.set(title="Rounds", xlabel="vertices N", xscale="log", ylim=0)
    left.legend(loc="lower right")
    band(right, rows, "vertices", "per_m_log_n", BLUE)
    right.set(title="Messages / (m ln N)", xlabel="vertices N", xscale="log", ylim=0)
    return figure
