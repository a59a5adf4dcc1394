"""The estimator."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, cast, get_args

import numpy as np
from scipy import sparse

from gistmap.estimators import TopicEstimator
from gistmap.feedback import InputError, check_choice, check_count, count_of, inform, warn
from gistmap.numerics import Floats, Ints, group_means, serial_blas, thread_count, unit_rows
from gistmap.papers.tsctm import training
from gistmap.papers.tsctm.augmenters import contextual_views, wordnet_views
from gistmap.papers.tsctm.scorer import CountScorer, Vocabulary
from gistmap.papers.tsctm.training import Autoencoder, Pairs
from gistmap.text.inputs import Texts, as_collection, as_texts, series_index
from gistmap.text.languages import language_name
from gistmap.text.masking import Masker
from gistmap.topics.fit.fitting import Corpus
from gistmap.topics.labelling import Fit
from gistmap.topics.naming.describing import describe_topics, summarise_clusters
from gistmap.topics.network import Ablation
from gistmap.topics.state import Clusters, State, Topic


@dataclass(eq=False, repr=False)
class TSCTM(TopicEstimator):
    """The Topic-Semantic Contrastive Topic Model, which needs no pretrained model.

    Parameters
    ----------
    n_topics : int
    schedule : "paper" or "fast"
        200 epochs of small batches, or far fewer and larger steps.
    augment : "wordnet", "contextual" or "both", optional
        Train on altered copies of the texts too (Eq. 9 instead of Eq. 7). English only.
    ablation : "traditional", "no-negatives", "no-positives" or "no-contrast", optional
        A row of the paper's Table 3, or the same network without the contrastive loss.
    paper_loss : bool
        Eq. 6 and Eq. 9 as printed: norms without squares, and a sum over the views. The default
        follows the authors' code, which squares and averages.
    language : "auto" or an ISO 639 code
    keep_non_answers : bool
        Treat "n/a" and the like as texts, instead of setting them aside.
    random_state : int
    n_jobs : int, optional
        Threads for the contextual augmenter. They change no result.

    Attributes
    ----------
    topic_word_ : array of shape (n_topics, n_words)
        The decoder's weights β, in the order of `topics_` and `vocabulary_`.
    vocabulary_ : list of str

    Examples
    --------
    >>> model = TSCTM(n_topics=50, schedule="fast").fit(headlines)
    >>> model.topics_["words"], model.labels_, model.transform(headlines)
    """

    n_topics: int = 50
    _: KW_ONLY
    schedule: str = "paper"
    augment: str | None = None
    ablation: Ablation | None = None
    paper_loss: bool = False
    language: str = "auto"
    keep_non_answers: bool = False
    random_state: int = 0
    n_jobs: int | None = None

    def fit(self, texts: Texts, y: Any = None, *, views: Any = None, metadata: Any = None) -> Self:
        """Find the topics. `y` is ignored.

        `views` is an altered copy of each text, or a list of such columns. `metadata` is a value
        for each text, or a list of values; texts that share one become positive pairs.
        """
        asked, seed = self._checked_settings()
        rows = as_collection(texts)
        own_views = _read_views(views, len(rows))
        values = None if metadata is None else training.read_metadata(metadata, len(rows))
        corpus = Corpus.read(rows, self.language, self.keep_non_answers, Masker())
        language, clean = corpus.language.code, corpus.clean
        vocabulary = Vocabulary.learn(clean.texts, clean.copies, language)
        counts = vocabulary.counts(clean.texts)
        kept = np.flatnonzero(np.diff(counts.indptr))
        counts, kept_texts = counts[kept], [clean.texts[each] for each in kept]
        places = np.full(len(clean.texts) + 1, -1)
        places[kept] = np.arange(len(kept))
        text_of_row = places[np.maximum(clean.of_row, -1)]
        if rejected := int(np.count_nonzero((clean.of_row >= 0) & (text_of_row < 0))):
            inform(
                f"Set aside {count_of(rejected, 'text')} as 'empty': TSCTM needs two words in a "
                "text, one of them frequent."
            )
        columns = [
            *(_one_view_each(column, text_of_row, kept_texts) for column in own_views),
            *self._augmented(vocabulary, kept_texts, seed),
        ]
        tags = None if values is None else training.shared_tags(values, text_of_row, len(kept))
        stacked = sparse.vstack(
            [counts, *(_view_counts(vocabulary, each, counts) for each in columns)]
        )
        count, pairs = _possible_topics(asked, counts), Pairs(len(kept), len(columns), tags)
        variant = self.ablation, self.paper_loss
        trained = training.train(
            stacked, count, training.SCHEDULES[self.schedule], seed, pairs, *variant
        )
        with serial_blas():
            scorer = _numbered_by_size(trained, vocabulary, counts, clean.copies[kept])
            clusters = _clusters(scorer, kept_texts, counts, language)
        fitted_with = {name: it for name, it in self.get_params().items() if name != "n_jobs"}
        topics = tuple(map(Topic, clusters.topic.tolist()))
        state = State("TSCTM", fitted_with, language, corpus.cleaner, scorer, clusters, topics)
        fit = Fit.of(state, clean).counted()
        return self._keep(replace(fit, state=describe_topics(fit.state)), series_index(texts))

    @property
    def topic_word_(self) -> Floats:
        state = self.state_
        scorer = cast(CountScorer, state.scorer)
        return np.array([scorer.weights(state.clusters.of(topic.id)) for topic in state.topics])

    @property
    def vocabulary_(self) -> list[str]:
        return list(cast(CountScorer, self.state_.scorer).vocabulary.entries)

    def _checked_settings(self) -> tuple[int, int]:
        check_choice("schedule", self.schedule, list(training.SCHEDULES))
        check_choice("augment", self.augment, [None, "wordnet", "contextual", "both"])
        check_choice("ablation", self.ablation, [None, *get_args(Ablation)])
        check_choice("paper_loss", self.paper_loss, [False, True])
        thread_count(self.n_jobs)
        seed = check_count("random_state", self.random_state, 0)
        return check_count("n_topics", self.n_topics), seed

    def _augmented(self, vocabulary: Vocabulary, texts: list[str], seed: int) -> list[list[str]]:
        if self.augment is None:
            return []
        if vocabulary.language != "en":
            name = language_name(vocabulary.language)
            raise InputError(
                f"The augmenters know only English, and the texts are {name}. "
                "Leave augment out, pass views of your own, or set the language to 'en'."
            )
        cleaned, columns = vocabulary.cleaned(texts), []
        if self.augment != "contextual":
            columns.append(wordnet_views(cleaned, random_state=seed))
        if self.augment != "wordnet":
            columns.append(contextual_views(cleaned, random_state=seed, n_jobs=self.n_jobs))
        return columns


def _read_views(views: Any, rows: int) -> list[list[str]]:
    """One column of views, a list of columns or a table, as a list of columns."""
    if views is None:
        return []
    if hasattr(views, "columns"):
        views = [views[name] for name in views.columns]
    elif isinstance(views, Iterable) and not isinstance(views, str | dict):
        views = list(views)
    parts = views if isinstance(views, list) else []
    several = parts and all(isinstance(it, Iterable) and not isinstance(it, str) for it in parts)
    columns = [as_texts(column, "views") for column in (views if several else [views])]
    for column in columns:
        if len(column) != rows:
            raise InputError(
                f"A column of views has {len(column):,} entries for {count_of(rows, 'text')}. "
                "Give views=column or views=[column, column], with one entry for each text."
            )
    return columns


def _one_view_each(views: Sequence[str], text_of_row: Ints, texts: Sequence[str]) -> list[str]:
    """Copies of a text train as one. Taking their greatest view ignores the order of the rows."""
    chosen = dict(sorted(zip(text_of_row.tolist(), views, strict=True)))
    return [chosen[number] for number in range(len(texts))]


def _view_counts(vocabulary: Vocabulary, views: Sequence[str], originals: sparse.csr_array) -> Any:
    """A view without a known word would pull its text toward all such, so the text stands in."""
    counts = vocabulary.counts(views, any_length=True)
    blank = np.diff(counts.indptr) == 0
    if blank.mean() > 0.5:
        warn(f"{blank.sum():,} of {len(blank):,} views hold no known word; their texts stand in.")
    rows = np.arange(len(blank))
    return sparse.vstack([counts, originals])[np.where(blank, rows + len(blank), rows)]


def _possible_topics(asked: int, counts: sparse.csr_array) -> int:
    bags = set()
    for start, end in zip(counts.indptr, counts.indptr[1:], strict=False):
        bags.add((counts.indices[start:end].tobytes(), counts.data[start:end].tobytes()))
        if len(bags) == asked:
            return asked
    warn(
        f"Made {count_of(len(bags), 'topic')}, not {asked}: "
        "the texts' known words can't tell them apart any further."
    )
    return len(bags)


def _numbered_by_size(
    trained: Autoencoder, vocabulary: Vocabulary, counts: sparse.csr_array, copies: Ints
) -> CountScorer:
    """Reorder the codes from the largest down, so that topic k is output k and row k of β."""
    beta, network = trained.weights["topic_words"], trained.network
    sizes = np.bincount(network.infer(counts).argmax(axis=1), copies, len(beta))
    order = np.argsort(-sizes, kind="stable")
    return CountScorer(vocabulary, network.with_outputs(order), beta[order])


def _clusters(
    scorer: CountScorer, texts: list[str], counts: sparse.csr_array, language: str
) -> Clusters:
    h = scorer.network.infer(counts)
    codes, members, vectors = np.arange(h.shape[1]), h.argmax(axis=1), unit_rows(h)
    positions = group_means(vectors, members, len(codes))
    return summarise_clusters(texts, members, codes, vectors, positions, language)
