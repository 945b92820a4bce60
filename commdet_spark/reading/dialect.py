"""A text file's separator, comments and header, from its first lines. What is unclear is refused."""

from __future__ import annotations

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from commdet_spark.errors import InputError
from commdet_spark.reading.canonical import ID_ROLES, NUMBER
from commdet_spark.reading.columns import Layout
from commdet_spark.storage.spreadsheet import LABELS_HEADER

BLANK = r"^[ \t,;]*$"
COMMENT = r"^[ \t]*([#%]|//)+([ \t]|$)"
MARKED = r"^[ \t]*[#%]"  # a comment, or an id such as #python
NOT_UTF8 = "bytes that are not UTF-8 text (save the file as UTF-8; name a gzip file .gz)"
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
# Among ids that are numbers, these stand for no id.
_NO_ID = (
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "inf",
    "NULL",
    "null",
    "None",
    "\\N",
    "Total",
    *SPREADSHEET_ERRORS,
)
_SEPARATOR_LINES = 200
_TITLE_LINES = 20

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    width: int
    columns: dict[str, int]  # role: position
    names: dict[str, str]  # role: the file's name for it
    preamble: tuple[str, ...] = ()  # what each file begins with: titles, the header, a size line
    header: str | None = None  # a line that cannot be data
    headerless: Layout | None = None  # set if no other file may have a header either
    empty_tail: int = 0  # separators that end a row
    marked_lines: Literal["comments", "rows", "unclear"] = "comments"
    missing_marks: tuple[str, ...] = ()
    decimal_comma: bool = False
    guarded: bool = False  # our own CSV, with its formula guard
    matrix_order: int | None = None
    declared_rows: int | None = None


def as_text(head: list[bytes], name: str) -> list[str]:
    for position, line in enumerate(head, start=1):
        try:
            is_text = "\0" not in line.decode()
        except UnicodeDecodeError:
            is_text = False
        if not is_text:
            raise InputError(f"Line {position} of {name} has {NOT_UTF8}: {line[:60]!r}.")
    return [line.decode() for line in head]


def find_dialect(head: list[bytes], layout: Layout, name: str) -> Dialect:
    lines = as_text(head, name)
    content = {i: line for i, line in enumerate(lines) if not re.match(f"{BLANK}|{COMMENT}", line)}
    unmarked = {i: line for i, line in content.items() if not re.match(MARKED, line)}
    if not content:
        raise InputError(f"{name} is empty: its first {len(lines):,} lines hold no rows.")
    separator = _separator(list((unmarked or content).values())[:_SEPARATOR_LINES], layout)
    rows = {i: split_line(line, separator) for i, line in content.items()}
    marked_lines = _marked_lines(rows, unmarked, layout)
    if marked_lines != "rows":
        rows = {i: rows[i] for i in unmarked}

    header_at, start = _header_and_start(rows, lines, layout, name)
    body = [row for i, row in rows.items() if i >= start]
    if not body:
        raise InputError(f"{name} is empty: it has a header and no rows.")
    header = None if header_at is None else rows[header_at]
    width = _usual_width(body)
    if header is not None and not _filled_width(header) <= width <= len(header) + _empty_tail(body):
        width = len(header)  # the rows that disagree with it are malformed
    body = [row for row in body if len(row) == width]
    if header is None and start and layout.options.header is not False:
        commented = split_line(lines[start - 1].lstrip("#%/ \t"), separator)
        header = commented if len(commented) == width and layout.is_header(commented) else None

    if header is None:
        columns = _columns_by_position(body, width, layout, name)
        names = {role: f"column {i + 1}" for role, i in columns.items()}
    else:
        columns = layout.by_name(header[:width], name)
        names = {role: header[i] for role, i in columns.items()}
    roles = [role for role in (*layout.roles, "weight") if role in columns]
    values = {role: [row[columns[role]] for row in body] for role in roles}
    ids = [values[role] for role in roles if role in ID_ROLES]
    guarded = layout.kind != "edges" and lines[0].startswith(LABELS_HEADER)
    if not guarded:
        _check_ids(ids, header is not None, name)
    numbered = all(_is_number(cell) or cell in ("", *_NO_ID) for column in ids for cell in column)
    is_named = header_at is not None and Layout(layout.kind).is_header(rows[header_at]) and width > 1
    skipped = [i for i in content if i < start]
    return Dialect(
        separator=separator,
        width=width,
        columns={role: columns[role] for role in roles},
        names={role: names[role] for role in roles},
        preamble=tuple(lines[: max(skipped, default=-1) + 1]),
        header=lines[header_at] if header_at is not None and is_named and not guarded else None,
        headerless=layout if header is None and layout.options.header is None else None,
        empty_tail=_empty_tail(body),
        marked_lines=marked_lines,
        missing_marks=_NO_ID if numbered and not guarded else (),
        decimal_comma=any(re.fullmatch(r"0,\d+|\d+,(\d\d?|\d{4,})", w) for w in values.get("weight", ())),
        guarded=guarded,
    )


