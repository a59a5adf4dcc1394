"""What the report costs a run, how large it is, and how soon it can be used.

    python -m benchmarks.report DATA [--encoder none]

Needs Playwright and Chromium. Each corpus is run once. A run with an empty vector cache spends
longer encoding, which would flatter the report's share, so run it twice for the stricter figure.
"""

import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.common import parser, print_table, run_gistmap

CORPORA = ("banking77", "tweets-100k")
VISITS = 3
# Two frames, so that what was asked for has been painted.
PAINTED = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def visit(browser: Any, report: Path) -> list[float]:
    """Seconds from opening the file until it is painted, has shown a topic, and has searched."""
    page = browser.new_page()
    start, moments = time.perf_counter(), []

    def note() -> None:
        page.evaluate(PAINTED)
        moments.append(time.perf_counter() - start)

    page.goto(report.as_uri())
    note()
    page.locator("#ranking a").first.click()
    page.locator("#sheet .text-row").first.wait_for()
    note()
    page.keyboard.press("Escape")
    page.get_by_role("searchbox").fill("new")
    page.locator("#texts mark").first.wait_for()
    note()
    page.close()
    return moments


def measure(corpus: Path, encoder: str, browser: Any) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        run = run_gistmap("topics", corpus, "--out", out, "--encoder", encoder)
        stage = json.loads(run.output)["Writing the report"]
        visits = [visit(browser, out / "report.html") for _ in range(VISITS)]
        return [
            corpus.stem,
            f"{run.seconds - stage:.1f} s",
            f"{stage:.2f} s (+{stage / (run.seconds - stage):.0%})",
            f"{(out / 'report.html').stat().st_size / 1e6:.1f} MB",
            *(f"{statistics.median(moments):.2f} s" for moments in zip(*visits, strict=True)),
        ]


def main() -> None:
    from playwright.sync_api import sync_playwright

    arguments = parser(__doc__)
    arguments.add_argument("--encoder", default="auto")
    arguments.add_argument("--corpora", nargs="+", default=CORPORA)
    options = arguments.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rows = [
            measure(options.data / "topics" / f"{name}.csv", options.encoder, browser)
            for name in options.corpora
        ]
    header = ["Corpus", "Run without it", "Report adds", "Size"]
    print_table([*header, "Painted", "Then a topic open", "Then a search done"], rows)


if __name__ == "__main__":
    main()
