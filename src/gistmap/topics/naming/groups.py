"""Name groups of texts that aren't a model's topics, such as unanswered questions."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from gistmap.numerics import Floats, unit_rows
from gistmap.text.words import analyzer
from gistmap.topics.naming.choosing import Group, Meanings, choose_names
from gistmap.topics.naming.phrases import Profile, Vocabulary
from gistmap.topics.naming.wording import count_wording

_BACKGROUND = 2000
_ENCODED_BACKGROUND = 50


def name_groups(
    groups: Sequence[Sequence[str]],
    background: Sequence[str],
    language: str,
    encode: Callable[[Sequence[str]], Floats] | None,
    centres: Floats | None,
) -> list[str]:
    """Distinct names for groups of clean texts.

    `background` is the whole collection, or a sample of it. `encode` gives unit vectors, and
    `centres` holds each group's mean vector from it.
    """
    if not groups:
        return []
    grouped = set(chain(*groups))
    parts = [*groups, [text for text in _sample(background, _BACKGROUND) if text not in grouped]]
    sizes = np.array(list(map(len, parts)))
    members = np.repeat(np.arange(len(parts)), sizes)
    wording = count_wording(list(chain(*parts)), members, len(parts), analyzer(language))
    vocabulary = Vocabulary(wording, sizes, analyzer(language))
    meanings = None
    if encode is not None and centres is not None:
        # Taking off the mean takes off what all texts share, such as the product's name.
        usual = encode(_sample(background or groups[0], _ENCODED_BACKGROUND))
        mean = usual.sum(axis=0) / (len(usual) + 15)
        meanings = Meanings(
            lambda texts: unit_rows(encode(texts) - mean), unit_rows(centres - mean)
        )
    described = {
        number: Group(Profile(vocabulary, np.array([number])), texts, [number])
        for number, texts in enumerate(groups)
    }
    return [name for _, name in sorted(choose_names(described, vocabulary, meanings).items())]


def _sample(texts: Sequence[str], most: int) -> Sequence[str]:
    return texts[:: 1 + len(texts) // most]
