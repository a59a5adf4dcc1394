"""Fit the default topic model: a function from texts to a state."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gistmap import numerics
from gistmap.encoders import OWN_ENCODER, Encoder, choose_encoder, is_none
from gistmap.encoders.encoder import TextVectors
from gistmap.feedback import InputError, check_count, count_of, stage, warn
from gistmap.numerics import Floats, Ints
from gistmap.options import Settings
from gistmap.text.cleaning import Cleaner, CleanTexts
from gistmap.text.languages import Language, choose_language
from gistmap.text.masking import Masker
from gistmap.text.words import term_counts
from gistmap.topics.fit.clustering import cluster_texts, split_rare_themes
from gistmap.topics.fit.codebook import Entry, group_by_codebook, read_codebook
from gistmap.topics.fit.sample import Grouping, NearCopies, Sample, choose_rows, find_floods
from gistmap.topics.labelling import Fit
from gistmap.topics.naming.describing import describe_topics, summarise_clusters
from gistmap.topics.scorer import NetworkScorer, Pretrained, Space, WordStatistics, train
from gistmap.topics.state import Clusters, State, Topic
from gistmap.topics.student import Student, StudentScorer, draft_student, with_student

_FEW_TEXTS = 20
_KEPT_OF_A_FLOOD = 30


@dataclass(frozen=True)
class Wanted:
    """The topics that a caller asks for: how many (None leaves it to us), and which."""

    count: int | None
    codebook: list[Entry]

    @classmethod
    def checked(cls, n_topics: int | str, codebook: object) -> "Wanted":
        entries = read_codebook(codebook)
        if isinstance(n_topics, str) and n_topics == "auto":
            return cls(None, entries)
        try:
            count = check_count("n_topics", n_topics)
        except InputError as error:
            raise InputError(f"{error} 'auto' lets gistmap choose.") from None
        if count < len(entries):
            raise InputError(
                f"{count_of(count, 'topic')} can't hold the codebook's {len(entries)}. "
                f"Ask for {len(entries)} or more, or for 'auto'."
            )
        return cls(count, entries)

    def record(self, settings: Settings, cleaner: Cleaner) -> dict[str, object]:
        """The parameters of `TopicModel` that a saved model keeps."""
        kept = {name: getattr(settings, name) for name in ("language", "random_state", "quality")}
        kept["keep_non_answers"] = cleaner.keep_non_answers
        return {"n_topics": self.count or "auto", **kept}


@dataclass(frozen=True)
class Corpus:
    """The texts to fit on, with the cleaner that was learned from them.

    A run that has an encoder already hands it over, with the vectors that it has so far. An array
    holds the caller's own vectors.
    """

    language: Language
    cleaner: Cleaner
    clean: CleanTexts
    encoder: Encoder | None = None
    vectors: TextVectors | Floats | None = None

    @classmethod
    def read(
        cls, rows: list[str], language: str, keep_non_answers: bool, masker: Masker | None
    ) -> "Corpus":
        found = choose_language(language, rows)
        cleaner, clean = Cleaner(bool(keep_non_answers), masker=masker).fit(rows)
        return cls(found, cleaner, clean.check_any())


def fit_topics(corpus: Corpus, wanted: Wanted, settings: Settings) -> Fit:
    with numerics.serial_blas(settings.threads):
        return _fit(corpus, wanted, settings)


def _fit(corpus: Corpus, wanted: Wanted, settings: Settings) -> Fit:
    clean, language, seed = corpus.clean, corpus.language.code, settings.seed
    chosen = choose_rows(len(clean.texts), seed)
    space, vectors, draft, sample, grouping = _grouped(corpus, chosen, wanted, settings)
    scorer, clusters = _trained(space, sample, grouping, len(wanted.codebook), language, seed)
    del sample
    fitted_with = wanted.record(settings, corpus.cleaner)
    topics = tuple(Topic(number) for number in range(clusters.topic.max() + 1))
    state = State("TopicModel", fitted_with, language, corpus.cleaner, scorer, clusters, topics)
    if draft:
        state = replace(state, scorer=StudentScorer.over(scorer, draft))
    elif settings.quality == "fast" and corpus.vectors is None:
        assert isinstance(vectors, TextVectors)
        state = with_student(state, clean.texts, vectors, chosen)
    fit = Fit.of(state, clean, vectors=vectors).counted()
    state = _numbered_by_size(fit.state, wanted.codebook)
    distinct, made = count_of(len(clean.texts), "distinct text"), len(state.topics)
    if wanted.count and made < wanted.count:
        cause = f"{distinct} can't be told apart any further"
        warn(f"Made {count_of(made, 'topic')}, not {wanted.count}: {cause}.")
    elif len(clean.texts) < _FEW_TEXTS:
        warn(f"With only {distinct}, the topics are rough.")
    return replace(fit, state=state)


def _grouped(
    corpus: Corpus, chosen: Ints, wanted: Wanted, settings: Settings
) -> tuple[Space, TextVectors | Floats, Student | None, Sample, Grouping]:
    """Place the chosen texts in a space, and group them. A draft places them by its student."""
    texts, language, seed = corpus.clean.texts, corpus.language.code, settings.seed
    sampled = [texts[each] for each in chosen]
    counts, terms = term_counts(sampled, language)
    floods = np.full(len(chosen), -1) if wanted.codebook else find_floods(sampled, counts, terms)
    members = numerics.group_members(floods, floods.max() + 1)
    kept = np.hstack([chosen[:0], *(it[:: 1 + len(it) // _KEPT_OF_A_FLOOD] for it in members)])
    rows = chosen[floods < 0]
    copies, others = ([texts[each] for each in part] for part in (chosen[kept], rows))
    if copies:
        counts, terms = term_counts(others, language)
    source = vector_source(corpus, settings, counts, terms)
    if copies and isinstance(source, WordStatistics):
        source = source.with_groups(copies, floods[kept], set(terms))
    vectors = TextVectors(texts, source.encode) if corpus.vectors is None else corpus.vectors
    draft, placed = None, vectors
    if settings.quality == "draft" and isinstance(vectors, TextVectors):
        draft, placed = draft_student(source, texts, vectors, chosen, seed) or (draft, placed)
    elif settings.quality == "draft":
        warn("--quality draft has no effect with your own vectors.")
    raw = placed[rows]
    space = Space.around(source, raw)
    sample = Sample.of(others, space.centred(raw), counts, source.word_share, settings.threads)
    if wanted.codebook:
        found = group_by_codebook(wanted.codebook, space, sample, placed[rows], wanted.count, seed)
        return space, vectors, draft, *found
    of_copies = space.centred(placed[chosen[kept]])
    apart = NearCopies(sample, copies, of_copies, floods[kept], (wanted.count or len(texts)) // 2)
    count = wanted.count and wanted.count - apart.own_topics
    grouping = cluster_texts(sample.vectors, sample.smoothed, count, seed)
    if count is None:
        grouping = split_rare_themes(sample, grouping, len(texts) / len(chosen))
    return space, vectors, draft, *apart.added_to(grouping)


def vector_source(
    corpus: Corpus, settings: Settings, counts: sparse.csr_array, terms: list[str]
) -> Pretrained | WordStatistics:
    setting, resources = settings.encoder, settings.resources
    if isinstance(corpus.vectors, np.ndarray) and (is_none(setting) or setting == "auto"):
        return Pretrained(OWN_ENCODER, "auto", resources)
    encoder = corpus.encoder or choose_encoder(setting, corpus.language.multilingual, resources)
    if encoder is None:
        return WordStatistics.fit(counts, terms, corpus.language.code, settings.seed)
    return Pretrained(encoder.identity, setting, resources, encoder)


def _trained(
    space: Space, sample: Sample, grouping: Grouping, own_topics: int, language: str, seed: int
) -> tuple[NetworkScorer, Clusters]:
    """Train the network that takes over from the clustering."""
    vectors = sample.vectors[: len(sample.texts)]
    scorer = NetworkScorer.around(space, sample.vectors, grouping.clusters, len(grouping.topics))
    network = scorer.network
    with stage("Training"):
        train(network, sample, *grouping, seed)
    members = numerics.by_blocks(lambda part: network.infer(vectors[part]).argmax(1), len(vectors))
    # The network may give a cluster no text. Only the codebook's topics may be empty.
    kept = np.union1d(members, np.flatnonzero(grouping.topics < own_topics))
    positions = numerics.group_means(sample.smoothed, grouping.clusters)[kept] @ sample.directions.T
    layout = kept.searchsorted(members), numerics.renumbered(grouping.topics[kept])
    clusters = summarise_clusters(sample.texts, *layout, vectors, positions, language)
    scorer = replace(scorer, network=network.with_outputs(kept), centroids=scorer.centroids[kept])
    return scorer.with_fitted(sample.texts, vectors, grouping.clusters[: len(vectors)]), clusters


def _numbered_by_size(state: State, codebook: list[Entry]) -> State:
    """Number the topics, the codebook's first and then from the largest down, and name them."""
    order = np.argsort(-state.sizes[len(codebook) :], kind="stable") + len(codebook)
    ids = np.argsort(np.r_[np.arange(len(codebook)), order])
    state = replace(state, clusters=replace(state.clusters, topic=ids[state.clusters.topic]))
    topics = (*codebook_topics(codebook), *state.topics[len(codebook) :])
    return describe_topics(replace(state, topics=topics))


def codebook_topics(codebook: list[Entry]) -> list[Topic]:
    return [
        Topic(id, name, [], [], theme, True, bool(theme), description, number=number)
        for id, (name, description, _, theme, number) in enumerate(codebook)
    ]
