"""The Spark session for a run: the caller's, left as found, or one that we start and stop."""

import atexit
import os
import re
import shutil
import socket
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.sql import SparkSession

from commdet_spark.errors import SetupError
from commdet_spark.spark.defaults import EVERYWHERE, is_local_master, missing_defaults
from commdet_spark.spark.jars import jar_coordinates, verify_graphframes
from commdet_spark.spark.jvm import ensure_jvm

__all__ = ["cores", "is_connect", "is_local", "jar_coordinates", "spark_session"]

MASTER = re.compile(
    r"local(\[(\*|[1-9]\d*)(\s*,\s*\d+)?\])?|local-cluster\[.+\]|yarn|k8s://.+|spark://\S+:\d{1,5}"
)
PARTITIONS = "spark.sql.shuffle.partitions"
PATIENCE_SECONDS = 10  # for a master or server to answer, and for the first executor
SETTLING_SECONDS = 2  # without a new executor, after which we take it that all have come

_settled: weakref.WeakSet[SparkContext] = weakref.WeakSet()


@contextmanager
def spark_session(
    given: SparkSession | None = None,
    *,
    master: str | None = None,
    graphframes: bool = False,
    jars: str | None = None,
    keep: bool = False,
    carrier: bool = False,
) -> Iterator[SparkSession]:
    """Yield the given or active session untouched, or start one and, unless `keep`, stop it afterwards.

    `master` is a Spark master URL, or `sc://host:port` for Spark Connect. With `graphframes` the session
    is checked for the jar. A JVM that we start takes it from the folder `jars` (or $COMMDET_JARS), or
    else from Maven Central; a JVM that is already running must have been started with it. A `carrier`
    JVM is tuned to run nothing but the `blocks` engine.
    """
    spark = given or _active_session()
    with ExitStack() as cleanup:
        if spark is None:
            address = master or os.environ.get("SPARK_REMOTE", "")
            if address.startswith("sc://"):
                cleanup.callback(os.environ.pop, "SPARK_CONNECT_MODE_ENABLED", None)
                spark = _connect(address)
            else:
                spark = _start(master, graphframes, jars or os.environ.get("COMMDET_JARS"), carrier)
            cleanup.callback(spark.stop)
            if spark.conf.get(PARTITIONS, None) is None:
                spark.conf.set(PARTITIONS, cores(spark))
        if graphframes and is_connect(spark):
            raise SetupError("The graphframes engine does not run on Spark Connect: use `--engine blocks`.")
        if graphframes:
            verify_graphframes(spark.sparkContext)
        if keep:
            cleanup.pop_all()
        yield spark


def is_connect(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def is_local(spark: SparkSession) -> bool:
    """Whether tasks run beside this process. A Connect server may be anywhere, whatever its master."""
    return not is_connect(spark) and is_local_master(str(spark.sparkContext.master))


def cores(spark: SparkSession) -> int:
    """The executors' cores in all (at least 2 on a cluster), or spark.default.parallelism if that is set."""
    if is_connect(spark):
        # Connect has no call for this, but a range is split into that many partitions.
        partitions = spark.range(1 << 16).selectExpr("spark_partition_id() AS part")
        return partitions.coalesce(1).selectExpr("max(part) + 1").collect()[0][0]
    context = spark.sparkContext
    if not is_local(spark) and context not in _settled:
        _await_executors(context)
        _settled.add(context)
    return context.defaultParallelism


def _await_executors(context: SparkContext) -> None:
    tracker = context._jsc.sc().statusTracker()
    seen, deadline = 1, time.monotonic() + PATIENCE_SECONDS  # The driver is listed too.
    while time.monotonic() < deadline:
        if (registered := len(tracker.getExecutorInfos())) > seen:
            seen, deadline = registered, time.monotonic() + SETTLING_SECONDS
        time.sleep(0.1)


def _active_session() -> SparkSession | None:
    with suppress(PySparkRuntimeError):
        return SparkSession.active()
    if SparkContext._active_spark_context is not None:  # A bare context is the caller's too.
        return SparkSession.builder.getOrCreate()
    return None


def _start(master: str | None, graphframes: bool, jars: str | None, carrier: bool) -> SparkSession:
    if "SPARK_REMOTE" in os.environ:
        raise SetupError("SPARK_REMOTE is set: unset it, or give no master and make it sc://HOST:PORT.")
    if master is not None:
        _check_master(master)
    ensure_jvm(master, graphframes, jars, carrier)
    conf = SparkConf()  # The JVM has merged every source of the user's settings into this.
    user = dict(conf.getAll())
    master = master or user.get("spark.master", "local[*]")
    conf.setMaster(master).setAll(list(missing_defaults(master, user).items()))
    if user.get("spark.app.name", "pyspark-shell") == "pyspark-shell":
        conf.setAppName("commdet")
    if "spark.sql.warehouse.dir" not in user:  # or Spark leaves a folder in the working directory
        warehouse = tempfile.mkdtemp(prefix="commdet-warehouse-")
        atexit.register(shutil.rmtree, warehouse, ignore_errors=True)
        conf.set("spark.sql.warehouse.dir", Path(warehouse).as_uri())
    try:
        context = SparkContext(conf=conf)
    except (Py4JJavaError, PySparkException) as error:
        cause = str(error.java_exception if isinstance(error, Py4JJavaError) else error).splitlines()[0]
        raise SetupError(f"Spark did not start on {master}; check your settings. It said: {cause}") from None
    if "PYSPARK_PYTHON" not in os.environ:
        python = sys.executable if is_local_master(master) else context.pythonExec
        context.pythonExec = user.get("spark.pyspark.python", python)
    return SparkSession(context)


def _check_master(master: str) -> None:
    """Spark itself takes a minute to give up on a standalone master, and then does not say why."""
    if not MASTER.fullmatch(master):
        raise SetupError(
            f"{master!r} is not a master URL: use local[*], local[N], spark://HOST:PORT, yarn, "
            "k8s://URL or sc://HOST:PORT."
        )
    if master.startswith("spark://"):
        for address in master.removeprefix("spark://").split(","):
            host, _, port = address.rpartition(":")
            with suppress(OSError, ValueError):
                socket.create_connection((host.strip("[]"), int(port)), PATIENCE_SECONDS).close()
                return
        raise SetupError(f"No Spark master answers at {master}: check the URL, and that it is running.")


def _connect(url: str) -> SparkSession:
    try:
        import grpc  # type: ignore[import-untyped]
        from pyspark.sql.connect.client import DefaultChannelBuilder
    except ImportError:
        raise SetupError('Spark Connect needs more libraries: `pip install "pyspark[connect]"`.') from None
    try:
        # The client would retry an absent server for ten minutes.
        with DefaultChannelBuilder(url).toChannel() as channel:
            grpc.channel_ready_future(channel).result(PATIENCE_SECONDS)
    except (PySparkException, ValueError, grpc.FutureTimeoutError):
        address = url.partition(";")[0]  # The parameters may hold a token.
        raise SetupError(f"No Spark Connect server answers at {address}: check the URL.") from None
    spark = SparkSession.builder.remote(url).getOrCreate()
    for key, value in EVERYWHERE.items():
        if key.startswith("spark.sql.") and spark.conf.get(key, None) is None:
            spark.conf.set(key, value)
    return spark
