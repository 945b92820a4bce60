"""Maps a model's chunks, on local threads or on Spark's executors, and writes them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from commdet_spark.generators.model import Model
from commdet_spark.machine import cores
from commdet_spark.spark.worker import lighten_later_tasks

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from commdet_spark.storage import Destination

MakeChunk = Callable[[int], pa.Table]

CHUNKS_PER_TASK = 8
MIN_TASKS = 64


def write_model(model: Model, destination: Destination, spark: SparkSession | None = None) -> dict[str, Any]:
    """Write the tables `edges` and `truth`, the same with Spark or without, and return a summary."""
    for name, make, chunks, schema in (
        ("edges", model.edges, model.edge_chunks, "src long, dst long"),
        ("truth", model.truth, model.truth_chunks, "id long, community long"),
    ):
        rows = _map_locally(make, chunks) if spark is None else _map_on_spark(spark, make, chunks, schema)
        destination.write_table(name, rows)
    parameters = model.parameters
    return {
        "model": model.name,
        "vertices": int(parameters.vertices),
        "k": int(parameters.k),
        "inner": float(parameters.inner),
        "outer": float(parameters.outer),
        "seed": int(parameters.seed),
        "expected_edges": model.expected_edges,
    }


def _map_locally(make: MakeChunk, chunks: int) -> Iterator[pa.Table]:
    """The chunks in order, never more than one a thread ahead of the writer."""
    threads = cores()
    pending: deque[Future[pa.Table]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for chunk in range(chunks):
            pending.append(pool.submit(make, chunk))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _map_on_spark(spark: SparkSession, make: MakeChunk, chunks: int, schema: str) -> DataFrame:
    def expand(batches: Any) -> Iterator[pa.RecordBatch]:
        lighten_later_tasks()
        for batch in batches:
            for chunk in batch.column(0).to_pylist():
                yield from make(chunk).to_batches()

    tasks = max(min(chunks, MIN_TASKS), chunks // CHUNKS_PER_TASK)
    return spark.range(0, chunks, 1, tasks).mapInArrow(expand, schema)
