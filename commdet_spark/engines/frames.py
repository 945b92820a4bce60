"""The lifetime of what we keep on Spark."""

from __future__ import annotations

import atexit
import gc
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakSet

from py4j.protocol import Py4JError
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from commdet_spark.spark.session import is_connect, is_local
from commdet_spark.storage import Folder

SECONDS_PER_SWEEP = 60
PY4J_LAG_SECONDS = 1.2  # Py4J tells the JVM of dropped handles once a second

_exiting = threading.Event()
_sweepers: WeakSet[threading.Thread] = WeakSet()


class Frames:
    """Holds DataFrames, twice over on a cluster so that they outlive an executor, and frees them again."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self.level = StorageLevel.MEMORY_AND_DISK_DESER if is_local(spark) else StorageLevel.MEMORY_AND_DISK_2
        self._held: dict[int, tuple[DataFrame, Any]] = {}
        self._swept = time.monotonic()

    def cache(self, frame: DataFrame) -> DataFrame:
        """Unlike a checkpoint, a cache keeps its partitioning under adaptive execution."""
        frame = frame.persist(self.level)
        self._held[id(frame)] = frame, frame
        frame.count()
        return frame

    def cut(self, frame: DataFrame, eager: bool = False) -> DataFrame:
        """Cut the lineage. Unless `eager`, the data is stored by the first action, which must read it all."""
        frame = frame.localCheckpoint(eager, self.level)
        # `unpersist` does not reach a checkpoint. Connect frees it when the client drops the frame.
        handle = None if is_connect(self.spark) else frame._jdf.queryExecution().logical().rdd()
        self._held[id(frame)] = frame, handle
        return frame

    @contextmanager
    def computing(self, frame: DataFrame) -> Iterator[DataFrame]:
        """`cut` a frame whose first action is in this block, and then delete the shuffle files that it took."""
        frame = self.cut(frame)
        _, handle = self._held[id(frame)]
        lineage = None if handle is None else handle.dependencies().head().rdd()
        yield frame
        if lineage is not None:
            lineage.cleanShuffleDependencies(False)

    def restore(self, folder: Folder) -> DataFrame:
        """Read the Parquet of a durable checkpoint, and hold it: the files will be replaced."""
        checked = self.spark.read.option("parquet.page.verify-checksum.enabled", "true")
        return self.cut(checked.parquet(folder.read_uri), eager=True)

    def release(self, *frames: DataFrame) -> None:
        """Call this only once all that derives from the frames is computed."""
        self._drop(frames)
        if time.monotonic() - self._swept > SECONDS_PER_SWEEP:
            self._sweep()

    def close(self) -> None:
        self._drop([frame for frame, _ in self._held.values()])
        self._sweep()

    def _drop(self, frames: Sequence[DataFrame]) -> None:
        for frame in frames:
            _, handle = self._held.pop(id(frame), (None, None))
            if handle is not None:
                handle.unpersist(False)

    def _sweep(self) -> None:
        self._swept = time.monotonic()
        sweeper = threading.Thread(target=_collect_garbage, args=(self.spark,), daemon=True)
        _sweepers.add(sweeper)
        sweeper.start()


def _collect_garbage(spark: SparkSession) -> None:
    """Spark deletes broadcasts, and the other shuffle files, only when the driver's JVM collects their handles."""
    for _ in range(2):  # the caller may hold some for a moment longer
        gc.collect()
        if _exiting.wait(PY4J_LAG_SECONDS):
            return
        if not is_connect(spark) and spark.sparkContext._jsc is not None:
            with suppress(Py4JError, OSError):  # the session may stop meanwhile
                spark.sparkContext._jvm.System.gc()  # type: ignore[union-attr]


@atexit.register
def _stop_sweeping() -> None:
    """Py4J complains if a thread of its own is cut off at exit."""
    _exiting.set()
    for sweeper in list(_sweepers):
        sweeper.join()
