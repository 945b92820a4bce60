"""The verbs in which methods are written."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from commdet_spark.engines.block import Letter
from commdet_spark.engines.journal import Journal

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from commdet_spark.reading.source import Batches
    from commdet_spark.storage import Folder

Step: TypeAlias = Callable[..., Any]  # step(block, *arguments) -> report
Loader: TypeAlias = Callable[[int, "Batches"], Generator[Letter, None, Any]]  # returns its report
Table: TypeAlias = "pa.Table | DataFrame"


class Engine(ABC):
    """Runs steps, in lockstep, on every block.

    A step is a module-level function of a `Block` and of arguments that it leaves unchanged. It may be run
    late or twice, so it has no effect outside its block. What it returns is its report to the driver.
    """

    name: str

    def __init__(self, partitions: int | None) -> None:
        self.partitions = partitions
        self.blocks = 0
        self.supersteps = 0
        self.journal = Journal()

    def run(self, step: Step, *arguments: Any) -> None:
        """A superstep whose reports nobody waits for. On Spark, several of these make one job."""
        self.supersteps += 1
        self.journal.perform(lambda: self._run(step, arguments), can_save=False)

    def gather(self, step: Step, *arguments: Any, ids: bool = False) -> list[Any]:
        """A superstep. Returns the blocks' reports in order. With `ids`, it may read `block.ids`."""
        self.supersteps += 1
        return self.journal.perform(lambda: self._gather(step, arguments, ids))

    def total(self, step: Step, *arguments: Any) -> np.ndarray:
        """A superstep that reports `Block.chunk_sums`. Returns their sum, the same to the last bit anywhere."""
        return np.concatenate(self.gather(step, *arguments)).sum(axis=0)

    def feed(self, parts: Any, loader: Loader) -> list[Any]:
        """Turn each part of a table into letters for the next step. Returns the parts' reports."""
        return self.journal.perform(lambda: self._feed(parts, loader), can_save=False)

    @abstractmethod
    def divide(self, edges: int, weighted: bool) -> None:
        """Settle the number of blocks, before the first step."""

    @abstractmethod
    def keep(self, step: Step, *arguments: Any) -> list[Any]:
        """The superstep that gives each block its rows and ids."""

    @abstractmethod
    def export(self, step: Step, schema: pa.Schema, *arguments: Any, ids: bool = False) -> Table:
        """The tables that `step` returns, as one. It changes no state, and lasts until `close`."""

    @abstractmethod
    def save(self, folder: Folder) -> None:
        """Store the blocks' state and mail."""

    @abstractmethod
    def load(self, folder: Folder) -> None:
        """Take up what `save` stored."""

    @abstractmethod
    def close(self) -> None:
        """Free all that the engine holds."""

    @abstractmethod
    def _run(self, step: Step, arguments: tuple[Any, ...]) -> None: ...

    @abstractmethod
    def _gather(self, step: Step, arguments: tuple[Any, ...], ids: bool) -> list[Any]: ...

    @abstractmethod
    def _feed(self, parts: Any, loader: Loader) -> list[Any]: ...
