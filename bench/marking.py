"""Times written.html for a large class with pictures: `python -m bench.marking FOLDER`. It needs Chromium on PATH."""

from __future__ import annotations

import base64
import io
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import CDPSession, sync_playwright

STUDENTS = 300
ANSWER = (
    "A step multiplies the distance to the minimum by $1 - \\eta\\lambda$, so the **steep** direction overshoots "
    "and the path zigzags. Once $|1 - \\eta\\lambda| > 1$, each overshoot is larger than the last. I tried {} rates."
)
# The time from a key to the page's new layout, in milliseconds.
PRESS = """key => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    document.body.getBoundingClientRect();
    return performance.now() - start;
}"""


def picture(rng: np.random.Generator) -> str:
    """A picture of its own for each student, of about 60 kB."""
    pixels = rng.integers(0, 255, (120, 160, 3), dtype=np.uint8)
    content = io.BytesIO()
    Image.fromarray(pixels).resize((640, 480), Image.Resampling.NEAREST).save(content, "PNG")
    return f"![plot](data:image/png;base64,{base64.b64encode(content.getvalue()).decode()})"


def make_page(home: Path) -> Path:
    rng = np.random.default_rng(0)
    for number in range(STUDENTS):
        answers = [f"**W{label}.** {ANSWER.format(number)}" for label in range(1, 5)]
        answers[0] += f"\n\n{picture(rng)}"
        folder = home / "class" / f"student{number}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "answers.md").write_text("\n\n".join(answers))
    gradework = Path(sys.executable).with_name("gradework")
    command = [gradework, "grade-class", "hw01", home / "class", "--out", home / "out", "--seed", "1", "--jobs", "1"]
    subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL)
    return home / "out" / "written.html"


def processor_time(session: CDPSession) -> float:
    """What the page's own thread has used so far, in milliseconds."""
    metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
    return 1000 * metrics["ThreadTime"]


def main(home: Path) -> None:
    path = make_page(home)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(path.as_uri())
        opening = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        to_open = processor_time(session)
        times = [page.evaluate(PRESS, key) for key in "12n" * STUDENTS]
        for_each_key = (processor_time(session) - to_open) / len(times)
        print(f"{path.stat().st_size / 1e6:.1f} MB, opened in {opening:.0f} ms; {page.inner_text('#progress')}")
    print(f"Processor time: {to_open:.0f} ms to open, and {for_each_key:.1f} ms a key")
    slow = statistics.quantiles(times, n=100)[-1]
    print(f"{len(times)} keys: median {statistics.median(times):.1f} ms, 99th percentile {slow:.1f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
