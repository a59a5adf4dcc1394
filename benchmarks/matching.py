"""Matching quality on the five sets, beside BM25, TF-IDF and the encoder alone."""

from pathlib import Path

import numpy as np

from benchmarks.common import Cells, parser, print_table
from benchmarks.matching_sets import NAMES, MatchSet, five_set_mean, headline, read_set
from gistmap import Matcher


def bm25(corpus: MatchSet) -> np.ndarray:
    import bm25s
    import Stemmer

    settings = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    model = bm25s.BM25()
    model.index(bm25s.tokenize(corpus.documents, **settings), show_progress=False)
    queries = bm25s.tokenize(corpus.queries, return_ids=False, **settings)
    return np.array([model.get_scores(query or [""]) for query in queries])


def tf_idf(corpus: MatchSet) -> np.ndarray:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(sublinear_tf=True, stop_words="english")
    documents = vectorizer.fit_transform(corpus.documents)
    return (vectorizer.transform(corpus.queries) @ documents.T).toarray()


def minilm(corpus: MatchSet) -> np.ndarray:
    """The mean of each document's three best cosines, on gistmap's passages and vectors."""
    index = Matcher().fit(corpus.documents).index_
    cosines = index.encoder.encode(corpus.queries) @ index.dense.vectors.T
    by_document = np.split(cosines, index.corpus.firsts[1:-1], axis=1)
    return np.column_stack([np.sort(each)[:, -3:].mean(axis=1) for each in by_document])


def gistmap(**settings: str):
    return lambda corpus: Matcher(**settings).fit(corpus.documents).score(corpus.queries)


METHODS = {
    "BM25 (bm25s)": bm25,
    "TF-IDF, sublinear": tf_idf,
    "MiniLM, 3 best passages": minilm,
    "gistmap, `--encoder none`": gistmap(encoder="none"),
    "gistmap": gistmap(),
}


def measure(method: str, data: Path, name: str) -> float:
    corpus = read_set(data, name)
    return float(headline(corpus, METHODS[method](corpus)))


def main() -> None:
    options = parser(__doc__).parse_args()
    cells = Cells("matching", options.minutes)
    rows = []
    for method in METHODS:
        found = {n: cells.get(f"{method} {n}", measure, method, options.data, n) for n in NAMES}
        rows.append([method, *found.values(), five_set_mean(found)])
    print_table(
        ["Method", *(f"{n} (loss)" if n == "reviewers" else n for n in NAMES), "Mean"], rows
    )


if __name__ == "__main__":
    main()
