"""written.html in a real browser."""

import base64
import io
import shutil

import pytest
from PIL import Image

from browser import scrolls_sideways
from marked_class import facts, feedback, grade, hand_in, hand_in_code, make_class, make_class_with_zeros, scores
from support import replace_in

ATTACKS = """</script><script>document.title = "ran"</script> <img src=x onerror="document.title = 'ran'">
[a link](javascript:document.title='ran') [another](https://example.invalid/) ![far](https://example.invalid/x.png)
<a href="https://example.invalid/" onclick="document.title = 'ran'">raw</a> <style>body {display: none}</style>
$\\href{javascript:document.title='ran'}{x}$ <meta http-equiv="refresh" content="0; url=https://example.invalid/">
"""


def picture():
    content = io.BytesIO()
    Image.new("RGB", (900, 300), "teal").save(content, "PNG")
    return f"![plot](data:image/png;base64,{base64.b64encode(content.getvalue()).decode()})"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    home = make_class(tmp_path_factory.mktemp("first"))
    hand_in(home, "bo", f"Bo does not know.\n\n{ATTACKS}\n{picture()}\n\n{'long' * 60}", "Bo squares it.")
    grade(home)
    return home


@pytest.fixture
def home(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "home")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def go_to(page, words):
    """Show the answer to the present question that holds these words."""
    press(page, "k k k k")
    for _ in range(4):
        if words in page.inner_text("#answer"):
            return
        press(page, "j")
    raise AssertionError(f"No answer holds {words}.")


def save(page, home, name=None):
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(home / "out" / (name or download.value.suggested_filename))


def test_a_class_is_marked_by_keyboard_across_a_reload_and_a_rerun(home, open_page):
    page = open_page(home / "out/written.html")
    assert page.inner_text("#names") == "" and page.inner_text("#progress") == "0 of 5 marked"
    go_to(page, "Ana")
    press(page, "1 2 c")
    page.keyboard.type('=1 "fine", née <b>')
    press(page, "Enter")
    go_to(page, "Bo")
    press(page, "1")

    page.reload()
    assert page.inner_text("#progress") == "2 of 5 marked" and "Bo" in page.inner_text("#answer")
    press(page, "n p 9 Enter")
    assert "from 0 to 5" in page.inner_text("#message") and page.inner_text("#state") == "Not marked"
    press(page, "4 Enter n p 4 Enter Enter p 4 Enter n")
    assert "Everything is marked" in page.inner_text("#message")
    press(page, "[ e")
    page.locator("#editor input").first.fill("1.5")
    press(page, "Escape")
    save(page, home)

    assert "no mark" not in grade(home)
    assert scores(home) == {"ana": 107.5, "bo": 105.5, "cy": 104}
    assert 'W1 Names the mean. (+1.5) Says why. (+2) =1 "fine", née <b> 3.5 / 5' in feedback(home, "ana")
    for each in (page, open_page(home / "out/written.html")):
        each.reload()
        assert each.inner_text("#progress") == "5 of 5 marked" and "+1.5" in each.inner_text("#items")

    hand_in(home, "ana", "Ana thinks again.", "Ana says that signs go.")
    hand_in(home, "di", "Di is late.")
    grade(home)
    page.reload()
    assert page.inner_text("#progress") == "4 of 6 marked" and scores(home)["ana"] == 104
    go_to(page, "Ana")
    assert page.inner_text("#state") == "Stale"
    press(page, "y n f")
    save(page, home, "marks (1).csv")
    assert "stale" not in grade(home)
    assert scores(home) == {"ana": 107.5, "bo": 105.5, "cy": 104, "di": 105}


def test_two_markers_share_a_class(home, open_page):
    first = open_page(home / "out/written.html")
    second = open_page(home / "out/written.html")
    go_to(first, "Ana")
    press(first, "1")
    save(first, home)
    go_to(second, "Bo")
    press(second, "1")
    go_to(second, "Ana")
    press(second, "2")
    save(second, home, "marks (1).csv")
    said = grade(home, stops=True)
    assert "two marks for W1" in said and "marks (1).csv, line" in said and "marks-hw1_a-marker-" in said

    # A later save takes that mark back. The first marker's new price for an item reaches the second's marks.
    press(second, "u")
    save(second, home, "marks (2).csv")
    press(first, "e")
    first.locator("#editor input").first.fill("1")
    press(first, "Escape")
    save(first, home)
    grade(home)
    assert scores(home) == {"ana": 101, "bo": 101, "cy": 100}

    # To change a mark that one has seen is no clash.
    second.reload()
    assert "Marked 1 by marker-" in second.inner_text("#state")
    press(second, "2")
    save(second, home, "marks (3).csv")
    grade(home)
    first.reload()
    assert scores(home)["ana"] == 103 and "Marked 3 by" in first.inner_text("#state")


