import uuid

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commdet_spark import InputError, detect
from commdet_spark.engines.local import LocalEngine
from commdet_spark.graph import pieces
from commdet_spark.graph.build import build_graph
from commdet_spark.graph.components import find_components
from commdet_spark.reading import ReadOptions, open_edges
from tests.graphs import arrow, edge_table, planted, rows

quick = settings(max_examples=60, deadline=None, derandomize=True)
pair_lists = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=1, max_size=80)


def build(edges, partitions, **options):
    return build_graph(LocalEngine(partitions), open_edges(edges, ReadOptions(), None), **options)


def _dense_rows(block):
    dense = np.zeros((block.size, block.rows.width))
    owners = np.repeat(np.arange(block.size), np.diff(block.rows.offsets))
    dense[owners, block.rows.columns] = block.rows.weights if len(block.rows.weights) else 1
    return dense


@quick
@given(pairs=pair_lists, partitions=st.integers(1, 6), weighted=st.booleans(), multigraph=st.booleans())
def test_the_matrix_follows_the_rule_for_repeats_and_loops(pairs, partitions, weighted, multigraph):
    weights = np.arange(len(pairs)) % 4 if weighted else np.ones(len(pairs))
    ids = sorted({vertex for pair in pairs for vertex in pair})
    expected = np.zeros((len(ids), len(ids)))
    for (u, v), weight in zip(pairs, weights, strict=True):
        if multigraph or u != v:
            expected[ids.index(u), ids.index(v)] += weight
            expected[ids.index(v), ids.index(u)] += weight
    graph = build(edge_table(pairs, weights if weighted else None), partitions, multigraph=multigraph)
    found = np.concatenate(graph.engine.gather(_dense_rows))
    np.testing.assert_array_equal(found, expected if weighted or multigraph else expected > 0)


@quick
@given(pairs=pair_lists, partitions=st.integers(1, 6), report_limit=st.sampled_from([1, 1000]))
def test_components_match_networkx(pairs, partitions, report_limit):
    graph = nx.Graph(pairs)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    parts = [graph.subgraph(part) for part in sorted(nx.connected_components(graph), key=min)]
    found = find_components(build(edge_table(pairs), partitions), True, report_limit)
    assert found.sizes.tolist() == [len(part) for part in parts]
    assert found.arcs.tolist() == [2 * part.number_of_edges() for part in parts]
    assert found.bipartite.tolist() == [nx.is_bipartite(part) for part in parts]


@settings(quick, max_examples=12)
@given(
    seed=st.integers(0, 1000),
    method=st.sampled_from(["averaging", "protocol", "sdp"]),
    factor=st.floats(1e-9, 1e9),
)
def test_order_direction_repeats_and_scale_change_no_label(seed, method, factor):
    rng = np.random.default_rng(seed)
    edges, _ = planted("sbm", 200, 2, 8, 1, seed)
    pairs, weights = np.column_stack([edges["src"], edges["dst"]]), rng.uniform(0.1, 5, len(edges))

    def labels(chosen, weights=None):
        flipped = [pair[:: rng.choice([1, -1])] for pair in pairs[chosen].tolist()]
        return detect(edge_table(flipped, weights), method=method).labels["community"].to_pylist()

    every, order = np.arange(len(pairs)), rng.permutation(len(pairs))
    assert labels(np.r_[order, order[:100]]) == labels(every)
    assert labels(order, weights[order] * factor) == labels(every, weights)


@pytest.mark.parametrize(
    "ids",
    [
        pa.array(["1", "01", "a", "Zo\u00eb", "Zoe\u0308", str(uuid.UUID(int=7))]),
        pa.array([-(2**63), 2**63 - 1, 0, -1, 2**53, 2**53 + 1]),
        pa.array([1, 2, 3, 4, 5, 6], pa.int16()),
    ],
    ids=["text", "int64", "int16"],
)
def test_ids_come_back_as_given(engine, ids):
    edges = pa.table({"src": ids.take([0, 1, 2, 3, 4]), "dst": ids.take([1, 2, 0, 4, 3])})
    with detect(edges, vertex_file=pa.table({"id": ids}), k=1, partitions=2, **engine) as result:
        labels = arrow(result.labels)
    assert labels["id"].type == ids.type
    assert dict(zip(*labels.select([0, 1]).to_pydict().values(), strict=True)) == dict(
        zip(ids.to_pylist(), [0, 0, 0, 1, 1, 2], strict=True)
    )


def test_extreme_ids_with_ansi_mode_off(spark):
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", "false")
    frame = session.createDataFrame([(-(2**63), 2**63 - 1)], "src long, dst long")
    assert [row["id"] for row in rows(detect(frame, k=1))] == [-(2**63), 2**63 - 1]


def test_one_word_among_numbers_makes_every_id_text(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 4)
    path = tmp_path / "edges.csv"
    path.write_text("src,dst\n" + "".join(f"{i},{i + 1}\n" for i in range(20)))
    assert [row["id"] for row in rows(detect(path))] == list(range(21))
    path.write_text(path.read_text() + "020,x\n")
    result = detect(path, k=1, partitions=3)
    assert result.communities["size"].to_pylist() == [21, 2]
    assert [row["id"] for row in rows(result)] == sorted([*map(str, range(21)), "020", "x"])


def test_the_summary_counts_what_was_left_out(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("From,To,Weight\n1,2,1\n2,1,2\n\n3,3,1\n2,4,0\n")
    summary = detect(path).summary
    assert (summary["vertices"], summary["edges"]) == (4, 1)
    columns = {"src": "From", "dst": "To", "weight": "Weight"}
    counts = {"rows": 4, "repeats": 1, "self_loops": 1, "zero_weights": 1, "blank_rows": 1}
    assert summary["input"] == {"columns": columns, "multigraph": False, **counts}


def test_weights_that_overflow_are_refused():
    with pytest.raises(InputError, match="too large"):
        detect(edge_table([(1, 2), (2, 1)], [1e308, 1e308]))


def test_the_fingerprint_follows_the_graph_alone():
    pairs = list(nx.petersen_graph().edges)

    def stamp(pairs, partitions=1, weights=None):
        return build(edge_table(pairs, weights), partitions, fingerprinted=True).fingerprint

    assert stamp(pairs) == stamp([pair[::-1] for pair in reversed(pairs)], 3)
    others = stamp(pairs[1:]), stamp([(u + 1, v + 1) for u, v in pairs]), stamp(pairs, weights=range(1, 16))
    assert len({stamp(pairs), *others}) == 4
