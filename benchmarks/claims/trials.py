"""What the measurements share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

import commdet_spark
from tests.graphs import accuracy

Rows = Iterator[dict[str, Any]]


def run_protocol(edges: pa.Table, truth: np.ndarray, seed: int, **options: Any) -> dict[str, Any]:
    """One trial on the graph as drawn: the regular model is regular only with its repeats and loops."""
    result = commdet_spark.detect(edges, method="protocol", multigraph=True, seed=seed, **options)
    share = accuracy(result, truth)
    (changes,) = (stage["changed"] for stage in result.summary["history"] if stage["stage"] == "averaging")
    return {
        "seed": seed,
        "accuracy": share,
        "exact": share == 1,
        "rounds": np.flatnonzero(changes)[-1] + 1,  # the last in which a colour changed
        "runs": result.summary["runs"],
    }


def truth_table(truth: np.ndarray) -> pa.Table:
    return pa.table({"id": np.arange(len(truth)), "community": truth})
