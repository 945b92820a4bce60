"""The graphs that suites run on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import commdet_spark

# Mean degree 20, so ten edges a vertex.
MODELS: dict[str, dict[str, Any]] = {
    "2 blocks": {"model": "sbm", "k": 2, "inner": 14, "outer": 6},
    "8 blocks": {"model": "sbm", "k": 8, "inner": 10.2, "outer": 1.4},
    "powerlaw": {"model": "powerlaw", "k": 1000, "inner": 14, "outer": 6 / 999},
    # Kept out of tuning. Replace them once they have been profiled.
    "45 blocks": {"model": "sbm", "k": 45, "inner": 11, "outer": 9 / 44},
    "mixed powerlaw": {"model": "powerlaw", "k": 300, "inner": 12, "outer": 8 / 299},
}


@dataclass(frozen=True)
class Workload:
    name: str
    edges: Path
    truth: Path | None = None
    k: int | None = None

    def score(self, labels: Path) -> str:
        """AMI, or modularity where there is no truth."""
        scores = commdet_spark.evaluate(self.edges, labels, self.truth, unweighted=True)
        if self.truth is None:
            return f"Q {scores['modularity']:.3f}"
        return "AMI left out" if scores["ami"] is None else f"AMI {scores['ami']:.3f}"


@dataclass(frozen=True)
class Workloads:
    folder: Path
    public_folder: Path | None
    seed: int

    @property
    def output(self) -> Path:
        return self.folder / "output"

    def generated(self, name: str, edges: int = 5_000_000) -> Workload:
        path = self.folder / f"{name.replace(' ', '-')}-{edges}-{self.seed}"
        if not path.exists():
            commdet_spark.generate(**MODELS[name], vertices=edges // 10, seed=self.seed, output=path)
        return Workload(f"{name}, {edges / 1e6:g}M edges", path / "edges", path / "truth", MODELS[name]["k"])

    def public(self, *names: str) -> list[Workload]:
        if self.public_folder is None:
            return []
        truths = (self.public_folder / name / "truth.parquet" for name in names)
        return [
            Workload(truth.parent.name, truth.with_name("edges.parquet"), truth if truth.exists() else None)
            for truth in truths
        ]
