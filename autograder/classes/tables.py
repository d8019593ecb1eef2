"""Reads a table as people save it, and writes it back with nothing changed but the cells that were set."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from autograder.errors import GradeworkError

MAX_MEGABYTES = 50
MAX_TITLE_ROWS = 20
SEPARATORS = ",;\t|"
T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """`rows` are as long as `header`, and none is empty. `lines` holds the line of the file on which each ends."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    separator: str
    newline: str
    mark: str  # The byte-order mark, if it had one.
    quoted: bool

    def column(self, *titles: str) -> int | None:
        """The first of `titles` that the header has, whatever its case, spaces and underscores."""
        own = [_plain(cell) for cell in self.header]
        for title in map(_plain, titles):
            if own.count(title) > 1:
                raise GradeworkError(f"{self.path} has two columns called {self.header[own.index(title)].strip()}.")
            if title in own:
                return own.index(title)
        return None

    def texts(self, *titles: str) -> list[str]:
        """A column's cells. They are empty if there is no such column."""
        column = self.column(*titles)
        return ["" if column is None else row[column].strip() for row in self.rows]

    def ids(self, *titles: str) -> list[str]:
        """A column's cells, without what spreadsheets and Brightspace put around an id."""
        cells = [re.sub(r"^['#]|^=\"(.*)\"$", r"\1", cell) for cell in self.texts(*titles)]
        for line, cell in zip(self.lines, cells, strict=True):
            if re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell, re.IGNORECASE):
                raise GradeworkError(
                    f"{self.path}, line {line}: a spreadsheet has turned an id into {cell}, which may have lost "
                    "digits. Export the file again, or format that column as text."
                )
        grouped = r"\d{1,3}([,.\s'’]\d{3})+"
        cells = [re.sub(r"^(\d[\d,.\s'’]*)[.,]00?$", r"\1", cell) for cell in cells]
        return [re.sub(r"\D", "", cell) if re.fullmatch(grouped, cell) else cell for cell in cells]

    def names(self, *titles: str) -> list[str]:
        """The column of whole names among `titles`, or else those of last and first names."""
        parts = zip(self.texts("last name", "surname"), self.texts("first name"), strict=True)
        joined = [", ".join(filter(None, pair)) for pair in parts]
        return [whole or both for whole, both in zip(self.texts(*titles), joined, strict=True)]

    def with_cells(self, column: int, cells: dict[int, str]) -> bytes:
        """The file again, with `cells` by row. It goes back into the system that it came from, so none is escaped."""
        text = io.StringIO()
        for index, row in enumerate([self.header, *self.rows], -1):
            # Written with both ends of line, so that a cell that holds either is quoted.
            line = io.StringIO()
            filled = [*row[:column], cells.get(index, row[column]), *row[column + 1 :]]
            csv.writer(
                line, delimiter=self.separator, quoting=csv.QUOTE_ALL if self.quoted else csv.QUOTE_MINIMAL
            ).writerow(filled)
            text.write(line.getvalue().removesuffix("\r\n") + self.newline)
        return (self.mark + text.getvalue()).encode()


def read(path: Path, understand: Callable[[Table], T | None], expected: str) -> tuple[Table, T]:
    """The header is the first row that `understand` makes something of. `expected` says what that takes."""
    if not path.is_file() or path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise GradeworkError(f"{path} is not a CSV file of at most {MAX_MEGABYTES} MB.")
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        raise GradeworkError(f"{path} is not CSV in UTF-8. Export it with commas, or save it as CSV UTF-8.") from None
    for table in _readings(path, text):
        if (meaning := understand(table)) is not None:
            return _checked(table), meaning
    raise GradeworkError(f"{path} has no header that is known. {expected}")


def _readings(path: Path, text: str) -> Iterator[Table]:
    mark, text = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
    lines = io.StringIO(text, newline="").readlines()
    filled = (start for start, line in enumerate(lines) if line.strip(f'{SEPARATORS}" \r\n'))
    for start in itertools.islice(filled, MAX_TITLE_ROWS):
        first = lines[start]
        for separator in sorted((each for each in SEPARATORS if each in first), key=first.count, reverse=True):
            # Canvas indents a cell, so spaces are kept unless one was typed after every separator.
            spaced = first.count(f"{separator} ") >= first.rstrip(f"{separator} \r\n").count(separator)
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=spaced)
            try:
                records = [(row, start + reader.line_num) for row in reader if any(map(str.strip, row))]
            except csv.Error as error:
                raise GradeworkError(f"{path}, line {start + reader.line_num}: not CSV: {error}.") from None
            (header, _), *body = records
            rows = [row + [""] * (len(header) - len(row)) for row, _ in body]
            newline = first[len(first.rstrip("\r\n")) :] or "\r\n"
            yield Table(path, header, rows, [line for _, line in body], separator, newline, mark, first[0] == '"')


def _checked(table: Table) -> Table:
    width = len(table.header)
    for line, row in zip(table.lines, table.rows, strict=True):
        if any(map(str.strip, row[width:])):
            raise GradeworkError(
                f"{table.path}, line {line}: this row has more cells than the header, so they may have slipped. "
                f"Put quotes around a cell that holds {table.separator!r}."
            )
        if not any(map(str.strip, row[width - 1 :])) and any(_holds_rows(cell, table) for cell in row):
            raise GradeworkError(f"{table.path}, line {line}: a quote that opens above this line is never closed.")
    return replace(table, rows=[row[:width] for row in table.rows])


def _holds_rows(cell: str, table: Table) -> bool:
    return any(line.count(table.separator) >= len(table.header) - 1 for line in cell.splitlines()[1:])


def _plain(title: str) -> str:
    return re.sub(r"[\W_]+", "", title.casefold())
