"""All that a fitted topic model knows.

One rule assigns a topic: a person's move or codes for that very text, or else the scorer picks a
fine cluster; then `Clusters.topic` maps it to a topic. Merging, splitting and recutting change
only that map.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.encoders import Encoder
from gistmap.encoders.encoder import TextVectors
from gistmap.io.store import Arrays
from gistmap.numerics import Bools, Floats, Ints
from gistmap.text.cleaning import Cleaner
from gistmap.topics.coding.lessons import Codes, Lessons
from gistmap.topics.naming.phrases import Wording

# In place of a cluster: the text counts, but no code fits it.
NO_CODE = -2
UNSURE_BELOW = 0.5


class Scores(NamedTuple):
    """What a scorer says of some texts.

    logits: texts × clusters. The largest in a row is the text's cluster.
    fit: from 0 to 1, how much the text resembles that cluster at all. NaN sets the text aside.
    mixed: whether the text may hold a second topic, so that its clauses are worth labelling.
    optimism: how much of the best logit a text owes to having been fitted on.
    probabilities: texts × clusters, from a scorer that learned from codes. Its `fit` is the
        probability of the main code, or of there being none.
    no_code: the logit of there being none.
    """

    logits: Floats
    fit: Floats
    mixed: Bools
    optimism: Floats | float = 0.0
    probabilities: sparse.csr_array | None = None
    no_code: Floats | float = -np.inf

    @property
    def clusters(self) -> Ints:
        return np.where(self.no_code > self.logits.max(axis=1), NO_CODE, self.logits.argmax(axis=1))


class Scorer(Protocol):
    def scores(self, texts: Sequence[str], vectors: Floats | None = None) -> Scores:
        """Score clean texts. A row must not depend on the other rows."""

    def vectors(self, texts: Sequence[str], raw: Floats | None = None) -> Floats:
        """Unit vectors in which similar texts are near, for the map."""

    def text_vectors(self, texts: Sequence[str]) -> TextVectors | None:
        """The encoder's vectors, which `scores` and `vectors` take, if the method has any."""

    def share(self, encoder: Encoder) -> bool:
        """Use a run's encoder if it is the method's own, and say whether it is."""

    def check_language(self, texts: Sequence[str]) -> None:
        """Warn if the encoder can't serve the texts' language."""

    def words(self, clusters: Ints) -> list[str] | None:
        """The method's own words for a topic made of these clusters, if it has any."""

    def pack(self) -> tuple[dict[str, Any], Arrays]: ...


@dataclass(frozen=True)
class Clusters:
    """The fine clusters, with enough of each that edits and updates don't need the texts.

    topic: the id of the topic that each belongs to.
    dropped: its own topic was dropped, so it belongs to the nearest one, and doesn't describe it.
    size: its rows, copies included.
    distinct: the distinct texts behind `wording` and `positions`.
    positions: the mean of those texts' smoothed vectors, from which the tree is built.
    examples: a few texts, the most typical first.
    """

    topic: Ints
    dropped: Bools
    size: Ints
    distinct: Ints
    positions: Floats
    examples: list[list[str]]
    wording: Wording

    @property
    def live(self) -> Ints:
        """Each cluster's topic, or -1 if it was dropped."""
        return np.where(self.dropped, -1, self.topic)

    def of(self, topic: int) -> Ints:
        """The clusters that describe a topic."""
        return np.flatnonzero(self.live == topic)

    def plus(self, fresh: Self) -> Self:
        """Add a summary of further texts, which has these clusters and maybe more after them."""
        added = len(fresh.topic) - len(self.topic)
        examples = zip(self.examples + [[]] * added, fresh.examples, strict=True)
        return replace(
            fresh,
            dropped=np.pad(self.dropped, (0, added)),
            size=np.pad(self.size, (0, added)),
            distinct=np.pad(self.distinct, (0, added)) + fresh.distinct,
            examples=[kept or found for kept, found in examples],
            wording=self.wording.plus(fresh.wording),
        )


@dataclass(frozen=True)
class Topic:
    """`own_name` and `own_theme` mark a person's choices, which nothing but an edit changes.

    The texts of an `excluded` topic count toward no share. `number` is a codebook's own, and
    `former_names` let a review that was made before a rename or a merge find its topic.
    """

    id: int
    name: str = ""
    words: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    theme: str = ""
    own_name: bool = False
    own_theme: bool = False
    description: str = ""
    excluded: bool = False
    number: str = ""
    former_names: list[str] = field(default_factory=list)

    @property
    def aliases(self) -> list[str]:
        return [*self.former_names, *filter(None, [self.number])]


