"""Removes two fixed costs that a reused Python worker pays for every task."""

import functools
import gc
import sys
import zipimport
from pathlib import Path


@functools.cache
def speed_up_worker() -> None:
    """Call this from inside a task, once the imports are done. It acts once in a process."""
    # Before a task the worker invalidates the import caches, and up to Python 3.12 that reads an
    # archive's index again for each package in it. Spark's own archives never change.
    for finder in sys.path_importer_cache.values():
        if isinstance(finder, zipimport.zipimporter) and _is_sparks_own(finder.archive):
            finder.invalidate_caches = lambda: None  # type: ignore[method-assign]
    # After a task it collects garbage, which would walk all that pandas and Numba have loaded.
    gc.collect()
    gc.freeze()


def _is_sparks_own(archive: str) -> bool:
    return Path(archive).name.startswith(("pyspark.zip", "py4j-", "spark-core_"))
