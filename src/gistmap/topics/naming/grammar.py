"""Find the whole phrases of a tagged English text, and word each as a heading."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from gistmap.text.wordlists import listed_words
from gistmap.topics.naming.tagging import BLAME, PRAISE, QUALITIES, STATES, Tagged


class Kind(IntEnum):
    """What is counted of a cluster's texts. The numbers are saved."""

    WORD = 1
    NOUN_PHRASE = 2  # "exchange rate", "lost card"
    LINKED = 3  # "source of funds", "quick and easy"
    VERB_PHRASE = 4  # "changing my PIN"
    CLAUSE = 5  # "card not working"
    SENTENCE = 6  # "where is my order?"
    TONE = 7  # "praise" or "blame"


class Phrase(NamedTuple):
    """Phrases with one `meaning` are wordings of one another. A part stood in a longer one."""

    kind: Kind
    meaning: tuple[str, ...]
    text: str
    is_part: bool = False

    @property
    def is_preferred(self) -> bool:
        """A heading says "exchange rates" or "placing an order" if a fair share of the texts do."""
        return self.kind in _PREFERRED and bool(re.search(_PREFERRED[self.kind], self.text))


_PREFERRED = {Kind.NOUN_PHRASE: "s$", Kind.CLAUSE: "s not ", Kind.VERB_PHRASE: " an? "}
_NOUNS = "J{0,2}N{1,3}(?!N)"
_NOUN_PHRASE = re.compile("J*N+")
_LINKED_NOUNS = re.compile(f"(?<![JN])(?=({_NOUNS})[PC]D?({_NOUNS})(?![VZ]))")
_LINKED_ADJECTIVES = re.compile("JCJ(?![JN])")
_VERB_PHRASE = re.compile(f"[VZGE]([PT]?)D?({_NOUNS})(?:[PT]D?({_NOUNS}))?")
_INABILITY = re.compile(f"YA?(V)(?:D?({_NOUNS})|(?![^.]))")
_PREDICATE = re.compile("(?<![JN])(J?N{1,3})(?!N)([BHMA]*X?[BHA]*)([VGEJ])(?![DJNO])")
_SENTENCE = re.compile("[^.]+")
_SHORT_SENTENCE = 7
QUESTION_WORDS = listed_words("question_words")
VAGUE = listed_words("vague")
_POINTERS = frozenset(("this", "these", "those", "your", "his", "her", "their", "its"))


def find_phrases(text: Tagged) -> Iterator[Phrase]:
    finders = _noun_phrases, _linked, _verb_phrases, _inabilities, _predicates, _sentences, _tone
    for find in finders:
        yield from find(text)


def _lemmas(text: Tagged, start: int, end: int) -> tuple[str, ...]:
    return tuple([word.lemma for word in text.words[start:end]])


def _spelt(text: Tagged, start: int, end: int) -> str:
    words = text.spellings[start:end]
    for at, word in enumerate(words):
        if word in _POINTERS:
            # Out of its text, "this card" has nothing to point at.
            words[at] = "the"
        elif at and word.istitle() and text.tags[start + at - 1] == "N" and words[at - 1].islower():
            words[at] = word.lower() if not text.words[start + at].tag else word
    return " ".join(words)


def _plural(text: Tagged, start: int, end: int) -> str:
    """A heading says "lost cards", though each text is about one. There is one "first class"."""
    spelt, first, last = _spelt(text, start, end), text.words[start], text.words[end - 1]
    is_one = start > 0 and text.words[start - 1].lemma in ("a", "an", "another")
    is_counted = (is_one or end - start == 1 or first.lemma in STATES) and first.lemma not in PRAISE
    if last.plural and is_counted and text.spellings[end - 1].islower():
        return spelt.removesuffix(text.spellings[end - 1]) + last.plural
    return spelt


def _noun_phrases(text: Tagged) -> Iterator[Phrase]:
    """Each run of adjectives and nouns, and its shorter runs that end in a noun."""
    for match in _NOUN_PHRASE.finditer(text.tags):
        first, last = match.span()
        for end in range(text.tags.index("N", first) + 1, last + 1):
            for start in range(max(first, end - 3), end):
                lemmas = _lemmas(text, start, end)
                if end - start > 1 or not (lemmas[0] in VAGUE or text.words[start].adjective):
                    spelt = (_plural if end == last else _spelt)(text, start, end)
                    yield Phrase(Kind.NOUN_PHRASE, lemmas, spelt, (start, end) != (first, last))


def _linked(text: Tagged) -> Iterator[Phrase]:
    for match in _LINKED_NOUNS.finditer(text.tags):
        (start, link), (second, end) = match.span(1), match.span(2)
        # In "remove channels from a list", the preposition goes with the verb.
        is_object = text.tags[:start].rstrip("D").endswith(("V", "G", "E", "Z"))
        if not is_object or text.words[link].lemma in ("of", "for", "and", "about"):
            meaning = _lemmas(text, start, link + 1) + _lemmas(text, second, end)
            yield Phrase(Kind.LINKED, meaning, _spelt(text, start, end))
    for match in _LINKED_ADJECTIVES.finditer(text.tags):
        yield Phrase(Kind.LINKED, _lemmas(text, *match.span()), _spelt(text, *match.span()))