@dataclass(frozen=True)
class State:
    """`topics` is ordered by id, and `moves` maps a clean text's hash to a cluster.

    `kind` names the estimator, and `fitted_with` records its settings. `shared` counts the rows
    that have several topics, by their clusters. A model `is_outdated` if it was taught since its
    sizes and words were counted.
    """

    kind: str
    fitted_with: Mapping[str, Any]
    language: str
    cleaner: Cleaner
    scorer: Scorer
    clusters: Clusters
    topics: tuple[Topic, ...]
    next_id: int = 0
    moves: Mapping[str, int] = field(default_factory=dict)
    lessons: Lessons | None = None
    shared: Mapping[Codes, int] = field(default_factory=dict)
    is_outdated: bool = False

    @property
    def seed(self) -> int:
        return int(self.fitted_with["random_state"]) % 2**32

    @property
    def ids(self) -> Ints:
        return np.array([topic.id for topic in self.topics])

    @property
    def cluster_columns(self) -> Ints:
        """Each cluster's topic, as a position in `topics`."""
        return np.searchsorted(self.ids, self.clusters.topic)

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.cluster_columns, self.clusters.size, len(self.topics)).astype(int)

    @property
    def excluded(self) -> Bools:
        return np.array([topic.excluded for topic in self.topics])

    def by_topic(self, chances: sparse.csr_array) -> sparse.csr_array:
        """Turn the columns from clusters into topics. The chances of merged codes add up."""
        members = np.eye(len(self.topics), dtype=np.float32)[self.cluster_columns]
        return (chances @ sparse.csr_array(members * ~self.clusters.dropped[:, None])).minimum(1)

    def is_moved(self, text: str) -> bool:
        return bool(self.moves) and text_hash(text) in self.moves

    def votes_on(self, text: str) -> Sequence[Codes]:
        """The cluster that a person moved the text to, or the codes that readers gave its rows."""
        if self.is_moved(text):
            return [(self.moves[text_hash(text)],)]
        return self.lessons.votes_on(text) if self.lessons else ()

    def live(self, codes: Codes) -> Codes:
        """The codes whose topics weren't dropped, or else the first."""
        return tuple(each for each in codes if not self.clusters.dropped[each]) or codes[:1]


def best_of_groups(logits: Floats, groups: Ints) -> Floats:
    """Each row's largest logit in each group of columns. No group is empty."""
    order = np.argsort(groups, kind="stable")
    firsts = np.searchsorted(groups[order], np.arange(groups.max() + 1))
    return np.maximum.reduceat(logits[:, order], firsts, axis=1)


def text_hash(text: str) -> str:
    return blake2b(" ".join(text.split()).encode(), digest_size=16).hexdigest()


def margins(scores: Floats) -> Floats:
    """Each row's lead of its best score over the next; 0 with only one."""
    return np.diff(np.sort(scores, axis=1)[:, -2:]).sum(axis=1)


def topic_shares(state: State, sizes: Ints) -> Floats:
    """An excluded topic's texts count toward no share."""
    counted = sizes * ~state.excluded
    return np.asarray(counted / max(1, counted.sum()))


def topic_table(
    state: State, topics_of_rows: Ints | None = None, mentions: Ints | None = None
) -> pl.DataFrame:
    """One row a topic, by id. Sizes are the model's own, or those of the given rows."""
    if topics_of_rows is None:
        sizes, columns_of = state.sizes, state.cluster_columns
        mentions = sizes.copy()
        for (first, *further), rows in state.shared.items():
            others = {columns_of[each] for each in further if not state.clusters.dropped[each]}
            mentions[list(others - {columns_of[first]})] += rows
    else:
        sizes = np.bincount(topics_of_rows[topics_of_rows >= 0], minlength=state.next_id)[state.ids]
    strings = pl.List(pl.String)
    columns = {
        "topic": state.ids.astype(np.int64),
        "name": [topic.name for topic in state.topics],
        "size": sizes.astype(np.int64),
        "share": topic_shares(state, sizes).round(6),
        "words": pl.Series([topic.words for topic in state.topics], dtype=strings),
        "examples": pl.Series([topic.examples for topic in state.topics], dtype=strings),
        "theme": [topic.theme for topic in state.topics],
        "mentions": (sizes if mentions is None else mentions).astype(np.int64),
        "excluded": state.excluded,
        "description": [topic.description for topic in state.topics],
    }
    if any(topic.number for topic in state.topics):
        columns["number"] = [topic.number or None for topic in state.topics]
    return pl.DataFrame(columns)