def split_line(line: str, separator: str) -> Row:
    line = line.replace("\t", " ").strip(" ") if separator == " " else line
    line = line[: csv.field_size_limit()]
    return [cell.strip(" ") for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.replace(",", ".")))


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width > 1))


def _filled_width(row: Row) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)


def _empty_tail(rows: list[Row]) -> int:
    return max(_usual_width(rows) - max(map(_filled_width, rows)), 0) if rows else 0


def _separator(lines: list[str], layout: Layout) -> str:
    """The one that cuts most lines alike. Names hold spaces more often than commas, so order breaks ties."""

    def share(pattern: str) -> float:
        return sum(bool(re.match(pattern, line)) for line in lines) / len(lines)

    # "1 2<tab>3" and "a b 0,5" would also split evenly at the wrong place.
    if share(r" *\d+( +\d+(\s|$)|\t\d+ +[\d.]+$)|[^\s,;]+ [^\s,;]+ \d+,\d+$") > 0.5:
        return " "
    scores = {}
    for separator in "\t;,| ":
        rows = [split_line(line, separator) for line in lines]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        scores[separator] = max(widths.values(), default=0) / len(lines)
        if separator != " " and any(len(row) > 1 and layout.is_header(row) for row in rows[:_TITLE_LINES]):
            scores[separator] += 0.5
    if layout.kind == "vertices":  # one column is enough, and its names may hold spaces
        scores[" "] *= share(r" *\d+ ") > 0.9
        return max(scores, key=scores.__getitem__) if max(scores.values()) > 0.9 else "\t"
    # One malformed row must not hand a file of two-word names to the space.
    if max(scores[separator] for separator in "\t;,") > 0.5 and share(r"\s*\d+\s+\d+\s") < 0.5:
        scores[" "] -= 0.25
    return max(scores, key=scores.__getitem__)


def _marked_lines(
    rows: dict[int, Row], unmarked: dict[int, str], layout: Layout
) -> Literal["comments", "rows", "unclear"]:
    """What lines that begin like `#word` are."""
    plain = [rows[i] for i in unmarked if not layout.is_header(rows[i])]
    if plain and sum(_is_number(row[0]) for row in plain) * 2 >= len(plain):
        return "comments"
    tagged = any(re.match(r"[#%]\w", cell) for row in rows.values() for cell in row[1:2])
    return "rows" if tagged or not plain else "unclear"


