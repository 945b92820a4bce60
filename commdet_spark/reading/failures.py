"""Failures of the libraries that read, as errors that name the input."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from commdet_spark.errors import InputError

_DAMAGED = "is truncated or damaged, or its files do not agree"
_SPARK_CAUSES = {
    r"PATH_NOT_FOUND|FAILED_READ_FILE\.FILE_NOT_EXIST": "does not exist",
    r"TABLE_OR_VIEW_NOT_FOUND": "is no table in Spark's catalog",
    r"No FileSystem for scheme|ClassNotFoundException: Class \S+FileSystem": (
        "needs a Hadoop connector that this Spark lacks"
    ),
    r"FAILED_READ_FILE|CANNOT_READ_FILE_FOOTER|is not a Parquet file|CANNOT_MERGE_SCHEMAS": _DAMAGED,
    r"UNABLE_TO_INFER_SCHEMA|PARQUET_TYPE_ILLEGAL|CONFLICTING_(DIRECTORY|PARTITION)": "cannot be read",
}


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Around Arrow's reading of a local file."""
    try:
        yield
    except (OSError, pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        problem = "cannot be read" if getattr(error, "errno", None) else _DAMAGED
        raise InputError(f"{name} {problem}: {str(error).strip()[:300]!r}") from error


def explain_read_failure(error: Exception, name: str) -> InputError | None:
    """The InputError behind a failure of Spark, or None if the input is not to blame."""
    if isinstance(error, InputError):
        return error
    text = str(error)
    if ours := re.search(r"commdet_spark\.errors\.InputError: (.*)", text):
        return InputError(ours[1])
    for pattern, problem in _SPARK_CAUSES.items():
        if found := re.search(rf"\[?({pattern}).*", text):
            return InputError(f"{name} {problem}. Spark says: {found[0][:400]}")
    return None
