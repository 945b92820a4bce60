import pyarrow as pa
import pytest

from commdet_spark.generators import MODELS, make_model, write_model


class Collector(dict):
    """Keeps what a destination is given, sorted."""

    def write_table(self, name, rows):
        table = rows.toArrow() if hasattr(rows, "toArrow") else pa.concat_tables(rows)
        self[name] = table.sort_by([(column, "ascending") for column in table.column_names])


def test_every_chunk_is_written_once():
    model = make_model("regular", vertices=1_000_002, k=2, inner=2, outer=0, seed=5)
    assert model.edge_chunks == model.truth_chunks == 2
    summary = write_model(model, written := Collector())
    assert written["edges"].num_rows == written["truth"].num_rows == 1_000_002
    assert written["truth"].equals(pa.concat_tables([model.truth(0), model.truth(1)]))
    assert summary == {
        "model": "regular",
        "vertices": 1_000_002,
        "k": 2,
        "inner": 2,
        "outer": 0,
        "seed": 5,
        "expected_edges": 1_000_002,
    }


@pytest.mark.parametrize("name", MODELS)
def test_spark_draws_the_same_graph(spark, name):
    vertices = 60_000 if name == "powerlaw" else 600
    model = make_model(name, vertices=vertices, k=3, inner=16, outer=1, seed=3)
    assert model.edge_chunks == (2 if name == "powerlaw" else 1)
    local, distributed = Collector(), Collector()
    assert write_model(model, local) == write_model(model, distributed, spark)
    assert local["edges"].num_rows > 0
    assert local == distributed
