"""Inequality (3.4): rounds grow at most as log(d/b), while the mixing time grows as d/b."""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure
from scipy.sparse import coo_array

from benchmarks.claims.plots import THEORY, band, log_x, two_panels
from benchmarks.claims.trials import Rows, run_protocol
from commdet_spark.page.style import BLUE, RED
from tests.graphs import planted

VERTICES, SEEDS = 2_000, 7
# Inner degree, and the weight of an inner edge. More edges also improve the expansion; heavier ones do not.
SERIES = {
    "More inner edges": [(2**power, 1) for power in range(4, 10)],
    "Heavier inner edges": [(16, 4**power) for power in range(6)],
}


def measure() -> Rows:
    for series, settings in SERIES.items():
        for (inner, weight), seed in product(settings, range(SEEDS)):
            edges, truth = planted("regular", VERTICES, 2, inner, 1, seed)
            src, dst = edges["src"].to_numpy(), edges["dst"].to_numpy()
            weights = np.where(truth[src] == truth[dst], weight, 1.0)
            yield run_protocol(edges.append_column("weight", pa.array(weights)), truth, seed) | {
                "series": series,
                "d_over_b": inner * weight + 1,
                "mixing": _mixing_time(src, dst, weights),
            }


def _mixing_time(src: np.ndarray, dst: np.ndarray, weights: np.ndarray) -> int:
    """Steps until a walk from vertex 0 is within 1/4 of uniform, in total variation."""
    one_way = coo_array((weights, (src, dst)), shape=(VERTICES, VERTICES))
    transition = (one_way + one_way.T).tocsr() * (VERTICES / (2 * weights.sum()))
    place, steps = np.eye(1, VERTICES)[0], 0
    while np.abs(place - 1 / VERTICES).sum() / 2 > 1 / 4:
        place, steps = transition @ place, steps + 1
    return steps


def tabulate(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(["series", "d_over_b"], sort=False).agg(
        trials=("seed", "size"),
        exact=("exact", "sum"),
        rounds=("rounds", "median"),
        mixing=("mixing", "median"),
    )


def draw(rows: pd.DataFrame) -> Figure:
    figure, *panels = two_panels()
    for axes, (series, part) in zip(panels, rows.groupby("series", sort=False), strict=True):
        band(axes, part, "d_over_b", "mixing", RED, "mixing time")
        ratios = part["d_over_b"].unique()
        axes.plot(ratios, np.log(2) / 2 * ratios, label="(ln 2 / 2) · d/b", **THEORY)
        band(axes, part, "d_over_b", "rounds", BLUE, "protocol")
        axes.set(title=series, ylabel="rounds", yscale="log")
        log_x(axes, "d/b", ratios.tolist())
        axes.legend()
    return figure
