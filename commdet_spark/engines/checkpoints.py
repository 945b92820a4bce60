"""A checkpoint on disk: numbered folders, of which only one with a manifest counts, and only if it is whole."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from commdet_spark.engines import wire
from commdet_spark.errors import InputError, OutputError
from commdet_spark.storage import Folder

if TYPE_CHECKING:
    from commdet_spark.engines.journal import Stateful

PREFIX = "commdet-checkpoint-"
MANIFEST, REPORTS = "manifest.json", "reports"


class Checkpoints:
    """`identity` is all that a run depends on. `layout` only shapes the files: with another, we start afresh."""

    def __init__(self, folder: Folder, identity: dict[str, Any], layout: dict[str, Any]) -> None:
        self.folder = folder
        self.identity, self.layout = json.loads(json.dumps([identity, layout], default=float))
        self._latest: Folder | None = None

    def open(self) -> list[Any]:
        """The reports of the last whole checkpoint, if there is one."""
        for candidate in reversed(self._ours()):
            try:
                manifest = json.loads(candidate.child(MANIFEST).read_bytes())
                differences = [
                    key for key, value in self.identity.items() if manifest["identity"].get(key) != value
                ]
                if differences:
                    raise InputError(
                        f"{self.folder} holds a checkpoint of another run: {', '.join(differences)} differed. "
                        "Give the same command again, or delete the checkpoint, or use another --checkpoint-dir."
                    )
                if manifest["layout"] == self.layout and manifest["contents"] == _contents(candidate):
                    self._latest = candidate
                    return wire.from_bytes(candidate.child(REPORTS).read_bytes())
            except (OSError, ValueError, KeyError):
                continue  # half written or damaged: computing again is always right
        return []

    def load(self, holders: Sequence[Stateful]) -> None:
        assert self._latest is not None
        for holder in holders:
            holder.load(self._latest)

    def save(self, reports: list[Any], holders: Sequence[Stateful]) -> None:
        """At most two exist at a time: the old one goes once the new one is whole."""
        new = self.folder.child(f"{PREFIX}{len(reports):09d}")
        try:
            self.clear(keep=self._latest)
            new.child(REPORTS).write_bytes(wire.to_bytes(reports))
            for holder in holders:
                holder.save(new)
            manifest = {"identity": self.identity, "layout": self.layout, "contents": _contents(new)}
            new.child(MANIFEST).write_bytes(json.dumps(manifest).encode())
            self.clear(keep=new)
        except OSError as error:
            raise OutputError(f"Cannot write a checkpoint to {self.folder}: {error}.") from error
        self._latest = new

    def clear(self, keep: Folder | None = None) -> None:
        for checkpoint in self._ours():
            if checkpoint != keep:
                checkpoint.child(MANIFEST).remove()
                checkpoint.remove()

    def _ours(self) -> list[Folder]:
        return [
            self.folder.child(name) for name in self.folder.names() if re.fullmatch(rf"{PREFIX}\d+", name)
        ]


def _contents(checkpoint: Folder) -> dict[str, Any]:
    """A hash of each file, and the names in each of Spark's folders, whose pages are checked as they are read."""
    parts = (checkpoint.child(name) for name in checkpoint.names() if name != MANIFEST)
    return {
        part.name: part.names() if part.is_folder() else hashlib.sha256(part.read_bytes()).hexdigest()
        for part in parts
    }
