"""Stage, round, colours changed and time, on stderr: a bar on a terminal, plain lines in a log."""

from __future__ import annotations

import sys
import time
from typing import Any

QUIET_SECONDS = 1.0  # between two lines about rounds, after the first round of a stage


class Progress:
    def __init__(self, show: bool = False) -> None:
        self.history: list[dict[str, Any]] = []  # an entry a stage, for the summary
        self._show = show
        self._started = self._printed = time.monotonic()
        self._bar: Any = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def stage(self, name: str, rounds: int | None = None) -> None:
        self.close()
        self.history.append({"stage": name, "started": round(self.seconds, 3), "changed": []})
        if self._show and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(desc=name, total=rounds, unit=" rounds", leave=False)
        elif self._show:
            self._print(name)

    def round(self, changed: int | None = None) -> None:
        stage = self.history[-1]
        stage["changed"].append(None if changed is None else int(changed))
        note = "" if changed is None else f", {changed:,} colours changed"
        if self._bar is not None:
            self._bar.set_postfix_str(note[2:], refresh=False)
            self._bar.update()
        elif self._show and (len(stage["changed"]) == 1 or time.monotonic() - self._printed > QUIET_SECONDS):
            self._print(f"{stage['stage']}: round {len(stage['changed'])}{note}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _print(self, text: str) -> None:
        self._printed = time.monotonic()
        print(f"[{self.seconds:7.1f} s] {text}", file=sys.stderr, flush=True)
