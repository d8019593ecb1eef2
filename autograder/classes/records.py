"""Splits the lines of a CSV file into records, and finds the first that is malformed.

A quote that is left open takes the rows below into its cell, where one student would read another's. If a later quote
happens to close it, the file is still valid CSV. So the later lines of a cell must not look like rows.
"""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass

SEPARATORS = ",;\t|"
NUMBER = re.compile(r"'?[-+−–]?\s*[.,]?\d[\d.,]*%?")
ID_TITLE = re.compile(r"(\b|_)s?id$", re.IGNORECASE)
ONE_WORD = re.compile(r"[\w.+-]+")
EMAIL = re.compile(r"[\w.+-]+@[\w.-]+")
FENCE = "```"  # Below a table that was pasted from Markdown.
STUDENTS_TITLE = "online text"  # Moodle quotes this column itself, and what a student typed must not stop a run.

csv.field_size_limit(2**30)  # The size of the file is limited instead.


@dataclass(frozen=True)
class Record:
    """A row as it stands in the file."""

    line: int  # On which it starts, from 1.
    cells: list[str]
    later_lines: list[str]  # Those that a quoted cell runs on into.


@dataclass(frozen=True)
class Malformed:
    """What is wrong with a record."""

    line: int
    reason: str
    is_in_header: bool = False

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


def split(lines: list[str], start: int, separator: str) -> tuple[list[Record], Malformed | None]:
    """The records that are not empty, from the header at the index `start`, and the first fault among them.

    Past a fault the records are a guess, which is only good for telling what kind of table this is.
    """
    # Canvas indents a cell, so spaces are kept unless one was typed after every separator.
    separators = lines[start].rstrip(f"{separator} \r\n").count(separator)
    is_spaced = lines[start].count(f"{separator} ") >= separators
    space_after_quote = re.compile(rf'(?<!")((?:"")*") +(?=[{re.escape(separator)}\r\n]|$)')
    tidied = (space_after_quote.sub(r"\1", line) for line in lines[start:])
    reader = csv.reader(tidied, delimiter=separator, skipinitialspace=is_spaced, strict=True)

    records = []
    done = start  # How many lines have been read.
    try:
        for cells in reader:
            end = start + reader.line_num
            if _is_filled(cells) and cells != [FENCE]:
                records.append(Record(done + 1, cells, later_lines=lines[done + 1 : end]))
            done = end
    except csv.Error:
        reason = (
            "a quote that opens in this row is never closed, or not at the end of its cell. "
            'Close it, and write a quote inside a quoted cell twice, as "".'
        )
        bad_quote = Malformed(done + 1, reason, is_in_header=not records)
        fault = _first_fault(records, separator, is_spaced) or bad_quote
        for number, line in enumerate(lines[done:], done + 1):
            cells = [cell.strip() for cell in _loosely(line, separator)]
            if _is_filled(cells):
                records.append(Record(number, cells, later_lines=[]))
        return records, fault
    return records, _first_fault(records, separator, is_spaced)


def _first_fault(records: list[Record], separator: str, is_spaced: bool) -> Malformed | None:
    if not records:
        return None
    header, *body = records
    width = len(header.cells)
    numeric = _numeric_columns(header, body)
    for record in records:
        if record.later_lines and not _is_students_text(record, header):
            own_width = min(width, len(record.cells))
            is_a_list = _starts_as_a_list(record, separator)
            for number, line in enumerate(record.later_lines, record.line + 1):
                is_a_row = _looks_like_a_row(line, separator, own_width, numeric, is_spaced)
                if is_a_row or _names_someone(line, separator, own_width, is_a_list):
                    reason = (
                        f"a quote that opens in this row is never closed in it, and takes in line {number}, which "
                        "looks like a row of its own. Close the quote or, if that is all one cell, put it on one line."
                    )
                    return Malformed(record.line, reason)
        if _is_filled(record.cells[width:]):
            reason = (
                "this row has more cells than the header, so they may have slipped. "
                f"Put quotes around a cell that holds {separator!r}."
            )
            return Malformed(record.line, reason)
        if _has_another_separator(record, width, separator):
            return Malformed(record.line, f"this row's cells are not separated by {separator!r}, as the header's are.")
    return None


