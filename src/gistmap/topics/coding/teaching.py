"""Read the codes that people wrote, and teach a model with them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain
from typing import cast

import numpy as np

from gistmap.encoders.encoder import TextVectors
from gistmap.feedback import InputError, count_of, inform, listing, stage, warn
from gistmap.numerics import Bools, Floats, Ints, by_blocks, serial_blas, unit_rows
from gistmap.options import Settings
from gistmap.text.cleaning import NON_ANSWER, Cleaner, CleanTexts
from gistmap.text.nonanswers import plain_form
from gistmap.text.words import term_counts
from gistmap.topics.coding.coder import CodeScorer, best_clusters
from gistmap.topics.coding.lessons import NOTHINGS, Guess, Lesson, Lessons, as_matrix
from gistmap.topics.fit.clustering import cluster_texts, fine_clusters, nest
from gistmap.topics.fit.codebook import Entry, entry_vectors
from gistmap.topics.fit.fitting import Corpus, Wanted, codebook_topics, vector_source
from gistmap.topics.fit.sample import Sample, choose_rows
from gistmap.topics.labelling import Fit, own_vectors
from gistmap.topics.naming.describing import describe_topics, summarise_clusters
from gistmap.topics.scorer import NetworkScorer, Space, network_from
from gistmap.topics.state import UNSURE_BELOW, Clusters, State, Topic

NO_CODE_NAME = "no code"

_MOST_CODES = 1000
_SEPARATOR = re.compile(r"([|;；\n])")
_COMMA = re.compile(r"([,，、])")
_WHOLE = re.compile(r"^(-?\d+)\.0$")
_NO_CODE = frozenset({NO_CODE_NAME, "no codes", "none", "(none)", "(no code)"})
# What R, pandas, Excel, SPSS and Qualtrics write for an empty cell.
_MISSING = frozenset({"", "na", "n/a", "nan", "<na>", "#n/a", "null", "#null!", ".", "-", "-99"})
_TICKED = frozenset({"1", "x", "yes", "y", "true", "checked", "selected"})
_UNTICKED = frozenset({"0", "no", "n", "false", "unchecked", "not selected"})
_MOST_WITHOUT_CODE = 0.2

Columns = Mapping[str, Sequence[str]]
# Each row's codes by name: None if it is uncoded, and [] if a person said that none fits.
Names = list[list[str] | None]


def code_key(name: str) -> str:
    """Two names with one key are one code: case, spacing and Unicode form don't matter."""
    plain = unicodedata.normalize("NFKC", name).replace("_", " ").replace("’", "'")
    return _WHOLE.sub(r"\1", " ".join(plain.casefold().split()))


def read_coded(columns: Columns, known: Sequence[str], aliases: Mapping[str, str]) -> Names:
    """A column holds names, or else ticks for the code that it is named after.

    Each code is spelt as in `known`, or else as most rows spell it. `aliases` maps other ways to
    write a known code, such as its number in a codebook, to its name.
    """
    spelt = {code_key(alias): name for alias, name in aliases.items()}
    spelt |= {code_key(name): name for name in known}
    rows = (_ticked if _are_ticks(columns, spelt) else _written)(columns, spelt)
    spellings = Counter(name for row in rows for name in row or ())
    new: list[str] = []
    for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
        if code_key(name) not in spelt:
            spelt[code_key(name)] = name
            new.append(name)
    if len(new) > _MOST_CODES:
        raise InputError(
            f"The codes hold {len(new):,} different names, such as {new[-1]!r:.60}, and at most "
            f"{_MOST_CODES:,} can be learned. Check that --coded names the column of codes."
        )
    _announce(new, known, spellings)
    names = {name: spelt[code_key(name)] for name in spellings}
    return [row and list(dict.fromkeys(map(names.__getitem__, row))) for row in rows]


def _are_ticks(columns: Columns, known: Container[str]) -> bool:
    values = {code_key(cell) for cells in columns.values() for cell in set(cells)} - _MISSING
    if len(columns) > 1:
        return values <= _TICKED | _UNTICKED
    # In a lone column, "yes" and "no" may well be the codes.
    return values == {"0", "1"} and "1" not in known


