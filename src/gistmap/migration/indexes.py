"""The indexes of earlier releases."""

import re

from gistmap.io.store import Saved
from gistmap.io.strings import pack_strings
from gistmap.settings import Settings

_RENAMED = {
    r"^shelf\.": "corpus.",
    r"^meaning\.": "dense.",
    r"^words\.theme_": "lexical.lsa_",
    r"^words\.themes": "lexical.lsa_vectors",
    r"^words\.(\w+)\.capacities": r"lexical.\1.weights",
    r"^words\.": "lexical.",
}


def migrated(saved: Saved, settings: Settings) -> Saved:
    arrays = {_renamed(name): each for name, each in saved.arrays.items()}
    urls = pack_strings("corpus.urls", [""] * (len(arrays["corpus.firsts"]) - 1))
    return saved._replace(arrays=arrays | urls)


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = re.sub(old, new, name)
    return name