# No test can press the browser's own dialog, so this stands in for the folder that it returns.
FOLDER = """files => {
    window.files = files;
    const handle = name => ({
        name,
        getFile: async () => new Blob([files[name]]),
        createWritable: async () => ({write: async text => { files[name] = text; }, close: async () => {}}),
    });
    const folder = {getFileHandle: async name => handle(name), keys: () => Object.keys(files)};
    window.showDirectoryPicker = async () => folder;
}"""


def test_a_chosen_folder_gets_every_change_and_loses_no_sheet(home, open_page):
    page = open_page(home / "out/written.html")
    page.fill("#name", "Tia")
    name = page.evaluate("sheetName()")
    copy = name.replace(".csv", " (1).csv")
    theirs = {"written.html": (home / "out/written.html").read_text(), name: "from elsewhere"}
    page.evaluate(FOLDER, theirs)
    page.click("#choose-folder")
    press(page, "f")
    page.get_by_text(f"Saved in {copy}").wait_for()
    files = page.evaluate("files")
    assert ",W1,5," in files.pop(copy) and files == theirs


def test_one_markers_sheets_from_two_computers_both_count(home, open_page):
    for words in ("Ana", "Bo"):
        page = open_page(home / "out/written.html")
        page.fill("#name", "Tia")
        press(page, "Enter")
        go_to(page, words)
        press(page, "f")
        save(page, home)
    grade(home)
    assert scores(home) == {"ana": 105, "bo": 105, "cy": 100}


def test_a_comment_on_a_missing_answer_arrives_and_a_lost_sheet_is_noticed(home, open_page):
    page = open_page(home / "out/written.html")
    go_to(page, "No answer found")
    press(page, "c")
    page.keyboard.type("Send it in.")
    press(page, "Enter")
    save(page, home, "marks-tia.csv")
    grade(home)
    assert "W1 Send it in. 0 / 5" in feedback(home, "cy")
    page.reload()
    assert "not yet saved" not in page.inner_text("#saved")

    (home / "out/marks-tia.csv").unlink()
    grade(home, "--forget")
    page.reload()
    assert "not yet saved" in page.inner_text("#saved")


def test_the_same_points_entered_again_renew_a_stale_mark(home, open_page):
    page = open_page(home / "out/written.html")
    go_to(page, "Ana")
    press(page, "p 4 Enter")
    hand_in(home, "ana", "Ana thinks again.")
    grade(home)
    page.reload()
    press(page, "p Escape")
    assert page.inner_text("#state") == "Stale"
    press(page, "p 4 Enter")
    assert page.inner_text("#state") == "Marked 4"


def test_going_round_to_a_skipped_answer_is_said(home, open_page):
    page = open_page(home / "out/written.html")
    press(page, "n")
    assert page.inner_text("#message") == ""
    press(page, "n")
    assert "Back to an earlier one" in page.inner_text("#message")


def test_another_class_in_the_same_browser_starts_unmarked(home, open_page):
    page = open_page(home / "out/written.html")
    press(page, "f")
    hand_in(home, "di", "Di is in the other section.")
    grade(home, out="other")
    page.goto((home / "other/written.html").as_uri())
    assert page.inner_text("#progress") == "0 of 6 marked"


