"""Corollary 3.6: on the regular model every vertex is right once a - b > 2√(a + b)."""

import math
from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.claims.plots import THEORY, band, two_panels
from benchmarks.claims.trials import Rows, run_protocol
from commdet_spark.page.style import BLUE
from tests.graphs import planted

VERTICES, SEEDS, LONG_RUN = 10_000, 5, 600
RATIO = "(a − b) / 2√(a + b)"


def measure() -> Rows:
    for a, b, seed in product(range(6, 26, 2), range(3, 8), range(SEEDS)):
        ratio = (a - b) / (2 * math.sqrt(a + b))
        if 0.75 < ratio < 1.4:
            edges, truth = planted("regular", VERTICES, 2, a, b, seed)
            long_run = run_protocol(edges, truth, seed, rounds=LONG_RUN)
            yield run_protocol(edges, truth, seed) | {
                "a": a,
                "b": b,
                "ratio": ratio,
                "long_accuracy": long_run["accuracy"],
                "long_exact": long_run["exact"],
            }


def tabulate(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(["ratio", "a", "b"]).agg(
        trials=("seed", "size"),
        exact=("exact", "sum"),
        long_exact=("long_exact", "sum"),
        accuracy=("accuracy", "median"),
        rounds=("rounds", "median"),
    )


def draw(rows: pd.DataFrame) -> Figure:
    figure, left, right = two_panels()
    band(left, rows, "ratio", "accuracy", BLUE)
    left.set(title="Accuracy", xlabel=RATIO)
    band(right, rows[rows["exact"]], "ratio", "rounds", BLUE)
    right.set(title="Rounds of the exact trials", xlabel=RATIO, xlim=left.get_xlim(), ylim=0)
    for axes in (left, right):
        axes.axvline(1, label="the corollary's threshold", **THEORY)
    left.legend(loc="lower right")
    return figure
