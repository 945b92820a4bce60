"""Where the GraphFrames jars come from, and whether a session has the right ones."""

from __future__ import annotations

from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from commdet_spark.errors import SetupError

if TYPE_CHECKING:
    from pyspark import SparkContext

# One class from GraphFrames' own jar and one from the GraphX fork that it depends on.
CLASSES = ("org.graphframes.GraphFramePythonAPI", "org.apache.spark.graphframes.graphx.Graph")


def jar_coordinates() -> str:
    """The Maven coordinates of the jar that goes with the installed wheel."""
    return f"io.graphframes:graphframes-spark4_2.13:{version('graphframes-py')}"


def jars_in(folder: str) -> list[str]:
    found = sorted(Path(folder).resolve().glob("*.jar"))
    if not found:
        raise SetupError(f"There is no jar in {folder}: fill it with `scripts/fetch-jars {folder}`.")
    return [jar.as_uri() for jar in found]


def verify_graphframes(context: SparkContext) -> None:
    """Load the classes the way the wheel will, and compare their jars' version with the wheel's."""
    from py4j.protocol import Py4JJavaError

    jvm: Any = context._jvm
    loader = jvm.Thread.currentThread().getContextClassLoader()
    wanted = version("graphframes-py")
    remedy = (
        f"start Spark with `--packages {jar_coordinates()}` or the jars from scripts/fetch-jars, "
        "or use `--engine blocks`."
    )
    for name in CLASSES:
        try:
            found = loader.loadClass(name).getPackage().getImplementationVersion()
        except Py4JJavaError:
            raise SetupError(f"Spark cannot load the GraphFrames class {name}: {remedy}") from None
        if found != wanted:
            raise SetupError(f"The GraphFrames jar is version {found}, the wheel {wanted}: {remedy}")
