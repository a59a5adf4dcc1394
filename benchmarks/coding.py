"""Coding a survey: agreement with people, the review loop, tone, ratings, time and memory."""

import csv
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np

import gistmap
from benchmarks.common import Cells, parser, print_table, run_gistmap, run_process
from gistmap.decisions import Decision
from gistmap.encoders import Resources, choose_encoder
from gistmap.loading import topic_estimator
from gistmap.options import Settings
from gistmap.topics.coding.review import review_outlook

_FILES = {
    "nhs-fft": "feedback/nhs-fft.csv",
    "banking77": "topics/banking77.csv",
    "anes-candidates": "feedback/anes-candidates.csv",
    "mams": "feedback/mams.csv",
    "ottensen": "feedback/ottensen.csv",
}
_MAIN = ("nhs-fft", "banking77")
# No setting was chosen on ottensen, which is too small for 3,000 coded rows.
_LARGE = (*_MAIN, "anes-candidates", "mams")
_ROWS = 4000
_POOL = 3000
_ROUNDS = 6
_DRAWS = 20


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, **columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


@cache
def rows_of(data, name):
    rows = read_rows(data / _FILES[name])
    return [row for row in rows if row["label"] not in ("", "Labelling not possible")]


@cache
def survey(data, name):
    """The first rows' texts and codes, and every code's name."""
    codes = [row["label"].replace("_", " ").split("|") for row in rows_of(data, name)]
    texts = [row["text"] for row in rows_of(data, name)]
    return texts[:_ROWS], codes[:_ROWS], sorted({code for each in codes for code in each})


def micro_f1(given, truth):
    right = sum(len(set(ours) & set(theirs)) for ours, theirs in zip(given, truth, strict=True))
    return 2 * right / (sum(map(len, given)) + sum(map(len, truth)))


def codes_given(model, texts):
    names = dict(zip(model.topics_["topic"], model.topics_["name"], strict=True))
    labels = model.label(texts)
    return [
        [] if row.topic is None else [names[each] for each in (row.topic, *row.other_topics)]
        for row in labels
    ]


def start_of_the_last(texts):
    """Where the scored rows start: the last 1,000, or all after the first 300."""
    return max(300, len(texts) - 1000)


def f1_on_the_last(model, texts, codes):
    last = start_of_the_last(texts)
    return micro_f1(codes_given(model, texts[last:]), codes[last:])


def learning(data, name, count):
    """F1 on the last rows; agreement.csv's; and how often `ok` and `unsure` rows are right."""
    texts, codes, names = survey(data, name)
    model, start = gistmap.TopicModel(codebook=names), start_of_the_last(texts)
    count = min(count, start)
    model.fit(texts, codes=codes[:count] + [None] * (len(texts) - count))
    last = list(zip(model.texts_[start:], codes[start:], strict=True))
    right = [
        np.mean([row.topic_name in truth for row, truth in last if row.status == status])
        for status in ("ok", "unsure")
    ]
    return [f1_on_the_last(model, texts, codes), model.agreement_[0].f1, *right]


def draws(data, name, count, repeats):
    """Over random draws of the coded rows: agreement.csv's mean error and its spread, and the
    points by which the three commonest codes' shares are too high, and all codes' are off."""
    texts, codes, names = survey(data, name)
    found = []
    for seed in range(repeats):
        is_coded = np.random.default_rng(seed).permutation(len(texts)) < count
        given = [each if coded else None for each, coded in zip(codes, is_coded, strict=True)]
        model = gistmap.TopicModel(codebook=names).fit(texts, codes=given)
        rest = np.flatnonzero(~is_coded)
        ours, theirs = codes_given(model, [texts[at] for at in rest]), [codes[at] for at in rest]
        shares = [
            np.mean([[n in row for n in names] for row in each], 0) for each in (ours, theirs)
        ]
        excess = 100 * (shares[0] - shares[1])
        error = model.agreement_[0].f1 - micro_f1(ours, theirs)
        found.append([error, excess[np.argsort(-shares[1])[:3]].mean(), abs(excess).sum()])
    errors, commonest, summed = np.transpose(found)
    return [errors.mean(), errors.std(ddof=1), commonest.mean(), summed.mean()]


