"""How soon the app shows the next text after a key, and the retrained counts after that.

    python -m benchmarks.app DATA [--jobs coding gaps large] [--warm]

Needs Playwright and Chromium. The first run starts with an empty vector cache, as a user's does,
unless --warm is given. Times are taken in the page, from the key's own time stamp.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.common import parser, print_table, processor, run_gistmap

ROWS, CODED = 5_000, 300
PATIENT_KEYS, QUICK_KEYS, QUICK_MILLISECONDS = 6, 25, 300
# Two frames after a key, its result has been painted.
WATCH = """() => {
  window.seen = { shown: [], saved: [], settled: [], blocked: [0] };
  let pressed;
  addEventListener("keydown", ({ timeStamp }) => {
    pressed = timeStamp;
    const painted = () => seen.shown.push(performance.now() - timeStamp);
    requestAnimationFrame(() => requestAnimationFrame(painted));
  });
  const status = document.querySelector("#status");
  new MutationObserver(() => {
    if (status.textContent === "Saved" && pressed) seen.settled.push(performance.now() - pressed);
  }).observe(status, { childList: true });
  const watch = (type, note) =>
    new PerformanceObserver((list) => list.getEntries().forEach(note)).observe({ type });
  watch("longtask", ({ duration }) => seen.blocked.push(duration));
  watch("resource", ({ name, duration }) => name.includes("decide") && seen.saved.push(duration));
}"""


def command(job: str, data: Path, folder: Path) -> list[object]:
    texts = folder / "texts.csv"
    if job == "coding":
        rows = pl.read_csv(data / "feedback" / "nhs-fft.csv").head(ROWS)
        rows.select("text", codes=pl.when(pl.row_index() < CODED).then("label")).write_csv(texts)
        return ["topics", texts, "--column", "text", "--coded", "codes"]
    if job == "gaps":
        rows = pl.read_csv(data / "topics" / "banking77.csv").sample(
            fraction=1, shuffle=True, seed=0
        )
        rows.head(ROWS).select("text").write_csv(texts)
        articles = rows[ROWS:].group_by(id="label").agg(pl.col("text").head(25).str.join("\n"))
        articles.sort("id").filter(pl.row_index() % 4 > 0).write_csv(folder / "articles.csv")
        return ["gaps", texts, folder / "articles.csv"]
    return ["topics", data / "topics" / "tweets-100k.csv"]


def settle(page: Any) -> None:
    page.get_by_text("Saved", exact=True).wait_for()


def measure(job: str, data: Path, is_warm: bool, browser: Any) -> list[object]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache = {} if is_warm else {"GISTMAP_CACHE": str(folder / "cache")}
        arguments = [*command(job, data, folder), "--out", folder / "out"]
        first = run_gistmap(*arguments, cache=None if is_warm else folder / "cache").seconds
        opening = [sys.executable, "-m", "gistmap", "open", str(folder / "out"), "--no-browser"]
        environment = os.environ | cache | {"XDG_DATA_HOME": name}
        with subprocess.Popen(
            opening, stdout=subprocess.PIPE, text=True, env=environment
        ) as server:
            try:
                return [job, f"{first:.1f} s", *use(browser, server, job, first)]
            finally:
                server.terminate()


def use(browser: Any, server: Any, job: str, first: float) -> list[str]:
    with browser.new_page() as page:
        page.set_default_timeout(600_000)
        address, start = server.stdout.readline().strip(), time.perf_counter()
        page.goto(address)
        settle(page)
        opened = time.perf_counter() - start
        page.locator(".filters .primary").click()
        settle(page)
        page.evaluate(WATCH)
        for at in range(PATIENT_KEYS + QUICK_KEYS):
            page.keyboard.press("yn"[at % 2] if job == "gaps" else "Enter")
            settle(page) if at < PATIENT_KEYS else page.wait_for_timeout(QUICK_MILLISECONDS)
        settle(page)
        seen = page.evaluate("seen")
    counts = statistics.median(seen["settled"][:PATIENT_KEYS]) / 1000
    return [
        f"{opened:.1f} s",
        f"{statistics.median(seen['shown']):.0f}, {max(seen['shown']):.0f} ms",
        f"{statistics.median(seen['saved']):.0f} ms",
        f"{counts:.2f} s ({counts / first:.0%})",
        f"{max(seen['blocked']):.0f} ms",
    ]


def main() -> None:
    from playwright.sync_api import sync_playwright

    arguments = parser(__doc__)
    jobs = ["coding", "gaps", "large"]
    arguments.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    arguments.add_argument("--warm", action="store_true", help="use the default vector cache")
    options = arguments.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rows = [measure(job, options.data, options.warm, browser) for job in options.jobs]
    print(processor())
    header = ["Job", "First run", "Results open", "Next text: median, worst", "Saved"]
    print_table([*header, "Counts follow (of the first run)", "Longest task over 50 ms"], rows)


if __name__ == "__main__":
    main()
