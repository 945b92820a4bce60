"""How many blocks a graph gets on Spark, and how each gets a partition of its own."""

from __future__ import annotations

import math
import re

import numpy as np
from pyspark.sql import SparkSession

from commdet_spark.spark.session import cores, is_local

EDGES_WORTH_A_TASK = 50_000
LARGEST_BLOCK_BYTES = 1 << 28
HEAP_PER_BLOCK_BYTE = 10  # a task holds several copies of its rows and of the values that they hear


def block_count(spark: SparkSession, edges: int, weighted: bool) -> int:
    """As few as fill the cores and fit their memory: traffic grows with the number of blocks."""
    slots = cores(spark)
    room = min(LARGEST_BLOCK_BYTES, _heap_per_task(spark, slots) // HEAP_PER_BLOCK_BYTE)
    needed = math.ceil(edges * (24 if weighted else 8) / room)
    if needed > slots:
        return math.ceil(needed / slots) * slots
    return max(1, needed, min(slots, edges // EDGES_WORTH_A_TASK))


def _heap_per_task(spark: SparkSession, slots: int) -> int:
    role = "driver" if is_local(spark) else "executor"
    amount, unit = re.findall(r"(\d+)([kmgt]?)", str(spark.conf.get(f"spark.{role}.memory", "1g")).lower())[0]
    tasks = slots if is_local(spark) else int(spark.conf.get("spark.executor.cores", None) or 1)
    return int(amount) * 1024 ** ("kmgt".index(unit or "m") + 1) // tasks


def partition_keys(blocks: int) -> list[int]:
    """For each partition an int that `repartition` sends there. Block numbers themselves would collide."""
    partitions, keys = np.unique(
        _murmur3(np.arange(64 * blocks, dtype=np.uint32)) % blocks, return_index=True
    )
    assert len(partitions) == blocks
    return keys.tolist()


def _murmur3(values: np.ndarray) -> np.ndarray:
    """Spark's `hash` of an int: 32-bit MurmurHash3 with seed 42."""

    def rotate(bits: np.ndarray, by: int) -> np.ndarray:
        return (bits << by) | (bits >> (32 - by))

    bits = rotate(42 ^ (rotate(values * 0xCC9E2D51, 15) * 0x1B873593), 13) * 5 + 0xE6546B64
    bits ^= 4
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        bits = (bits ^ (bits >> shift)) * factor
    return bits.view(np.int32)
