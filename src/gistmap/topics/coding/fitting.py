"""Fit a topic model whose topics are the codes that people gave to some of the texts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gistmap.encoders.vectors import TextVectors
from gistmap.errors import InputError
from gistmap.feedback import count_of, stage, warn
from gistmap.numerics import Bools, Floats, Ints, by_blocks, group_means, serial_blas, unit_rows
from gistmap.settings import Settings
from gistmap.text.cleaning import NON_ANSWER, Cleaner, CleanTexts
from gistmap.text.nonanswers import plain_form
from gistmap.topics.coding.cells import number_codes
from gistmap.topics.coding.coder import CodedTexts, learn
from gistmap.topics.coding.lessons import Codes, Lesson, Lessons
from gistmap.topics.coding.scorer import CodeScorer
from gistmap.topics.fit.clustering import cluster_texts, fine_clusters, nest
from gistmap.topics.fit.codebook import Entry, entry_vectors
from gistmap.topics.fit.fitting import Corpus, Wanted, codebook_topics, vector_source
from gistmap.topics.fit.sample import Sample, choose_rows, graph_sample, term_counts
from gistmap.topics.fitted import Fit, own_vectors
from gistmap.topics.naming.describing import describe_topics, summarise_clusters
from gistmap.topics.scorer import NetworkScorer, network_from, usual_closeness
from gistmap.topics.space import Space
from gistmap.topics.state import Clusters, State, Topic
from gistmap.topics.tables import UNSURE_BELOW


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
    codes, new = number_codes(names, [entry.name for entry in wanted.codebook])
    entries = [*wanted.codebook, *(Entry(name, "", []) for name in new)]
    further = (wanted.count or len(entries)) - len(entries)
    if further < 0:
        raise InputError(
            f"{count_of(len(entries) + further, 'topic')} can't hold the {len(entries)} codes. "
            "Leave --topics out, or ask for more."
        )
    cleaner, clean, usable = with_coded_answers(corpus.cleaner, corpus.clean, rows, names)
    coded_rows = [row for row in usable if codes[row]]
    language, seed = corpus.language.code, settings.seed
    chosen = choose_rows(len(clean.texts), seed)
    texts = [clean.texts[each] for each in chosen]
    with serial_blas():
        counts, terms = term_counts(texts, language)
        own = own_vectors(row_vectors, clean)
        source = vector_source(replace(corpus, vectors=own), settings, counts, terms)
        vectors = TextVectors(clean.texts, source.encode) if own is None else own
        space = Space.around(source, vectors[chosen])
        distinct, of_row = np.unique(clean.of_row[coded_rows], return_inverse=True)
        coded = CodedTexts(
            [clean.texts[each] for each in distinct],
            space.centred(vectors[distinct]),
            of_row,
            [codes[row] for row in coded_rows],
        )
        # The caller's own vectors come with no way to encode a name.
        of_names = np.zeros((len(entries), len(space.centre)), np.float32)
        of_names = space.centred(entry_vectors(entries, space)) if own is None else of_names
        with stage("Learning codes"):
            coder, held_out = learn(coded, of_names, np.zeros(len(of_names), bool), None, seed)
        found = space.centred(vectors[chosen])
        scores = by_blocks(lambda part: coder.scores(texts[part], found[part]), len(texts))
        sample = graph_sample(texts, found, counts, source.word_share, settings.threads)
        firsts = np.full(len(clean.texts), -1)
        firsts[distinct[of_row]] = [each[0] for each in coded.codes]
        is_unsure = coder.confidence(scores) < UNSURE_BELOW
        topics = _topics(sample, scores, is_unsure, firsts[chosen], further, seed)
        base, clusters = _clustered(space, sample, topics, of_names, language, seed)
        coder = coder.with_found(int(clusters.topic.max()) + 1 - len(entries))
        own_codes, guesses = in_clusters(base, clusters, coded, held_out)
    learned = dict(zip(coded_rows, zip(own_codes, guesses, strict=True), strict=True))
    lessons = Lessons(
        Lesson(text, ids[row] if ids else str(row + 1), given, is_random=True, held_out=guess)
        for row in usable
        for text, (given, guess) in [(clean.texts[clean.of_row[row]], learned.get(row, ((), ())))]
    )
    del sample
    fitted_with = {
        "n_topics": wanted.count or "auto",
        "language": settings.language,
        "random_state": settings.random_state,
        "keep_non_answers": cleaner.keep_non_answers,
    }
    named = codebook_topics(entries)
    named += map(Topic, range(len(entries), len(coder.names)))
    scorer = CodeScorer.over(base, clusters.topic, coder)
    state = State("TopicModel", fitted_with, language, cleaner, scorer, clusters, tuple(named))
    fit = Fit.of(replace(state, lessons=lessons), clean, ids, vectors).counted()
    return replace(fit, state=describe_topics(fit.state, named))


def with_coded_answers(
    cleaner: Cleaner, clean: CleanTexts, rows: Sequence[str], codes: Sequence[object | None]
) -> tuple[Cleaner, CleanTexts, list[int]]:
    """Take the non-answers that people coded for texts. Also gives the rows to learn from."""
    coded = [row for row, each in enumerate(codes) if each is not None]
    if aside := [rows[row] for row in coded if codes[row] and clean.of_row[row] == NON_ANSWER]:
        cleaner = keeping(cleaner, aside)
        clean = cleaner.clean(rows)
    usable = [row for row in coded if clean.of_row[row] >= 0]
    if not usable:
        raise InputError(
            "No row has both a text and a code. Fill in the codes of some rows, and check that "
            "--coded names their column."
        )
    if len(usable) < len(coded):
        warn(f"Leaving out the codes of {count_of(len(coded) - len(usable), 'row')} with no text.")
    return cleaner, clean, usable


def keeping(cleaner: Cleaner, non_answers: Sequence[str]) -> Cleaner:
    phrases = replace(cleaner, keep_non_answers=True).clean(non_answers).texts
    return replace(cleaner, answers=cleaner.answers | set(map(plain_form, phrases)))


def in_clusters(
    scorer: NetworkScorer, clusters: Clusters, coded: CodedTexts, held_out: list[Codes]
) -> tuple[list[Codes], list[Codes]]:
    """The rows' own and held-out codes, each as the text's best cluster in that topic."""
    members = [clusters.of(topic) for topic in np.unique(clusters.topic)]

    def nearest(part: slice) -> Ints:
        logits = scorer.network.infer(coded.vectors[part])
        return np.stack([each[logits[:, each].argmax(axis=1)] for each in members], axis=1)

    best = by_blocks(nearest, len(coded.texts))
    own, guessed = (
        [
            tuple(best[text, list(codes)].tolist())
            for text, codes in zip(coded.of_row, each, strict=True)
        ]
        for each in (coded.codes, held_out)
    )
    return own, guessed


def _topics(
    sample: Sample, scores: Floats, is_unsure: Bools, firsts: Ints, further: int, seed: int
) -> Ints:
    """Each text's first code, or one of the `further` topics of the texts that fit no code."""
    topics = np.where(firsts >= 0, firsts, scores.argmax(axis=1))
    rest = np.flatnonzero((firsts < 0) & is_unsure)
    made = 0
    if further and len(rest):
        found = cluster_texts(sample.vectors[rest], sample.smoothed[rest], further, seed)
        topics[rest], made = scores.shape[1] + found.topics[found.clusters], found.topics.max() + 1
    if made < further:
        warn(f"Made {count_of(made, 'topic')} beside the codes, not {further}: few texts fit none.")
    return topics


def _clustered(
    space: Space, sample: Sample, topics: Ints, names: Floats, language: str, seed: int
) -> tuple[NetworkScorer, Clusters]:
    """Fine clusters within the topics, for edits and updates. An unused code gets its name's."""
    grouping = nest(sample.smoothed, fine_clusters(sample.smoothed, seed), topics)
    unused = np.setdiff1d(np.arange(len(names)), topics)
    centroids = unit_rows(group_means(sample.vectors, grouping.clusters))
    centroids = np.vstack([centroids, names[unused]])
    positions = group_means(sample.smoothed, grouping.clusters) @ sample.directions.T
    clusters = summarise_clusters(
        sample.texts,
        grouping.clusters,
        np.r_[np.unique(topics)[grouping.topics], unused],
        sample.vectors,
        np.vstack([positions, names[unused]]),
        language,
    )
    usual = usual_closeness(sample.vectors, grouping.clusters)
    return NetworkScorer(space, network_from(centroids), centroids, usual), clusters
