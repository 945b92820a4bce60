"""Community detection for edge lists, with the same answer on a laptop and on Spark."""

from commdet_spark.api import detect, diagnose, evaluate, generate, report
from commdet_spark.errors import (
    CommdetError,
    InputError,
    LimitError,
    OptionError,
    OutputError,
    SetupError,
    SparkError,
)
from commdet_spark.result import Result

__version__ = "0.2.0"

__all__ = [
    "CommdetError",
    "InputError",
    "LimitError",
    "OptionError",
    "OutputError",
    "Result",
    "SetupError",
    "SparkError",
    "detect",
    "diagnose",
    "evaluate",
    "generate",
    "report",
]
