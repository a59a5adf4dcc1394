"""Time gistmap and its peers as whole processes, on the same input and cores.

Our vector cache starts empty. Compiled kernels and model files are warm on both sides, except in
the row for the very first run. Leave the machine otherwise idle. Nothing is kept between runs,
since a ratio holds only within one.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import matching_speed
from benchmarks.common import (
    SOURCE,
    parser,
    print_table,
    processor,
    read_columns,
    run_gistmap,
    run_peer,
    run_process,
    run_version,
    write_texts,
)
from benchmarks.matching_sets import read_set
from gistmap import Matcher
from gistmap.encoders import Resources, choose_encoder

PASSAGES = 1000


def fresh(folder):
    return Path(tempfile.mkdtemp(dir=folder))


def topics(options, folder):
    warm_up = read_columns(options.data, "banking77")["text"][::40]
    run_peer(options.peers, "bertopic", write_texts(folder / "warm-up.csv", warm_up))
    run_gistmap("topics", folder / "warm-up.csv", "--out", fresh(folder), cache=fresh(folder))
    for name in ("banking77", "tagmynews"):
        source = write_texts(folder / f"{name}.csv", read_columns(options.data, name)["text"])
        # Taking turns shares out the machine's slow spells.
        rounds = [
            _our_runs(source, folder) | {"BERTopic": run_peer(options.peers, "bertopic", source)[0]}
            for _ in range(options.rounds)
        ]
        runs = {what: _middle([each[what] for each in rounds]) for what in rounds[0]}
        peer = runs["BERTopic"]
        if name == "banking77" and not options.no_fastopic:
            runs["FASTopic, 77 topics"] = run_peer(options.peers, "fastopic", source, 77)[0]
        print_table(
            [name, "Seconds", "Times as fast as BERTopic", "Peak MB"],
            [
                [what, f"{r.seconds:.1f}", f"{peer.seconds / r.seconds:.1f}", f"{r.megabytes:,.0f}"]
                for what, r in runs.items()
            ],
        )
        _print_stages(runs["`gistmap topics`"])


def _middle(runs):
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def _our_runs(source, folder):
    def run(*more, cache=None):
        cache = cache or fresh(folder)
        return run_gistmap("topics", source, "--out", fresh(folder), *more, cache=cache)

    kept, kernels = fresh(folder), fresh(folder)
    first = [sys.executable, "-m", "gistmap", "topics", source, "--out", fresh(folder)]
    return {
        "The very first run, which compiles": run_process(
            first, {"GISTMAP_CACHE": str(kept), "NUMBA_CACHE_DIR": str(kernels)}
        ),
        "`gistmap topics`": run(),
        "With `--quality draft`": run("--quality", "draft"),
        "Another count, cache warm": run("--topics", 30, cache=kept),
    }


def versions(options, folder):
    """Beside the version of --against, in turns."""
    sources = [SOURCE, options.against] if options.against else [SOURCE]
    titles, questions = (
        read_columns(options.data, it)["text"] for it in ("tagmynews", "banking77")
    )
    cases = {"20,000 titles, cold": (titles[:20_000], 0), "banking77, warm": (questions, 1)}
    rows = []
    for name, (texts, is_warm) in cases.items():
        file, caches = write_texts(folder / "texts.csv", texts), [fresh(folder) for _ in sources]
        times = [
            [
                run_version(
                    source,
                    "topics",
                    file,
                    "--out",
                    fresh(folder),
                    cache=kept if is_warm else fresh(folder),
                ).seconds
                for source, kept in zip(sources, caches, strict=True)
            ]
            for _ in range(is_warm + options.rounds)
        ]
        medians = list(map(median, zip(*times[is_warm:], strict=True)))
        rows.append([name, *(f"{each:.1f}" for each in medians), medians[-1] / medians[0]])
    print_table(["`topics`, seconds", *map(str, sources), "Times as fast"], rows)


def _print_stages(run):
    stages = json.loads(run.output)
    stages["Imports and the rest"] = run.seconds - sum(stages.values())
    shares = sorted(stages.items(), key=lambda stage: -stage[1])
    print_table(["Stage", "Share"], [[name, f"{s / run.seconds:.0%}"] for name, s in shares])


def encoding(options, folder):
    papers = read_set(options.data, "scisumm2018").documents[:60]
    shelf = Matcher(encoder="none").fit(papers).index_.corpus
    inputs = {
        "banking77's questions": read_columns(options.data, "banking77")["text"],
        "Passages of papers": list(shelf.passages)[:PASSAGES],
    }
    rows = []
    for name, given in inputs.items():
        texts = list(dict.fromkeys(given))
        source = write_texts(folder / "encode.csv", texts)
        rounds = [
            (_encoding_seconds(texts), run_peer(options.peers, "encode", source)[1])
            for _ in range(options.rounds)
        ]
        ours, theirs = map(median, zip(*rounds, strict=True))
        rates = (f"{len(texts) / seconds:,.0f}" for seconds in (ours, theirs))
        rows.append([name, *rates, f"{theirs / ours:.1f}"])
    print_table(["Texts a second", "gistmap", "sentence-transformers", "Ratio"], rows)


def _encoding_seconds(texts):
    encoder = choose_encoder("auto", False, Resources(cache=False))
    encoder.encode(["Loads the model."])
    start = time.perf_counter()
    encoder.encode(texts)
    return time.perf_counter() - start


def starting(options, folder):
    times = [run_process([sys.executable, "-m", "gistmap", "--help"]).seconds for _ in range(5)]
    print(f"`gistmap --help` takes {median(times):.2f} s.\n")


def matching(options, folder):
    matching_speed.report(options.data)


def main():
    parts = {part.__name__: part for part in (starting, versions, topics, encoding, matching)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--rounds", type=int, default=3, help="the median of these counts")
    arguments.add_argument("--against", type=Path, help="the src/ of a version to compare with")
    arguments.add_argument("--no-fastopic", action="store_true", help="it takes minutes")
    options = arguments.parse_args()
    print(f"{processor()}\n")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
