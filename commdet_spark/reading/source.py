"""What readers hand to engines: raw rows, and the function that makes them canonical."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Batches = Iterator[pa.RecordBatch]


@dataclass
class Tally:
    """Rows seen in one part of the input. Parts add up on the driver."""

    rows: int = 0
    blank_rows: int = 0
    zero_weights: int = 0
    faults: dict[str, tuple[int, str]] = field(default_factory=dict)  # cause: (count, example)

    def __add__(self, other: Tally) -> Tally:
        raise NotImplementedError

    def check(self, name: str) -> None:
        """Raise InputError if any row was at fault."""
        raise NotImplementedError


@dataclass(frozen=True)
class Source:
    """A table of edges (`src`, `dst`, perhaps `weight`), vertices (`id`) or labels (`id`, `community`).

    `decode` runs on each part, in a thread or on an executor. It yields tables with those columns, free
    of nulls and faulty rows: ids and communities as int64 or large_string, weights as float64 >= 0.
    """

    name: str
    parts: DataFrame | list[Callable[[], Batches]]
    decode: Callable[[Batches, Tally], Iterator[pa.Table]]
    columns: dict[str, str]  # canonical name: the input's own name for it
    id_type: pa.DataType | None  # None for text, whose ids are integers only if all of them round-trip
    estimated_rows: int | None = None  # known without reading the data; None on Spark
