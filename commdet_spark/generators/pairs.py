"""Independent pairs, in time proportional to the edges.

Vertices u < v are joined with probability 1 - exp(-rate * w(u) * w(v)). Lay the vertices along an axis,
each as long as its weight w: then u's next neighbour lies an exponential distance past its last one.
With equal weights this is geometric skipping (Batagelj and Brandes, "Efficient generation of large random
networks", 2005).

Weights average 1 in every community, so a community covers the same range of the axis as of the positions.
At the share x of the way through a community, w is proportional to (x + damping)^(-2/3): a power law of
exponent 2.5, cut off by the damping. Infinite damping is the limit of equal weights.
"""

import math

import numpy as np

from commdet_spark.generators.model import CHUNK_ROWS, Model, Parameters
from commdet_spark.kernels.hashing import mix, uniform
from commdet_spark.kernels.jit import kernel

EQUAL_WEIGHTS = math.inf


class IndependentPairs(Model):
    """A subclass sets the rates: one inside each community, and one for all other pairs."""

    _inner_rates: np.ndarray
    _outer_rate: float

    def __init__(self, parameters: Parameters, damping: float) -> None:
        super().__init__(parameters)
        self._damping = damping
        # A vertex lists only its later neighbours: all of them at the start of the axis, none at its end.
        self.edge_chunks = math.ceil(parameters.vertices * max(parameters.degree, 1) / CHUNK_ROWS)

    def _draw(self, chunk: int) -> np.ndarray:
        first, last = self._chunk_start(chunk), self._chunk_start(chunk + 1)
        rates = self._inner_rates, self._outer_rate
        room = CHUNK_ROWS + CHUNK_ROWS // 4
        while True:
            ends = np.empty((2, room), np.int64)
            count = _draw_pairs(first, last, self._starts, *rates, self._damping, self._edge_salt, ends)
            if count <= room:
                return ends[:, :count]
            room = count

    def _chunk_start(self, chunk: int) -> int:
        vertices = int(self.parameters.vertices)
        if chunk == self.edge_chunks:
            return vertices
        return _vertex_at(vertices * chunk / self.edge_chunks, self._starts, 0, _curve(self._damping))


Curve = tuple[float, float, float]


@kernel
def _curve(damping: float) -> Curve:
    """The damping, and the cube roots that cumulative weight runs between."""
    return damping, np.cbrt(damping), np.cbrt(1 + damping)


@kernel
def _weight_before(rank: int, size: int, curve: Curve) -> float:
    """The total weight of the first `rank` vertices in a community of `size`."""
    damping, low, high = curve
    if damping == EQUAL_WEIGHTS or rank == size:
        return float(rank)
    return size * (np.cbrt(rank / size + damping) - low) / (high - low)


def mean_weights(ranks: np.ndarray, size: int, damping: float) -> np.ndarray:
    """The mean weight between each of a community's ranks and the next."""
    curve = _curve(damping)
    return np.diff([_weight_before(rank, size, curve) for rank in ranks]) / np.diff(ranks)


@kernel
def _community_at(point: float, starts: np.ndarray, guess: int) -> int:
    if starts[guess] <= point < starts[guess + 1]:
        return guess
    return int(np.searchsorted(starts, np.int64(point), "right")) - 1


@kernel
def _vertex_at(point: float, starts: np.ndarray, guess: int, curve: Curve) -> int:
    """The position that covers a point of the axis. A right guess of its community saves the search."""
    damping, low, high = curve
    if damping == EQUAL_WEIGHTS:
        return int(point)
    community = _community_at(point, starts, guess)
    start, size = starts[community], starts[community + 1] - starts[community]
    root = low + (point - start) / size * (high - low)
    return start + min(int(size * (root**3 - damping)), size - 1)


@kernel
def _draw_pairs(
    first: int,
    last: int,
    starts: np.ndarray,
    inner_rates: np.ndarray,
    outer_rate: float,
    damping: float,
    salt: int,
    ends: np.ndarray,
) -> int:
    """Count the edges from positions first..last-1 to later ones, and put those that fit into `ends`."""
    curve = _curve(damping)
    count = home = 0
    for vertex in range(first, last):
        home = _community_at(vertex, starts, home)
        start, end = starts[home], starts[home + 1]
        passed = _weight_before(vertex - start + 1, end - start, curve)
        weight = passed - _weight_before(vertex - start, end - start, curve)
        stream, draws = np.int64(mix(vertex, salt)), 0
        for inside in (True, False):
            rate = weight * (inner_rates[home] if inside else outer_rate)
            point, stop = (start + passed, end) if inside else (float(end), starts[-1])
            neighbour, community = (vertex if inside else end - 1), home
            while rate > 0 and neighbour + 1 < stop:
                point -= np.log(1 - uniform(draws, stream)) / rate  # type: ignore[arg-type]
                draws += 1
                if point >= stop:
                    break
                # Rounding must not bring the last neighbour back.
                neighbour = max(neighbour + 1, _vertex_at(point, starts, community, curve))
                if count < ends.shape[1]:
                    ends[0, count], ends[1, count] = vertex, neighbour
                count += 1
                if damping == EQUAL_WEIGHTS:
                    point = neighbour + 1.0
                else:
                    community = _community_at(neighbour, starts, community)
                    base = starts[community]
                    point = base + _weight_before(neighbour - base + 1, starts[community + 1] - base, curve)
    return count
