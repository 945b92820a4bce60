"""Columns of ids. Integers are NumPy int64 and text is Arrow large_string; both sort the same anywhere."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from commdet_spark.arrays import to_arrow, to_numpy

Ids: TypeAlias = "np.ndarray | pa.Array"


def is_text(ids: Ids) -> bool:
    return not isinstance(ids, np.ndarray)


def as_arrow(ids: Ids) -> pa.Array:
    return ids if is_text(ids) else to_arrow(ids)


def as_text(ids: Ids) -> pa.Array:
    return pc.cast(as_arrow(ids), pa.large_string())


def from_columns(columns: Sequence[pa.Array], untyped: bool) -> list[Ids]:
    """Columns as ids. `untyped` text becomes integers if every value would be written back the same."""
    if pa.types.is_integer(columns[0].type):
        return [to_numpy(column) for column in columns]
    if untyped and _integers(columns[0][:16]) is not None:  # a cast that fails is slow, so try a few first
        integers = [_integers(column) for column in columns]
        if all(column is not None for column in integers):
            return integers
    return list(columns)


def _integers(text: pa.Array) -> np.ndarray | None:
    try:
        integers = pc.cast(text, pa.int64())
    except pa.ArrowInvalid:
        return None
    return to_numpy(integers) if pc.cast(integers, text.type).equals(text) else None


def take(ids: Ids, positions: np.ndarray) -> Ids:
    return ids.take(to_arrow(positions)) if is_text(ids) else ids[positions]


def concatenate(parts: Sequence[Ids]) -> Ids:
    """Always a copy: an Arrow slice would be pickled with all of its parent."""
    return pa.concat_arrays(parts) if is_text(parts[0]) else np.concatenate(parts)


def cuts(ordered: Ids, splitters: Ids) -> np.ndarray:
    """Bounds that cut ordered ids into ranges, each splitter starting one."""
    inner = np.searchsorted(ordered, splitters) if not is_text(ordered) else _search_text(ordered, splitters)
    return np.concatenate([[0], inner, [len(ordered)]]).astype(np.int64)


def _search_text(ordered: pa.Array, splitters: pa.Array) -> list[int]:
    # Python orders text by code point, as Arrow does by UTF-8 byte.
    return [bisect.bisect_left(ordered, text, key=lambda id_: id_.as_py()) for text in splitters.to_pylist()]


def positions_in(ids: Ids, known: Ids) -> np.ndarray:
    """Where each id stands in `known`, or -1."""
    found = pc.index_in(as_arrow(ids), value_set=as_arrow(known))
    positions = np.full(len(ids), -1, np.int32)
    positions[to_numpy(pc.indices_nonzero(found.is_valid()))] = to_numpy(found.drop_null())
    return positions
