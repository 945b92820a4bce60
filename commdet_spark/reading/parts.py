"""How finely local input is cut for the thread pool."""

from __future__ import annotations

from commdet_spark.machine import cores

BATCH_ROWS = 1 << 20
_SMALL_ROWS = 200_000
_PART_ROWS = 8 << 20


def rows_per_part(rows: int) -> int:
    """A part for each core, unless the input is small or the parts would be huge."""
    return min(max(-(-rows // cores()), _SMALL_ROWS // 2), _PART_ROWS) if rows > _SMALL_ROWS else _SMALL_ROWS
