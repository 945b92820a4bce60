import base64
import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import commdet_spark as commdet
from commdet_spark.cli import main
from commdet_spark.page import communities, rounds

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "{{ 7*7 }}",
    r"$\frac{$",
    "=1+1",
    "007",
    "&amp;",
    "é  日本",
]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.code, self.text, self.is_code = [], [], "", False
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.sections = {attributes["id"] for _, attributes in self.tags if "id" in attributes}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.is_code = tag == "code"

    def handle_endtag(self, tag):
        self.is_code = False

    def handle_data(self, data):
        self.text += data
        self.code += [data] * self.is_code


def barbell(names=range(8)):
    ends = [[names[end] for end in ends] for ends in zip(*nx.barbell_graph(4, 0).edges, strict=True)]
    return pa.table({"<b>from</b>": ends[0], "to": ends[1]})


def detect(folder, edges=None, **options):
    edges = barbell() if edges is None else edges
    return commdet.detect(
        edges, output=folder, src=edges.column_names[0], dst="to", **{"method": "protocol"} | options
    )


def amend(folder, **entries):
    path = folder / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_the_page_stands_alone_and_ids_stay_text(tmp_path, format):
    result = detect(tmp_path / "r", barbell(HOSTILE), format=format)
    page = Page(commdet.report(tmp_path / "r"))
    assert page.sections == {
        "trace",
        "network",
        "matrix",
        "sizes",
        "conductance",
        "convergence",
        "members",
        "run",
    }
    assert result.summary["verdict"] in page.text
    shown = page.code if format == "parquet" else ";".join(page.code)  # "&amp;" holds CSV's separator
    assert all(text in shown for text in [*HOSTILE, "<b>from</b>"])
    assert not {"script", "b", "link", "a"} & {tag for tag, _ in page.tags}
    for source in (attributes["src"] for _, attributes in page.tags if "src" in attributes):
        kind, data = source.split(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(base64.b64decode(data)).tag.endswith("svg")


def test_changes_are_shown(tmp_path):
    whole = pa.table(dict(zip(("from", "to"), zip(*nx.complete_graph(8).edges, strict=True), strict=True)))
    detect(tmp_path / "old", whole, method="averaging")
    detect(tmp_path / "new", previous=tmp_path / "old")
    page = Page(commdet.report(tmp_path / "new"))
    assert "50.0% kept their number" in page.text
    assert "0 → 0, 1" in page.code


def test_a_million_communities_make_a_small_page(tmp_path):
    detect(tmp_path / "r")
    count, random = 1_000_000, np.random.default_rng(0)
    members = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32), np.arange(count))
    sizes = np.sort(random.zipf(2, count))[::-1]
    table = pa.table(
        {
            "community": np.arange(count),
            "size": sizes,
            "conductance": random.random(count),
            "members": members,
        }
    )
    pq.write_table(table, tmp_path / "r/communities/part-00000.parquet")
    amend(tmp_path / "r", communities=count, vertices=int(sizes.sum()))
    path = Path(commdet.report(tmp_path / "r"))
    assert "1,000,000 communities" in Page(path).text
    assert path.stat().st_size < 600_000


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_a_graph_without_edges(tmp_path, format):
    detect(tmp_path / "r", pa.table({"from": [1, 2], "to": [1, 2]}), format=format)
    assert Page(commdet.report(tmp_path / "r")).sections == {"sizes", "members", "run"}


def test_only_a_report_is_replaced(tmp_path, capsys):
    folder = tmp_path / "r"
    detect(folder, pa.table({"from": [1], "to": [1]}))
    first = Path(commdet.report(folder)).read_bytes()
    assert main(["report", str(folder)]) == 0
    assert (folder / "report.html").read_bytes() == first
    summary = (folder / "summary.json").read_bytes()
    for output in (folder / "summary.json", folder, folder / "summary.json/page.html"):
        assert main(["report", str(folder), "--output", str(output)]) == 2
    assert (folder / "summary.json").read_bytes() == summary
    assert "is not a report" in capsys.readouterr().err


def test_other_folders_are_refused(tmp_path, capsys):
    commdet.generate("sbm", vertices=20, k=2, inner=4, outer=1, output=tmp_path / "g")
    detect(tmp_path / "r")
    amend(tmp_path / "r", largest={})
    for name, message in (("g", "not a result"), ("nowhere", "does not exist"), ("r", "incomplete")):
        assert main(["report", str(tmp_path / name)]) == 2
        assert message in capsys.readouterr().err


def test_densities_of_two_cliques_and_a_bridge(tmp_path):
    largest = detect(tmp_path / "r").summary["largest"]
    found = communities.densities(np.array(largest["sizes"]), np.array(largest["links"]))
    assert found.tolist() == [[1, 1 / 16], [1 / 16, 1]]


def test_the_bands_stay_apart_as_the_values_meet():
    values = 0.1 + np.outer([1, 1, -1, -1], 0.5 ** np.arange(200))
    lines = rounds.trace(values).axes[1].lines
    for line, side in zip(lines, [-1, -1, 1, 1], strict=True):
        assert len(line.get_ydata()) > 30
        assert line.get_ydata() == pytest.approx(side, abs=1e-3)
    assert lines[0].get_color() == lines[1].get_color() != lines[2].get_color()


def test_the_programs_bound_is_shown(tmp_path):
    summary = detect(tmp_path / "r", method="sdp").summary
    page = Page(commdet.report(tmp_path / "r"))
    assert {"program", "convergence"} <= page.sections
    assert f"Upper bound{summary['upper_bound']:.7g}" in page.text
