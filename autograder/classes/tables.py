"""Reads a table as people save it, and writes it back with nothing changed but the cells that were set."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from autograder.classes import records
from autograder.classes.identity.person import Person
from autograder.classes.records import SEPARATORS
from autograder.errors import GradeworkError

MAX_MEGABYTES = 50
MAX_TITLE_ROWS = 20
BYTE_ORDER_MARK = "\ufeff"
T = TypeVar("T")

# What spreadsheets and Brightspace make of an id.
WRAPPED = re.compile(r"^['#]|^=\"(.*)\"$")
SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
WITH_ZERO_DECIMALS = re.compile(r"^(\d[\d,.\s'’]*)[.,]00?$")
IN_THOUSANDS = re.compile(r"\d{1,3}([,.\s'’]\d{3})+")


@dataclass(frozen=True)
class CsvTable:
    """A CSV file, with how it was written."""

    path: Path
    header: list[str]
    rows: list[list[str]]  # Each is as long as `header`, and none is empty.
    lines: list[int]  # The line of the file on which each row starts.
    separator: str
    newline: str
    has_byte_order_mark: bool
    quotes_all: bool

    def column(self, *titles: str) -> int | None:
        """The first of `titles` that the header has, whatever its case, spaces and underscores."""
        own = [_plain(cell) for cell in self.header]
        for title in map(_plain, titles):
            if title not in own:
                continue
            index = own.index(title)
            if own.count(title) > 1:
                raise GradeworkError(f"{self.path} has two columns called {self.header[index].strip()}.")
            return index
        return None

    def texts(self, *titles: str) -> list[str]:
        """A column's cells. They are empty if there is no such column."""
        column = self.column(*titles)
        if column is None:
            return [""] * len(self.rows)
        return [row[column].strip() for row in self.rows]

    def ids(self, *titles: str) -> list[str]:
        """A column's cells, without what spreadsheets and Brightspace put around an id."""
        return [self._id(cell, line) for cell, line in zip(self.texts(*titles), self.lines, strict=True)]

    def names(self, *titles: str) -> list[str]:
        """The column of whole names among `titles`, or else those of last and first names."""
        last_names = self.texts("last name", "surname")
        first_names = self.texts("first name")
        names = []
        for whole, last, first in zip(self.texts(*titles), last_names, first_names, strict=True):
            names.append(whole or ", ".join(filter(None, [last, first])))
        return names

    def people(self, names: list[str], ids: dict[str, list[str]], emails: list[str]) -> list[Person]:
        """A person for each row, from these columns. `ids` are by kind."""
        people = []
        for row in range(len(self.rows)):
            own_ids = {kind: cells[row] for kind, cells in ids.items()}
            people.append(Person.of(names[row], own_ids, emails[row]))
        return people

    def with_cells(self, column: int, cells: dict[int, str]) -> bytes:
        """The file again, with `cells` by row. It goes back into the system that it came from, so none is escaped."""
        rows = [list(row) for row in self.rows]
        for row, cell in cells.items():
            rows[row][column] = cell
        start = BYTE_ORDER_MARK if self.has_byte_order_mark else ""
        text = "".join(map(self._line, [self.header, *rows]))
        return (start + text).encode()

    def _line(self, row: list[str]) -> str:
        # Written with both ends of line, so that a cell that holds either is quoted.
        line = io.StringIO()
        writer = csv.writer(
            line, delimiter=self.separator, quoting=csv.QUOTE_ALL if self.quotes_all else csv.QUOTE_MINIMAL
        )
        writer.writerow(row)
        return line.getvalue().removesuffix("\r\n") + self.newline

    def _id(self, cell: str, line: int) -> str:
        cell = WRAPPED.sub(r"\1", cell)
        if SCIENTIFIC.fullmatch(cell):
            raise GradeworkError(
                f"{self.path}, line {line}: a spreadsheet has turned an id into {cell}, which may have lost "
                "digits. Export the file again, or format that column as text."
            )
        cell = WITH_ZERO_DECIMALS.sub(r"\1", cell)
        if IN_THOUSANDS.fullmatch(cell):
            return re.sub(r"\D", "", cell)
        return cell


def read(path: Path, understand: Callable[[CsvTable], T | None], expected: str) -> tuple[CsvTable, T]:
    """A table, and what `understand` makes of it.

    The header is the first row with which `understand` returns something. `expected` says what that takes.
    """
    if not path.is_file() or path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise GradeworkError(f"{path} is not a CSV file of at most {MAX_MEGABYTES} MB.")
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        raise GradeworkError(f"{path} is not CSV in UTF-8. Export it with commas, or save it as CSV UTF-8.") from None
    unreadable_header = ""
    for table, fault in _readings(path, text):
        try:
            meaning = understand(table)
        except GradeworkError:
            if not fault:
                raise
            raise GradeworkError(f"{path}, {fault}") from None  # The likelier cause.
        if meaning is None:
            if fault and not unreadable_header and fault.is_in_header:
                unreadable_header = f" Also see {fault}"
            continue
        if fault:
            raise GradeworkError(f"{path}, {fault}")
        return table, meaning
    raise GradeworkError(f"{path} has no header that is known. {expected}{unreadable_header}")


def _readings(path: Path, text: str) -> Iterator[tuple[CsvTable, records.Malformed | None]]:
    """The table with each of the first lines as its header, and with each separator of that line.

    Each comes with what is malformed in it, which matters only if that is the right reading.
    """
    lines = io.StringIO(text.removeprefix(BYTE_ORDER_MARK), newline="").readlines()
    filled = [start for start, line in enumerate(lines) if line.strip(f'{SEPARATORS}" \r\n')]
    for start in filled[:MAX_TITLE_ROWS]:
        first = lines[start]
        separators = [separator for separator in SEPARATORS if separator in first]
        for separator in sorted(separators, key=first.count, reverse=True):
            found, fault = records.split(lines, start, separator)
            if not found:
                continue
            header, *body = found
            table = CsvTable(
                path=path,
                header=header.cells,
                rows=[_fitted(record.cells, len(header.cells)) for record in body],
                lines=[record.line for record in body],
                separator=separator,
                newline=first.removeprefix(first.rstrip("\r\n")) or "\r\n",
                has_byte_order_mark=text.startswith(BYTE_ORDER_MARK),
                quotes_all=first.startswith('"'),
            )
            yield table, fault


def _fitted(row: list[str], width: int) -> list[str]:
    return row[:width] + [""] * (width - len(row))


def _plain(title: str) -> str:
    return re.sub(r"[\W_]+", "", title.casefold())
