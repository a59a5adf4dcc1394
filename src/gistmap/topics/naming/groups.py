"""Name groups of texts that aren't a model's topics, such as unanswered questions."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from gistmap.text.words import analyzer
from gistmap.topics.naming.choosing import Group, Meanings, choose_names
from gistmap.topics.naming.phrases import Profile, TermIndex
from gistmap.topics.naming.wording import count_wording

_BACKGROUND = 2000


def name_groups(
    groups: Sequence[Sequence[str]],
    background: Sequence[str],
    language: str,
    meanings: Meanings | None,
) -> list[str]:
    """Distinct names for groups of clean texts.

    `background` is the whole collection, or a sample of it. `meanings` is None without an encoder.
    """
    if not groups:
        return []
    grouped = set(chain(*groups))
    parts = [*groups, [text for text in _sample(background, _BACKGROUND) if text not in grouped]]
    sizes = np.array(list(map(len, parts)))
    members = np.repeat(np.arange(len(parts)), sizes)
    wording = count_wording(list(chain(*parts)), members, len(parts), analyzer(language))
    vocabulary = TermIndex(wording, sizes, analyzer(language))
    described = {
        number: Group(Profile(vocabulary, np.array([number])), texts, [number])
        for number, texts in enumerate(groups)
    }
    return [name for _, name in sorted(choose_names(described, vocabulary, meanings).items())]


def _sample(texts: Sequence[str], most: int) -> Sequence[str]:
    return texts[:: 1 + len(texts) // most]
