"""One small interface over the local file system, Hadoop's and Arrow's. Failures are OSError."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
import pyarrow.fs as pafs

from commdet_spark.errors import OptionError
from commdet_spark.storage.paths import PathLike, escape_glob, local_path

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Folder(ABC):
    """A place, which need not exist yet. `child` also names the files in it."""

    uri: str  # for Spark's writers

    @property
    def read_uri(self) -> str:
        """For Spark's readers, which take brackets and stars for a glob."""
        return escape_glob(self.uri)

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return replace(self, uri=self.uri.rpartition("/")[0])

    def child(self, name: str) -> Self:
        return replace(self, uri=f"{self.uri}/{name}")

    def __str__(self) -> str:
        return self.uri.removeprefix("file://")

    def write_bytes(self, data: bytes | memoryview) -> None:
        """Replace this file, making its parents. No reader sees a part of it."""
        draft = self.parent.child(f".{self.name}.{uuid.uuid4().hex}")
        try:
            draft._write(data)
            draft._replace(self)
        except BaseException:
            with suppress(OSError):
                draft.remove()
            raise

    def rename(self, target: Self) -> None:
        """Move to `target`, which must not exist."""
        if target.exists():
            raise FileExistsError(f"{target} exists")
        self._replace(target)

    def exchange(self, other: Self) -> bool:
        """Swap with `other` in one step. False, with nothing changed, if the file system cannot."""
        return False

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def names(self) -> list[str]:
        """The sorted names in this folder; none if it is no folder."""

    @abstractmethod
    def read_bytes(self) -> bytes: ...

    @abstractmethod
    def remove(self) -> None:
        """Remove this file, or this folder and all it holds, if it exists."""

    @abstractmethod
    def _write(self, data: bytes | memoryview) -> None: ...

    @abstractmethod
    def _replace(self, target: Self) -> None: ...


@dataclass(frozen=True)
class LocalFolder(Folder):
    @property
    def path(self) -> Path:
        return Path(str(self) or "/")

    def exists(self) -> bool:
        return self.path.exists()

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def names(self) -> list[str]:
        return sorted(entry.name for entry in self.path.iterdir()) if self.is_folder() else []

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()

    def remove(self) -> None:
        if self.is_folder() and not self.path.is_symlink():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)

    def exchange(self, other: Self) -> bool:
        first, second = os.fsencode(self.path), os.fsencode(other.path)
        if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "renameat2"):
            at_cwd, rename_exchange = -100, 2
            return libc.renameat2(at_cwd, first, at_cwd, second, rename_exchange) == 0
        if sys.platform == "darwin":
            rename_swap = 2
            return ctypes.CDLL(None).renamex_np(first, second, rename_swap) == 0
        return False

    def _write(self, data: bytes | memoryview) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(data)

    def _replace(self, target: Self) -> None:
        self.path.replace(target.path)


@dataclass(frozen=True)
class HadoopFolder(Folder):
    jvm: Any
    system: Any

    @property
    def _path(self) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path(self.uri + "/")

    def exists(self) -> bool:
        with _java_errors():
            return self.system.exists(self._path)

    def is_folder(self) -> bool:
        with _java_errors():
            return self.system.isDirectory(self._path)

    def names(self) -> list[str]:
        with _java_errors():
            entries = self.system.listStatus(self._path) if self.is_folder() else []
            return sorted(entry.getPath().getName() for entry in entries)

    def read_bytes(self) -> bytes:
        with _java_errors():
            stream = self.system.open(self._path)
            try:
                return bytes(stream.readAllBytes())
            finally:
                stream.close()

    def remove(self) -> None:
        with _java_errors():
            if self.exists() and not self.system.delete(self._path, True):
                raise OSError(f"cannot remove {self}")

    def _write(self, data: bytes | memoryview) -> None:
        with _java_errors():
            stream = self.system.create(self._path)
            try:
                stream.write(bytes(data))
            finally:
                stream.close()

    def _replace(self, target: Self) -> None:
        with _java_errors():
            if self.system.isFile(target._path):  # FileSystem.rename does not overwrite
                target.remove()
            if not self.system.rename(self._path, target._path):
                raise OSError(f"cannot rename {self} to {target}")


@dataclass(frozen=True)
class ArrowFolder(Folder):
    system: pafs.FileSystem
    prefix: str  # the part of the URI that `system` stands for

    @property
    def _path(self) -> str:
        return self.uri.removeprefix(self.prefix)

    def exists(self) -> bool:
        return self.system.get_file_info(self._path).type != pafs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.system.get_file_info(self._path).type == pafs.FileType.Directory

    def names(self) -> list[str]:
        entries = self.system.get_file_info(pafs.FileSelector(self._path)) if self.is_folder() else []
        return sorted(entry.base_name for entry in entries)

    def read_bytes(self) -> bytes:
        with self.system.open_input_stream(self._path, compression=None) as stream:
            return stream.read()

    def remove(self) -> None:
        if self.is_folder():
            self.system.delete_dir(self._path)
        elif self.exists():
            self.system.delete_file(self._path)

    def _write(self, data: bytes | memoryview) -> None:
        self.system.create_dir(self.parent._path)
        with self.system.open_output_stream(self._path, compression=None) as stream:
            stream.write(data)

    def _replace(self, target: Self) -> None:
        if not self.is_folder():
            self.system.move(self._path, target._path)
            return
        # Arrow moves no folders on object stores. Files go last, so a summary implies its tables.
        self.system.create_dir(target._path)
        for name in sorted(self.names(), key=lambda name: not self.child(name).is_folder()):
            self.child(name)._replace(target.child(name))
        self.remove()


@contextmanager
def _java_errors() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except Py4JJavaError as error:
        raise OSError(error.java_exception.toString()) from error
    except PySparkException as error:
        raise OSError(str(error)) from error


def open_folder(path: PathLike, spark: SparkSession | None = None) -> Folder:
    """The place that `path` names. On classic Spark, a path with no scheme is on Hadoop's default system."""
    text = os.path.expanduser(path)  # noqa: PTH111
    if not text:
        raise OptionError("A folder's path is empty.")
    try:
        if spark is not None and hasattr(spark, "_jsc"):  # Spark Connect has no JVM
            jvm: Any = spark._jvm
            with _java_errors():
                location = jvm.org.apache.hadoop.fs.Path(text)
                system = location.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
                text = system.makeQualified(location).toString()
            if local_path(text) is None:
                return HadoopFolder(text.rstrip("/"), jvm, system)
        if local := local_path(text):
            return LocalFolder(f"file://{os.path.realpath(local)}".removesuffix("/"))
        if spark is None:
            raise OptionError(f"{text} is not on this machine. Pass --master to reach it through Spark.")
        text = text.rstrip("/")
        system, inner = pafs.FileSystem.from_uri(text.replace("s3a://", "s3://", 1))
        return ArrowFolder(text, system, text.removesuffix(inner))
    except (OSError, pa.ArrowException) as error:
        raise OptionError(f"Cannot reach {text}: {error}") from error
