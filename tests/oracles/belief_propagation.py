"""Belief propagation for the symmetric block model, told its parameters: the best accuracy known.

From Decelle, Krzakala, Moore and Zdeborová (2011). It shares no code with the product.
"""

import numba
import numpy as np


def belief_propagation(src, dst, vertices, k, inner, outer, seed, sweeps=200, tolerance=1e-4):
    """The likeliest block of each vertex 0..vertices-1. Edges are listed once; `outer` is per other block."""
    random = np.random.default_rng(seed)
    receivers = np.concatenate([src, dst]).astype(np.int64)
    order = np.argsort(receivers, kind="stable")
    slot = np.empty_like(order)
    slot[order] = np.arange(len(order))
    reverse = np.roll(slot, len(src))[order]
    starts = np.append(0, np.cumsum(np.bincount(receivers, minlength=vertices)))
    messages = random.dirichlet(np.full(k, 10.0), len(order))
    beliefs = np.full((vertices, k), 1 / k)
    for _ in range(sweeps):
        turns = random.permutation(vertices)
        if _sweep(turns, starts, reverse, messages, beliefs, float(inner), max(outer, 1e-9)) < tolerance:
            break
    return beliefs.argmax(axis=1)


@numba.njit(cache=True)
def _sweep(turns, starts, reverse, messages, beliefs, inner, outer):
    """Update one vertex at a time, since the field of the non-edges oscillates otherwise."""
    vertices, k = beliefs.shape
    totals = beliefs.sum(axis=0)
    belief = np.empty(k)
    change = 0.0
    for vertex in turns:
        for block in range(k):
            belief[block] = -(inner - outer) * k * totals[block] / vertices
            for edge in range(starts[vertex], starts[vertex + 1]):
                belief[block] += np.log(outer + (inner - outer) * messages[edge, block])
        top = belief.max()
        for block in range(k):
            belief[block] = np.exp(belief[block] - top)
        belief /= belief.sum()
        for block in range(k):
            change += abs(belief[block] - beliefs[vertex, block])
            totals[block] += belief[block] - beliefs[vertex, block]
            beliefs[vertex, block] = belief[block]
        for edge in range(starts[vertex], starts[vertex + 1]):
            reply, total = reverse[edge], 0.0
            for block in range(k):
                messages[reply, block] = belief[block] / (outer + (inner - outer) * messages[edge, block])
                total += messages[reply, block]
            for block in range(k):
                messages[reply, block] /= total
    return change / vertices
