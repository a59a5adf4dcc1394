"""Lists of words: our own, in wordlists.toml, and those that libraries bring."""

import gzip
import tomllib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def listed_words(name: str) -> frozenset[str]:
    return frozenset(LISTS[name].split())


def listed_phrases(name: str) -> list[str]:
    return [" ".join(each.split()) for each in LISTS[name].split(",")]


@cache
def stop_words(language: str) -> frozenset[str]:
    if language == "en":
        return listed_words("english_stop_words")
    import stopwordsiso

    return frozenset(stopwordsiso.stopwords(language))


def is_english_word(word: str) -> bool:
    """Whether the word, given in lower case, is in the dictionary, as most names aren't."""
    return word in _english_words()


@cache
def word_forms() -> str:
    """LemmInflect's table of word forms. Importing that package would import spaCy, if present."""
    table = distribution("lemminflect").locate_file("lemminflect/resources/infl_lu.csv.gz")
    return gzip.decompress(Path(str(table)).read_bytes()).decode()


@cache
def _english_words() -> frozenset[str]:
    return stop_words("en").union(word_forms().replace(",", " ").replace("/", " ").split())
