"""A result folder that appears whole or not at all.

Work goes to `.DIR.commdet-TOKEN/new`, beside DIR, and one rename or exchange publishes it. A file system
with no exchange needs two renames; the earlier result waits in `old` between them, and if the process dies
just then, the next run puts it back.
"""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from commdet_spark.errors import OptionError, OutputError
from commdet_spark.storage.folder import Folder, open_folder
from commdet_spark.storage.overwriting import check_replaceable
from commdet_spark.storage.paths import PathLike, local_path
from commdet_spark.storage.results import FORMAT, PRODUCER, SUMMARY
from commdet_spark.storage.tables import write_frame, write_tables

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_CLAIM = "claim"  # gone once another run has begun to clear our staging away


class Destination:
    """Checks `path` at once; as a context manager, collects a result and publishes it on success."""

    def __init__(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        inputs: Sequence[Any] = (),
        spark: SparkSession | None = None,
    ) -> None:
        self.folder = open_folder(path, spark)
        self._overwrite, self._inputs, self._spark = overwrite, inputs, spark
        self._prefix = f".{self.folder.name}.commdet-"
        self._staging = self.folder.parent.child(self._prefix + uuid.uuid4().hex[:12])
        self._tables: list[str] = []
        with self._output_errors():
            for staging in self._other_stagings():
                self._restore(staging)
            self._check()

    @classmethod
    def check_early(cls, path: PathLike, overwrite: bool, inputs: Sequence[Any]) -> None:
        """Refuse a path on this machine before a JVM starts. Other URIs wait for the constructor."""
        if local_path(path):
            cls(path, overwrite=overwrite, inputs=inputs)

    def __enter__(self) -> Self:
        self._tables = []  # a job that starts over enters again
        with self._output_errors():
            for staging in self._other_stagings():
                self._clear(staging)
            try:
                self._staging.child(_CLAIM).write_bytes(b"")
            except OSError:
                self._clear(self._staging)
                raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                with self._output_errors():
                    self._publish()
        finally:
            self._clear(self._staging)

    def write_table(
        self, name: str, table: pa.Table | Iterable[pa.Table] | DataFrame, format: str = "parquet"
    ) -> None:
        """Write DIR/name/. Each table of a stream becomes a part file."""
        if format not in ("parquet", "csv"):
            raise OptionError(f"--format is parquet or csv, not {format!r}.")
        folder = self._staging.child("new").child(name)
        data: Any = [table] if isinstance(table, pa.Table) else table
        with self._output_errors():
            (write_frame if hasattr(data, "sparkSession") else write_tables)(folder, data, format)
        self._tables.append(name)

    def write_summary(self, summary: dict[str, Any]) -> dict[str, Any]:
        """Write summary.json after the tables, which it lists, and return what it holds."""
        complete = {"format": FORMAT, "producer": PRODUCER, **summary, "tables": self._tables}
        # Strict JSON has no NaN or infinity: they become null.
        strict = json.loads(json.dumps(complete, default=lambda x: x.tolist()), parse_constant=lambda _: None)
        with self._output_errors():
            self._staging.child("new").child(SUMMARY).write_bytes(
                f"{json.dumps(strict, indent=2)}\n".encode()
            )
        return strict

    def _check(self) -> None:
        check_replaceable(self.folder, self._overwrite, self._inputs, self._spark)

    def _publish(self) -> None:
        if not self._staging.child(_CLAIM).exists():
            raise OutputError(f"Another run began to write {self.folder}, so this result was dropped.")
        self._check()  # the folder may have changed during the work
        new = self._staging.child("new")
        if not self.folder.exists():
            new.rename(self.folder)
        elif not new.exchange(self.folder):
            self.folder.rename(self._staging.child("old"))
            new.rename(self.folder)

    def _other_stagings(self) -> list[Folder]:
        pattern = re.compile(re.escape(self._prefix) + "[0-9a-f]{12}")
        parent = self.folder.parent
        return [parent.child(name) for name in parent.names() if pattern.fullmatch(name)]

    def _restore(self, staging: Folder) -> None:
        """Undo a publication that stopped between its two renames."""
        old = staging.child("old")
        if old.exists() and staging.child("new").exists() and not self.folder.child(SUMMARY).exists():
            old.rename(self.folder)

    def _clear(self, staging: Folder) -> None:
        with suppress(OSError):  # what stays is tried again by the next run
            self._restore(staging)
            staging.child(_CLAIM).remove()
            staging.remove()

    @contextmanager
    def _output_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(f"Cannot write {self.folder}: {error.strerror or error}.") from error
