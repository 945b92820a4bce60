"""The regular block model: a random lift (Becchetti et al., "Find your place", section 3.1).

The base graph has a vertex per community, with inner/2 loops, and `outer` parallel edges between each two.
Every base edge becomes a random matching between its ends' communities. The result is a multigraph.
"""

import math

import numpy as np

from commdet_spark.errors import OptionError
from commdet_spark.generators.model import CHUNK_ROWS, Model, Parameters
from commdet_spark.generators.permutation import bit_width, permute
from commdet_spark.kernels.hashing import mix
from commdet_spark.kernels.jit import kernel


class RandomLift(Model):
    name = "regular"

    def __init__(self, parameters: Parameters) -> None:
        if parameters.inner % 2:
            raise OptionError(f"The regular model needs an even --inner, not {parameters.inner:g}.")
        if parameters.outer % 1:
            raise OptionError(f"The regular model needs a whole --outer, not {parameters.outer:g}.")
        if parameters.vertices % parameters.k:
            raise OptionError(
                f"The regular model needs equal communities: -k {parameters.k} "
                f"does not divide --vertices {parameters.vertices}."
            )
        super().__init__(parameters)
        self.edge_chunks = max(1, math.ceil(self.expected_edges / CHUNK_ROWS))

    def _draw(self, chunk: int) -> np.ndarray:
        first = chunk * CHUNK_ROWS
        count = min(CHUNK_ROWS, self.expected_edges - first)
        k, loops = self.parameters.k, int(self.parameters.inner) // 2
        return _lift(first, count, k, self.parameters.vertices // k, loops, self._edge_salt)


@kernel
def _lift(first: int, count: int, k: int, size: int, loops: int, salt: int) -> np.ndarray:
    """Edges from `first` on. They are numbered by base edge, loops first, then by rank in the community."""
    ends = np.empty((2, count), np.int64)
    bits = bit_width(size)
    row = 0
    while row < count:
        base_edge, first_rank = divmod(first + row, size)
        if base_edge < k * loops:
            one = other = base_edge // loops
        else:
            # Round a circle of communities: all pairs 1 apart, then 2 apart, and so on.
            gap, one = divmod((base_edge - k * loops) % (k * (k - 1) // 2), k)
            other = (one + gap + 1) % k
        key = np.int64(mix(base_edge, salt))
        for rank in range(first_rank, min(size, first_rank + count - row)):
            ends[0, row] = one * size + rank
            ends[1, row] = other * size + permute(rank, size, bits, key, 1)  # type: ignore[arg-type]
            row += 1
    return ends
