"""The indexes of earlier releases."""

import re

from gistmap.io.store import Saved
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
    return saved._replace(arrays={_renamed(name): each for name, each in saved.arrays.items()})


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = re.sub(old, new, name)
    return name
