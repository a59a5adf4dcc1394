"""Topics that the user defines, by a name and optionally a description and examples."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gistmap.feedback import InputError, listing, warn
from gistmap.io import read_table
from gistmap.numerics import Floats, group_means, softmax, unit_rows
from gistmap.text.inputs import as_texts
from gistmap.topics.fit.clustering import cluster_texts, fine_clusters, nest
from gistmap.topics.fit.sample import Grouping, Sample, smooth
from gistmap.topics.scorer import Space

_ROUNDS = 4
_CLAIM = 0.73
_PRESENT = 0.4
_SHARPNESS = 30
# The columns of a codebook, by the names that people give them.
_NAMES, _NUMBERS = ("name", "label"), ("number", "code number", "code", "id")
_COLUMNS = _NAMES, ("description",), ("examples",), ("theme", "net"), _NUMBERS
_LISTED = re.compile(r"[,&/]| (?:and|or) ")


class Entry(NamedTuple):
    """`theme` is the code's net, and `number` what coders write for it."""

    name: str
    description: str
    examples: list[str]
    theme: str = ""
    number: str = ""


def read_codebook(codebook: Any) -> list[Entry]:
    """Take names, a mapping of names to descriptions, a data frame, a file, or rows as dicts."""
    if codebook is None:
        return []
    if isinstance(codebook, str | Path):
        codebook = _file_rows(codebook)
    if not isinstance(codebook, Iterable):
        raise InputError(
            "codebook must be a list of names, a mapping of names to descriptions, or a table or "
            f"file with a `name` column, not {codebook!r:.60}."
        )
    rows: list[Any] = list(codebook)
    if hasattr(codebook, "columns"):
        columns = {str(name).strip().lower(): list(codebook[name]) for name in codebook.columns}  # type: ignore[index]
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    elif isinstance(codebook, Mapping):
        rows = [{"name": name, "description": value} for name, value in codebook.items()]
    entries = [_entry(row if isinstance(row, Mapping) else {"name": row}) for row in rows]
    for number, entry in enumerate(entries, 1):
        if not entry.name.strip():
            raise InputError(f"Topic {number} of the codebook has no `name`. Give each one a name.")
    names = Counter(entry.name.strip().casefold() for entry in entries)
    for counts in (names, Counter(entry.number for entry in entries if entry.number)):
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise InputError(f"The codebook repeats {listing(repeated)}. Give each topic one row.")
    if not entries:
        raise InputError("The codebook is empty. List your topics' names, or leave it out.")
    return entries


def _file_rows(path: str | Path) -> list[dict[str, str]]:
    known = list(chain(*_COLUMNS))
    table = read_table(path, columns=known)
    names = list(filter(table.has, known))
    if not any(map(table.has, _NAMES)):
        raise InputError(f"The codebook {table.name} needs a column called `name`.")
    rows = zip(*map(table.column, names), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows if any(row)]


def _entry(row: Mapping[str, Any]) -> Entry:
    name, description, examples, theme, number = (
        next((row[key] for key in keys if key in row), None) for keys in _COLUMNS
    )
    name, description, theme, number = as_texts([name, description, theme, number])
    if isinstance(examples, str) or not isinstance(examples, Iterable):
        examples = re.split(r"[;|\n]", as_texts([examples])[0])
    examples = [each.strip() for each in as_texts(examples) if each.strip()]
    # A data frame holds whole numbers as floats once one is missing.
    return Entry(name, description, examples, theme.strip(), number.strip().removesuffix(".0"))


