"""Random graphs with planted communities, made chunk by chunk."""

from commdet_spark.errors import OptionError
from commdet_spark.generators.model import Model, Parameters
from commdet_spark.generators.powerlaw import PowerLaw
from commdet_spark.generators.regular import RandomLift
from commdet_spark.generators.sbm import BlockModel
from commdet_spark.generators.write import write_model

__all__ = ["MODELS", "Model", "make_model", "write_model"]

MODELS: dict[str, type[Model]] = {model.name: model for model in (BlockModel, RandomLift, PowerLaw)}


def make_model(name: str, *, vertices: int, k: int, inner: float, outer: float, seed: int) -> Model:
    """A graph of `vertices` in all, in `k` communities. No edge is drawn yet.

    `inner` is a vertex's expected degree inside its community, `outer` that to each other community.

    >>> make_model("regular", vertices=100, k=2, inner=4, outer=1, seed=0).edges(0).num_rows
    250
    """
    if name not in MODELS:
        raise OptionError(f"There is no model {name!r}. Choose one of: {', '.join(MODELS)}.")
    return MODELS[name](Parameters(vertices, k, inner, outer, seed))