def _ticked(columns: Columns, known: Mapping[str, str]) -> Names:
    # "theme/Price" and "theme/Staff" are "Price" and "Staff", but "Q5_1" says more than "1".
    first, *others = columns
    starts = [first[: mark.end()] for mark in re.finditer(r"[/:_.=-]", first) if others]
    shared = max((s for s in starts if all(c.startswith(s) for c in others)), key=len, default="")
    names = []
    for column in columns:
        short = column.removeprefix(shared).strip()
        is_name = code_key(short) in known or any(map(str.isalpha, short))
        names.append(short if is_name and code_key(column) not in known else column)
    keys = {cell: code_key(cell) for cells in columns.values() for cell in set(cells)}
    rows: Names = []
    for cells in zip(*columns.values(), strict=True):
        ticked = [name for name, cell in zip(names, cells, strict=True) if keys[cell] in _TICKED]
        rows.append(None if all(keys[cell] in _MISSING for cell in cells) else ticked)
    unticked = rows.count([])
    if len(columns) > 1 and None not in rows and unticked > _MOST_WITHOUT_CODE * len(rows):
        inform(
            f"Taking the {count_of(unticked, 'row')} with 0 for every code as uncoded. If some "
            "were read and fit no code, keep their zeros and leave the others blank."
        )
        return [row or None for row in rows]
    return rows


def _written(columns: Columns, known: Mapping[str, str]) -> Names:
    cells = {cell for column in columns.values() for cell in column}
    longest = max((len(_SEPARATOR.split(name)) for name in known), default=1)
    pieces = {cell: _split(cell, _SEPARATOR, known, longest) for cell in cells}
    parts = _at_commas({piece for each in pieces.values() for piece in each}, known)
    # Beside a first code, a 0 fills the columns that a row doesn't need.
    missing = (_MISSING | {"0"} if len(columns) > 1 else _MISSING) - known.keys()
    names = {
        cell: [name for piece in each for name in parts[piece] if code_key(name) not in missing]
        for cell, each in pieces.items()
    }
    words = _NO_CODE - known.keys()
    nothing = {name for each in names.values() for name in each if code_key(name) in words}
    rows = ([*chain(*map(names.__getitem__, row))] for row in zip(*columns.values(), strict=True))
    return [[name for name in row if name not in nothing] if row else None for row in rows]


def _at_commas(pieces: set[str], known: Mapping[str, str]) -> dict[str, list[str]]:
    """A comma separates numbers, and names that also stand alone. Any other is part of a name."""
    alone = {*known, *(code_key(piece) for piece in pieces if not _COMMA.search(piece))}
    parts: dict[str, list[str]] = {}
    partly: dict[str, list[str]] = {}
    # A name with a comma in it must be known before the lists that hold it.
    for piece in sorted(pieces, key=lambda piece: (len(piece), piece)):
        names = _split(piece, _COMMA, alone, longest=9)
        are_codes = [code_key(name) in alone or name.isdecimal() for name in names]
        parts[piece] = names if all(are_codes) else [piece]
        if not any(are_codes):
            alone.add(code_key(piece))
        elif not all(are_codes):
            partly[piece] = names
    # Where commas plainly separate codes, they also set off one that never stands alone.
    return parts | partly if any(len(names) > 1 for names in parts.values()) else parts


def _split(cell: str, separator: re.Pattern[str], known: Container[str], longest: int) -> list[str]:
    """A known name stays whole, even if it holds a separator. `longest` counts its pieces."""
    pieces, names, start = separator.split(cell), [], 0
    while start < len(pieces):
        spans = ("".join(pieces[start : start + size]) for size in range(longest, 1, -2))
        name = next((span for span in spans if code_key(span) in known), pieces[start])
        start += len(separator.split(name)) + 1
        # Spreadsheets and pandas can turn the code 3 into 3.0.
        names.append(_WHOLE.sub(r"\1", " ".join(unicodedata.normalize("NFC", name).split())))
    return list(filter(None, names))