def group_by_codebook(
    codebook: list[Entry], space: Space, sample: Sample, raw: Floats, asked: int | None, seed: int
) -> tuple[Sample, Grouping]:
    """Give the codebook's topics the texts that fit them, and find topics among the rest.

    The codebook's topics come first. One that fits no text is added to the sample as a row of its
    own, so that it has a cluster for later texts to land in. `raw` holds the sample's vectors as
    the encoder gave them.
    """
    anchors = entry_vectors(codebook, space)
    claims = _claims(anchors, space, sample, raw, seed)
    claimed = (claims.max(axis=1) > _CLAIM) | (asked == len(codebook))
    nearest = _closeness(codebook, anchors, space, sample, raw)
    topics = np.where(claimed, nearest.argmax(axis=1), -1)
    rest = np.flatnonzero(topics < 0)
    if len(rest):
        count = None if asked is None else asked - len(codebook)
        found = cluster_texts(sample.vectors[rest], sample.smoothed[rest], count, seed)
        topics[rest] = len(codebook) + found.topics[found.clusters]
    fine = fine_clusters(sample.smoothed, seed, at_least=3 * int(topics.max()))
    unused = np.setdiff1d(np.arange(len(codebook)), topics)
    if len(unused):
        names = listing(codebook[each].name for each in unused)
        warn(f"Few or no texts fit the codebook's {names}. A description or examples would help.")
        sample = sample.with_lone(space.vectors((), anchors[unused]))
        fine = np.r_[fine, fine.max() + 1 + np.arange(len(unused))]
    return sample, nest(sample.smoothed, fine, np.r_[topics, unused])


def entry_vectors(codebook: list[Entry], space: Space) -> Floats:
    """One raw unit vector a topic: the mean of its name, its description and its examples."""
    parts = []
    for number, (name, description, examples, *_) in enumerate(codebook):
        name = name.replace("_", " ")
        texts = [name, *[f"{name}: {description}"] * bool(description), *examples]
        parts += [(number, text) for text in texts]
    vectors = space.source.encode([text for _, text in parts])
    return unit_rows(group_means(vectors, np.array([number for number, _ in parts])))


def _closeness(
    codebook: list[Entry], anchors: Floats, space: Space, sample: Sample, raw: Floats
) -> Floats:
    """Texts × codebook topics, for choosing among the topics.

    Claims won't do for that: they give a topic that few wrote about as many texts as the largest.
    """

    def smoothed(cosines: Floats) -> Floats:
        return (cosines + 2 * smooth(cosines, sample.walk, _ROUNDS)) / 3

    # "Food & drink" is about either.
    parts = (_LISTED.split(entry.name.replace("_", " ")) for entry in codebook)
    names = [list(filter(None, map(str.strip, each))) for each in parts]
    listed = [(number, each) for number, own in enumerate(names) if own[1:] for each in own]
    cosines = raw @ anchors.T
    if listed:
        numbers, texts = map(list, zip(*listed, strict=True))
        of_parts = raw @ space.source.encode(texts).T
        for number in set(numbers):
            cosines[:, number] += of_parts[:, np.equal(numbers, number)].max(axis=1)
            cosines[:, number] /= 2
    # Halfway to the texts that it gets, a name is worded more as the texts are.
    centres = unit_rows(softmax(_SHARPNESS * smoothed(cosines)).T @ sample.vectors)
    reworded = unit_rows(space.vectors((), anchors) + centres)
    return smoothed(cosines + 0.5 * sample.vectors @ reworded.T)


def _claims(anchors: Floats, space: Space, sample: Sample, raw: Floats, seed: int) -> Floats:
    """Texts × codebook topics: how close each text is, as a share of the topic's closest texts.

    Plain cosines can't be cut at one level, since they run from .1 for "sport" to .8 for "card
    arrival". Each is averaged over the text's neighbours, and over the topic that it would have
    had without a codebook, which tells how far the subject reaches.
    """
    vectors, few = sample.vectors, max(3, len(sample.vectors) // 400)
    names = space.vectors((), anchors)
    cosines = vectors @ names.T
    closest = np.argsort(-cosines - smooth(cosines, sample.walk, _ROUNDS), axis=0)[:few]
    # Halfway to its closest texts, a name is worded more as the texts are.
    cosines = vectors @ unit_rows(names + unit_rows(vectors[closest].mean(axis=0))).T
    near = smooth(cosines, sample.walk, _ROUNDS)
    found = cluster_texts(vectors, sample.smoothed, None, seed)
    topics = found.topics[found.clusters]
    wide = group_means(cosines, topics)[topics]
    peaks = np.maximum([np.sort(near, axis=0)[-few:].mean(axis=0), wide.max(axis=0)], 1e-6)
    # Every name has closest texts, even one that nobody wrote about.
    present = (raw @ anchors.T).max(axis=0) >= _PRESENT
    return (near / peaks[0] + 2 * wide / peaks[1]) / 3 * np.where(present, 1, 0.5)
