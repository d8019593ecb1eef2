"""Reads a date and time that a system wrote for people. Whatever can be read in two ways is not read."""

from __future__ import annotations

import re
from datetime import datetime

from autograder.classes.identity import names

# In English, German, French, Spanish, Portuguese, Italian, Dutch and the Scandinavian languages, without accents.
MONTH_NAMES = (
    "january jan januar janner janvier janv enero ene janeiro gennaio januari",
    "february feb februar fevrier fevr febrero fevereiro fev febbraio februari",
    "march mar marz mars marzo marco maart marts",
    "april apr avril avr abril abr aprile",
    "may mai mayo maio maggio mei maj",
    "june jun juni juin junio junho giugno",
    "july jul juli juillet juil julio julho luglio",
    "august aug aout agosto ago augustus augusti",
    "september sep sept septembre septiembre setiembre setembro settembre",
    "october oct oktober okt octobre octubre outubro ottobre",
    "november nov novembre noviembre novembro",
    "december dec dezember dez decembre diciembre dic dezembro dicembre desember",
)
CLOCK = re.compile(r"(?<![\d:])(?P<hour>\d\d?)[:h](?P<minute>\d\d)(?::(?P<second>\d\d))?(?![\d:])")
# What may stand beside the clock. Any other word there could change the hour, as a zone or a foreign "PM" does.
MORNING = {"am", "午前", "上午", "오전"}
AFTERNOON = {"pm", "午後", "下午", "오후"}
NO_MEANING = {"", "uhr", "h", "hrs", "uur"}


def read(text: str) -> datetime | None:
    """The time in a text such as "Monday, 1 February 2027, 9:05 PM", or None if it cannot be told for sure."""
    try:
        return datetime.fromisoformat(text.strip()) if ":" in text else None
    except ValueError:
        pass
    text = " ".join(text.casefold().split())
    clock = CLOCK.search(text)
    if not clock:
        return None
    before = text[: clock.start()].rstrip()
    half = re.sub(r"[\s.]", "", text[clock.end() :])
    if not half and before[-2:] in (MORNING | AFTERNOON) - {"am", "pm"}:
        half = before[-2:]  # Chinese, Japanese and Korean put it first.
    date = _date(before)
    hour = _hour(int(clock["hour"]), half)
    if date is None or hour is None:
        return None
    try:
        return datetime(*date, hour, int(clock["minute"]), int(clock["second"] or 0))
    except ValueError:
        return None


def _hour(hour: int, half: str) -> int | None:
    if half in AFTERNOON:
        return hour % 12 + 12
    if half in MORNING and hour <= 12:
        return hour % 12
    return hour if half in NO_MEANING else None


def _date(text: str) -> tuple[int, int, int] | None:
    """The year, the month and the day."""
    numbers = [int(digits) for digits in re.findall(r"\d{1,9}", text)]
    years = [number for number in numbers if 2000 <= number < 2200]
    if len(years) != 1:
        return None
    year = years[0]
    rest = [number for number in numbers if number != year]
    months = _named_months(text)
    if len(months) == 1 and len(rest) == 1:
        return year, months[0], rest[0]
    if months or len(rest) != 2:
        return None
    first, second = rest
    if numbers[0] == year or second > 12 or first == second:
        return year, first, second
    if first > 12 or re.search(r"\d\. ?\d\d?\. ?\d{4}", text):  # With dots, the day always comes first.
        return year, second, first
    return None


def _named_months(text: str) -> list[int]:
    words = set(names.words(text))
    return [number for number, spellings in enumerate(MONTH_NAMES, 1) if words.intersection(spellings.split())]