def _header_and_start(
    rows: dict[int, Row], lines: list[str], layout: Layout, name: str
) -> tuple[int | None, int]:
    """The header's line, if any, and the first line of data. Whatever else precedes that is a title."""
    at = list(rows)
    if layout.options.header is False:
        return None, at[0]
    width = _usual_width(list(rows.values()))
    filled = Counter(sum(map(bool, row)) for row in rows.values()).most_common(1)[0][0]

    def after(position: int) -> int:
        return next((i for i in at if i > position), position + 1)

    def is_full(i: int) -> bool:
        return len(rows[i]) <= width and sum(map(bool, rows[i])) >= min(filled, width)

    def stands_above_numbers(i: int) -> bool:
        """Words only, none of them an id further down, over a column that is nearly all numbers."""
        if any(map(_is_number, rows[i][:1] if len(rows[i]) != width else rows[i])):
            return False
        below = [rows[j] for j in at if j > i and len(rows[j]) == width]
        while below and not any(map(_is_number, below[0])) and len(below) > len(at) - _TITLE_LINES:
            below.pop(0)
        if any(cell and cell in rows[i] for row in below for cell in row[:2]):
            return False
        columns = zip(*below, strict=True)
        return any(sum(map(_is_number, column)) > 0.6 * len(column) for column in columns)

    def is_title(i: int, end: int) -> bool:
        set_apart = any(re.match(BLANK, line) for line in lines[i:end])
        return not is_full(i) or set_apart or stands_above_numbers(i)

    def unsure(i: int) -> InputError:
        remedy = "Pass --header or --no-header" if layout.kind == "edges" else "Give it a header with 'id'"
        return InputError(f"Cannot tell whether line {i + 1} of {name}, {lines[i]!r}, is a header. {remedy}.")

    named = [i for i in at[:_TITLE_LINES] if layout.is_header(rows[i]) and len(rows[i]) >= min(width, 2)]
    if layout.kind != "edges":  # one usual name is weak evidence, unless only titles come before it
        named = [i for i in named if all(is_title(j, i) for j in at if j < i)]
    if named:
        header = next((i for i in named if len(rows[i]) == width), named[0])
        if layout.options.header is None and not all(is_title(i, header) for i in at if i < header):
            raise unsure(header)
        return header, after(header)

    words = []
    for i in at[:_TITLE_LINES]:
        is_heading = not is_full(i) and any(re.match(BLANK, line) for line in lines[i : i + 4])
        if _is_number(rows[i][0]) or not (stands_above_numbers(i) or is_heading):
            break
        words.append(i)
    start = after(words[-1]) if words else at[0]
    full = [i for i in words if is_full(i)]
    if full and not any(re.match(BLANK, line) for line in lines[full[-1] : start] if len(words) > 1):
        if len(full) > 1 and full[-2] == full[-1] - 1 and layout.options.header is None:
            raise unsure(full[-1])
        return full[-1], start
    if start not in rows:
        return None, start
    if layout.options.header:
        return start, after(start)
    if layout.kind == "edges" and _stands_apart(rows[start], [rows[i] for i in at if i > start], layout):
        raise unsure(start)
    return None, start


def _stands_apart(first: Row, rest: list[Row], layout: Layout) -> bool:
    """Whether a first row of words is unlike an edge: it has a column's name, or it alone joins nothing."""
    counts = Counter(cell for row in [first, *rest] for cell in row[:2])

    def is_lone(row: Row) -> bool:
        return all(counts[cell] == 1 for cell in row[:2])

    if any(map(_is_number, first)) or not is_lone(first):
        return False
    return layout.resembles_header(first) or (len(rest) >= 5 and not any(map(is_lone, rest)))


def _columns_by_position(body: list[Row], width: int, layout: Layout, name: str) -> dict[str, int]:
    # NetworkX ends each line with its edge's attributes, {} if there are none.
    filled = [i for i in range(width) if any(row[i] not in ("", "{}") for row in body)]
    return layout.by_position(filled if len(filled) >= len(layout.roles) else range(width), width, name)


def _check_ids(ids: list[list[str]], has_header: bool, name: str) -> None:
    """Ids are taken as written, so refuse what would silently make false vertices."""
    if len(ids) != 2 or not ids[0]:
        return
    for whole, pointed in (ids, ids[::-1]):
        if all(map(str.isdecimal, whole)) and all(re.fullmatch(r"\d+\.0+", cell) for cell in pointed):
            raise InputError(
                f"{name} has ids like {whole[0]} in one column and like {pointed[0]} in the other, "
                "which would be different vertices. Write both as integers."
            )
    first, rest = [column[0] for column in ids], [cell for column in ids for cell in column[1:]]
    if has_header and len(rest) > 8 and all(map(_is_number, rest)) and not any(map(_is_number, first)):
        raise InputError(f"{name} seems to have a second header row, with the ids {first}. Remove it.")
