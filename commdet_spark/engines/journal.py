"""Durable checkpoints, for any method.

The driver's loop is a function of the reports that it gets. So a checkpoint is the reports so far plus
the blocks' state: a resumed run goes through the same loop, is handed the recorded reports instead of
running steps, and takes up the state where the record ends.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from commdet_spark.engines.checkpoints import Checkpoints
    from commdet_spark.storage import Folder

WORK_PER_SAVE = 5  # work at least this many times as long as the last checkpoint took, before the next


class Stateful(Protocol):
    def save(self, folder: Folder) -> None: ...

    def load(self, folder: Folder) -> None: ...


class Journal:
    """Does nothing until `start`."""

    def __init__(self) -> None:
        self.resumed_at = 0
        self._store: Checkpoints | None = None
        self._holders: list[Stateful] = []
        self._reports: list[Any] = []
        self._position = 0
        self._next_save = 0.0

    def start(self, store: Checkpoints, engine: Stateful) -> None:
        self._store, self._holders = store, [engine]
        self._reports = store.open()
        self.resumed_at = len(self._reports)

    def also_save(self, holder: Stateful) -> None:
        self._holders.append(holder)

    def perform(self, action: Callable[[], Any], can_save: bool = True) -> Any:
        """The caller must not change what this returns."""
        if self._store is None:
            return action()
        self._position += 1
        if self._position > self.resumed_at:
            self._reports.append(action())
            if can_save and time.monotonic() >= self._next_save:
                started = time.monotonic()
                self._store.save(self._reports, self._holders)
                self._next_save = time.monotonic() + WORK_PER_SAVE * (time.monotonic() - started)
        elif self._position == self.resumed_at:
            self._store.load(self._holders)
        return self._reports[self._position - 1]
