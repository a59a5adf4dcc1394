"""Name groups of texts that aren't a model's topics, such as unanswered questions."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from gistmap.numerics import Floats
from gistmap.text.words import analyzer
from gistmap.topics.naming.describing import first_free, last_resorts
from gistmap.topics.naming.phrases import Namer
from gistmap.topics.naming.wording import count_wording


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
    grouped = set(chain(*groups))
    parts = [*groups, [text for text in background if text not in grouped]]
    sizes = np.array(list(map(len, parts)))
    members = np.repeat(np.arange(len(parts)), sizes)
    wording = count_wording(list(chain(*parts)), members, len(parts), analyzer(language))
    namer, taken = Namer(wording, sizes, analyzer(language)), set[str]()
    names = []
    for number, group in enumerate(groups):
        _, phrases, lists = namer.describe(np.array([number]))
        texts = [name.text for name in phrases]
        if texts and encode is not None and centres is not None:
            merits = encode(texts) @ centres[number] + [0.2 * name.merit for name in phrases]
            texts = [texts[each] for each in np.argsort(-merits, kind="stable")]
        names.append(first_free(chain(texts, lists, last_resorts(list(group))), taken))
    return names
