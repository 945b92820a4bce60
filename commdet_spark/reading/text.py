"""Delimited text. Arrow and Spark both deliver raw lines, so that one decoder gives both the same rows."""

from __future__ import annotations

import mmap
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.csv as pacsv

from commdet_spark.arrays import to_arrow
from commdet_spark.errors import InputError
from commdet_spark.reading import matrix_market
from commdet_spark.reading.columns import Layout
from commdet_spark.reading.dialect import find_dialect
from commdet_spark.reading.failures import reading
from commdet_spark.reading.files import Files
from commdet_spark.reading.lines import LineDecoder
from commdet_spark.reading.parts import rows_per_part
from commdet_spark.reading.source import Batches, Part, Source

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_COMPRESSION_RATIO = 3
_BLOCK_BYTES = 8 << 20


def open_text(files: Files, head: list[bytes], layout: Layout) -> Source:
    if not head:
        raise InputError(f"{files.name} is empty: it holds no data.")
    is_matrix = matrix_market.has_banner(head)
    dialect = (matrix_market.dialect if is_matrix else find_dialect)(head, layout, files.name)
    id_type = pa.int64() if is_matrix else None
    source = Source(files.name, [], LineDecoder(dialect), dialect.names, id_type)
    if files.spark is not None:
        return replace(source, parts=_spark_lines(files, bool(dialect.preamble) or len(files.paths) > 1))

    sizes = {path: Path(path).stat().st_size for path in files.paths}
    total = sum(
        size * (_COMPRESSION_RATIO if path.endswith(_COMPRESSED) else 1) for path, size in sizes.items()
    )
    # The last lines seen are the most typical: ids tend to grow.
    line_bytes = sum(len(line) + 1 for line in head[-100:]) / len(head[-100:])
    rows = dialect.declared_rows or round(total / line_bytes)
    step = round(rows_per_part(round(total / line_bytes)) * line_bytes) + 1
    parts: list[Part] = [
        partial(_local_lines, path, span) for path, size in sizes.items() for span in _spans(path, size, step)
    ]
    return replace(source, parts=parts, estimated_rows=rows)


def _spark_lines(files: Files, mark_files: bool) -> DataFrame:
    file = "if(_metadata.file_block_start = 0, xxhash64(_metadata.file_path) | 1, 0) as file"
    return files.lines().selectExpr("cast(value as binary) as line", *([file] if mark_files else []))


def _spans(path: str, size: int, step: int) -> list[tuple[int, int] | None]:
    """Byte ranges of whole lines; None for the whole file."""
    if size <= step or path.endswith(_COMPRESSED):
        return [None]
    with (
        reading(path),
        Path(path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        cuts = {data.find(b"\n", start, start + step) + 1 for start in range(step, size, step)}
    return list(pairwise(sorted({0, *cuts, size})))


def _local_lines(path: str, span: tuple[int, int] | None) -> Batches:
    begins_file = span is None or span[0] == 0
    with reading(path), pa.input_stream(path) if span is None else pa.OSFile(path) as file:
        try:
            reader = pacsv.open_csv(
                file if span is None else file.get_stream(span[0], span[1] - span[0]),
                pacsv.ReadOptions(column_names=["line"], use_threads=False, block_size=_BLOCK_BYTES),
                # A delimiter that text does not hold leaves each line whole.
                pacsv.ParseOptions(delimiter="\x1e", quote_char=False, ignore_empty_lines=False),
                pacsv.ConvertOptions(column_types={"line": pa.binary()}),
            )
        except pa.ArrowInvalid as error:
            if "Empty CSV file" in str(error):  # a compressed part with nothing in it
                return
            raise
        for batch in reader:
            yield (
                batch.append_column("file", to_arrow(np.ones(len(batch), np.int64))) if begins_file else batch
            )
