"""All that a fitted topic model knows.

One rule assigns a topic: a person's move, found by the text's hash, or else the scorer picks a
fine cluster; then `Clusters.topic` maps it to a topic. Merging, splitting and recutting change
only that map.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol

import numpy as np

from gistmap.embedding import Encoder
from gistmap.embedding.vectors import TextVectors
from gistmap.files.store import Arrays
from gistmap.numerics import Bools, Floats, Ints
from gistmap.text.cleaning import Cleaner
from gistmap.topics.naming.wording import Wording


class Scores(NamedTuple):
    """What a scorer says of some texts.

    logits: texts × clusters. The largest in a row is the text's cluster.
    fit: from 0 to 1, how much the text resembles that cluster at all. NaN sets the text aside.
    mixed: whether the text may hold a second topic, so that its clauses are worth labelling.
    """

    logits: Floats
    fit: Floats
    mixed: Bools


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

    def of(self, topic: int) -> Ints:
        """The clusters that describe a topic."""
        return np.flatnonzero((self.topic == topic) & ~self.dropped)


@dataclass(frozen=True)
class Topic:
    """`own_name` and `own_theme` mark a person's choices, which nothing but an edit changes."""

    id: int
    name: str = ""
    words: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    theme: str = ""
    own_name: bool = False
    own_theme: bool = False
    description: str = ""


@dataclass(frozen=True)
class State:
    """`topics` is ordered by id, and `moves` maps a clean text's hash to a cluster.

    `kind` names the estimator, and `fitted_with` records its settings.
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


def text_hash(text: str) -> str:
    return blake2b(" ".join(text.split()).encode(), digest_size=16).hexdigest()