def _announce(new: list[str], known: Sequence[str], counts: Counter[str]) -> None:
    if known and new:
        inform(f"Adding {count_of(len(new), 'new code')}: {listing(new)}.")
    others = {code_key(name): name for name in known}
    for name in new:
        key = code_key(name)
        # A slip of the keys is rare, and "Ward 11" is no slip for "Ward 12".
        is_rare = counts[name] <= max(2, counts.total() // 1000)
        near = get_close_matches(key, others, 1, 0.85) if known or is_rare else []
        if near and re.findall(r"\d+", key) == re.findall(r"\d+", near[0]):
            warn(
                f"{name!r} ({count_of(counts[name], 'row')}) becomes a code of its own. "
                f"If it is a misspelling of {others[near[0]]!r}, correct it and run again."
            )
        others[key] = name


def read_names(topics: Sequence[Topic], columns: Columns) -> Names:
    """Each row's codes by today's names. A former name, or a codebook's number, finds its topic."""
    aliases = {alias: topic.name for topic in topics for alias in topic.aliases}
    return read_coded(columns, [topic.name for topic in topics], aliases)


def topics_by_name(state: State) -> dict[str, int]:
    """Each topic's id by the `code_key` of its name, and of any name that it once had."""
    former = {code_key(alias): topic.id for topic in state.topics for alias in topic.aliases}
    return former | {code_key(topic.name): topic.id for topic in state.topics}


def fit_codes(
    rows: Sequence[str],
    corpus: Corpus,
    names: Sequence[list[str] | None],
    wanted: Wanted,
    settings: Settings,
    ids: Sequence[str] | None = None,
    row_vectors: object = None,
) -> Fit:
    """`corpus` holds the `rows`, and `names` their codes. The codebook's topics come first."""
    if settings.quality == "draft":
        warn("--quality draft has no effect on a model that learns from codes.")
    uses = Counter(name for row in names for name in row or ())
    new = sorted(uses.keys() - {it.name for it in wanted.codebook}, key=lambda it: (-uses[it], it))
    entries = [*wanted.codebook, *(Entry(name, "", []) for name in new)]
    if (further := (wanted.count or len(entries)) - len(entries)) < 0:
        raise InputError(
            f"{count_of(len(entries) + further, 'topic')} can't hold the {len(entries)} codes. "
            "Leave --topics out, or ask for more."
        )
    cleaner, clean, usable = with_coded_answers(corpus.cleaner, corpus.clean, rows, names)
    if not entries:
        raise InputError("The coded rows all say that no code fits. Give some of them a code.")
    numbers, lessons = {entry.name: at for at, entry in enumerate(entries)}, []
    for row in usable:
        text, codes = clean.texts[clean.of_row[row]], tuple(numbers[it] for it in names[row] or ())
        lessons.append(Lesson(text, ids[row] if ids else str(row + 1), codes, is_random=True))
    fitted_with = wanted.record(settings, cleaner)
    language, chosen = corpus.language.code, choose_rows(len(clean.texts), settings.seed)
    texts, own = [clean.texts[each] for each in chosen], own_vectors(row_vectors, clean)
    with serial_blas():
        counts, terms = term_counts(texts, language)
        source = vector_source(replace(corpus, vectors=own), settings, counts, terms)
        vectors = TextVectors(clean.texts, source.encode) if own is None else own
        space = Space.around(source, vectors[chosen])
        sample = space.centred(vectors[chosen])
        coded = space.centred(vectors[np.unique(clean.of_row[usable])])
        # The caller's own vectors come with no way to encode a name.
        of_names = np.zeros((len(entries), len(space.centre)), np.float32)
        of_names = space.centred(entry_vectors(entries, space)) if own is None else of_names
        centres = _centres(lessons, coded, of_names)
        nearest = by_blocks(lambda part: (sample[part] @ centres.T).argmax(axis=1), len(sample))
        fine = fine_clusters(sample, settings.seed, at_least=3 * len(entries))

    def fitted(topics: Ints) -> Fit:
        """The sample's `topics` only shape the fine clusters, which splits and updates need."""
        unused = np.setdiff1d(np.arange(len(entries)), topics)
        with serial_blas():
            members, owners = nest(sample, fine, topics)
        owners = np.r_[np.unique(topics)[owners], unused]
        network = NetworkScorer.around(space, sample, members, members.max() + 1)
        centroids = np.vstack([network.centroids, centres[unused]])
        network = replace(network, network=network_from(centroids), centroids=centroids)
        named = (*codebook_topics(entries), *map(Topic, range(len(entries), owners.max() + 1)))
        clusters = _empty_clusters(owners, centroids, language)
        state = State("TopicModel", fitted_with, language, cleaner, network, clusters, named)
        padded = np.pad(of_names, ((0, len(named) - len(entries)), (0, 0)))
        state = _learned(state, lessons, coded, padded, owners >= len(entries))
        return Fit.of(state, clean, ids, vectors)

    fit = fitted(nearest)
    if further:
        rest, made = np.flatnonzero(fit.labels.confidence[chosen] < UNSURE_BELOW), 0
        if len(rest):
            with serial_blas():
                graph = Sample.of(texts, sample, counts, source.word_share, settings.threads)
                found = cluster_texts(sample[rest], graph.smoothed[rest], further, settings.seed)
            nearest[rest] = len(entries) + found.topics[found.clusters]
            fit, made = fitted(nearest), int(found.topics.max()) + 1
        if made < further:
            warn(f"Made {count_of(made, 'topic')} more, not {further}: few texts fit no code.")
    return described_afresh(fit)


def with_code(state: State, name: str, id: int) -> State:
    """Add a code with one empty cluster, which `taught` then places among its lessons."""
    before = state.clusters
    positions = np.pad(before.positions, ((0, 1), (0, 0)))
    clusters = before.plus(_empty_clusters(np.r_[before.topic, id], positions, state.language))
    topics = sorted([*state.topics, Topic(id, name, theme=name, own_name=True)], key=lambda t: t.id)
    next_id = max(state.next_id, id + 1)
    return replace(state, clusters=clusters, topics=tuple(topics), next_id=next_id)


def keeping(cleaner: Cleaner, non_answers: Sequence[str]) -> Cleaner:
    """A cleaner that takes these for texts. If "Nothing" is one, then so is "None"."""
    forms = set(map(plain_form, replace(cleaner, keep_non_answers=True).clean(non_answers).texts))
    forms |= NOTHINGS if forms & NOTHINGS else set()
    return replace(cleaner, answers=cleaner.answers | forms)


def taught(state: State, lessons: Iterable[Lesson]) -> State:
    """The state with a coder for these lessons alone. Any cluster stands for its topic."""
    scorer, columns, dropped = state.scorer, state.cluster_columns, state.clusters.dropped
    if not isinstance(scorer, NetworkScorer):
        raise InputError("A TSCTM model can't be taught. Fit the default method, with --coded.")
    # A lesson whose codes were all dropped is gone. One that never had any says "no code".
    live = ((it, [columns[c] for c in it.codes if not dropped[c]]) for it in lessons)
    kept = [it._replace(codes=tuple(dict.fromkeys(own))) for it, own in live if own or not it.codes]
    old, network = len(scorer.centroids), scorer.plain()
    # A code that only lessons and a name define is unknown to the network.
    is_known = np.arange(len(columns)) < old
    if isinstance(scorer, CodeScorer):
        is_known[:old] = scorer.trust[scorer.codes] > 0
    vectors = scorer.vectors(sorted({each.text for each in kept}))
    entries = [Entry(topic.name, topic.description, []) for topic in state.topics]
    with serial_blas():
        names = scorer.space.centred(entry_vectors(entries, scorer.space))
        if len(columns) > old:
            centroids = _centres(kept, vectors, names)[columns[old:]] * ~dropped[old:, None]
            # At half strength, the new outputs take no text from the found topics. Lessons do.
            outputs = network_from(centroids / 2, network.network)
            network = network.with_clusters(outputs, centroids, np.arange(len(centroids)))
            positions = np.vstack([state.clusters.positions[:old], centroids])
            state = replace(state, clusters=replace(state.clusters, positions=positions))
    state = replace(state, scorer=network, lessons=None, is_outdated=True)
    return _learned(state, kept, vectors, names, is_known & ~dropped) if kept else state


def described_afresh(fit: Fit) -> Fit:
    """Take an outdated model's sizes, words and examples from the texts that it has labelled."""
    state = fit.state
    if not state.is_outdated or not fit.clean.texts:
        return fit
    chosen = choose_rows(len(fit.clean.texts), state.seed)
    with serial_blas():
        texts, vectors = [fit.clean.texts[each] for each in chosen], fit.unit_vectors(chosen)
        members, old = fit.labels.clusters[chosen], state.clusters
        clusters = summarise_clusters(
            texts, members, old.topic, vectors, old.positions, state.language
        )
        clusters = replace(clusters, dropped=state.clusters.dropped)
        fit = replace(fit, state=replace(state, clusters=clusters, is_outdated=False)).counted()
        return replace(fit, state=describe_topics(fit.state))


def _learned(
    state: State, lessons: list[Lesson], vectors: Floats, names: Floats, is_found: Bools
) -> State:
    """The lessons' codes are positions among the topics. `vectors` are their sorted texts'.

    `is_found` marks the clusters of topics that the network knows without any lesson.
    """
    network = cast(NetworkScorer, state.scorer)
    texts, of_row, marks = _numbered(lessons, len(names))
    unnamed = np.average([not topic.own_name for topic in state.topics], weights=state.sizes + 1)
    columns, dropped = state.cluster_columns, state.clusters.dropped

    def nearest(part: slice) -> Ints:
        logits = network.network.infer(vectors[part])
        return best_clusters(np.where(dropped, -np.inf, logits), columns)

    with serial_blas(), stage("Learning codes"):
        untaught = CodeScorer.untaught(network, state.language, columns, names, is_found)
        scorer, rows, found = untaught.learn(texts, vectors, of_row, marks, unnamed)
        best = by_blocks(nearest, len(texts))
    assert found.probabilities is not None
    bars, mains, cells = scorer.bars, found.clusters.tolist(), found.probabilities.tolil()
    learned = [
        each._replace(codes=tuple(best[text, list(each.codes)].tolist()), held_out=None)
        for each, text in zip(lessons, of_row, strict=True)
    ]
    for row, main, clusters, chances in zip(rows, mains, cells.rows, cells.data, strict=True):
        likely = (each for each, p in zip(clusters, chances, strict=True) if p > bars[each])
        codes = () if main < 0 else tuple(dict.fromkeys([main, *likely]))
        guess = Guess(codes, tuple(clusters), tuple(round(p, 4) for p in chances))
        learned[row] = learned[row]._replace(held_out=guess)
    return replace(state, scorer=scorer, lessons=Lessons(learned), is_outdated=True)


def _numbered(lessons: list[Lesson], count: int) -> tuple[list[str], Ints, Bools]:
    """The sorted texts; each lesson's among them; and its codes, with "no code" last."""
    texts, of_row = np.unique(np.array([e.text for e in lessons], object), return_inverse=True)
    return texts.tolist(), of_row, as_matrix([e.codes or (count,) for e in lessons], count + 1)


def _centres(lessons: list[Lesson], vectors: Floats, names: Floats) -> Floats:
    """For each code, the direction of its name and its lessons together."""
    _, of_row, marks = _numbered(lessons, len(names))
    return unit_rows(names + [vectors[of_row[each]].sum(axis=0) for each in marks.T[:-1]])


def _empty_clusters(topics: Ints, positions: Floats, language: str) -> Clusters:
    return summarise_clusters([], topics[:0], topics, positions[:0], positions, language)


def with_coded_answers(
    cleaner: Cleaner, clean: CleanTexts, rows: Sequence[str], codes: Sequence[object | None]
) -> tuple[Cleaner, CleanTexts, list[int]]:
    """Take the non-answers that people coded for texts. Also gives the rows to learn from."""
    coded = [row for row, each in enumerate(codes) if each is not None]
    if aside := [rows[row] for row in coded if codes[row] and clean.of_row[row] == NON_ANSWER]:
        cleaner = keeping(cleaner, aside)
        clean = cleaner.clean(rows)
    if not (usable := [row for row in coded if clean.of_row[row] >= 0]):
        raise InputError(
            "No row has both a text and a code. Fill in the codes of some rows, and check that "
            "--coded names their column."
        )
    if lost := sum(bool(codes[row]) and clean.of_row[row] < 0 for row in coded):
        warn(f"Leaving out the codes of {count_of(int(lost), 'row')} with no text.")
    return cleaner, clean, usable
