"""The matcher's speed and memory without an encoder, beside bm25s. One thread, in CPU time."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
import Stemmer
from threadpoolctl import threadpool_limits

import gistmap
from benchmarks.common import print_table, read_columns, run_gistmap, write_texts
from benchmarks.matching_sets import read_set
from gistmap.text.words import analyzer

ARTICLES = Path(__file__).parent.parent / "examples" / "articles"
REPEATS = 3
TOP = 10


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The best of a few runs, so that compiling and importing don't count."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


class Bm25:
    def __init__(self, documents: list[str]) -> None:
        self._stemmer, self._model = Stemmer.Stemmer("english"), bm25s.BM25()
        self._model.index(self._tokens(documents), show_progress=False)

    def match(self, texts: list[str], top: int, evidence: bool = False) -> Any:
        return self._model.retrieve(self._tokens(texts), k=top, show_progress=False)

    def _tokens(self, texts: list[str]) -> Any:
        return bm25s.tokenize(texts, stopwords="en", stemmer=self._stemmer, show_progress=False)


def ours(documents: list[str]) -> gistmap.Matcher:
    # Words are stemmed once a process, which would flatter a repeat.
    analyzer.cache_clear()
    return gistmap.Matcher(encoder="none", n_jobs=1).fit(documents)


def costs(build: Callable[[list[str]], Any], documents: list[str], texts: list[str]) -> list[float]:
    """Milliseconds to index, for a query in a batch, with its evidence, and for a query alone."""
    indexing, model = timed(lambda: build(documents))
    together, _ = timed(lambda: model.match(texts, TOP, evidence=False))
    explained, _ = timed(lambda: model.match(texts, TOP))
    apart, _ = timed(lambda: [model.match([text], TOP, evidence=False) for text in texts[:100]])
    each = together / len(texts), explained / len(texts), apart / len(texts[:100])
    return [1000 * seconds for seconds in (indexing, *each)]


def beside_bm25s(name: str, documents: list[str], texts: list[str]) -> list[list[str]]:
    found = (costs(build, documents, texts) for build in (ours, Bm25))
    steps = ["index", "top 10, in a batch", "the same, with evidence", "top 10, alone"]
    return [
        [
            f"{name}: {step}",
            *(f"{t:,.0f}" if t > 99 else f"{t:.2f}" for t in (a, b)),
            f"{a / b:.1f}",
        ]
        for step, a, b in zip(steps, *found, strict=True)
    ]


def large_shelf(data: Path) -> list[list[str]]:
    tweets = read_columns(data, "tweets-100k")["text"]
    with tempfile.TemporaryDirectory() as folder:
        source, index = write_texts(Path(folder, "tweets.csv"), tweets), Path(folder, "index")
        options = ["--encoder", "none", "--language", "en", "--threads", 1, "--out", index]
        run = run_gistmap("index", source, *options)
        matcher = gistmap.load(index, n_jobs=1)
        texts = read_columns(data, "tagmynews")["text"][::320]
        seconds, matches = timed(lambda: matcher.match(texts, TOP))
        tenths = np.sort(matcher.score(texts))[:, -TOP, None]
        found = np.reshape(matches["score"], (-1, TOP)) >= tenths
        return [
            ["Documents", f"{len(matcher.doc_ids_):,}"],
            ["`gistmap index`, whole process", f"{run.cpu_seconds:.1f} s, {run.megabytes:.0f} MB"],
            ["Top 10, in a batch", f"{1000 * seconds / len(texts):.1f} ms"],
            ["Share of the exhaustive top 10", f"{found.mean():.1%}"],
        ]


def report(data: Path) -> None:
    rows = []
    with threadpool_limits(1):
        for name in ("scisumm2018", "qmsum"):
            corpus = read_set(data, name)
            rows += beside_bm25s(name, corpus.documents, corpus.queries)
        articles = [document.text for document in gistmap.read_documents(ARTICLES)]
        questions = read_columns(data, "banking77")["text"]
        rows.append(beside_bm25s("15 articles, short questions", articles, questions)[1])
        print_table(["Work", "gistmap, ms", "bm25s, ms", "Ratio"], rows)
        print_table(["Tweets as documents", "gistmap"], large_shelf(data))
