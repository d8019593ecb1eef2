"""The notebooks in JupyterLab, in a real browser: through an interrupt, a restart and a new name."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pytest
from playwright.sync_api import expect

from support import COURSE, built_notebook, unpack, write

pytestmark = pytest.mark.full
PATIENCE = 120_000  # Milliseconds.
DESK = {"width": 1280, "height": 800}
SETTINGS = {
    # All cells are in the page, so that a test can find them.
    "@jupyterlab/notebook-extension/tracker.jupyterlab-settings": '{"windowingMode": "none"}',
    "@jupyterlab/apputils-extension/notification.jupyterlab-settings": '{"fetchNews": "false"}',
}


@contextmanager
def served(root, home):
    """The address of a JupyterLab that serves `root` to this machine alone, and its token."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    write(home / "settings", SETTINGS)
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MPLBACKEND")}
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        environment[name] = str(home / name)
    environment["JUPYTERLAB_SETTINGS_DIR"] = str(home / "settings")
    environment["JUPYTERLAB_WORKSPACES_DIR"] = str(home / "workspaces")
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--port-retries=0",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with (home / "log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=root, env=environment, stdout=log, stderr=log)
    try:
        while not list((home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")):
            assert server.poll() is None, (home / "log").read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}", token
    finally:
        server.terminate()
        server.wait(60)


class Notebook:
    """A notebook in the browser. Its cells are known by the text that they were handed out with."""

    def __init__(self, page, made, pictures):
        self.page = page
        self.sources = [cell.source for cell in made.cells]
        self.pictures = pictures

    def cell(self, text):
        index = next(index for index, source in enumerate(self.sources) if text in source and self._is_code(index))
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index)

    def _is_code(self, index):
        return "jp-CodeCell" in self.page.locator(".jp-Notebook .jp-Cell").nth(index).get_attribute("class")

    def start(self, text, code=None):
        cell = self.cell(text)
        cell.scroll_into_view_if_needed()
        editor = cell.locator(".cm-content")
        if editor.is_visible():
            editor.click()
        else:  # It is collapsed, and a click on its text would open it.
            cell.click(position={"x": 40, "y": 10})
        if code is not None:
            self.page.keyboard.press("Control+a")
            self.page.keyboard.insert_text(code)
        prompt = cell.locator(".jp-InputPrompt")
        before = prompt.inner_text()
        self.page.keyboard.press("Control+Enter")
        expect(prompt).not_to_have_text(before, timeout=PATIENCE)
        return cell

    def output(self, cell):
        expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\[\d+\]"), timeout=PATIENCE)
        return "\n".join(cell.locator(".jp-OutputArea-output").all_inner_texts())

    def run(self, text, code=None):
        return self.output(self.start(text, code))

    def stop_once(self, flag, cell):
        """Press Stop when the student's code has made the file `flag`."""
        end = time.monotonic() + PATIENCE / 1000
        while not flag.exists():
            assert time.monotonic() < end
            self.page.wait_for_timeout(100)
        self.page.locator('[data-command="notebook:interrupt-kernel"]').click()
        printed = self.output(cell)
        flag.unlink()
        return printed

    def restart(self):
        self.page.locator('[data-command="notebook:restart-kernel"]').click()
        self.page.locator(".jp-Dialog .jp-mod-accept").click()
        self.page.wait_for_timeout(1000)
        self.wait_for_the_kernel()
        self.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")

    def wait_for_the_kernel(self):
        idle = "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        self.page.wait_for_function(idle, timeout=PATIENCE)

    def save(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")

    def rename(self, name):
        self.page.evaluate("name => jupyterapp.shell.currentWidget.context.rename(name)", name)

    def photograph(self, name):
        self.page.screenshot(path=self.pictures / f"{name}.png")


@contextmanager
def opened(browser, assignment, dist_of, tmp_path):
    dist = dist_of(assignment.name)
    root = unpack(dist / f"{assignment.name}-student.zip", tmp_path / "student")
    with served(root, tmp_path / "home") as (address, token), browser.new_context(viewport=DESK) as context:
        page = context.new_page()
        page.goto(f"{address}/lab/tree/{assignment.name}/{assignment.manifest.module}.ipynb?token={token}")
        notebook = Notebook(page, built_notebook(dist, assignment), tmp_path)
        notebook.wait_for_the_kernel()
        assert "Ready" in notebook.run("find_the_kit")
        yield notebook, root / assignment.name


def hanging(flag, indent):
    return f"{indent}open({str(flag)!r}, 'w').close()\n{indent}while True: pass"


def test_a_function(browser, dist_of, tmp_path):
    flag = tmp_path / "hanging"
    check = 'hwkit.check("add_bias")'
    with opened(browser, COURSE.assignment("hw01"), dist_of, tmp_path) as (notebook, folder):
        notebook.run("import numpy")
        notebook.run("def add_bias", "def add_bias(X):\n" + hanging(flag, "    "))
        printed = notebook.stop_once(flag, notebook.start(check))
        notebook.photograph("interrupted")
        assert printed.startswith(
            "Interrupted in add_bias, at line 3 of the cell that holds add_bias:\n    while True: pass"
        )
        assert "hwkit/" not in printed and "points" not in printed

        notebook.save()
        notebook.run("def add_bias", "def add_bias(X):\n    return np.insert(X, 0, 1.0, axis=1)")
        printed = notebook.stop_once(flag, notebook.start("hwkit.submit()"))  # Only the saved notebook hangs.
        assert re.search(r"Interrupted in add_bias, at cell \d+, line 3", printed) and "Upload" not in printed
        assert "passed" in notebook.run(check)

        notebook.restart()
        notebook.run("find_the_kit")
        assert "Run the cell that holds add_bias" in notebook.run(check)
        assert "Run the cell that holds add_bias" in notebook.run("hwkit.experiment()")
        notebook.photograph("restarted")

        handed_out = (folder / "regression.ipynb").read_bytes()
        notebook.rename("mine.ipynb")
        (folder / "regression.ipynb").write_bytes(handed_out)
        notebook.save()
        printed = notebook.run("hwkit.submit()")
        notebook.photograph("submitted")
        assert "1 of 10 questions pass" in printed and printed.strip().endswith("mine.ipynb")


def test_a_class(browser, dist_of, tmp_path):
    flag = tmp_path / "hanging"
    check = 'hwkit.check("Tensor.exp")'
    heading = "@hwkit.continued\nclass Tensor:\n    def exp(self):\n"
    right = "        return Tensor(np.exp(self.data), [(self, lambda dout: dout * np.exp(self.data))])"
    with opened(browser, COURSE.assignment("hw11"), dist_of, tmp_path) as (notebook, folder):
        notebook.run("import numpy")
        notebook.run("def __init__")
        notebook.run("def __matmul__")
        notebook.photograph("method")
        scroller = notebook.cell("def __matmul__").locator(".cm-scroller")
        assert scroller.evaluate("box => box.scrollWidth <= box.clientWidth")

        notebook.run("def exp", heading + hanging(flag, "        "))
        assert "Interrupted in Tensor.exp, at line 5" in notebook.stop_once(flag, notebook.start(check))
        notebook.run("def exp", heading + right)
        notebook.run("def __init__")  # The class's cell again.
        assert "passed" in notebook.run(check)
        notebook.photograph("passed")

        notebook.restart()
        notebook.run("find_the_kit")
        assert "Run the cell that begins it" in notebook.run("def exp")
        notebook.run("import numpy")
        notebook.run("def __init__")
        assert "Run the cell that holds Tensor.exp" in notebook.run(check)
        notebook.run("def exp")
        assert "passed" in notebook.run(check)
        notebook.save()
        assert "1 of 14 questions pass" in notebook.run("hwkit.submit()")
        assert right in "".join(cell.source for cell in nbformat.read(folder / "autodiff.ipynb", 4).cells)


PADDED_AT_THE_END = """def conv2d_forward(x, w, b, stride=1, padding=0):
    x = np.pad(x, [(0, 0), (0, 0), (0, 2 * padding), (0, 2 * padding)])
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], axis=(2, 3))
    windows = windows[:, :, ::stride, ::stride]
    return np.einsum("ncijuv,fcuv->nfij", windows, w) + b[:, None, None]"""


def test_the_figure_of_the_readme(browser, dist_of, tmp_path):
    """To renew docs/figures/feedback.png, run this with `--basetemp FOLDER`, and take feedback.png from there."""
    with opened(browser, COURSE.assignment("hw03"), dist_of, tmp_path) as (notebook, _):
        notebook.page.set_viewport_size({"width": 1480, "height": 1000})
        notebook.run("import numpy")
        notebook.run("def conv2d_forward", PADDED_AT_THE_END)
        cell = notebook.start('hwkit.check("conv2d_forward")')
        printed = notebook.output(cell)
        assert "3.78 of 5.4 public points. It gives the results of a known mistake, which costs 30%" in printed
        assert "The border goes on all four sides." in printed

        notebook.cell("def conv2d_forward").locator(".cm-content").click()  # That takes the toolbar off the cell.
        cell.evaluate("cell => cell.scrollIntoView({block: 'center'})")
        box = cell.bounding_box()
        picture = cell.locator("img").bounding_box()
        box["height"] = picture["y"] + picture["height"] - box["y"]
        notebook.page.screenshot(path=tmp_path / "feedback.png", clip=box)