def svm(data, name, count):
    """TF-IDF with a linear SVM for each code: the best code, and any other on its side."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    texts, codes, _ = survey(data, name)
    start = start_of_the_last(texts)
    count = min(count, start)
    weights = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)
    marks = MultiLabelBinarizer().fit(codes[:count])
    classifier = OneVsRestClassifier(LinearSVC())
    classifier.fit(weights[:count], marks.transform(codes[:count]))
    scores = classifier.decision_function(weights[start:])
    given = [marks.classes_[(row > 0) | (row == row.max())] for row in scores]
    return micro_f1(given, codes[start:])


def names_alone(data, name):
    """How often the first code is one of the person's, in a closed and in an open frame."""
    texts, codes, names = survey(data, name)
    found = (
        gistmap.TopicModel(count, codebook=names).fit(texts).texts_["topic_name"][_POOL:]
        for count in (len(names), "auto")
    )
    return [np.mean(list(map(list.__contains__, codes[_POOL:], each))) for each in found]


def reviewing(data, name, count):
    """From names alone: F1 after six reviews, agreement.csv's then, and F1 after random rows."""
    texts, codes, names = survey(data, name)
    start = result = gistmap.find_topics(texts[:_POOL], codebook=names, n_topics=count)
    for _ in range(_ROUNDS):
        truth = [codes[int(each) - 1] for each in result.review["text_id"]]
        model = gistmap.teach(result.model, result.review["text"], truth, reviewed=True)
        result = gistmap.find_topics(texts[:_POOL], model=model)
    chance = gistmap.teach(start.model, texts[: 50 * _ROUNDS], codes[: 50 * _ROUNDS])
    reviewed, random = (f1_on_the_last(each, texts, codes) for each in (model, chance))
    return [reviewed, model.agreement_[0].f1, random]


def balanced_accuracy(tones, truth):
    """The mean of the two sides' accuracies, where `neutral` earns half."""
    pairs = [(tone, side) for tone, side in zip(tones, truth, strict=True) if tone and side]
    return np.mean(
        [
            np.mean([(tone == side) + (tone == "neutral") / 2 for tone, s in pairs if s == side])
            for side in ("positive", "negative")
        ]
    )


def tone(data, count):
    rows = rows_of(data, "nhs-fft")[:_ROWS]
    ratings = [row["sentiment"] for row in rows]
    score = ratings[:count] + [""] * (len(rows) - count) if count else None
    tones = gistmap.find_topics([row["text"] for row in rows], tone=True, score=score).texts["tone"]
    sides = {"1": "positive", "2": "positive", "4": "negative", "5": "negative"}
    return balanced_accuracy(tones[count:], [sides.get(each) for each in ratings[count:]])


def tone_of_reviews(path):
    rows = read_rows(path)
    tones = gistmap.find_topics([row["text"] for row in rows], tone=True).texts["tone"]
    return balanced_accuracy(tones, [row["label"] for row in rows])


def tone_for_each_code(data):
    """With people's codes, on the texts that both praise and complain."""
    rows = rows_of(data, "mams")
    texts, codes = [row["text"] for row in rows], [row["label"] for row in rows]
    tones, truth = [], []
    for mention in gistmap.find_topics(texts, coded=codes, tone=True).mentions:
        row = rows[int(mention.text_id) - 1]
        sides = dict(zip(row["label"].split("|"), row["sentiment"].split("|"), strict=True))
        if {"positive", "negative"} <= set(sides.values()):
            tones.append(mention.tone)
            truth.append(sides[mention.name])
    return balanced_accuracy(tones, truth)


def tone_by_question(data):
    """Among the answers to "like best" and "like least", the shares with the opposite tone."""
    found = []
    for word, opposite in ("best", "negative"), ("least", "positive"):
        question = f"What do you like {word} about using R?"
        file = gistmap.read_texts(data / "survey/r-community.csv", column=question)
        tones = list(filter(None, gistmap.find_topics(file, tone=True).texts["tone"]))
        found.append(tones.count(opposite) / len(tones))
    return found


def project_reviews(data, name):
    """From 100 coded rows, a project's reviews: after every second one, the coded rows, the
    outlook's F1 and gain for the uncoded rows, and the F1 on the last rows."""
    texts, codes, names = survey(data, name)
    start, found = start_of_the_last(texts), []
    given = codes[:100] + [None] * (start - 100)
    with tempfile.TemporaryDirectory() as folder:
        gistmap.find_topics(texts[:start], codebook=names, coded=given).write(folder, report=False)
        project = gistmap.open_project(folder)
        keys = project.rows.keys.tolist()
        for turn in range(17):
            (findings,) = project.findings()
            if turn % 2 == 0:
                model = topic_estimator(findings.fit.state, Settings())
                outlook = review_outlook(findings.fit)
                found.append([100 + 50 * turn, *outlook[:2], f1_on_the_last(model, texts, codes)])
            rows = findings.review["position"]
            project.record([Decision("codes", keys[row], codes[row]) for row in rows])
    return found


