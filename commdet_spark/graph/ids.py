"""Columns of ids. Integers are NumPy int64 and text is Arrow large_string; both sort the same anywhere."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from commdet_spark.arrays import to_arrow, to_numpy
from commdet_spark.kernels.jit import kernel

Ids: TypeAlias = "np.ndarray | pa.Array"

DENSE_SPAN = 8  # integers that span at most this many times their count are ranked through a table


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


def factorize(parts: Sequence[Ids]) -> tuple[Ids, list[np.ndarray]]:
    """The distinct ids in order, and for each part its ids' int32 positions among them."""
    if is_text(parts[0]):
        return _factorize_text(parts)
    count = sum(map(len, parts))
    if count:
        low = min(int(part.min()) for part in parts if len(part))
        span = max(int(part.max()) for part in parts if len(part)) - low + 1
        if span <= DENSE_SPAN * count:
            return _factorize_dense(parts, low, span)
    distinct, codes = _factorize_text([to_arrow(part) for part in parts])
    return to_numpy(distinct).copy(), codes


def _factorize_text(parts: Sequence[pa.Array]) -> tuple[pa.Array, list[np.ndarray]]:
    encoded = pc.dictionary_encode(pa.chunked_array(parts)).chunks  # they share one dictionary
    if not encoded:
        return parts[0], [np.empty(0, np.int32) for _ in parts]
    order = pc.array_sort_indices(encoded[0].dictionary)
    ranks = np.empty(len(order), np.int32)
    ranks[to_numpy(order)] = np.arange(len(order), dtype=np.int32)
    codes = ranks[np.concatenate([to_numpy(chunk.indices) for chunk in encoded])]
    return encoded[0].dictionary.take(order), np.split(
        codes, np.cumsum([len(part) for part in parts[:-1]], dtype=int)
    )


def _factorize_dense(parts: Sequence[np.ndarray], low: int, span: int) -> tuple[np.ndarray, list[np.ndarray]]:
    views = [part.view() for part in parts]
    ranks = np.zeros(span, np.int32)
    for view in views:
        view.flags.writeable = False  # as Arrow's are; Numba would compile each kernel twice otherwise
        _mark(view, low, ranks)
    distinct = np.flatnonzero(ranks)
    ranks[distinct] = np.arange(len(distinct), dtype=np.int32)
    return distinct + low, [_look_up(view, low, ranks) for view in views]


@kernel
def _mark(values: np.ndarray, low: int, table: np.ndarray) -> None:
    for value in values:
        table[np.uint64(value - low)] = 1


@kernel
def _look_up(values: np.ndarray, low: int, table: np.ndarray) -> np.ndarray:
    found = np.empty(len(values), np.int32)
    for position in range(len(values)):
        found[position] = table[np.uint64(values[position] - low)]
    return found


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
