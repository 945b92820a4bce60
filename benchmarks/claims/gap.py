"""Theorem 4.10: the block model has γ ≤ 6√(ln n / d) and λ ≤ min(λ₂/2, 24√(ln n / d))."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import commdet_spark
from benchmarks.claims.plots import SECOND_THEORY, THEORY, band, log_x, two_panels
from benchmarks.claims.trials import Rows, truth_table
from commdet_spark.page.style import BLUE, RED
from tests.graphs import planted

VERTICES, SEEDS, INNER_SHARE = 4_000, 3, 0.8
DEGREES = (16, 32, 64, 128, 256, 512)


def measure() -> Rows:
    for degree, seed in product(DEGREES, range(SEEDS)):
        edges, truth = planted("sbm", VERTICES, 2, degree * INNER_SHARE, degree * (1 - INNER_SHARE), seed)
        found = commdet_spark.diagnose(edges, truth_table(truth))
        yield {
            "degree": degree,
            "seed": seed,
            "lambda2": found["lambda2"],
            "lambda": found["gap"]["lambda"],
            "gamma": found["labels"]["gamma"],
            "gamma_for_4.7": (found["labels"]["nu"] - found["lambda3"]) / 208,
            "unit": np.sqrt(np.log(VERTICES / 2) / degree),
        }


def tabulate(rows: pd.DataFrame) -> pd.DataFrame:
    medians = rows.drop(columns="seed").groupby("degree").median()
    unit = medians.pop("unit")
    return medians.assign(lambda_bound=24 * unit, gamma_bound=6 * unit)


def draw(rows: pd.DataFrame) -> Figure:
    figure, left, right = two_panels()
    table = tabulate(rows)
    band(left, rows, "degree", "lambda2", RED, "λ₂")
    band(left, rows, "degree", "lambda", BLUE, "λ")
    left.plot(table["lambda2"] / 2, label="claimed: λ ≤ λ₂/2", **THEORY)
    left.plot(table.index, 2 / np.sqrt(table.index), label="2/√d", **SECOND_THEORY)
    left.set(title="Eigenvalues of P", ylim=(0, 0.8))
    left.legend(ncols=4, loc="upper center")
    band(right, rows, "degree", "gamma", BLUE, "measured")
    right.plot(table["gamma_bound"], label="claimed: at most 6√(ln n / d)", **THEORY)
    right.plot(table["gamma_for_4.7"], label="the most that Theorem 4.7 allows", **SECOND_THEORY)
    right.set(title="Irregularity γ", yscale="log")
    right.legend(loc=(0.03, 0.25))
    for axes in (left, right):
        log_x(axes, "mean degree d", DEGREES)
    return figure
