"""NetworkX graphs and SciPy sparse matrices as tables of edges and vertices."""

from __future__ import annotations

import sys
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from commdet_spark.arrays import to_arrow
from commdet_spark.errors import InputError
from commdet_spark.reading.options import ReadOptions
from commdet_spark.reading.parts import BATCH_ROWS
from commdet_spark.reading.source import Batches, Source
from commdet_spark.reading.tables import is_instance, typed_source

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def is_networkx(value: Any) -> bool:
    return is_instance(value, "networkx", "Graph")


def is_matrix(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def networkx_vertices(graph: Any) -> pa.Table:
    return pa.table({"id": pa.array(list(graph), _node_type(graph))})


def networkx_edges(graph: Any, options: ReadOptions) -> pa.Table:
    """As in NetworkX, an edge that lacks the weight attribute weighs 1."""
    kind = _node_type(graph)
    edges = list(graph.edges(data=options.weight or "weight"))
    columns = {role: pa.array([edge[i] for edge in edges], kind) for i, role in enumerate(("src", "dst"))}
    if not options.unweighted and any(weight is not None for _, _, weight in edges):
        try:
            columns["weight"] = pa.array([1.0 if weight is None else float(weight) for _, _, weight in edges])
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The graph has a weight that is not a number: {error}") from error
    elif options.weight is not None:
        raise InputError(f"No edge of the graph has the attribute {options.weight!r}.")
    return pa.table(columns)


def _node_type(graph: Any) -> pa.DataType:
    if all(isinstance(node, str) for node in graph):
        return pa.string()
    if all(isinstance(node, Integral) and -(2**63) <= int(node) < 2**63 for node in graph):
        return pa.int64()
    raise InputError(
        "The graph's nodes must be all 64-bit integers or all strings. "
        "Use networkx.convert_node_labels_to_integers."
    )


def matrix_edges(matrix: Any, options: ReadOptions) -> pa.Table:
    """The stored entries; of a symmetric matrix, one triangle, since both describe the same edges."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise InputError(f"An adjacency matrix is square and real, not {matrix.shape} of {matrix.dtype}.")
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = rows.tocoo()
    kept = slice(None) if (rows != rows.T).nnz else entries.row <= entries.col
    columns = {"src": entries.row[kept].astype(np.int64), "dst": entries.col[kept].astype(np.int64)}
    if not options.unweighted and matrix.dtype != bool:
        columns["weight"] = entries.data[kept].astype(np.float64)
    return pa.table(columns)


def numbered_vertices(first: int, count: int, spark: SparkSession | None, name: str) -> Source:
    """A matrix's rows. They are made as they are read, so a huge count can be refused first."""

    def batches() -> Batches:
        for start in range(first, first + count, BATCH_ROWS):
            ids = np.arange(start, min(start + BATCH_ROWS, first + count), dtype=np.int64)
            yield pa.record_batch([to_arrow(ids)], names=["id"])

    schema = pa.schema([("id", pa.int64())])
    if spark is None:
        return typed_source(name, [batches], schema, {"id": "row"}, count)
    return typed_source(name, spark.range(first, first + count), schema, {"id": "row"}, None)
