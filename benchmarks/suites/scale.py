import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import LOCAL_MASTER, detect, print_table
from benchmarks.workloads import Workloads


def run(workloads: Workloads) -> None:
    def row(name: str) -> list[str]:
        small = detect(workloads.generated(name, 10_000_000).edges, workloads.output)
        graph = workloads.generated(name, 100_000_000)
        large = detect(graph.edges, workloads.output)
        ratios = f"{large.seconds / small.seconds:.1f}, {large.peak / small.peak:.1f}"
        return [name, str(small), f"{large}, {graph.score(workloads.output)}", ratios]

    print_table(
        ["`local`", "10M edges", "100M edges", "times the time, the memory"],
        map(row, ("8 blocks", "powerlaw")),
    )

    plain, with_hub = workloads.generated("8 blocks", 10_000_000).edges, workloads.folder / "hub.parquet"
    spokes = pa.table({"src": np.full(1_000_000, 1_000_000), "dst": np.arange(1_000_000)})
    pq.write_table(pa.concat_tables([pq.read_table(plain), spokes]), with_hub)
    rows = (
        [
            engine,
            *(f"{detect(edges, workloads.output, *options).seconds:.1f} s" for edges in (plain, with_hub)),
        ]
        for engine, options in (("`local`", ()), ("`blocks`", LOCAL_MASTER))
    )
    print_table(["10M edges", "without a hub", "with one of degree 1,000,000"], rows)
