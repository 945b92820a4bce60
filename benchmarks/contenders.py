"""A whole job for each peer, from Parquet to written labels: `python -m benchmarks.contenders NAME EDGES OUT`.

Peers get every help. Ids serve as vertex numbers, NumPy drops repeats, and those on Spark get our session.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def ours(given: Any) -> None:
    import commdet_spark

    commdet_spark.detect(
        given.edges, unweighted=True, resolution=given.resolution, output=given.output, overwrite=True
    )


def leiden(given: Any) -> None:
    import igraph

    def cluster(low: np.ndarray, high: np.ndarray, size: int) -> Any:
        graph = igraph.Graph(n=size, edges=np.column_stack([low, high]))
        return graph.community_leiden("modularity", n_iterations=2).membership

    _on_one_machine(given, cluster)


def plm(given: Any) -> None:
    import networkit

    def cluster(low: np.ndarray, high: np.ndarray, size: int) -> Any:
        graph = networkit.GraphFromCoo((low.view(np.uint64), high.view(np.uint64)), n=size)
        return networkit.community.PLM(graph).run().getPartition().getVector()

    _on_one_machine(given, cluster)


def power_iteration(given: Any) -> None:
    from pyspark.ml.clustering import PowerIterationClustering

    from commdet_spark.spark.session import spark_session

    with spark_session() as spark:
        clusters = PowerIterationClustering(k=given.k, maxIter=20).assignClusters(
            spark.read.parquet(given.edges)
        )
        clusters.toDF("id", "community").write.parquet(given.output, "overwrite")


def label_propagation(given: Any) -> None:
    from graphframes import GraphFrame

    from commdet_spark.spark.session import spark_session

    with spark_session(graphframes=True) as spark:
        edges = spark.read.parquet(given.edges)
        vertices = edges.selectExpr("explode(array(src, dst)) AS id").distinct()
        if given.back_end == "graphframes":  # this one follows the edges' direction
            edges = edges.union(edges.select("dst", "src"))
        labels = GraphFrame(vertices, edges).labelPropagation(10, given.back_end, use_local_checkpoints=True)
        labels.selectExpr("id", "label AS community").write.parquet(given.output, "overwrite")


def _on_one_machine(given: Any, cluster: Callable[[np.ndarray, np.ndarray, int], Any]) -> None:
    sources, targets = (
        column.to_numpy() for column in pq.read_table(given.edges, columns=["src", "dst"]).columns
    )
    pairs = np.sort((np.minimum(sources, targets) << 32 | np.maximum(sources, targets))[sources != targets])
    pairs = pairs[np.r_[True, pairs[1:] != pairs[:-1]]]
    is_used = np.zeros(max(sources.max(), targets.max()) + 1, bool)
    is_used[sources] = is_used[targets] = True
    labels = np.asarray(cluster(pairs >> 32, pairs & 0xFFFFFFFF, len(is_used)), np.int64)
    pq.write_table(pa.table({"id": np.flatnonzero(is_used), "community": labels[is_used]}), given.output)


def main() -> None:
    jobs = {job.__name__: job for job in (ours, leiden, plm, power_iteration, label_propagation)}
    parser = argparse.ArgumentParser()
    parser.add_argument("name", choices=jobs)
    parser.add_argument("edges")
    parser.add_argument("output")
    parser.add_argument("-k", type=int)
    parser.add_argument("--resolution", type=float)
    parser.add_argument("--back-end")
    parser.add_argument(
        "--repeats", type=int, default=1, help="print the best time of this many, in one process"
    )
    given = parser.parse_args()
    times = []
    for _ in range(given.repeats):
        started = time.perf_counter()
        jobs[given.name](given)
        times.append(time.perf_counter() - started)
    print(min(times))


if __name__ == "__main__":
    main()
