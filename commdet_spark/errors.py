"""Everything that we raise on purpose. The message names the cause and the remedy."""


class CommdetError(Exception):
    """The base of our errors. The command prints the message and exits with code 2."""


class InputError(CommdetError):
    """The data cannot be read as a graph, labels or an earlier result."""


class OptionError(CommdetError):
    """An option is out of range or does not go with another."""


class LimitError(CommdetError):
    """The job is past a stated limit."""


class OutputError(CommdetError):
    """The result cannot be written where it was asked for."""


class SetupError(CommdetError):
    """Java, Spark or the GraphFrames jar is missing or does not fit."""


class SparkError(CommdetError):
    """Spark gave up on the job, for a reason other than the input."""
