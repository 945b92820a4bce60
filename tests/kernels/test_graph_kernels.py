"""Contraction and synchronous moves, beside dense matrices."""

import numpy as np
import pytest
import scipy.sparse

from commdet_spark.kernels.contraction import contract
from commdet_spark.kernels.csr import Csr
from commdet_spark.kernels.moves import CACHED_LABELS, Nodes, move_at_once


def random_graph(seed):
    """From one vertex to more than the kernels look ahead, with loops and empty rows."""
    rng = np.random.default_rng(seed)
    size = 1 + seed**2
    upper = np.triu(rng.random((size, size)) * (rng.random((size, size)) < 0.1)).astype(np.float32)
    sparse = scipy.sparse.csr_array(upper + upper.T)
    csr = Csr(sparse.indptr.astype(np.int64), sparse.indices, sparse.data, 0)
    return sparse.toarray().astype(float), csr, rng.integers(12, size=size, dtype=np.int32)


@pytest.mark.parametrize("seed", range(10))
def test_contraction_adds_up_the_matrix_by_label(seed):
    matrix, csr, labels = random_graph(seed)
    rows, offsets, columns, weights = contract(csr, labels, labels, 12)
    found, members = np.zeros((12, 12)), np.eye(12)[labels]
    found[np.repeat(rows, np.diff(offsets)), columns] = weights
    assert rows.tolist() == sorted(set(labels.tolist()))
    np.testing.assert_allclose(found, members.T @ matrix @ members)


@pytest.mark.parametrize("count", [12, CACHED_LABELS + 1])
@pytest.mark.parametrize("seed", range(3, 10))
def test_in_two_turns_each_vertex_takes_its_best_offer(seed, count):
    matrix, csr, labels = random_graph(seed)
    degrees, members = matrix.sum(axis=1), np.eye(12)[labels]
    shares = degrees / degrees.sum()
    masses = np.bincount(labels, shares, count)
    links = (matrix - np.diag(np.diag(matrix))) @ members
    gains = links - degrees[:, None] * (masses[:12] - members * shares[:, None])
    best = np.where(links + members > 0, gains, -np.inf).argmax(axis=1)
    first, second = (
        move_at_once(csr, Nodes(shares, degrees), labels, labels[:0], masses, 0, seed, turn)
        for turn in (0, 1)
    )
    expected = np.where(masses[best] >= shares, best, labels)
    assert np.array_equal(np.where(first == labels, second, first), expected)