def unsure(data, name, count):
    """The share of `unsure` among fitted texts, and among as many new ones."""
    texts = list(dict.fromkeys(row["text"] for row in rows_of(data, name)))
    model = gistmap.TopicModel().fit(texts[:count])
    tables = model.texts_, model.label(texts[count : 2 * count])
    return [table["status"].count("unsure") / count for table in tables]


def teaching_time(data, name):
    """The CPU time of `teach` on 3,000 rows over that of `topics` on them, the best of three."""
    texts, codes, _ = survey(data, name)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        file = write_rows(folder / "a.csv", text=texts[:_POOL], codes=map("|".join, codes[:_POOL]))
        commands = [
            ("topics", file, "--out", folder / "found"),
            ("teach", folder / "found/model", file, "--out", folder / "taught"),
        ]
        times = np.min([[run_gistmap(*c).cpu_seconds for c in commands] for _ in range(3)], axis=0)
    return times[1] / times[0]


def many_coded(data):
    """Peak megabytes and CPU seconds of a process that runs `code_many`."""
    call = f"from benchmarks.coding import *; code_many(Path({str(data)!r}))"
    run = run_process([sys.executable, "-c", call])
    return [run.megabytes, run.cpu_seconds]


def code_many(data):
    """100,000 distinct coded rows: banking77's first, numbered, with noise added to their vectors.

    Encoding them would take far longer than all the rest, and no more memory.
    """
    texts, codes, _ = survey(data, "banking77")
    encoder, random = choose_encoder("auto", False, Resources()), np.random.default_rng(0)

    def encode(batch):
        vectors = encoder.encode([text.split(" #")[0] for text in batch])
        return vectors + random.standard_normal(vectors.shape, np.float32) / 100

    copies = 100_000 // _ROWS
    numbered = [f"{text} #{number}" for number in range(copies) for text in texts]
    with tempfile.TemporaryDirectory() as folder:
        gistmap.find_topics(numbered, coded=codes * copies, encoder=encode).write(folder)


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--reviews", type=Path, nargs="*", default=[], help="text,label (positive or negative)"
    )
    options = arguments.parse_args()
    data, cells = options.data, Cells("coding", options.minutes)
    warnings.simplefilter("ignore", gistmap.GistmapWarning)

    def get(measure, *settings):
        return cells.get(
            " ".join(map(str, [measure.__name__, *settings])), measure, data, *settings
        )

    print_table(
        ["Set", "Coded", "TF-IDF + SVM", "F1", "agreement.csv", "Right if ok", "Right if unsure"],
        [
            [name, count, get(svm, name, count), *get(learning, name, count)]
            for name in _FILES
            for count in (300, _POOL)[: 1 + (name in _LARGE)]
        ],
    )
    print_table(
        ["Set", "agreement.csv less F1", "Its spread", "Commonest shares", "Summed share error"],
        [[name, *get(draws, name, 300, _DRAWS)] for name in _MAIN],
    )
    print_table(
        ["Set", "Names: closed", "Names: open", "Six reviews", "agreement.csv", "300 at random"],
        [[name, *get(names_alone, name), *get(reviewing, name, "auto")] for name in _MAIN],
    )
    print_table(
        ["Set", "Texts", "Unsure when fitted", "Unsure when new"],
        [[name, count, *get(unsure, name, count)] for name in _MAIN for count in (400, 2000)],
    )
    print_table(
        ["Set", "Coded", "Expected F1", "Expected gain", "F1"],
        [[name, *row] for name in _LARGE for row in get(project_reviews, name)],
    )
    measures = {
        "Tone on nhs-fft, without ratings": get(tone, 0),
        "Tone on nhs-fft, with 300": get(tone, 300),
        **{
            f"Tone on {path.stem}": cells.get(path.stem, tone_of_reviews, path)
            for path in options.reviews
        },
        "Tone for each code on mams' mixed texts": get(tone_for_each_code),
        "Complaints under 'like best'": get(tone_by_question)[0],
        "Praise under 'like least'": get(tone_by_question)[1],
        **{f"Time of teach over topics, {name}": get(teaching_time, name) for name in _MAIN},
        "100,000 coded rows: megabytes": round(get(many_coded)[0]),
    }
    print_table(["Measure", "Result"], measures.items())


if __name__ == "__main__":
    main()
