"""The default topic model."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np

from gistmap.embedding import OWN_ENCODER, Resources, choose_encoder, is_none, warn_if_unfit
from gistmap.errors import InputError, check_count
from gistmap.feedback import count_of, stage, warn
from gistmap.files.store import Saved
from gistmap.numerics import (
    Floats,
    by_blocks,
    group_means,
    renumbered,
    serial_blas,
    thread_count,
    unit_rows,
)
from gistmap.results import Table
from gistmap.text.inputs import Texts, as_collection, series_index
from gistmap.text.languages import Language, choose_language, detect_language
from gistmap.topics.base import BaseTopicModel, request_vectors, with_sizes
from gistmap.topics.fit.clustering import find_topics
from gistmap.topics.fit.codebook import Entry, group_by_codebook, read_codebook
from gistmap.topics.fit.rare_themes import with_strangers_apart
from gistmap.topics.fit.sample import Sample, choose_rows, study, term_counts
from gistmap.topics.labelling import label_requests
from gistmap.topics.naming.describing import described, summarise_clusters
from gistmap.topics.requests import Reading
from gistmap.topics.scorer import NetworkScorer, network_from, train, usual_closeness
from gistmap.topics.space import Pretrained, Space, WordStatistics
from gistmap.topics.state import State, Topic

_FEW_TEXTS = 20


class DefaultModel(BaseTopicModel):
    """All of `TopicModel` but scikit-learn's mixins. The settings are described there."""

    changes_: Table
    _kind = "TopicModel"
    _recorded = (*BaseTopicModel._recorded, "keep_non_answers")

    def __init__(
        self,
        n_topics: int | str = "auto",
        *,
        codebook: Any = None,
        encoder: Any = "auto",
        language: str = "auto",
        keep_non_answers: bool = False,
        random_state: int = 0,
        n_jobs: int | None = None,
        cache: bool = True,
        device: str = "cpu",
    ) -> None:
        self.n_topics = n_topics
        self.codebook = codebook
        self.encoder = encoder
        self.language = language
        self.keep_non_answers = keep_non_answers
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache
        self.device = device

    def fit(self, texts: Texts, y: Any = None, *, vectors: Any = None) -> Self:
        """Find the topics. `vectors`, one row a text, replace the encoder's; `y` is ignored."""
        asked, codebook = self._asked_topics()
        seed = check_count("random_state", self.random_state, 0) % 2**32
        threads = thread_count(self.n_jobs)
        rows = as_collection(texts)
        language = choose_language(self.language, rows)
        reading, requests = Reading(language.code, bool(self.keep_non_answers)).fitted(rows)
        given = request_vectors(vectors, requests)
        with serial_blas():
            space, sample = self._study(requests.texts, given, language, seed, threads)
            state = _fit_state(reading, space, sample, asked, codebook, seed)
        del sample
        labels = label_requests(state, requests.texts, given)
        state = _numbered_by_size(with_sizes(state, requests, labels), codebook, labels.others)
        _warn_of_few(len(requests.texts), asked, len(state.topics))
        return self._adopt(state, (requests, labels), series_index(texts))

    def fit_transform(self, texts: Texts, y: Any = None, *, vectors: Any = None) -> Floats:
        rows = as_collection(texts) if series_index(texts) is None else texts
        return self.fit(rows, vectors=vectors).transform(rows, vectors=vectors)

    def _asked_topics(self) -> tuple[int | None, list[Entry]]:
        codebook = read_codebook(self.codebook)
        if isinstance(self.n_topics, str) and self.n_topics == "auto":
            return None, codebook
        try:
            asked = check_count("n_topics", self.n_topics)
        except InputError as error:
            raise InputError(f"{error} 'auto' lets gistmap choose.") from None
        if asked < len(codebook):
            raise InputError(
                f"{count_of(asked, 'topic')} can't hold the codebook's {len(codebook)}. "
                f"Ask for {len(codebook)} or more, or for 'auto'."
            )
        return asked, codebook

    def _study(
        self, texts: list[str], given: Floats | None, language: Language, seed: int, threads: int
    ) -> tuple[Space, Sample]:
        chosen = choose_rows(len(texts), seed)
        texts = [texts[each] for each in chosen]
        counts, terms = term_counts(texts, language.code)
        if is_none(self.encoder) and given is None:
            source: Any = WordStatistics.fit(counts, terms, language.code, seed)
        else:
            source = self._pretrained(language, has_vectors=given is not None)
        raw = source.encode(texts) if given is None else given[chosen]
        space = Space.around(source, raw)
        return space, study(texts, space.centred(raw), counts, source.word_share, threads)

    def _pretrained(self, language: Language, *, has_vectors: bool) -> Pretrained:
        resources = self._resources()
        if has_vectors and (is_none(self.encoder) or self.encoder == "auto"):
            return Pretrained(OWN_ENCODER, "auto", resources)
        encoder = choose_encoder(self.encoder, language.multilingual, resources)
        assert encoder is not None
        return Pretrained(encoder.identity, self.encoder, resources, encoder)

    def _check_language(self, texts: list[str]) -> None:
        source = cast(NetworkScorer, self._state.scorer).space.source
        if isinstance(source, Pretrained) and not source.encoder.multilingual:
            sample = texts[:: 1 + len(texts) // 100]
            warn_if_unfit(source.encoder, detect_language(sample).multilingual)

    def _resources(self) -> Resources:
        return Resources(self.n_jobs, self.cache, self.device)

    def _restore_scorer(self, saved: Saved) -> NetworkScorer:
        data, language = saved.data["scorer"], saved.data["reading"]["language"]
        space = Space.unpack(data, saved.arrays, language, self.encoder, self._resources())
        return NetworkScorer.unpack(data, saved.arrays, space)


def _fit_state(
    reading: Reading,
    space: Space,
    sample: Sample,
    asked: int | None,
    codebook: list[Entry],
    seed: int,
) -> State:
    """Cluster the sample, and train the network that takes over from the clustering."""
    texts = len(sample.texts)
    if codebook:
        sample, grouping = group_by_codebook(codebook, space, sample, asked, seed)
    else:
        grouping = find_topics(sample.vectors, sample.smoothed, asked, seed)
        if asked is None:
            grouping = with_strangers_apart(sample, grouping)
    centroids = unit_rows(group_means(sample.vectors, grouping.clusters))
    network = network_from(centroids)
    with stage("Training"):
        train(network, sample.vectors, grouping.clusters, grouping.topics, sample.walk, seed)
    members = by_blocks(lambda part: network.infer(sample.vectors[:texts][part]).argmax(1), texts)
    # The network may give a cluster no text. Only the codebook's topics may be empty.
    kept = np.union1d(members, np.flatnonzero(grouping.topics < len(codebook)))
    clusters = summarise_clusters(
        sample.texts[:texts],
        kept.searchsorted(members),
        renumbered(grouping.topics[kept]),
        sample.vectors[:texts],
        group_means(sample.smoothed, grouping.clusters)[kept] @ sample.directions.T,
        reading.language,
    )
    usual = usual_closeness(sample.vectors, grouping.clusters)
    scorer = NetworkScorer(space, network.with_outputs(kept), centroids[kept], usual)
    topics = tuple(Topic(number) for number in range(clusters.topic.max() + 1))
    return State(reading, scorer, clusters, topics, 0)


def _numbered_by_size(state: State, codebook: list[Entry], others: dict[int, list[int]]) -> State:
    """Number the topics, the codebook's first and then from the largest down, and name them."""
    order = np.argsort(-state.sizes[len(codebook) :], kind="stable") + len(codebook)
    ids = np.argsort(np.r_[np.arange(len(codebook)), order])
    for row, topics in others.items():
        others[row] = ids[topics].tolist()
    state = replace(state, clusters=replace(state.clusters, topic=ids[state.clusters.topic]))
    named = [Topic(number, entry.name, own_name=True) for number, entry in enumerate(codebook)]
    return described(state, [*named, *state.topics[len(codebook) :]])


def _warn_of_few(texts: int, asked: int | None, made: int) -> None:
    if asked is not None and made < asked:
        warn(
            f"Made {count_of(made, 'topic')}, not {asked}: "
            f"{count_of(texts, 'distinct text')} can't be told apart any further."
        )
    elif texts < _FEW_TEXTS:
        warn(f"With only {count_of(texts, 'distinct text')}, the topics are rough.")
