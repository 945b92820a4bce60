"""What a step sees: one block of consecutively numbered vertices, its state and its mail."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from commdet_spark.kernels.csr import Csr


class Letter(NamedTuple):
    """`to` is taken modulo the number of blocks."""

    to: int
    topic: str
    content: Any


@dataclass
class Rows:
    """A block's rows of the adjacency matrix. They never change, so engines cache them.

    A column is an index into what the block hears. Columns are in the order of the vertex numbers.
    """

    first: int  # the number of the first vertex
    chunk: int  # vertices in a chunk; see `Block.chunks`
    offsets: np.ndarray
    columns: np.ndarray
    weights: np.ndarray  # float64 as given; empty if every weight is 1
    home: int  # the column of the first vertex
    width: int  # how many columns there are
    audiences: dict[int, np.ndarray] = field(default_factory=dict)  # other block: our rows that it hears
    derived: dict[Hashable, Any] = field(default_factory=dict)


class Block(ABC):
    """Letters and shared values arrive in the next step, and in that step only. `state` stays."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.state: dict[str, Any] = {}
        self.inbox: dict[str, list[Any]] = {}  # by topic, in the order of the senders
        self.outbox: list[Letter] = []
        self.rows: Rows
        self.ids: Any  # only in steps that ask for them

    def send(self, to: int, topic: str, content: Any) -> None:
        self.outbox.append(Letter(to, topic, content))

    def receive(self, topic: str) -> list[Any]:
        return self.inbox.pop(topic, [])

    @abstractmethod
    def adopt(self, rows: Rows, bounds: np.ndarray) -> None:
        """Take rows whose columns are vertex numbers. Block b has vertices bounds[b] to bounds[b + 1]."""

    @abstractmethod
    def outgoing(self, name: str, dtype: DTypeLike, *shape: int) -> np.ndarray:
        """An array to fill, a row per vertex, which the neighbours will hear."""

    @abstractmethod
    def heard(self, name: str) -> np.ndarray:
        """What was shared in the last step, by column, our own vertices included. Not to be changed."""

    def share(self, name: str, values: np.ndarray) -> None:
        self.outgoing(name, values.dtype, *values.shape[1:])[...] = values

    def own(self, by_column: np.ndarray) -> np.ndarray:
        return by_column[self.rows.home : self.rows.home + self.size]

    @property
    def size(self) -> int:
        return len(self.rows.offsets) - 1

    @property
    def vertices(self) -> np.ndarray:
        return np.arange(self.rows.first, self.rows.first + self.size, dtype=np.int32)

    @property
    def chunks(self) -> np.ndarray:
        """Row bounds of the chunks. They depend on the graph alone, so sums by chunk always round alike."""
        return np.append(np.arange(0, self.size, self.rows.chunk), self.size)

    def chunk_sums(self, values: np.ndarray) -> np.ndarray:
        """Our part of a sum over all vertices, for `Engine.total`."""
        return np.add.reduceat(values.astype(np.float64, copy=False), self.chunks[:-1], axis=0)

    def derive(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        """Remember a function of the rows, for as long as the engine keeps them in this process."""
        if key not in self.rows.derived:
            self.rows.derived[key] = compute()
        return self.rows.derived[key]

    @property
    def given(self) -> Csr:
        """The rows, with the weights as given."""
        return Csr(self.rows.offsets, self.rows.columns, self.rows.weights, self.rows.home)

    def csr(self, heaviest: float) -> Csr:
        """The rows, with weights divided by the graph's largest and rounded, which hides their unit."""
        rows = self.rows
        tiny = np.finfo(np.float32).tiny
        weights = self.derive("unit", lambda: np.maximum((rows.weights / heaviest).astype(np.float32), tiny))
        return Csr(rows.offsets, rows.columns, weights, rows.home)
