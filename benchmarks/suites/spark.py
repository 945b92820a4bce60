from collections.abc import Iterator

from benchmarks.measuring import LOCAL_MASTER, contender, detect, print_table
from benchmarks.workloads import Workloads


def run(workloads: Workloads) -> None:
    header = [
        "graph",
        "commdet, `local`",
        "commdet, `blocks`",
        "power iteration",
        "label propagation",
        "times faster",
    ]
    print_table(header, _rows(workloads))


def _rows(workloads: Workloads) -> Iterator[list[str]]:
    """The back ends of label propagation race on the first graph, and the faster runs on the rest."""
    output, back_ends = workloads.output, ["graphframes", "graphx"]
    for graph in map(workloads.generated, ("8 blocks", "powerlaw", "2 blocks")):
        alone, ours = detect(graph.edges, output), detect(graph.edges, output, *LOCAL_MASTER)
        cells = [graph.name, f"{alone.seconds:.1f} s", f"{ours}, {graph.score(output)}"]
        power = contender("power_iteration", graph.edges, workloads.folder / "power", "-k", graph.k)
        cells.append(f"{power}, {graph.score(workloads.folder / 'power')}")
        best = None
        for back_end in list(back_ends):
            limit = best.seconds if best else 3600
            job = contender(
                "label_propagation",
                graph.edges,
                workloads.folder / back_end,
                "--back-end",
                back_end,
                limit=limit,
            )
            if job.finished:
                best, back_ends = job, [back_end]
        assert best is not None
        cells.append(f"{best}, {graph.score(workloads.folder / back_ends[0])} ({back_ends[0]})")
        yield [*cells, f"{power.seconds / ours.seconds:.1f}, {best.seconds / ours.seconds:.1f}"]
