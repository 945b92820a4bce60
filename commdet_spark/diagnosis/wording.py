"""A diagnosis as readable lines."""

from __future__ import annotations

import math
import textwrap
from typing import Any

from commdet_spark.diagnosis.spectrum import TOLERANCE
from commdet_spark.wording import WIDTH, counted

MARGIN = 14
CLAIMS = {"3.3": "strong reconstruction", "4.7": "weak reconstruction", "5.2": "k communities"}


def diagnosis_text(diagnosis: dict[str, Any]) -> str:
    rows = [
        (
            "Graph",
            f"{counted(diagnosis['vertices'], 'vertex', 'vertices')} and "
            + counted(diagnosis["edges"], "edge"),
        )
    ]
    rows += [
        (title, _degree(diagnosis[key]))
        for title, key in (("Degree", "degree"), ("By weight", "weighted_degree"))
        if key in diagnosis
    ]
    rows += [
        ("Components", _components(diagnosis)),
        ("Eigenvalues", _eigenvalues(diagnosis)),
        ("Rounds", _rounds(diagnosis)),
    ]
    if labels := diagnosis["labels"]:
        rows.append(("Labels", _labels(labels)))
        rows += [
            (f"Theorem {name}", _theorem(name, theorem)) for name, theorem in diagnosis["theorems"].items()
        ]
    else:
        rows.append(("Theorems", "give --labels to test the hypotheses of Theorems 3.3, 4.7 and 5.2"))
    rows += [("Advice", diagnosis["advice"]["reason"]), ("", diagnosis["advice"]["sdp"])]
    needs = ", ".join(
        f"{method} {math.ceil(size / 1e6):,} MB" for method, size in diagnosis["memory"].items()
    )
    rows.append(("Memory", f"on the local engine, beside Python's own: {needs}"))
    return "\n".join(
        textwrap.fill(
            text,
            WIDTH,
            initial_indent=title.ljust(MARGIN),
            subsequent_indent=" " * MARGIN,
            break_on_hyphens=False,
        )
        for title, text in rows
    )


def _degree(degree: dict[str, float]) -> str:
    text = "{min:,.7g} to {max:,.7g}, mean {mean:,.6g}; standard deviation {spread:.0%} of the mean"
    return text.format_map(degree)


def _components(diagnosis: dict[str, Any]) -> str:
    largest = diagnosis["largest_component"]
    sides = "bipartite" if largest["bipartite"] else "not bipartite"
    if diagnosis["components"] == 1:
        return f"connected, {sides}"
    return (
        f"{diagnosis['components']:,}, with "
        f"{counted(diagnosis['isolated'], 'lone vertex', 'lone vertices')}; "
        f"the largest has {counted(largest['vertices'], 'vertex', 'vertices')} and is {sides}"
    )


def _eigenvalues(diagnosis: dict[str, Any]) -> str:
    if diagnosis["lambda2"] is None:
        return "none: no two vertices are joined"
    names = {"lambda2": "lambda2", "lambda3": "lambda3", "lambda_min": "smallest"}
    text = ", ".join(
        f"{name} {diagnosis[key]:.4f}" for key, name in names.items() if diagnosis[key] is not None
    )
    if diagnosis["components"] > 1:
        text += ", in the largest component. The whole graph is disconnected, so its lambda2 is 1"
    if diagnosis["residual"] > TOLERANCE:
        text += f". Not converged: the residual is {diagnosis['residual']:.1g}"
    return text


def _rounds(diagnosis: dict[str, Any]) -> str:
    gap = diagnosis["gap"]
    if gap["lambda"] is None:
        return "no estimate: the graph is too small"
    pair = "lambda{k} is {signal:.4f}, and the largest absolute value after it {lambda:.4f}".format_map(gap)
    if diagnosis["rounds"] is None:
        return f"no estimate, for want of a gap: {pair}"
    return f"up to about {diagnosis['rounds']:,} for the protocol: {pair}"


def _labels(labels: dict[str, Any]) -> str:
    sizes = " to ".join(f"{size:,}" for size in sorted({labels["smallest"], labels["largest"]}))
    values = ", ".join(
        f"{name} {labels[name]:.4g}"
        for name in ("d", "b", "gamma", "nu", "conductance")
        if labels[name] is not None
    )
    text = f"{counted(labels['k'], 'community', 'communities')} of size {sizes}; {values}"
    if labels["unlabelled"] or labels["not_in_graph"]:
        text += f". Vertices without a label: {labels['unlabelled']:,}"
        text += f"; labelled ids not in the graph: {labels['not_in_graph']:,}"
    return text


def _theorem(name: str, theorem: dict[str, Any]) -> str:
    verdict = {True: "applies", False: "does not apply", None: "undecided"}[theorem["holds"]]
    parts = [f"{CLAIMS[name]}: {verdict}."]
    for title, outcome in (("Fails", False), ("Holds", True), ("Not tested", None)):
        if names := [test for test, found in theorem["hypotheses"].items() if found is outcome]:
            parts.append(f"{title}: {'; '.join(names)}.")
    return " ".join(parts)
