"""Between NumPy and Arrow without a copy. pa.array, pa.scalar and to_numpy would import pandas, which is slow."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def to_arrow(values: np.ndarray) -> pa.Array:
    if values.dtype == bool:
        bits = np.packbits(values, bitorder="little")
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, pa.py_buffer(bits)])
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_numpy(numbers: pa.Array) -> np.ndarray:
    """A read-only view of numbers without nulls."""
    kind = (
        "f"
        if pa.types.is_floating(numbers.type)
        else "u"
        if pa.types.is_unsigned_integer(numbers.type)
        else "i"
    )
    width = numbers.type.byte_width
    data = memoryview(numbers.buffers()[1] or b"").toreadonly()
    return np.frombuffer(data, f"{kind}{width}", len(numbers), numbers.offset * width if len(numbers) else 0)


def to_text(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(values), buffers)
