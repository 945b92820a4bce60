import json
import random

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

import commdet_spark as commdet
from commdet_spark.cli import main
from commdet_spark.diagnosis.wording import diagnosis_text
from commdet_spark.errors import InputError


def diagnose(graph, label=None, **settings):
    """Also checks that the answer is strict JSON, and can be put in words."""
    labels = label and pa.table({"id": list(graph), "community": [label(vertex) for vertex in graph]})
    found = commdet.diagnose(graph, labels, **settings)
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert "Advice" in diagnosis_text(found)
    return {key: value for key, value in found.items() if key not in ("seconds", "engine")}


def eigenvalues(graph):
    adjacency = nx.to_numpy_array(graph.subgraph(max(nx.connected_components(graph), key=len)))
    return np.sort(np.linalg.eigvals(adjacency / adjacency.sum(axis=1, keepdims=True)).real)[::-1]


def weighted(graph, decades):
    draw = random.Random(decades)
    nx.set_edge_attributes(graph, {edge: 10 ** draw.uniform(0, decades) for edge in graph.edges}, "weight")
    return graph


def cliques(k, size):
    """Vertex v is in clique v % k, and has one neighbour in each other clique: d = size + k - 2, b = 1."""
    graph = nx.cartesian_product(nx.complete_graph(size), nx.complete_graph(k))
    return nx.relabel_nodes(graph, {(row, clique): row * k + clique for row, clique in graph})


GRAPHS = {
    "triangle": nx.complete_graph(3),
    "clique": nx.complete_graph(40),
    "star": nx.star_graph(60),
    "path": nx.path_graph(300),
    "odd cycle": nx.cycle_graph(101),
    "cube": nx.convert_node_labels_to_integers(nx.hypercube_graph(6)),
    "ring of cliques": nx.ring_of_cliques(30, 5),
    "karate": nx.karate_club_graph(),
    "scattered": nx.gnm_random_graph(300, 260, seed=1),
    "wild weights": weighted(nx.gnm_random_graph(120, 400, seed=2), 12),
    **{f"random {n}": weighted(nx.gnm_random_graph(n, 2 * n, seed=n), 1) for n in (5, 15, 16, 17, 18, 33)},
}


@pytest.mark.parametrize("name", GRAPHS)
def test_agrees_with_dense_algebra_and_networkx(name):
    graph = GRAPHS[name]
    found, expected = diagnose(graph), eigenvalues(graph)
    assert [found["lambda2"], found["lambda3"], found["lambda_min"]] == pytest.approx(
        expected[[1, 2, -1]], abs=1e-3
    )
    assert found["components"] == nx.number_connected_components(graph)
    assert found["bipartite"] == nx.is_bipartite(graph)
    degrees = np.array([degree for _, degree in graph.degree(weight="weight")])
    assert found.get("weighted_degree", found["degree"]) == pytest.approx(
        {
            "min": degrees.min(),
            "mean": degrees.mean(),
            "max": degrees.max(),
            "spread": degrees.std() / degrees.mean(),
        }
    )
    assert diagnose(graph, partitions=4) == found


def test_a_disconnected_graph_says_whose_eigenvalues_they_are():
    found = diagnose(
        nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(5)), lambda vertex: vertex // 5
    )
    assert (found["lambda2"], found["whole_graph_lambda2"]) == pytest.approx((-0.25, 1), abs=1e-5)
    assert "largest component" in diagnosis_text(found)
    assert not any(theorem["holds"] for theorem in found["theorems"].values())


def test_graphs_too_small_for_three_eigenvalues():
    edge = diagnose(nx.path_graph(2), lambda vertex: vertex)
    assert (edge["lambda2"], edge["lambda3"], edge["rounds"]) == (pytest.approx(-1), None, None)
    loops = diagnose(nx.Graph([(0, 0), (1, 1)]), lambda vertex: vertex)
    assert (loops["lambda2"], loops["isolated"], loops["advice"]["method"]) == (None, 2, "averaging")


@pytest.mark.parametrize("k", [2, 3, 5])
def test_the_theorems_apply_to_clustered_regular_graphs(k):
    found, d = diagnose(cliques(k, 30), lambda vertex: vertex % k), 28 + k
    assert [found["labels"][key] for key in ("d", "b", "gamma", "nu")] == pytest.approx([d, 1, 0, 1 - k / d])
    assert found["gap"] == pytest.approx({"k": k, "signal": 1 - k / d, "lambda": max(2, k - 2) / d}, abs=1e-3)
    assert {name: theorem["holds"] for name, theorem in found["theorems"].items()} == {
        "3.3": k == 2,
        "4.7": k == 2,
        "5.2": True,
    }
    assert found["advice"]["method"] == "protocol"


def test_wrong_labels_fail_the_spectral_hypotheses():
    found = diagnose(cliques(2, 30), lambda vertex: vertex // 30)
    hypotheses = found["theorems"]["3.3"]["hypotheses"]
    assert [name for name, holds in hypotheses.items() if not holds] == ["lambda2 = nu"]
    assert found["advice"]["method"] == "averaging"


@pytest.mark.parametrize("k", [2, 3, 14])
def test_the_papers_parameters_on_an_irregular_graph(k):
    graph = weighted(nx.planted_partition_graph(k, 20, 0.7, 0.05, seed=k), 1)
    found = diagnose(graph, lambda vertex: vertex // 20, partitions=3)
    member = np.repeat(np.eye(k), 20, axis=0)
    towards = nx.to_numpy_array(graph) @ member
    degrees, across = towards.sum(axis=1), towards[member == 0]
    d, b = degrees.mean(), across.mean()
    gamma = max(np.abs(degrees - d).max(), np.abs(across - b).max()) / d
    worst = max(nx.conductance(graph, part, weight="weight") for part in graph.graph["partition"])
    assert [found["labels"][key] for key in ("d", "b", "gamma", "nu", "conductance")] == pytest.approx(
        [d, b, gamma, 1 - k * b / d, worst]
    )
    spectrum = eigenvalues(graph)
    assert found["gap"]["lambda"] == pytest.approx(np.abs(spectrum[k:]).max(), abs=1e-3)
    assert not any(theorem["holds"] for theorem in found["theorems"].values())


def test_labels_that_miss_the_graph():
    graph = cliques(2, 10)
    some = commdet.diagnose(graph, pa.table({"id": [0, 1, 99], "community": ["a", "b", "c"]}))
    assert [some["labels"][key] for key in ("k", "unlabelled", "not_in_graph")] == [2, 18, 1]
    assert not some["theorems"]["3.3"]["holds"]
    assert diagnose(graph, lambda vertex: "all")["labels"]["b"] is None
    with pytest.raises(InputError, match="No id"):
        commdet.diagnose(graph, pa.table({"id": [99], "community": [0]}))


def test_the_protocol_needs_no_more_rounds_than_predicted(tmp_path, capsys):
    commdet.generate("regular", vertices=2000, k=2, inner=16, outer=4, output=tmp_path / "g")
    edges, truth = str(tmp_path / "g/edges"), str(tmp_path / "g/truth")
    assert main(["diagnose", edges, "--labels", truth, "--multigraph", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["theorems"]["3.3"]["holds"]
    rounds = commdet.detect(edges, method="protocol", multigraph=True).summary["rounds"]
    assert found["rounds"] / 4 < rounds <= found["rounds"]


def test_spark_gives_the_same_answer(spark):
    graph = cliques(3, 6)
    here = diagnose(graph, lambda vertex: vertex % 3)
    assert diagnose(graph, lambda vertex: vertex % 3, engine="blocks", spark=spark, partitions=2) == here
