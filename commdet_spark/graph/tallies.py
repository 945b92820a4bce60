"""Sums per label. A block reports only the labels that it has, and the driver adds the reports."""

from collections.abc import Sequence

import numpy as np

from commdet_spark.graph.ranking import factorize


def tally(labels: np.ndarray, *columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct labels in order, then each column's sums for them. Integer sums are exact."""
    distinct, (codes,) = factorize([labels.astype(np.int64)])
    return distinct, *(sum_by(codes, column, len(distinct)) for column in columns)


def add_tallies(tallies: Sequence[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
    return tally(*(np.concatenate(column) for column in zip(*tallies, strict=True)))


def sum_by(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Sums of the rows of `values` for the labels 0 to `count`, in the values' type."""
    if values.ndim > 1:
        return np.stack([sum_by(labels, column, count) for column in values.T], axis=1)
    sums = np.zeros(count, values.dtype)
    np.add.at(sums, labels, values)
    return sums
