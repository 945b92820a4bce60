"""Our settings for a session that we start. Each applies only where the user set nothing."""

import os
from collections.abc import Mapping

import psutil

EVERYWHERE = {
    # We draw our own progress bar.
    "spark.ui.showConsoleProgress": "false",
    # Partition counts are chosen on purpose; adaptive execution would merge them into one task.
    "spark.sql.adaptive.enabled": "false",
    # Waiting for the executor that holds a block costs more than fetching the block.
    "spark.locality.wait": "0s",
}
LOCAL = {
    "spark.ui.enabled": "false",
    # No network is crossed, and packed floats hardly shrink.
    "spark.shuffle.compress": "false",
}
LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
# Spark 4.1 and later; 4.0 ignores these. A socket's path must be short, which TMPDIR need not be.
UNIX_SOCKETS = {
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.python.unix.domain.socket.dir": "/tmp",
}
# Three more depend on the machine: the heap below, and in session.py the shuffle partitions (one a core)
# and the workers' Python (the driver's, in local mode).


def local_heap() -> str:
    """A third of the memory: the Python workers, which hold the arrays, need the rest."""
    return f"{max(1024, psutil.virtual_memory().total // 3 >> 20)}m"


def is_local_master(master: str) -> bool:
    return master == "local" or master.startswith("local[")


def missing_defaults(master: str, user: Mapping[str, str]) -> dict[str, str]:
    """The settings to add to the user's."""

    def untouched(group: Mapping[str, str], *variables: str) -> bool:
        return not (group.keys() & user.keys() or os.environ.keys() & set(variables))

    local = is_local_master(master)
    defaults = EVERYWHERE | (LOCAL if local else {})
    if local and untouched(LOOPBACK, "SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"):
        defaults |= LOOPBACK
    # A YARN or Kubernetes container may have no writable /tmp.
    has_tmp = os.name == "posix" and (local or master.startswith("spark://"))
    if has_tmp and untouched(UNIX_SOCKETS, "PYSPARK_UDS_MODE"):
        defaults |= UNIX_SOCKETS
    return {key: value for key, value in defaults.items() if key not in user}
