"""Draw a result as one HTML page."""

from __future__ import annotations

from jinja2 import UndefinedError

from commdet_spark.errors import InputError, OutputError
from commdet_spark.page.render import render
from commdet_spark.storage import open_folder, read_summary, read_table
from commdet_spark.storage.paths import PathLike, local_path

OUR_MARK = b'<meta name="generator" content="commdet">'


def run_report(result: PathLike, output: PathLike | None = None) -> str:
    """Returns the page's path. It replaces an earlier report, and no other file."""
    for path in (result, output):
        if path is not None and local_path(path) is None:
            raise InputError(
                f"{path} is not on this machine. Copy summary.json and communities/ here, and draw that."
            )
    folder, summary = open_folder(result), read_summary(result)
    if "method" not in summary:
        raise InputError(f"{folder} is not a result of `commdet detect`.")
    table = read_table(result, "communities")
    target = folder.child("report.html") if output is None else open_folder(output)
    try:
        if target.exists() and (target.is_folder() or OUR_MARK not in target.read_bytes()):
            raise OutputError(f"{target} exists and is not a report. Name another file with --output.")
        target.write_bytes(render(folder.name, summary, table).encode(errors="replace"))
    except OSError as error:
        raise OutputError(f"Cannot write {target}: {error}") from error
    except (KeyError, UndefinedError) as error:
        raise InputError(f"{folder} is incomplete ({error}). Run `commdet detect` again.") from error
    return str(target)
