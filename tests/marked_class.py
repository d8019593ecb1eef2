"""A small class with written answers, for the tests of marking."""

import html
import json
import re

from classroom import TINY_REFERENCE, table, tiny_course
from support import gradework, write

PEOPLE = {"ana": 1, "bo": 2, "cy": 3, "di": 4}
POLICY = "seed = 9\n[assignments.hw1]\nwritten_points = 10\n"


def hand_in(home, name, first="", second=""):
    """Add a student's files to the Canvas download, or replace them."""
    number = PEOPLE[name]
    text = f"**W1.** Why *centre* first?\n\n*Your answer:* {first}\n\n"
    text += f"**W2.** What does $x^2$ do?\n\n*Your answer:* {second}\n"
    files = {f"{name}_{number}_7{number}_answers.py": TINY_REFERENCE, f"{name}_{number}_8{number}_answers.md": text}
    write(home / "class", files)


def make_class(home):
    write(tiny_course(home / "course", "hw1_a"), {"course.toml": POLICY})
    hand_in(home, "ana", "Ana takes off the mean, $1-\\eta\\lambda$.", "Ana says that signs go.")
    hand_in(home, "bo", "Bo does not know.", "Bo squares it.")
    hand_in(home, "cy", second="Cy has only this.")
    return home


def hand_in_code(home, name, clip, center="return x - x.mean()"):
    """Add a student's code to the Canvas download, with these bodies."""
    number = PEOPLE[name]
    text = TINY_REFERENCE.replace("return np.minimum(x, top)", clip).replace("return x - x.mean()", center)
    write(home / "class", {f"{name}_{number}_7{number}_answers.py": text})


def make_class_with_zeros(home):
    """It has no written questions. Ana and Bo get `clip` wrong alike, and Cy has not started it."""
    course = tiny_course(home / "course", "hw1_a")
    write(course, {"course.toml": "seed = 9\n", "assignments/hw1_a/README.md": "Write three functions.\n"})
    hand_in_code(home, "ana", "return np.cumsum(x) / top  # <img src=x onerror=alert(1)>")
    hand_in_code(home, "bo", "return np.add.accumulate(x / top)")
    hand_in_code(home, "cy", "pass")
    return home


def grade(home, *options, stops=False, out="out"):
    """What the command printed."""
    paths = [home / "class", "--out", home / out, "--course", home / "course"]
    result = gradework("grade-class", "hw1", *paths, "--jobs", 1, *options)
    assert result.exit_code == int(stops), result.output
    return " ".join(result.output.split())


def scores(home):
    return {row["name"]: float(row["score"]) for row in table(home / "out/grades.csv")}


def feedback(home, name):
    """The words of a student's page."""
    (row,) = [row for row in table(home / "out/grades.csv") if row["name"] == name]
    page = (home / "out" / row["feedback"]).read_text().partition("</head>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def facts(out):
    """What written.html is given."""
    page = (out / "written.html").read_text()
    return json.loads(re.search('<script id="facts"[^>]*>(.*?)</script>', page)[1])


def code_of(home, name):
    (code,) = [code for code, team in facts(home / "out")["teams"].items() if team["names"] == name]
    return code
