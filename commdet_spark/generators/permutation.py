"""Random permutations that are computed an element at a time, with no table.

A Feistel network permutes the next power of two, and is repeated until the value is back in range
(cycle walking: Black and Rogaway, "Ciphers with arbitrary finite domains", 2002).
"""

import numpy as np

from commdet_spark.kernels.hashing import mix
from commdet_spark.kernels.jit import inlined, kernel


@kernel
def bit_width(size: int) -> int:
    """The bits that hold 0..size-1, and at least one for each half of the network."""
    bits = 2
    while 1 << bits < size:
        bits += 1
    return bits


@inlined
def _round(half: int, number: int, key: int) -> int:
    return int(np.int64(mix(half << 5 | number, key)))


@kernel
def permute(value: int, size: int, bits: int, key: int, direction: int) -> int:
    """The image of `value` under the key's permutation of 0..size-1; `direction` -1 gives the inverse."""
    low_bits = bits // 2
    low_mask, high_mask = (1 << low_bits) - 1, (1 << (bits - low_bits)) - 1
    double_rounds = 3 if bits > 10 else 8  # Narrow halves mix slowly.
    while True:
        high, low = value >> low_bits, value & low_mask
        for step in range(double_rounds):
            if direction > 0:
                high = (high + _round(low, 2 * step, key)) & high_mask
                low = (low + _round(high, 2 * step + 1, key)) & low_mask
            else:
                undone = double_rounds - 1 - step
                low = (low - _round(high, 2 * undone + 1, key)) & low_mask
                high = (high - _round(low, 2 * undone, key)) & high_mask
        value = high << low_bits | low
        if value < size:
            return value


@kernel
def permute_all(values: np.ndarray, size: int, key: int, direction: int) -> np.ndarray:
    bits = bit_width(size)
    images = np.empty_like(values)
    for row in range(len(values)):
        images[row] = permute(values[row], size, bits, key, direction)
    return images