def _verb_phrases(text: Tagged) -> Iterator[Phrase]:
    """A verb with its object: "changing my PIN", "lost card" or "card not received"."""
    for match in _VERB_PHRASE.finditer(text.tags):
        at, (start, end) = match.start(), match.span(2)
        verb, nouns = text.words[at].verb, _lemmas(text, start, end)
        assert verb is not None
        is_past = text.tags[at] == "E" and not match[1]
        if is_past and text.tags[:at].rstrip("A").endswith("X"):
            participle = "received" if verb.base == "get" else verb.participle
            spelt = f"{_spelt(text, start, end)} not {participle}"
            yield Phrase(Kind.CLAUSE, (*nouns, "not", verb.base), spelt)
        elif is_past and verb.participle in STATES:
            spelt = f"{verb.participle} {_plural(text, start, end)}"
            yield Phrase(Kind.NOUN_PHRASE, (verb.participle, *nouns), spelt)
        elif _is_active(text, at, bool(match[1])):
            meaning = (verb.base, *nouns)
            # Terse texts leave out the article, and "placing orders" needs none.
            spelt = _plural(text, start, end) if end == at + 2 else _spelt(text, at + 1, end)
            yield Phrase(Kind.VERB_PHRASE, meaning, f"{verb.gerund} {spelt}")
            if match[3]:
                spelt = f"{verb.gerund} {_spelt(text, at + 1, match.end())}"
                yield Phrase(Kind.VERB_PHRASE, meaning + _lemmas(text, *match.span(3)), spelt)
    for at, word in enumerate(text.words):
        if word.verb and " " in word.verb.base and text.tags[at] in "VG":
            yield Phrase(Kind.VERB_PHRASE, (word.verb.base,), word.verb.gerund)


def _is_active(text: Tagged, at: int, has_preposition: bool) -> bool:
    """ "was charged a fee" isn't about charging one, nor "appears on screen" about appearing."""
    if text.tags[at] in "EZ" and has_preposition:
        return False
    return text.tags[at] != "E" or not text.tags[:at].rstrip("ASX").endswith(("B", "N", "V", "G"))


def _inabilities(text: Tagged) -> Iterator[Phrase]:
    """What can't be done: "can't log in"."""
    for match in _INABILITY.finditer(text.tags):
        meaning = ("can't", text.words[match.start(1)].lemma, *_lemmas(text, *match.span(2)))
        if match[2] or " " in text.spellings[match.start(1)]:
            yield Phrase(Kind.CLAUSE, meaning, f"can't {_spelt(text, match.start(1), match.end())}")


def _predicates(text: Tagged) -> Iterator[Phrase]:
    """What is said of a noun: "card not working", "declined payment" or "room too cold"."""
    for match in _PREDICATE.finditer(text.tags):
        at = match.start(3)
        nouns, spelt = _lemmas(text, *match.span(1)), _spelt(text, *match.span(1))
        verb, said = text.words[at].verb, text.spellings[at].lower()
        if "X" in match[2]:
            # "doesn't work" is "not working", but "isn't clean" is "not clean".
            helpers = " ".join(_lemmas(text, *match.span(2)))
            is_verb = match[3] == "V" and not re.search(r"\b(is|are|was|were|be)", helpers)
            said = verb.gerund if verb and is_verb else said
            if not verb or verb.base != "get":
                lemma = verb.base if verb else said
                yield Phrase(Kind.CLAUSE, (*nouns, "not", lemma), f"{spelt} not {said}")
        elif said in QUALITIES:
            yield Phrase(Kind.NOUN_PHRASE, (*nouns, QUALITIES[said]), f"{spelt} {QUALITIES[said]}")
        elif text.words[at - 1].lemma == "too":
            yield Phrase(Kind.CLAUSE, (*nouns, "too", said), f"{spelt} too {said}")
        elif said in STATES:
            plural = _plural(text, *match.span(1))
            yield Phrase(Kind.NOUN_PHRASE, (said, *nouns), f"{said} {plural}")
        elif said in PRAISE or said in BLAME:
            yield Phrase(Kind.NOUN_PHRASE, (said, *nouns), f"{said} {spelt}")


def _sentences(text: Tagged) -> Iterator[Phrase]:
    """A short text, or a short question in a longer one, can stand as it is."""
    for match in _SENTENCE.finditer(text.tags):
        start, end = match.span()
        is_fragment = text.words[start].lemma in ("and", "because", "but", "if", "so")
        is_fragment |= bool(_NOUN_PHRASE.fullmatch(match[0]))
        if end - start > _SHORT_SENTENCE or "#" in match[0] or is_fragment:
            continue
        is_question = text.spellings[start] in QUESTION_WORDS and end - start > 2
        is_whole = start == 0 and not text.tags[end:].strip(".")
        if is_whole or (is_question and text.spellings[end : end + 1] == ["?"]):
            spelt = " ".join("I" if each == "i" else each for each in text.spellings[start:end])
            yield Phrase(Kind.SENTENCE, _lemmas(text, start, end), spelt + "?" * is_question)


def _tone(text: Tagged) -> Iterator[Phrase]:
    """Whether the text only praises, or only blames. Negated praise is blame."""
    tones = {
        "blame" if word.lemma in BLAME or "X" in text.tags[max(0, at - 2) : at] else "praise"
        for at, word in enumerate(text.words)
        if word.lemma in PRAISE or word.lemma in BLAME
    }
    if len(tones) == 1:
        yield Phrase(Kind.TONE, tuple(tones), tones.pop())
