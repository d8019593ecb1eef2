"""Every kind of page in a real browser: on a phone, in the dark, in print and by keyboard."""

import pytest
import yaml

from autograder.build import handout
from autograder.build.page import page as handout_page
from autograder.build.solutions import solutions_page
from autograder.classes.identity.person import Person
from browser import scrolls_sideways, serious_findings
from classroom import TINY_REFERENCE, table, tiny_course
from quizzes import stored_quiz, with_right
from support import COURSE, gradework, write

PHONE = {"width": 390, "height": 800}
DESK = {"width": 1280, "height": 800}
LONG = "Wolfeschlegelsteinhausenbergerdorffwolfeschlegelstein Hubert"
ARABIC = "محمد عبد الرحمن"
HEBREW = "שרה לוי"
# Long enough to be compared with others' code, and with a line that is wider than a phone.
WRONG = TINY_REFERENCE.replace(
    "return np.minimum(x, top)",
    """limits = np.full_like(x, top, dtype=float) + np.zeros_like(x, dtype=float) * np.ones_like(x, dtype=float)
    result = np.array(x, dtype=float).ravel()
    for index, (value, limit) in enumerate(zip(result, limits.ravel())):
        if value < limit and not np.isnan(value):
            result[index] = limit + abs(value - limit) / len(result)
    return result.reshape(np.shape(x))""",
)
# Similar code is a part of the report.
KINDS = ("handout", "solutions", "feedback", "code", "report", "written", "term")
KINDS += ("papers", "key", "results")  # Of a quiz.
SAMPLE = """# A handout

$t \\log p$ and $a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q + r + s + t + u$,
as [below](#The-end).

$$\\begin{pmatrix} 1 \\\\ 2 \\\\ 3 \\\\ 4 \\end{pmatrix} \\begin{pmatrix} 5 & 6 \\end{pmatrix}
= a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p$$

| | Second | Third |
|---|---|---|
| `a_name_that_is_far_too_long` | `another_name_that_is_too_long` | `and_a_third_one` |

```python
a_line_of_code = that_is_wider_than(a_phone, by_quite_a_long_way, so_it_scrolls)
```

![The cell of an LSTM.](figures/lstm.png)

## The end
"""


def handout_of(name, folder):
    assignment = COURSE.assignment(name)
    text = handout_page(handout.render(assignment, costs={}), assignment.manifest.title, assignment.public)
    return write(folder, {f"{name}.html": text}) / f"{name}.html"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The path of one page of each kind. The class has long and right-to-left names, and the term eight assignments."""
    home = tmp_path_factory.mktemp("pages")
    names = [f"hw{number}_topic" for number in range(1, 9)]
    tiny_course(home, *names)
    policy = "seed = 9\n[late]\npercent_per_day = 10\n"
    policy += "".join(f"[assignments.{name}]\ndue = 2026-02-01T23:59:00Z\n" for name in names)
    uploads = {LONG: WRONG, ARABIC: WRONG, HEBREW: WRONG + "\nextra = 1\n", "Bo Li": TINY_REFERENCE}
    records = {}
    for number, (name, code) in enumerate(uploads.items()):
        answers = f"**W1.** Since $x^2$ grows.\n\n**W2.** {name}"
        write(home / f"class/submission_{number}", {"answers.py": code, "answers.md": answers, f"{name}.pdf": "%PDF"})
        who = {":name": name, ":sid": f"A0000{number}", ":email": f"s{number}@example.edu"}
        records[f"submission_{number}"] = {":submitters": [who], ":created_at": "2026-02-03 10:00:00 Z"}
    write(home, {"course.toml": policy, "class/submission_metadata.yml": yaml.safe_dump(records)})
    out = home / "graded/hw1_topic"
    result = gradework("grade-class", "hw1", home / "class", "--out", out, "--course", home, "--jobs", 1)
    assert result.exit_code == 0, result.output
    assert "The same code" in (out / "report.html").read_text()

    record = (out / "run.json").read_text()
    for name in names[1:]:
        write(home / "graded" / name, {"run.json": record.replace("hw1_topic", name)})
    result = gradework("term", *(home / "graded").iterdir(), "--out", home / "term", "--course", home)
    assert result.exit_code == 0, result.output

    (feedback,) = [out / row["feedback"] for row in table(out / "grades.csv") if row["name"] == LONG]
    write(home, {"sample.html": handout_page(SAMPLE, "A handout", COURSE.assignment("hw11").public)})
    write(home, {"solutions.html": solutions_page(COURSE.assignment("hw01"))})
    quiz = stored_quiz(home / "quiz", "hw1_topic", [Person(name, name[0]) for name in uploads])
    answers = "".join(f"{paper.id},{with_right(paper.key, 1)}\n" for paper in quiz.papers[1:])
    write(home, {"answers.csv": f"id,answers\n{answers}"})
    result = gradework("quiz", "hw1", "--out", home / "quiz", "--responses", home / "answers.csv", "--course", home)
    assert result.exit_code == 0, result.output
    return {
        "papers": home / "quiz/papers.html",
        "key": home / "quiz/key.html",
        "results": home / "quiz/results.html",
        "handout": home / "sample.html",
        "solutions": home / "solutions.html",
        "feedback": feedback,
        "code": out / "code" / feedback.name,
        "report": out / "report.html",
        "written": out / "written.html",
        "term": home / "term/term.html",
    }


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")


def brightness(page, colour):
    """Of a colour in the body's style, from 0 to 255."""
    channels = page.evaluate(f"getComputedStyle(document.body).{colour}.match(/\\d+/g)")
    return sum(map(int, channels[:3])) / 3


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_fits_a_phone_and_is_accessible_in_light_and_dark(kind, pages, open_page):
    page = open_page(pages[kind], viewport=PHONE)
    if kind == "written" and page.is_visible("#help"):
        assert serious_findings(page) == []
        page.keyboard.press("Escape")
    unfold(page)
    assert not scrolls_sideways(page)
    assert brightness(page, "backgroundColor") > 200
    assert serious_findings(page) == []

    page.emulate_media(color_scheme="dark")
    assert brightness(page, "backgroundColor") < 50
    assert serious_findings(page) == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_prints_dark_on_white_with_headers_that_repeat(kind, pages, open_page):
    page = open_page(pages[kind], viewport={"width": 1000, "height": 800})
    page.emulate_media(media="print", color_scheme="dark")
    assert brightness(page, "color") < 50
    assert brightness(page, "backgroundColor") > 200
    styles = "tables => tables.map(table => table.tHead && getComputedStyle(table.tHead).display)"
    if kind != "written":  # Its only table is the list of keys.
        expected = set() if kind in ("solutions", "papers") else {"table-header-group"}  # Those have no table.
        assert set(page.locator("table").evaluate_all(styles)) == expected


