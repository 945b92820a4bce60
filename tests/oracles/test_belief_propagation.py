import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix

from tests.oracles.belief_propagation import belief_propagation


@pytest.mark.parametrize(
    ("k", "inner", "outer", "low", "high"),
    [(2, 4.27, 0.73, 0.91, 0.96), (4, 14, 1, 0.99, 1), (2, 3, 2, 0.5, 0.56)],
    ids=["sparse", "four blocks", "below the threshold"],
)
def test_accuracy_follows_the_signal(k, inner, outer, low, high):
    size = 1500
    graph = nx.planted_partition_graph(k, size, inner / size, outer / size, seed=1)
    src, dst = np.array(graph.edges).T
    labels = belief_propagation(src, dst, k * size, k, inner, outer, seed=0)
    table = confusion_matrix(np.arange(k * size) // size, labels)
    assert low <= table[linear_sum_assignment(table, maximize=True)].sum() / (k * size) <= high
