"""Parquet files. Hive partition values are text, since inferring numbers would merge 01 with 1."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from commdet_spark.arrays import to_text
from commdet_spark.errors import InputError
from commdet_spark.reading.canonical import TEXT, is_text, value_type
from commdet_spark.reading.columns import Layout
from commdet_spark.reading.failures import reading
from commdet_spark.reading.files import Files
from commdet_spark.reading.parts import BATCH_ROWS, rows_per_part
from commdet_spark.reading.source import Batches, Part, Source
from commdet_spark.reading.tables import choose_columns, open_frame, typed_source

_PARTITION = re.compile(r"([^/=]+)=([^/]*)(?=/)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _File:
    path: str
    metadata: pq.FileMetaData
    partition: dict[str, str]
    types: dict[str, pa.DataType]


def open_parquet(files: Files, layout: Layout) -> Source:
    return _open_locally(files, layout) if files.spark is None else _open_on_spark(files, layout)


def _open_on_spark(files: Files, layout: Layout) -> Source:
    from pyspark.sql.types import StringType, StructField, StructType

    assert files.spark is not None
    frame = files.spark.read.parquet(files.pattern, recursiveFileLookup=True, mergeSchema=True)
    if keys := {unquote(key) for path in files.paths for key, _ in _PARTITION.findall(unquote(path))}:
        partitioned = files.spark.read.parquet(files.pattern)
        added = [name for name in partitioned.columns if name in keys and name not in frame.columns]
        if added and len(partitioned.inputFiles()) == len(frame.inputFiles()):
            schema = StructType([*frame.schema, *(StructField(name, StringType()) for name in added)])
            frame = files.spark.read.schema(schema).parquet(files.pattern)
    return open_frame(frame, layout, files.name)


def _open_locally(files: Files, layout: Layout) -> Source:
    opened = [_describe(path, files.pattern) for path in files.paths]
    names = list(dict.fromkeys(name for file in opened for name in file.types))
    columns = choose_columns(names, layout, files.name)
    for file in opened:
        if absent := set(columns.values()) - file.types.keys():
            raise InputError(f"{file.path} lacks the column {min(absent)!r}, which other files have.")
    schemas = [pa.schema([(role, file.types[name]) for role, name in columns.items()]) for file in opened]
    with reading(files.name):
        schema = pa.unify_schemas(schemas, promote_options="permissive")

    rows = sum(file.metadata.num_rows for file in opened)
    share = rows_per_part(rows)
    plans: dict[int, dict[int, list[int]]] = {}  # part: file: row groups
    start = 0
    for number, file in enumerate(opened):
        for group in range(file.metadata.num_row_groups):
            size = file.metadata.row_group(group).num_rows
            plans.setdefault((start + size // 2) // share, {}).setdefault(number, []).append(group)
            start += size
    parts: list[Part] = [
        partial(_read, [(opened[number], groups) for number, groups in plan.items()], columns, schema)
        for plan in plans.values() or [{}]
    ]
    return typed_source(files.name, parts, schema, columns, rows)


def _describe(path: str, root: str) -> _File:
    with reading(path), pq.ParquetFile(path) as file:
        metadata, stored = file.metadata, file.schema_arrow
    types = {field.name: value_type(field.type) for field in stored}
    types = {name: pa.string() if is_text(kind) and kind != TEXT else kind for name, kind in types.items()}
    below_root = path.removeprefix(root)
    partition = {unquote(k): unquote(v) for k, v in _PARTITION.findall(below_root) if unquote(k) not in types}
    return _File(path, metadata, partition, types | dict.fromkeys(partition, pa.string()))


def _read(plan: list[tuple[_File, list[int]]], columns: dict[str, str], schema: pa.Schema) -> Batches:
    for file, groups in plan:
        stored = [name for name in columns.values() if name not in file.partition]
        with (
            reading(file.path),
            pq.ParquetFile(file.path, metadata=file.metadata, page_checksum_verification=True) as reader,
        ):
            for batch in reader.iter_batches(BATCH_ROWS, groups, stored, use_threads=False):
                arrays = [
                    batch[name] if name in stored else _constant(file.partition[name], batch.num_rows)
                    for name in columns.values()
                ]
                yield pa.record_batch(arrays, names=schema.names).cast(schema)


def _constant(value: str, count: int) -> pa.Array:
    return pa.nulls(count, TEXT) if value == _NULL_PARTITION else pa.repeat(to_text([value])[0], count)
