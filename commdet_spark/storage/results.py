"""Read back a result folder: its summary and its small tables."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.csv as pacsv
import pyarrow.parquet as pq

from commdet_spark.errors import InputError
from commdet_spark.storage.folder import Folder, open_folder
from commdet_spark.storage.paths import PathLike
from commdet_spark.storage.spreadsheet import unguard_formulas

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

FORMAT = 1
PRODUCER = "commdet"
SUMMARY = "summary.json"


def read_summary(path: PathLike, spark: SparkSession | None = None) -> dict[str, Any]:
    return summary_in(open_folder(path, spark))


def summary_in(folder: Folder) -> dict[str, Any]:
    refusal = f"{folder} is not a result of commdet"
    try:
        if not folder.exists():
            raise InputError(f"{folder} does not exist.")
        if not folder.child(SUMMARY).exists():
            raise InputError(f"{refusal}: it holds no {SUMMARY}.")
        summary = json.loads(folder.child(SUMMARY).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{refusal}: its {SUMMARY} cannot be read ({error}).") from error
    is_ours = isinstance(summary, dict) and summary.get("producer") == PRODUCER
    if not is_ours or not isinstance(summary.get("format"), int):
        raise InputError(f"{refusal}: another program wrote its {SUMMARY}.")
    if summary["format"] > FORMAT:
        raise InputError(
            f"{folder} has format {summary['format']}, and this version knows {FORMAT}. Upgrade commdet."
        )
    return summary


def read_table(path: PathLike, name: str, spark: SparkSession | None = None) -> pa.Table:
    """A result's table, in memory. From CSV, types are inferred and lists stay joined."""
    folder = open_folder(path, spark).child(name)
    try:
        parts = [part for part in folder.names() if re.fullmatch(r"part-.*\.(parquet|csv)", part)]
        tables = [_read_part(folder.child(part)) for part in parts]
        if not tables:
            raise InputError(f"{folder} holds no table.")
        filled = [table for table in tables if table.num_rows] or tables[:1]
        return pa.concat_tables(filled, promote_options="permissive")
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {folder}: {error}") from error


def _read_part(file: Folder) -> pa.Table:
    data = pa.BufferReader(file.read_bytes())
    if file.name.endswith(".parquet"):
        return pq.ParquetFile(data).read()
    table = pacsv.read_csv(
        data,
        parse_options=pacsv.ParseOptions(newlines_in_values=True),
        convert_options=pacsv.ConvertOptions(column_types={"members": pa.string()}),  # 007 is not 7
    )
    columns = [unguard_formulas(column) if column.type == pa.string() else column for column in table.columns]
    return pa.table(columns, names=table.column_names)