def test_a_long_name_breaks_no_id_and_a_right_to_left_one_moves_no_figure(pages, open_page):
    page = open_page(pages["report"], viewport=DESK)
    lines = "cell => { const all = new Range(); all.selectNodeContents(cell); return all.getClientRects().length }"
    assert [cell.evaluate(lines) for cell in page.locator("td.id").all()] == [1, 1, 1, 1]

    page = open_page(pages["term"], viewport=DESK)
    cell = page.locator("td.name", has_text=HEBREW).first
    name, identifier = [part.bounding_box() for part in cell.locator("bdi").all()]
    assert identifier["x"] > name["x"] or identifier["y"] > name["y"]


def test_whatever_is_too_wide_for_a_phone_is_scrolled_by_keyboard(pages, open_page):
    page = open_page(pages["handout"], viewport=PHONE)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # Skips the contents.
    scrolled = []
    for _ in range(6):
        page.keyboard.press("Tab")
        kind = page.evaluate("document.activeElement.className || document.activeElement.localName")
        if kind != "a":
            page.keyboard.press("ArrowRight")
            page.wait_for_function("() => document.activeElement.scrollLeft > 0")
            scrolled.append(kind)
    assert scrolled == ["wide long", "wide math", "wide", "pre", "wide figure"]


def test_formulas_are_drawn_with_the_font_in_the_page(pages, open_page):
    page = open_page(pages["handout"], viewport=DESK)
    assert page.evaluate("document.fonts.ready.then(fonts => [...fonts].map(font => font.status))") == ["loaded"]
    column, row = [each.bounding_box()["height"] for each in page.locator("mtable").all()]
    tall, short = [each.bounding_box()["height"] for each in page.locator("mo", has_text="(").all()]
    assert tall > 0.85 * column > 2 * row
    assert short < 1.5 * row


@pytest.fixture(scope="module")
def phone(browser):
    """One tab for all the handouts, since opening one costs more than the checks."""
    context = browser.new_context(offline=True, viewport=PHONE)
    yield context.new_page()
    context.close()


@pytest.mark.parametrize("name", COURSE.names)
def test_each_handout_fits_a_phone_with_figures_that_can_be_read(name, phone, tmp_path):
    page = phone
    page.goto(handout_of(name, tmp_path).as_uri())
    page.evaluate("document.fonts.ready")
    unfold(page)
    assert not scrolls_sideways(page)
    scales = "images => images.map(image => image.getBoundingClientRect().width / image.naturalWidth)"
    assert min(page.locator("img").evaluate_all(scales)) > 0.6
    dead = "links => links.map(link => link.hash.slice(1)).filter(anchor => !document.getElementById(anchor))"
    assert page.locator("a[href^='#']").evaluate_all(dead) == []
    assert page.locator("thead td").count() == 0  # That is how an empty header is shown.


@pytest.mark.full
@pytest.mark.parametrize("name", COURSE.names)
def test_each_handout_is_accessible(name, open_page, tmp_path):
    page = open_page(handout_of(name, tmp_path), viewport=PHONE)
    assert serious_findings(page) == []
    page.set_viewport_size(DESK)
    page.emulate_media(color_scheme="dark")
    assert not scrolls_sideways(page)
    assert serious_findings(page) == []


@pytest.mark.full
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_page_is_accessible_on_a_wide_screen(kind, scheme, pages, open_page):
    page = open_page(pages[kind], viewport=DESK, color_scheme=scheme)
    page.keyboard.press("Escape")
    unfold(page)
    assert not scrolls_sideways(page)
    assert serious_findings(page) == []
