"""From a path to the files behind it, by Spark's conventions whichever side reads them."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa

from commdet_spark.errors import InputError
from commdet_spark.reading.failures import reading
from commdet_spark.storage.paths import escape_glob, is_glob, local_path
from commdet_spark.storage.results import SUMMARY

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_HEAD_LINES = 2000
_HEAD_BYTES = 1 << 20
_PARQUET_NAME = re.compile(r".*\.(parquet|parq|pq)", re.IGNORECASE)


@dataclass(frozen=True)
class Files:
    name: str  # as the user wrote it
    pattern: str  # for Spark's readers
    paths: list[str]
    spark: SparkSession | None
    from_glob: bool = False

    def table_within(self, names: tuple[str, ...]) -> Files:
        """In a folder that commdet wrote, the first of the named tables; otherwise these files."""
        if self.from_glob:
            return self
        root = posixpath.dirname(os.path.commonprefix(self.paths))
        inside = {path[len(root) + 1 :].partition("/")[0] for path in self.paths}
        for name in names:
            if name in inside and any(path.startswith(f"{root}/{name}/") for path in self.paths):
                folder = escape_glob(unquote(root)) if self.spark else root
                paths = [path for path in self.paths if path.startswith(f"{root}/{name}/")]
                return Files(posixpath.join(self.name, name), f"{folder}/{name}", paths, self.spark)
        if SUMMARY in inside and len(inside) > 1:
            raise InputError(f"{self.name} holds {', '.join(sorted(inside))}. Name the table to read.")
        return self

    def lines(self) -> DataFrame:
        assert self.spark is not None
        return self.spark.read.text(self.pattern, recursiveFileLookup=True)

    def is_named_parquet(self) -> bool:
        return any(map(_PARQUET_NAME.fullmatch, self.paths))

    def head(self) -> list[bytes]:
        """The first lines of the largest file: a smaller part may hold just a header."""
        if self.spark is None:
            path = max(self.paths, key=lambda path: Path(path).stat().st_size)
            with reading(path), pa.input_stream(path) as stream:
                data = stream.read(_HEAD_BYTES)
            lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()
            return (lines[:-1] or lines if len(data) == _HEAD_BYTES else lines)[:_HEAD_LINES]
        starts = self.lines().where("_metadata.file_block_start = 0")  # Spark reads the largest first
        rows = starts.selectExpr("cast(value as binary)", "_metadata.file_path").head(_HEAD_LINES)
        return [bytes(line) for line, path in rows if path == rows[0][1]]


def find_files(path: str, spark: SparkSession | None) -> Files:
    local = local_path(path)
    from_glob = is_glob(path) and not (local and os.path.lexists(local))
    if spark is not None:
        pattern = os.path.expanduser(path if from_glob else escape_glob(path))  # noqa: PTH111
        paths = Files(path, pattern, [], spark).lines().inputFiles()
    elif local is None:
        raise InputError(f"{path} is not on this machine. Pass --master to read it through Spark.")
    else:
        pattern = str(local)
        with reading(path):
            matches = [local] if local.exists() else _matches(pattern)
            if not matches:
                raise InputError(f"{path} does not exist.")
            paths = [str(file) for match in matches for file in _walk(match) if file.stat().st_size]
    if not paths:
        raise InputError(f"{path} is empty: it holds no data.")
    return Files(path, pattern, sorted(paths), spark, from_glob)


def _matches(pattern: str) -> list[Path]:
    return [match for match in map(Path, glob.glob(pattern)) if not _is_hidden(match)]  # noqa: PTH207


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name)


def _walk(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for child in path.iterdir():
            if not _is_hidden(child):
                yield from _walk(child)
    elif path.is_file():
        yield path
    else:
        raise InputError(f"{path} is not a regular file. Save a pipe's output to a file first.")
