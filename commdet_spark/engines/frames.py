"""The lifetime of what we keep on Spark."""

from __future__ import annotations

import gc
import time
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from commdet_spark.spark.session import is_connect, is_local
from commdet_spark.storage import Folder

SECONDS_PER_SWEEP = 15  # so scratch space holds at most what this long can shuffle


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

    def restore(self, folder: Folder) -> DataFrame:
        """Read the Parquet of a durable checkpoint, and hold it: the files will be replaced."""
        checked = self.spark.read.option("parquet.page.verify-checksum.enabled", "true")
        return self.cut(checked.parquet(folder.read_uri), eager=True)

    def release(self, *frames: DataFrame) -> None:
        """Call this only once all that derives from the frames is computed."""
        for frame in frames:
            _, handle = self._held.pop(id(frame), (None, None))
            if handle is not None:
                handle.unpersist(False)
        if time.monotonic() - self._swept > SECONDS_PER_SWEEP:
            self._sweep()

    def close(self) -> None:
        self.release(*[frame for frame, _ in self._held.values()])
        self._sweep()

    def _sweep(self) -> None:
        """Spark deletes shuffle files and broadcasts only when the driver's JVM collects their handles."""
        gc.collect()
        if not is_connect(self.spark):
            self.spark.sparkContext._jvm.System.gc()  # type: ignore[union-attr]
        self._swept = time.monotonic()
