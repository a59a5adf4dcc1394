"""The WordNet augmenter: swap words for their synonyms."""

import os
import zipfile
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path

from gistmap.errors import InputError, check_count
from gistmap.papers.tsctm.masking import Masking
from gistmap.text.inputs import Texts, as_texts

_FOLDERS = [
    "/usr/share/wordnet",
    "/usr/local/WordNet-3.0/dict",
    "~/nltk_data/corpora/wordnet",
    "~/nltk_data/corpora/wordnet.zip",
    "~/AppData/Roaming/nltk_data/corpora/wordnet.zip",
]
# WordNet's rules for finding a base form: an ending, and what replaces it.
_ENDINGS = {
    "noun": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}


def wordnet_views(
    texts: Texts, *, folder: str | Path | None = None, random_state: int = 0
) -> list[str]:
    """Each English text, with 30% of its words (10 at most) swapped for WordNet's synonyms.

    A chosen word that has no synonym stays. `folder` holds WordNet 3's `data.noun` and the rest.
    By default it is $WNSEARCHDIR, or else where Debian, WordNet's installer or NLTK put them.
    """
    seed = f"wordnet {check_count('random_state', random_state, 0)}"
    rows, source = as_texts(texts), _locate(folder)
    classes = [_WordClass(source, name) for name in _ENDINGS]

    @cache
    def synonyms(word: str) -> list[str]:
        # Repeats stay, so a synonym in several senses is drawn more often.
        return [found for each in classes for found in each.lemmas(word) if found.lower() != word]

    def view(text: str) -> str:
        masking = Masking(text, seed, determiners=False)
        pools = [synonyms(word.lower()) or [word] for word, _, _ in masking.chosen]
        return masking.filled(map(masking.random.choice, pools))

    return list(map(view, rows))


class _WordClass:
    """The nouns, verbs, adjectives or adverbs."""

    def __init__(self, source: Traversable, name: str) -> None:
        self._source = source
        self._endings = [rule.split(":") for rule in _ENDINGS[name].split()]
        self._senses = self._table(f"index.{name}")
        self._synsets = self._table(f"data.{name}")
        self._irregular = self._table(f"{name}.exc")

    def lemmas(self, word: str) -> list[str]:
        """Every lemma of every sense of the word's base forms."""
        bases = self._irregular.get(word, "").split() or [
            word.removesuffix(ending) + base
            for ending, base in self._endings
            if word.endswith(ending)
        ]
        found = []
        try:
            for base in filter(self._senses.__contains__, dict.fromkeys([word, *bases])):
                entry = self._senses[base].split()
                for offset in entry[-int(entry[1]) :]:
                    _, _, size, *rest = self._synsets[offset].split()
                    found += rest[: 2 * int(size, 16) : 2]
        except (KeyError, IndexError, ValueError):
            raise _unusable(f"WordNet in {self._source} is damaged at {word!r}.") from None
        return [lemma.partition("(")[0].replace("_", " ").replace("-", " ") for lemma in found]

    def _table(self, file: str) -> dict[str, str]:
        """Each line by its first field. The licence's lines start with a space."""
        try:
            lines = (self._source / file).read_text(encoding="latin-1").splitlines()
        except OSError:
            raise _unusable(f"{self._source} has no readable {file}.") from None
        return {key: rest for key, _, rest in (line.partition(" ") for line in lines) if key}


def _locate(folder: str | Path | None) -> Traversable:
    given = folder or os.environ.get("WNSEARCHDIR")
    paths = [Path(each).expanduser() for each in ([given] if given else _FOLDERS)]
    for path in paths:
        if path.is_dir():
            return path
        if zipfile.is_zipfile(path):
            return zipfile.Path(path, "wordnet/")
    raise _unusable(f"WordNet wasn't found{f' at {given}' if given else ''}.")


def _unusable(cause: str) -> InputError:
    return InputError(
        f"{cause} Install it with `apt install wordnet-base`, or with `pip install nltk` and "
        "`python -m nltk.downloader wordnet`. If it is elsewhere, set WNSEARCHDIR to the folder "
        "that holds data.noun."
    )
