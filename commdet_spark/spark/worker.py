"""Housekeeping in Spark's Python workers."""

import gc
import sys
import zipimport


def lighten_later_tasks() -> None:
    """Spark's reused worker re-reads every cached zip importer before a task, and collects garbage after it.

    With Spark's own archives and Numba's objects, those two cost more than a small superstep.
    """
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    if not gc.get_freeze_count():
        gc.freeze()
