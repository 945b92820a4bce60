from statistics import geometric_mean

from benchmarks.measuring import contender, detect, print_table
from benchmarks.workloads import Workload, Workloads

PEERS = ("leiden", "plm")
HEADER = ["graph", "commdet", "Leiden", "PLM", "times faster"]


def run(workloads: Workloads) -> None:
    ratios: list[list[float]] = []

    def row(graph: Workload, warm: bool = False) -> list[str]:
        cells, (ours, *theirs) = zip(
            *(_job(workloads, graph, name, warm) for name in ("ours", *PEERS)), strict=True
        )
        faster = [seconds / ours for seconds in theirs]
        ratios.append(faster)
        return [graph.name + ", warm" * warm, *cells, ", ".join(f"{ratio:.1f}" for ratio in faster)]

    public = workloads.public("com_dblp", "gc_sbm_50k")
    rows = [row(workloads.generated(name)) for name in ("2 blocks", "8 blocks", "powerlaw")]
    rows += [row(graph, warm=True) for graph in public]
    rows.append(
        [
            "geometric mean",
            "",
            "",
            "",
            ", ".join(f"{geometric_mean(peer):.1f}" for peer in zip(*ratios, strict=True)),
        ]
    )
    rows += [
        row(graph)
        for graph in (
            *public,
            workloads.generated("45 blocks", 7_000_000),
            workloads.generated("mixed powerlaw", 15_000_000),
        )
    ]
    print_table(HEADER, rows)


def _job(workloads: Workloads, graph: Workload, name: str, warm: bool) -> tuple[str, float]:
    output = workloads.output if name == "ours" else workloads.folder / "peer.parquet"
    options = [] if graph.truth else ["--resolution", 1]
    if name == "ours" and not warm:
        job = detect(graph.edges, output, "--unweighted", *options)
    else:
        job = contender(name, graph.edges, output, "--repeats", 3 if warm else 1, *options)
    seconds = float(job.printed) if warm else job.seconds
    return f"{seconds:.2f} s, {job.peak / 1e9:.1f} GB, {graph.score(output)}", seconds
