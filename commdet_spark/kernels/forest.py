"""Union-find, with the smallest member of a set as its root."""

import numpy as np

from commdet_spark.kernels.csr import column_at
from commdet_spark.kernels.jit import inlined, kernel


@inlined
def find(parents: np.ndarray, node: int) -> int:
    while parents[np.uint64(node)] != node:
        parents[np.uint64(node)] = parents[np.uint64(parents[np.uint64(node)])]
        node = parents[np.uint64(node)]
    return node


@inlined
def _unite(parents: np.ndarray, root: int, node: int) -> int:
    """Returns the root of the union. `root` must be one."""
    other = find(parents, node)
    if other != root:
        parents[max(root, other)] = min(root, other)
    return min(root, other)


@inlined
def _flatten(parents: np.ndarray) -> np.ndarray:
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]
    return parents


@kernel
def roots_of_rows(offsets: np.ndarray, columns: np.ndarray, home: int, width: int, sides: int) -> np.ndarray:
    """Each column's root under our rows' arcs. With two `sides`, an arc joins (u, s) to (v, 1 - s)."""
    parents = np.arange(width * sides, dtype=np.int32)
    for row in range(len(offsets) - 1):
        for side in range(sides):
            root = find(parents, (home + row) * sides + side)
            for arc in range(offsets[row], offsets[row + 1]):
                node = int(np.int64(column_at(columns, arc, parents, sides))) * sides + sides - 1 - side
                if parents[np.uint64(node)] != root:  # as it mostly is, once a giant component has formed
                    root = _unite(parents, root, node)
    return _flatten(parents)


@kernel
def roots_of_pairs(left: np.ndarray, right: np.ndarray, count: int) -> np.ndarray:
    parents = np.arange(count, dtype=np.int32)
    for pair in range(len(left)):
        _unite(parents, find(parents, left[pair]), right[pair])
    return _flatten(parents)
