"""When an existing folder may be replaced: it is our own result, all of it, and holds no input."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from commdet_spark.errors import InputError, OutputError
from commdet_spark.storage.folder import Folder, open_folder
from commdet_spark.storage.paths import TABLE_PREFIX, catalog_table, local_path
from commdet_spark.storage.results import SUMMARY, summary_in

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_TABLES = ("labels", "communities", "edges", "truth")
_OUR_FILES = (SUMMARY, "report.html")
_PART = re.compile(r"part-\d{5}[\w.-]*\.(parquet|csv)")
_LITTER = re.compile(r"_SUCCESS|_(started|committed)_\w+|\..+\.crc|\.DS_Store")


def check_replaceable(
    folder: Folder, overwrite: bool, inputs: Sequence[Any], spark: SparkSession | None
) -> None:
    if not folder.exists():
        return
    if not overwrite:
        raise OutputError(f"{folder} already exists. Choose another --output, or pass --overwrite.")
    remedy = "--overwrite replaces only an earlier result. Choose another --output."
    for uri in (uri for source in inputs for uri in _locations(source, spark)):
        # Pairing path segments covers an input inside the folder, around it, and a glob that reaches it.
        pairs = zip(folder.uri.split("/"), uri.split("/"), strict=False)
        if all(ours == theirs or fnmatchcase(ours, theirs) for ours, theirs in pairs):
            raise OutputError(f"{folder} holds the input {uri.removeprefix('file://')}. {remedy}")
    if folder.is_folder() and not folder.names():
        return
    try:
        tables = {*_TABLES, *summary_in(folder).get("tables", ())}
    except InputError as error:
        raise OutputError(f"{error} {remedy}") from error
    if foreign := next(_foreign_files(folder, tables), None):
        raise OutputError(f"{folder} holds {foreign}, which commdet did not write. Move it away: {remedy}")


def _foreign_files(folder: Folder, tables: set[str]) -> Iterator[str]:
    for name in folder.names():
        if name in tables and folder.child(name).is_folder():
            parts = folder.child(name).names()
            yield from (f"{name}/{p}" for p in parts if not (_PART.fullmatch(p) or _LITTER.fullmatch(p)))
        elif name not in _OUR_FILES and not _LITTER.fullmatch(name):
            yield name


def _locations(source: Any, spark: SparkSession | None) -> Iterator[str]:
    """The URIs and globs that a path, a catalog table, a DataFrame or a GraphFrame reads."""
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        if spark is not None:
            yield from _locations(catalog_table(path, spark), spark)
        if not path.startswith(TABLE_PREFIX) and (spark is not None or local_path(path)):
            yield open_folder(path, spark).uri
        if local := local_path(path):  # a glob's matches may be links into the folder
            yield from (open_folder(match).uri for match in glob.glob(str(local)))  # noqa: PTH207
    elif hasattr(type(source), "inputFiles"):
        one_per_folder = {file.rpartition("/")[0]: unquote(file) for file in source.inputFiles()}
        yield from (open_folder(file, source.sparkSession).uri for file in one_per_folder.values())
    elif hasattr(type(source), "aggregateMessages"):
        yield from _locations(source.edges, spark)
        yield from _locations(source.vertices, spark)
