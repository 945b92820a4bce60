"""The two sequential phases of the Leiden algorithm (Traag, Waltman and van Eck, 2019)."""

import numpy as np

from commdet_spark.kernels.csr import Csr
from commdet_spark.kernels.jit import kernel
from commdet_spark.kernels.moves import ROUNDING, Nodes, best_label, count_links


@kernel
def move_in_turn(csr: Csr, nodes: Nodes, labels: np.ndarray, order: np.ndarray, inertia: float) -> None:
    """Move nodes until none gains. Labels are below the number of nodes.

    A node is looked at again only when a neighbour leaves for another community. With `inertia`, links to
    its own community count that much more, and other communities cost that much more.
    """
    size = len(labels)
    masses, members = np.zeros(size), np.zeros(size, np.int32)
    for node in range(size):
        masses[labels[node]] += nodes.masses[node]
        members[labels[node]] += 1
    vacant, vacancies = np.empty(size, np.int32), 0
    for label in range(size):
        vacant[vacancies] = label
        vacancies += members[label] == 0
    links, seen = np.zeros(size), np.empty(size + 1, np.int32)
    queue, queued, head, waiting = order.copy(), np.ones(size, np.bool_), 0, size
    while waiting:
        node = queue[head]
        head, waiting, queued[node] = head + 1 if head + 1 < size else 0, waiting - 1, False
        old, price, mass = labels[node], nodes.prices[node], nodes.masses[node]
        count = count_links(csr, node, labels, labels[:0], links, seen)
        staying = links[old] * (1 + ROUNDING + inertia) - price * (masses[old] - mass)
        new, gain = best_label(links, seen, count, masses, price * (1 + inertia), old, staying)
        if gain < 0 and members[old] > 1:
            vacancies -= 1
            new = vacant[vacancies]
        if new == old:
            continue
        labels[node] = new
        masses[old], masses[new] = masses[old] - mass, masses[new] + mass
        members[old], members[new] = members[old] - 1, members[new] + 1
        if members[old] == 0:
            vacant[vacancies] = old
            vacancies += 1
        for arc in range(csr.offsets[node], csr.offsets[node + 1]):
            other = np.uint64(csr.columns[np.uint64(arc)])
            if not queued[other] and labels[other] != new:
                tail = head + waiting
                queue[tail if tail < size else tail - size], queued[other] = other, True
                waiting += 1


@kernel
def refine(csr: Csr, nodes: Nodes, communities: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Connected parts of the communities: each node that is still alone joins the part that gains most."""
    size = len(communities)
    parts, masses, alone = np.arange(size, dtype=np.int32), nodes.masses.copy(), np.ones(size, np.bool_)
    links, seen = np.zeros(size), np.empty(size + 1, np.int32)
    for node in order:
        if alone[node]:
            count = count_links(csr, node, parts, communities, links, seen)
            part = best_label(links, seen, count, masses, nodes.prices[node], node, 0.0)[0]
            if part != node:
                parts[node], alone[part] = part, False
                masses[part] += masses[node]
    return parts
