"""Each engine runs in a process of its own, and the textbook loop in a session with Spark's defaults."""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measuring import measure, print_table
from benchmarks.workloads import Workloads

ROUNDS, LONG_RUN = 8, 200


def run(workloads: Workloads) -> None:
    edges = workloads.generated("2 blocks").edges
    times = {
        name: median(_times(name, edges, ROUNDS)[1:])
        for name in ("textbook", "graphframes", "blocks", "local")
    }
    rows = (
        [name, f"{seconds:.3f} s", f"{times['textbook'] / seconds:.1f}"] for name, seconds in times.items()
    )
    print_table(["5M edges", "median round", "times faster"], rows)

    edges = workloads.generated("2 blocks", 100_000).edges
    runs = ((name, _times(name, edges, LONG_RUN)) for name in ("graphframes", "blocks"))
    rows = ([name, f"{median(each[10:30]):.2f} s", f"{median(each[-20:]):.2f} s"] for name, each in runs)
    print_table(["0.1M edges", "median of rounds 11 to 30", "of 181 to 200"], rows)


def _times(name: str, edges: Path, rounds: int) -> list[float]:
    printed = measure(
        sys.executable, "-m", __name__, name, edges, rounds, PYSPARK_PYTHON=sys.executable
    ).printed
    return [later - earlier for earlier, later in pairwise(json.loads(printed.splitlines()[-1]))]


def _ours(engine: Any, edges: str, rounds: int) -> list[float]:
    from commdet_spark.operations.detect import run_detect
    from commdet_spark.options import DetectOptions, Placement
    from commdet_spark.progress import Progress
    from commdet_spark.reading import ReadOptions

    ends = [time.perf_counter()]

    class Stopwatch(Progress):
        def round(self, changed: int | None = None) -> None:
            ends.append(time.perf_counter())

    run_detect(
        edges,
        DetectOptions("protocol", rounds=rounds),
        ReadOptions(),
        Placement(engine),
        Stopwatch(),
        keep=False,
    )
    return ends


def _textbook(edges: str, rounds: int) -> list[float]:
    """The loop as GraphFrames' guide would have it. Only the heap is raised, to ours."""
    from graphframes import GraphFrame
    from graphframes.lib import AggregateMessages as AM
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as F

    from commdet_spark.spark.defaults import LOOPBACK, local_heap
    from commdet_spark.spark.jars import jar_coordinates

    settings: dict[str, Any] = {
        "spark.jars.packages": jar_coordinates(),
        "spark.driver.memory": local_heap(),
        **LOOPBACK,
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    pairs = spark.read.parquet(edges).cache()
    vertices = pairs.selectExpr("explode(array(src, dst)) AS id").distinct()
    vertices = vertices.withColumn("current", F.signum(F.rand(0) - 0.5)).localCheckpoint()
    ends = [time.perf_counter()]
    for _ in range(rounds):
        means = GraphFrame(vertices, pairs).aggregateMessages(
            [F.avg(AM.msg).alias("mean")], [AM.dst["current"]], [AM.src["current"]]
        )
        updated = vertices.join(means, "id").selectExpr(
            "id", "current AS previous", "mean AS current", "mean >= current AS color"
        )
        vertices = updated.localCheckpoint()
        means.unpersist()
        ends.append(time.perf_counter())
    return ends


if __name__ == "__main__":
    engine_name, path, count = sys.argv[1:]
    print(_textbook(path, int(count)) if engine_name == "textbook" else _ours(engine_name, path, int(count)))
