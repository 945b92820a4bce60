import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.parquet as pq
import scipy.sparse

from benchmarks.measuring import COMMAND, detect, measure, print_table, seconds_of
from benchmarks.workloads import Workload, Workloads
from commdet_spark.kernels.csr import Csr
from commdet_spark.kernels.dense import neighbour_sums
from commdet_spark.kernels.lanes import LANES, aligned
from commdet_spark.machine import cores

BASELINE = """
import gc, numba, numpy, pyarrow.compute, pyarrow.csv, pyarrow.fs, pyarrow.parquet
from commdet_spark.kernels.hashing import rademacher
rademacher(0, 1, 1, 0)
gc.freeze()  # as the command does, which shortens the exit
"""


def run(workloads: Workloads) -> None:
    small, large = (_superstep(workloads.generated("8 blocks", edges)) for edges in (5_000_000, 50_000_000))
    print_table(["16 values", "5M edges", "50M edges"], ([name, small[name], large[name]] for name in small))
    _start_up(workloads)


def _superstep(graph: Workload) -> dict[str, str]:
    """Times, and the rate at which they touch bytes."""
    sources, targets = (column.to_numpy().astype(np.int32) for column in pq.read_table(graph.edges).columns)
    matrix = scipy.sparse.csr_array(
        (np.ones(2 * len(sources), np.float32), (np.r_[sources, targets], np.r_[targets, sources]))
    )
    size = matrix.shape[0]
    values, sums = aligned((size, LANES), np.float32), aligned((size, LANES), np.float32)
    values[:] = 1
    offsets, bounds = matrix.indptr.astype(np.int64), np.linspace(0, size, cores() + 1).astype(int)

    def part(start: int, end: int) -> None:
        neighbour_sums(
            Csr(offsets[start : end + 1], matrix.indices, np.empty(0, np.float32), start),
            values,
            sums[start:end],
        )

    stream = np.ones((cores(), 1 << 26), np.int64)
    with ThreadPoolExecutor(cores()) as pool:
        ours = seconds_of(lambda: list(pool.map(part, bounds[:-1], bounds[1:])), 7)
        bandwidth = stream.nbytes / seconds_of(lambda: list(pool.map(np.max, stream)), 3)
    touched = matrix.nnz * (4 * LANES + 4) + sums.nbytes
    times = {
        "ours, all cores": ours,
        "ours, one core": seconds_of(lambda: part(0, size), 7),
        "SciPy's CSR product, one core": seconds_of(lambda: matrix @ values, 3),
        "as many bytes read in sequence, all cores": touched / bandwidth,
    }
    return {name: f"{1e3 * each:,.0f} ms, {touched / each / 1e9:.0f} GB/s" for name, each in times.items()}


def _start_up(workloads: Workloads) -> None:
    tiny = next(iter(workloads.public("karate")), None) or workloads.generated("2 blocks", 400)
    starts = {
        "`commdet --help`": lambda: measure(*COMMAND, "--help"),
        "the same imports and one cached kernel": lambda: measure(sys.executable, "-c", BASELINE),
        f"`commdet detect` on {tiny.name}": lambda: detect(tiny.edges, workloads.output),
    }
    print_table(
        ["start-up", "best of 5"], ([name, f"{seconds_of(start, 5):.2f} s"] for name, start in starts.items())
    )
