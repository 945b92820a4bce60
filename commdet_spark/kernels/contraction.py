"""The graph whose nodes are labels."""

import numpy as np

from commdet_spark.kernels.csr import Csr, column_at, weight_at
from commdet_spark.kernels.jit import kernel


@kernel
def contract(csr: Csr, row_labels: np.ndarray, column_labels: np.ndarray, count: int) -> tuple:
    """The labels that have rows, and for them offsets, columns and float64 weights. Inner weight is a loop.

    Columns come in the order in which they are first met. So contracting blocks one by one, and then their
    results in turn, gives what contracting the whole graph gives.
    """
    heads, following = np.full(count, -1, np.int32), np.empty(len(row_labels), np.int32)
    for row in range(len(row_labels) - 1, -1, -1):
        following[row], heads[row_labels[row]] = heads[row_labels[row]], row
    labels, offsets = np.empty(count, np.int32), np.zeros(count + 1, np.int64)
    most = min(len(csr.columns), count * count)
    columns, weights = np.empty(most + 1, np.int32), np.empty(most)
    links, rows, arcs = np.zeros(count), 0, 0
    for label in range(count):
        row = heads[label]
        if row < 0:
            continue
        while row >= 0:
            for arc in range(csr.offsets[row], csr.offsets[row + 1]):
                other = column_labels[column_at(csr.columns, arc, column_labels, 1)]
                columns[np.uint64(arcs)] = other
                arcs += links[np.uint64(other)] == 0
                links[np.uint64(other)] += weight_at(csr.weights, arc)
            row = following[row]
        for arc in range(offsets[rows], arcs):
            weights[arc], links[np.uint64(columns[arc])] = links[np.uint64(columns[arc])], 0
        labels[rows], offsets[rows + 1] = label, arcs
        rows += 1
    return labels[:rows], offsets[: rows + 1], columns[:arcs], weights[:arcs]


@kernel
def loops(csr: Csr) -> np.ndarray:
    weights = np.zeros(len(csr.offsets) - 1)
    for row in range(len(weights)):
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            if csr.columns[arc] == csr.home + row:
                weights[row] = weight_at(csr.weights, arc)
    return weights
