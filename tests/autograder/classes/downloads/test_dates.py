"""Dates as systems write them for people."""

from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.classes.downloads import dates


@pytest.mark.parametrize(
    "text",
    [
        "Tuesday, 2 March 2027, 9:05 PM",
        "Tuesday, March 2, 2027, 9:05\u202fpm",
        "Dienstag, 2. März 2027, 21:05",
        "mardi 2 mars 2027, 21:05",
        "martes, 2 de marzo de 2027, 9:05 p. m.",
        "terça-feira, 2 mar. 2027, 21:05",
        "2027年 03月 2日(火曜日) 21:05",
        "2027年03月2日 星期二 下午9:05",
        "02.03.2027 21:05",
        "2027-03-02 21:05",
    ],
)
def test_one_time_in_many_forms(text):
    assert dates.read(text) == datetime(2027, 3, 2, 21, 5)


@pytest.mark.parametrize(
    "text",
    [
        "-",
        "2/3/2027 21:05",
        "2 March 2027",
        "2027-03-02",
        "2 March 27, 9:05 PM",
        "30 February 2027, 21:05",
        "wtorek, 2 listopada 2027, 21:05",
        "2 March 2027, 9:05 μμ",
        "2 March 2027, 9:05 PM EST",
    ],
)
def test_what_is_not_sure_is_not_read(text):
    assert dates.read(text) is None


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)), st.sampled_from(["%I:%M %p", "%H:%M"]))
def test_any_english_time_is_read_back(time, clock):
    assert dates.read(f"{time:%A, %d %B %Y, {clock}}") == time.replace(second=0, microsecond=0)