def test_an_answer_does_nothing_and_fits_a_phone(home, open_page):
    page = open_page(home / "out/written.html", viewport={"width": 390, "height": 800}, color_scheme="dark")
    go_to(page, "Bo")
    page.locator("#answer img").scroll_into_view_if_needed()
    page.wait_for_load_state("networkidle")
    assert page.locator("#answer img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 900
    assert page.locator("#answer :is(script, style, meta, [href], [onerror], [onclick])").count() == 0
    assert "<script>" in page.inner_text("#answer") and page.title() != "ran"
    assert not scrolls_sideways(page)
    box = page.locator("#answer img").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(3, abs=0.05)


def test_a_key_opens_the_attached_file(home, open_page):
    (home / "class/cy_3_93_notes.txt").write_bytes("Cy's notes.".encode("utf-16"))
    grade(home)
    page = open_page(home / "out/written.html")
    go_to(page, "Attached")
    with page.expect_popup() as popup:
        press(page, "o")
    assert "Cy's notes." in popup.value.inner_text("body")


def test_a_pdf_and_the_code_that_a_question_names_are_in_the_page(home, browser):
    replace_in(home / "course/assignments/hw1_a/README.md", "Why *centre* first?", "Quote your `spread`.")
    Image.new("RGB", (90, 30), "teal").save(home / "class/cy_3_93_work.pdf")
    grade(home)
    page = browser.new_page(offline=True)  # `open_page` would object to the viewer, which is the browser's own.
    page.goto((home / "out/written.html").as_uri())
    go_to(page, "Ana")
    assert "return np.mean(center(x) ** 2)" in page.inner_text("#quoted") and "clip" not in page.inner_text("#quoted")
    press(page, "]")
    assert page.is_hidden("#quoted")
    with page.expect_request(lambda request: request.url.startswith("chrome-extension:")):
        go_to(page, "Attached")
    press(page, "f")
    assert page.is_visible("#answer iframe") and page.inner_text("#state") == "Marked 5"
    page.close()


def test_zeros_are_marked_once_a_group_and_one_member_apart(tmp_path, open_page):
    home = make_class_with_zeros(tmp_path)
    assert "2 answer(s) were started and earn 0. They wait in 1 group(s)" in grade(home)
    page = open_page(home / "out/written.html", viewport={"width": 390, "height": 800})
    shown = page.inner_text("main")
    assert "np.cumsum" in shown and "np.add.accumulate" in shown and "if that is less" in shown
    assert "ana" not in shown and page.locator("#answer img").count() == 0 and not scrolls_sideways(page)

    press(page, "f p 5 0 Enter")
    assert "from 0 to 49.99" in page.inner_text("#message") and page.inner_text("#progress") == "0 of 1 marked"
    press(page, "Backspace Enter 2 c")
    page.keyboard.type("Sums.")
    press(page, "Enter")
    page.locator(".member", has_text="np.cumsum").get_by_role("button").click()
    press(page, "5 Escape")
    save(page, home)
    assert "wait" not in grade(home)
    assert scores(home) == {"ana": 75, "bo": 60, "cy": 50}
    assert "The tests 50 / 100 clip, marked by the staff where the tests gave 0 Sums. 10 / 50" in feedback(home, "bo")

    # Another marker changes the group's mark, which spares Ana's. Di joins the group late, and gets it by one key.
    hand_in_code(home, "di", "return x.cumsum() * (1 / top)")
    assert "1 answer(s) were started" in grade(home) and scores(home)["di"] == 50
    page = open_page(home / "out/written.html")
    assert page.inner_text("#progress") == "0 of 1 marked"
    press(page, "y")
    assert sorted(page.locator(".member b").all_inner_texts()) == ["Marked 10", "Marked 10", "Marked 25, apart"]
    press(page, "3")
    page.reload()
    save(page, home)
    grade(home)
    assert scores(home) == {"ana": 75, "bo": 65, "cy": 50, "di": 65} and "Sums." in feedback(home, "di")

    # Taking back a member's own mark gives it the group's.
    page.reload()
    for _ in range(3):
        press(page, "a u")
    assert page.locator(".member b").all_inner_texts() == ["Marked 15"] * 3


def test_the_policy_alone_stops_a_script_that_got_past_the_sanitiser(home, open_page):
    assert "Bo does not know." in str(facts(home / "out"))
    handler = "<img id=planted src=x onerror=document.title='ran'>"
    replace_in(home / "out/written.html", "Bo does not know.", f"Bo {handler}")
    page = open_page(home / "out/written.html")
    go_to(page, "Bo")
    page.locator("#planted").evaluate("image => image.decode().catch(() => {})")
    assert page.title() != "ran"
