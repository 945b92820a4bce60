import csv
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import print_table
from benchmarks.workloads import Workload, Workloads
from commdet_spark import detect, evaluate

SEEDS = range(5)


def run(workloads: Workloads) -> None:
    if workloads.public_folder is None:
        print("Left out: it needs --public.")
        return
    with (workloads.public_folder / "peers.csv").open() as file:
        peers = {row["graph"]: row for row in csv.DictReader(file)}
    header = [
        "graph",
        "AMI",
        "AMI told k",
        "Leiden",
        "PIC told k",
        "modularity at `--resolution 1`, of Leiden's",
    ]
    print_table(header, _scores(workloads.public(*peers), peers))
    header = [
        "1% of edges changed",
        "kept their number",
        "supersteps",
        "fresh run",
        "modularity, of a fresh run's",
    ]
    print_table(header, map(_refreshed, workloads.public("gc_sbm_50k", "com_dblp")))
    for graph in workloads.public("com_dblp"):
        theirs = float(peers[graph.name]["leiden_modularity"])
        found = detect(graph.edges, resolution=1, driver_edges=50_000).summary["modularity"]
        print(f"\ncom_dblp with `--driver-edges 50000`: {found / theirs:.4f} of Leiden's modularity")


def _scores(graphs: list[Workload], peers: dict[str, Any]) -> Iterator[list[str]]:
    labelled = []
    for graph in graphs:
        peer = peers[graph.name]
        modularity = fmean(
            detect(graph.edges, resolution=1, seed=seed).summary["modularity"] for seed in SEEDS
        )
        cells = [""] * 4
        if graph.truth:
            labelled.append(
                [
                    _ami(graph, None),
                    _ami(graph, int(peer["k"])),
                    float(peer["leiden_ami"]),
                    float(peer["pic_ami"]),
                ]
            )
            cells = [f"{score:.3f}" for score in labelled[-1]]
        yield [graph.name, *cells, f"{modularity / float(peer['leiden_modularity']):.3f}"]
    yield ["mean", *(f"{score:.3f}" for score in np.mean(labelled, axis=0)), ""]


def _ami(graph: Workload, k: int | None) -> float:
    return fmean(
        evaluate(graph.edges, detect(graph.edges, k=k, seed=seed), graph.truth)["ami"] for seed in SEEDS
    )


def _refreshed(graph: Workload) -> list[Any]:
    """1% of the edges go, and as many come between random vertices."""
    edges, rng = pq.read_table(graph.edges, columns=["src", "dst"]), np.random.default_rng(0)
    earlier = detect(edges)
    added = pa.table(
        list(rng.choice(earlier.labels["id"].to_numpy(), (2, len(edges) // 100))), schema=edges.schema
    )
    changed = pa.concat_tables([edges.filter(rng.random(len(edges)) > 0.01), added])
    warm, fresh = detect(changed, previous=earlier).summary, detect(changed).summary
    steps = (f"{summary['rounds']} ({summary['supersteps']} in all)" for summary in (warm, fresh))
    return [
        graph.name,
        f"{warm['changes']['kept']:.1%}",
        *steps,
        f"{warm['modularity'] / fresh['modularity']:.4f}",
    ]
