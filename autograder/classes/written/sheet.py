"""Reads and writes sheets of marks: `marks.csv`, which is filled in by hand, and those that written.html saves."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from autograder.build.rubric import RubricItem
from autograder.classes import numbers, tables
from autograder.classes.output import sheets
from autograder.classes.output.folder import OutputFolder
from autograder.classes.written import labels
from autograder.errors import GradeworkError
from autograder.files import write_whole
from autograder.judge.headlines import UNPRINTABLE

EXPECTED = "It needs the columns id, question, points and reason."
COLUMNS = ["id", "question", "points", "reason", "answered", "out_of", "answer"]
RUBRIC = "rubric"  # The id of a row that edits an item of the rubric.
ITEM = re.compile(r"\[(?P<id>\w+)\] (?P<points>-?\d+(\.\d+)?):(?P<text>.*)")
BETWEEN_ITEMS = re.compile(r" \| (?=\[\w+\] -?[\d.]+:)")
# Keeps a spreadsheet from taking a digest for a number.
DIGEST_PREFIX = "a-"
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")  # As the page writes it.
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
HEADER_BYTES = 500


@dataclass(frozen=True)
class SheetRow:
    """A row about a mark. Only written.html fills the fields from `items` on."""

    path: Path
    line: int
    id: str
    label: str
    points: float | None  # None if it is not filled in, or the marker took the mark back.
    comment: str
    is_unanswered: bool  # Whether the sheet says that no answer was found.
    digest: str  # Of the answer. A row that was typed, or is from an older release, has none.
    items: tuple[RubricItem, ...]  # As they stood when the sheet was saved.
    marker: str
    changed: str  # The time, in a form that sorts.
    replaces: tuple[str, ...]  # The keys of the marks that the marker saw, and changed.
    is_apart: bool  # Whether an answer that earns 0 was marked apart from its group.

    @property
    def where(self) -> str:
        return f"{self.path}, line {self.line}"

    @property
    def is_from_page(self) -> bool:
        return bool(self.marker and self.changed)

    @property
    def key(self) -> str:
        """Names this mark, in whichever copy of its sheet it stands."""
        facts = ascii([self.points, self.digest])
        if self.is_from_page:  # Its points may change with an item's.
            facts = ascii([self.marker, self.changed])
        return "m-" + hashlib.sha256(facts.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class BlankRow:
    """An answer, as a sheet offers it for marking."""

    code: str
    label: str
    digest: str  # Empty if no answer was found.
    maximum: float | None

    @property
    def cells(self) -> dict[str, str]:
        return {
            "id": self.code,
            "question": self.label,
            "answered": sheets.yes_or_no(bool(self.digest)),
            "out_of": numbers.written(self.maximum),
            "answer": DIGEST_PREFIX + self.digest if self.digest else "",
        }


def in_folder(out: OutputFolder) -> list[Path]:
    """Every CSV file with a sheet's name or a sheet's columns, but for a blank one that a run wrote."""
    found = []
    for path in sorted(out.path.iterdir()):
        is_csv = path.suffix.casefold() == ".csv" and path.is_file()
        if is_csv and (_is_named_as_sheet(path) or _has_own_header(path)) and out.is_edited(path.name):
            found.append(path)
    return found


def unread_workbooks(out: OutputFolder) -> list[Path]:
    """Sheets that were saved in a spreadsheet's own format, and not as CSV since."""
    found = []
    for path in sorted(out.path.iterdir()):
        if path.suffix.casefold() not in WORKBOOKS or not _is_named_as_sheet(path):
            continue
        export = path.with_suffix(".csv")
        if not out.is_edited(export.name) or export.stat().st_mtime < path.stat().st_mtime:
            found.append(path)
    return found


def _is_named_as_sheet(path: Path) -> bool:
    return path.name.casefold().startswith("marks")


def _has_own_header(path: Path) -> bool:
    """It is told in any encoding, so that a sheet that cannot be read stops the run and is not passed over."""
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES).replace(b"\0", b"")
    words = re.findall(r"\w+", start.decode("ascii", "replace").casefold())
    return set(COLUMNS) <= set(words)


