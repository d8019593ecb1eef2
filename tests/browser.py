"""A real browser, for the tests of pages. `conftest.py` makes these fixtures known to all tests."""

import shutil

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")
LOCAL = ("file:", "data:", "blob:", "chrome:", "chrome-extension:")  # The last two are the viewer of PDFs.
ALSO_SERIOUS = ("empty-table-header", "landmark-one-main", "heading-order")


@pytest.fixture(scope="module")
def browser():
    """The Chromium on PATH. It lives for one module, since Playwright's event loop would disturb other tests."""
    from playwright.sync_api import sync_playwright

    found = [path for path in map(shutil.which, NAMES) if path]
    if not found:
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        # Playwright turns Chromium's own sandbox off, which neither root nor most containers can use.
        chromium = playwright.chromium.launch(executable_path=found[0])
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """`open_page(path)` shows a file in a profile of its own. It takes Playwright's options, such as `viewport`.

    The test fails if a script raises, if a dialog opens, or if anything but a local file is asked for.
    """
    contexts = []
    faults = []

    def note_request(request):
        if not request.url.startswith(LOCAL):
            faults.append(f"asked for {request.url}")

    def note_dialog(dialog):
        faults.append(f"opened a dialog: {dialog.message}")
        dialog.dismiss()

    def opened(path, **options):
        context = browser.new_context(offline=True, **options)
        contexts.append(context)
        context.on("request", note_request)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(f"raised {error}"))
        page.on("dialog", note_dialog)
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults, faults


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def serious_findings(page):
    """What axe-core, an accessibility checker, finds on the page as it stands."""
    from axe_playwright_python.sync_playwright import Axe

    found = []
    for violation in Axe().run(page).response["violations"]:
        if violation["impact"] in ("serious", "critical") or violation["id"] in ALSO_SERIOUS:
            found += [f"{violation['id']}: {node['html'][:120]}" for node in violation["nodes"][:3]]
    return found
