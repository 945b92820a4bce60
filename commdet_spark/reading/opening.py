"""Whatever the user passed, as a Source of edges, vertices or labels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from commdet_spark.errors import InputError
from commdet_spark.reading import graphs, matrix_market
from commdet_spark.reading.columns import Layout
from commdet_spark.reading.failures import explain_read_failure
from commdet_spark.reading.files import Files, find_files
from commdet_spark.reading.options import ReadOptions
from commdet_spark.reading.parquet import open_parquet
from commdet_spark.reading.source import Source
from commdet_spark.reading.tables import is_graphframe, open_frame, open_table
from commdet_spark.reading.text import open_text
from commdet_spark.storage import open_folder
from commdet_spark.storage.paths import TABLE_PREFIX, catalog_table

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_OUR_TABLES = {"edges": ("edges",), "vertices": ("labels", "truth"), "labels": ("labels", "truth")}


def open_edges(edges: Any, options: ReadOptions, spark: SparkSession | None) -> Source:
    """Columns `src`, `dst` and, if `Source.columns` names it, `weight`."""
    if graphs.is_networkx(edges):
        source = open_table(graphs.networkx_edges(edges, options), Layout("edges"), spark, "the graph")
        named = {"weight": options.weight} if options.weight else {}
        return replace(source, columns=source.columns | named)
    if graphs.is_matrix(edges):
        return open_table(graphs.matrix_edges(edges, options), Layout("edges"), spark, "the matrix")
    if is_graphframe(edges):
        edges, options = edges.edges, replace(options, src=options.src or "src", dst=options.dst or "dst")
    return _open(edges, Layout("edges", replace(options, vertex_file=None)), spark)


def open_vertices(edges: Any, options: ReadOptions, spark: SparkSession | None) -> list[Source]:
    """The vertices that are declared apart from the edges, in a column `id`."""
    layout = Layout("vertices")
    sources = [] if options.vertex_file is None else [_open(options.vertex_file, layout, spark)]
    if is_graphframe(edges):
        sources.append(_open(edges.vertices.select("id"), layout, spark))
    elif graphs.is_networkx(edges):
        sources.append(open_table(graphs.networkx_vertices(edges), layout, spark, "the graph"))
    elif graphs.is_matrix(edges):
        sources.append(graphs.numbered_vertices(0, edges.shape[0], spark, "the matrix"))
    elif isinstance(edges, str | os.PathLike):
        with _explained(path := os.fspath(edges)):
            if _catalog_frame(path, spark) is None:
                head = _text_head(find_files(path, spark).table_within(_OUR_TABLES["edges"]))
                if head and matrix_market.has_banner(head):
                    sources.append(graphs.numbered_vertices(1, matrix_market.order(head, path), spark, path))
    return sources


def open_labels(labels: Any, spark: SparkSession | None) -> Source:
    """Columns `id` and `community`."""
    return _open(labels, Layout("labels"), spark)


def _open(data: Any, layout: Layout, spark: SparkSession | None) -> Source:
    if not isinstance(data, str | os.PathLike):
        return open_table(data, layout, spark, f"the table of {layout.kind}")
    with _explained(path := os.fspath(data)):
        if (frame := _catalog_frame(path, spark)) is not None:
            return open_frame(frame, layout, path)
        files = find_files(path, spark).table_within(_OUR_TABLES[layout.kind])
        head = _text_head(files)
        return open_parquet(files, layout) if head is None else open_text(files, head, layout)


def _text_head(files: Files) -> list[bytes] | None:
    """The first lines, or None for Parquet, whose magic number is followed by a binary page header."""
    if files.is_named_parquet():
        return None
    head = files.head()
    return None if head and re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", head[0]) else head


def _catalog_frame(path: str, spark: SparkSession | None) -> Any:
    """The table for `table:NAME`, or for a bare name that is no path."""
    if not path:
        raise InputError("The input's path is empty.")
    if path.startswith(TABLE_PREFIX):
        if spark is None:
            raise InputError(f"{path} is in Spark's catalog. Pass --master to read it through Spark.")
        if (frame := catalog_table(path, spark)) is None:
            raise InputError(f"{path} is no table in Spark's catalog.")
        return frame
    frame = None if spark is None else catalog_table(path, spark)
    return None if frame is None or open_folder(path, spark).exists() else frame


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if explanation := explain_read_failure(error, name):
            raise explanation from error
        raise