def read(path: Path) -> list[SheetRow]:
    """The rows that have a label. Any others are adjustments."""
    table = _table(path)
    points = [_signed(cell) for cell in table.texts("points")]
    decimal_mark = numbers.decimal_mark(points)
    titles = ("question", "reason", "answered", "answer", "items", "marker", "changed", "replaces", "apart")
    columns = {title: table.texts(title) for title in titles}
    rows = []
    for index, typed_id in enumerate(table.ids("id")):
        cells = {title: sheets.unescaped(column[index]) for title, column in columns.items()}
        label = labels.read(cells["question"])
        if not label:
            continue
        line = table.lines[index]
        has_digest = cells["answer"].startswith(DIGEST_PREFIX)
        row = SheetRow(
            path=path,
            line=line,
            id=typed_id,
            label=label,
            points=_points(points[index], decimal_mark, f"{path}, line {line}"),
            comment=_one_line(cells["reason"]),
            is_unanswered=cells["answered"].casefold() == "no",
            digest=cells["answer"].removeprefix(DIGEST_PREFIX) if has_digest else "",
            items=_items(cells["items"]),
            marker=cells["marker"],
            changed=_time(cells["changed"], f"{path}, line {line}"),
            replaces=tuple(cells["replaces"].split()),
            is_apart=cells["apart"].casefold() == "yes",
        )
        rows.append(row)
    return rows


def blank(rows: list[BlankRow]) -> bytes:
    lines = [COLUMNS]
    for row in rows:
        lines.append([row.cells.get(title, "") for title in COLUMNS])
    return sheets.table(lines)


def extend(path: Path, rows: list[BlankRow]) -> None:
    """Add rows to a sheet that a person has edited, and leave every line in which they typed as it is.

    A new row takes the place of an untouched one for the same answer, which would be filled in by mistake.
    """
    table = _table(path)
    if table.column("question") is None:
        return
    newline = table.newline.encode()
    lines = path.read_bytes().splitlines(keepends=True)
    if not lines[-1].endswith((b"\r", b"\n")):
        lines[-1] += newline
    untouched = _untouched_lines(table)
    for row in rows:
        line = _line(row, table).encode() + newline
        number = untouched.get((row.code, row.label))
        if number:
            lines[number - 1] = line
        else:
            lines.append(line)
    write_whole(path, b"".join(lines))


def _line(row: BlankRow, table: tables.CsvTable) -> str:
    """A row in the sheet's own order of columns. None of its cells needs quotes."""
    cells = [""] * len(table.header)
    for title, cell in row.cells.items():
        column = table.column(title)
        if column is not None:
            cells[column] = cell
    return table.separator.join(cells)


def _untouched_lines(table: tables.CsvTable) -> dict[tuple[str, str], int]:
    """The line of each row that holds nothing but what a run wrote, by its code and label."""
    ours = {table.column(title) for title in ("id", "question", "answered", "out_of", "answer")}
    places = zip(table.texts("id"), table.texts("question"), strict=True)
    untouched = {}
    for place, row, line in zip(places, table.rows, table.lines, strict=True):
        if not any(cell for column, cell in enumerate(row) if column not in ours):
            untouched[place] = line
    return untouched


def _table(path: Path) -> tables.CsvTable:
    table, _ = tables.read(path, _has_columns, EXPECTED)
    return table


def _has_columns(table: tables.CsvTable) -> bool | None:
    if table.column("id") is None or table.column("points") is None:
        return None
    return True


def _signed(cell: str) -> str:
    """The cell with its sign as Python writes it. A word processor makes a dash of a minus."""
    cell = re.sub(r"^'?\+\s*(?=[\d.,])", "", cell)
    return re.sub(r"^'?[-−–]\s*", "-", cell)


def _points(cell: str, decimal_mark: str | None, where: str) -> float | None:
    if not cell:
        return None
    points = numbers.parse(cell, decimal_mark)
    if points is None:
        raise GradeworkError(f"{where}: cannot tell how many points {cell} is. Write a number such as 2 or 1.5.")
    return round(float(points), 2)


def _time(cell: str, where: str) -> str:
    if cell and not TIME.fullmatch(cell):
        raise GradeworkError(
            f"{where}: a spreadsheet has rewritten the time in the column changed as {cell}, so the latest mark "
            "cannot be told. Save the sheet from written.html again, or open it with that column as text."
        )
    return cell


def _items(cell: str) -> tuple[RubricItem, ...]:
    """The page writes them as `[id] points: text | [id] points: text`."""
    items = []
    for part in BETWEEN_ITEMS.split(_one_line(cell)):
        match = ITEM.fullmatch(part)
        if match:
            items.append(RubricItem(id=match["id"], points=float(match["points"]), text=match["text"].strip()))
    return tuple(items)


def _one_line(cell: str) -> str:
    return " ".join(UNPRINTABLE.sub(" ", cell).split())
