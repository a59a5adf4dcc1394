"""The help centres, and the shelves and questions that are made from them."""

import csv
import json
import random
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import read_columns
from gistmap import Document, read_documents, read_texts

NAMES = ["doc2dial", "wixqa", "samsung-tv", "vira"]
ENDINGS = {
    "wixqa": "in Wix?",
    "samsung-tv": "on my Samsung TV?",
    "vira": "with the COVID-19 vaccine?",
}
# Model-written. The first half may be used in fitting, and the second only in scoring.
_STRAYS = """
bake sourdough bread, change a flat tyre, prune a rose bush, tune a guitar, train a puppy,
remove a red wine stain, boil an egg, replace brake pads, knit a scarf, grow tomatoes,
sharpen a kitchen knife, jump-start a car, brew green tea, fix a leaking tap, learn to juggle,
make pasta sauce, parallel park, plant tulip bulbs, roast a chicken, polish leather shoes,
tie a bow tie, fold a paper crane, whip cream, wax a snowboard, catch a trout,
paint a ceiling, pitch a tent, iron a shirt, solve a Rubik's cube, poach a pear,
cook brown rice, check the engine oil, grill salmon, top up the coolant, make pancakes,
replace a wiper blade, caramelise onions, rotate the tyres, ferment cabbage, bleed the clutch,
knead pizza dough, clean a carburettor, temper chocolate, tow a caravan, season a cast iron pan,
change a spark plug, ice a wedding cake, fit a roof rack, marinate tofu, align the wheels,
peel garlic quickly, fix a noisy exhaust, freeze fresh herbs, reverse a trailer, thicken a gravy,
defrost a windscreen, steam dumplings, replace a timing belt, pickle cucumbers, park on a hill
"""
STRAYS = [each.strip() for each in _STRAYS.split(",")]


class HelpSet(NamedTuple):
    """`answers` has each question's documents. `answered` is 1, 0 or, where unscored, −1."""

    name: str
    questions: list[str]
    corpus: list[Document]
    shelf: list[Document]
    answers: list[set[str]]
    answered: np.ndarray


class Case(NamedTuple):
    questions: list[str]
    shelf: list[Document]
    answered: np.ndarray


@cache
def read_help(data: Path, name: str) -> HelpSet:
    folder = data / "help" / name
    questions = {row["_id"]: row["text"] for row in _lines(folder / "queries.jsonl")}
    corpus, shelf = (
        [Document(row["_id"], row["text"], row["title"]) for row in _lines(folder / file)]
        for file in ("corpus.jsonl", "shelf.jsonl")
    )
    answers: dict[str, set[str]] = {key: set() for key in questions}
    for question, document, _ in _rows(folder / "qrels.tsv"):
        answers[question].add(document)
    labels = dict(_rows(folder / "answered.tsv"))
    answered = np.array([int(labels.get(key, -1)) for key in questions])
    return HelpSet(name, list(questions.values()), corpus, shelf, list(answers.values()), answered)


def removed(each: HelpSet) -> Case:
    """Every fourth article is gone."""
    return Case(each.questions, each.shelf, each.answered)


def few_documents(each: HelpSet, count: int, seed: int) -> Case:
    """Some articles with their questions, and questions that the whole shelf didn't answer."""
    draw = random.Random(seed)
    asked = {one for answers in each.answers for one in answers}
    shelf = draw.sample([one for one in each.shelf if one.id in asked], count)
    ids = {one.id for one in shelf}
    rows = [row for row, answers in enumerate(each.answers) if answers & ids]
    lacking = np.flatnonzero(each.answered == 0).tolist()
    others = draw.sample(lacking, min(len(lacking), max(10, len(rows))))
    labels = np.repeat([1, 0], [len(rows), len(others)])
    return Case([each.questions[row] for row in rows + others], shelf, labels)


def one_manual(each: HelpSet) -> Case:
    """The whole shelf as one long document."""
    text = "\n".join(f"# {one.title}\n{one.text}" for one in each.shelf)
    return Case(each.questions, [Document("manual", text)], each.answered)


def near_copies(each: HelpSet) -> Case:
    """Each article in four versions, as a versioned manual has them."""
    shelf = [
        Document(f"{one.id} v{version}", f"{one.text}\nVersion {version}.", one.title)
        for one in each.shelf
        for version in range(4)
    ]
    return Case(each.questions, shelf, each.answered)


def strays(each: HelpSet, subjects: list[str]) -> Case:
    """Questions on other subjects that name the product, among real ones."""
    ending, real = ENDINGS[each.name], each.questions[:500]
    added = [f"How {verb} I {subject} {ending}" for subject in subjects for verb in ("do", "can")]
    return Case(real + added, each.corpus, np.repeat([-1, 0], [len(real), len(added)]))


def question_lists(data: Path, without_every: int | None = 4) -> Case:
    """banking77: each label's first 25 questions are its document. Every fourth label gets none."""
    columns = read_columns(data, "banking77")
    gone = set(sorted(set(columns["label"]))[::without_every] if without_every else ())
    lists: dict[str, list[str]] = {}
    questions, answered = [], []
    for text, label in zip(columns["text"], columns["label"], strict=True):
        if label not in gone and len(lists.setdefault(label, [])) < 25:
            lists[label].append(text)
        else:
            questions.append(text)
            answered.append(label not in gone)
    shelf = [Document(str(at), "\n".join(lines)) for at, lines in enumerate(lists.values())]
    return Case(questions, shelf, np.array(answered, int))


def example_tickets() -> Case:
    """The model-written demo. Its texts describe symptoms, where the real sets ask questions."""
    examples = Path(__file__).parent.parent / "examples"
    tickets, shelf = read_texts(examples / "messages.csv"), read_documents(examples / "articles")
    covered = {article.id.removesuffix(".md") for article in shelf}
    return Case(tickets.texts, shelf, np.isin(tickets.column("theme"), list(covered)).astype(int))


def _lines(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(map(json.loads, file))


def _rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t"))[1:]