def _looks_like_a_row(line: str, separator: str, width: int, numeric: list[int], is_spaced: bool) -> bool:
    """Whether a line inside a quoted cell is more like a row than like a sentence."""
    cells = _loosely(line, separator)
    if len(cells) < 2:
        return False
    is_wide_enough = len(cells) >= width
    inside_quotes = line.replace('""', "").partition('"')[0].rstrip("\r\n")
    is_spaced_as_prose = not is_spaced and _is_spaced_as_prose(inside_quotes, separator)
    if not is_wide_enough:  # What follows the closing quote is then the rest of the record, in other columns.
        cells = inside_quotes.split(separator)
    figures = [cells[column].strip() for column in numeric if column < len(cells)]
    if any(NUMBER.fullmatch(figure) for figure in figures):
        starts_with_one_word = " " not in cells[0].strip()
        return not is_spaced_as_prose or (is_wide_enough and starts_with_one_word)
    has_words_for_a_number = any(figures)
    return is_wide_enough and not is_spaced_as_prose and not has_words_for_a_number


def _names_someone(line: str, separator: str, width: int, is_a_list: bool) -> bool:
    """Whether a line inside a quoted cell starts as a student's row does, whatever stands where its numbers belong."""
    inside_quotes = line.replace('""', "").partition('"')[0].rstrip("\r\n")
    cells = inside_quotes.split(separator)
    if len(cells) < max(2, width):
        return False
    first = cells[0].strip()
    if EMAIL.fullmatch(first):
        return True
    if is_a_list and " " not in inside_quotes:
        return False
    return bool(ONE_WORD.fullmatch(first)) and not _is_spaced_as_prose(inside_quotes, separator)


def _starts_as_a_list(record: Record, separator: str) -> bool:
    """Whether its cell of several lines starts like `a,b,c`. More lines of that kind then belong to it."""
    for cell in record.cells:
        first_line, *later = cell.splitlines() or [""]
        if later:
            return separator in first_line and " " not in first_line
    return False


def _is_spaced_as_prose(text: str, separator: str) -> bool:
    within = text.removesuffix(separator)
    return within.count(f"{separator} ") == within.count(separator) > 0


def _numeric_columns(header: Record, body: list[Record]) -> list[int]:
    """Those that mostly hold numbers. One of ids is not among them, since the next id may be an email."""
    if not any(record.later_lines for record in body):
        return []  # Nobody will ask.
    columns = []
    for column, title in enumerate(header.cells):
        cells = [record.cells[column].strip() for record in body if column < len(record.cells)]
        filled = [cell for cell in cells if cell]
        numbers = [cell for cell in filled if NUMBER.fullmatch(cell)]
        if 2 * len(numbers) > len(filled) and not ID_TITLE.search(title.strip()):
            columns.append(column)
    return columns


def _is_students_text(record: Record, header: Record) -> bool:
    for title, cell in zip(header.cells, record.cells, strict=False):
        if title.strip().casefold() == STUDENTS_TITLE and "\n" in cell:
            return len(record.cells) == len(header.cells)
    return False


def _has_another_separator(record: Record, width: int, separator: str) -> bool:
    """Whether it was pasted from a file of another kind. A decimal comma or a reason may still have split it."""
    if len(record.cells) >= width and _is_filled(record.cells[1:]):
        return False
    others = SEPARATORS.replace(separator, "")
    whole = separator.join(record.cells)
    return any(other in record.cells[0] and whole.count(other) >= width - 1 for other in others if width > 2)


def _loosely(line: str, separator: str) -> list[str]:
    """The cells of one line, whatever its quotes."""
    return line.rstrip("\r\n").replace('"', "").split(separator)


def _is_filled(cells: list[str]) -> bool:
    return any(cell.strip() for cell in cells)
