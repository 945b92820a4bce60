"""Folders on any file system, and results that are written whole or not at all."""

from commdet_spark.storage.destination import Destination
from commdet_spark.storage.folder import Folder, open_folder
from commdet_spark.storage.results import FORMAT, read_summary, read_table

__all__ = ["FORMAT", "Destination", "Folder", "open_folder", "read_summary", "read_table"]
