"""Tag English words with their parts of speech, by a lexicon and the collection's own usage.

Beside the function words' tags there are N (noun), J (adjective), # (number) and . (punctuation).
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, pairwise
from operator import itemgetter
from typing import NamedTuple

from gistmap.text.wordlists import LISTS, is_english_word, listed_words, stop_words, word_forms
from gistmap.text.words import analyzer

# "e-bike", "A&E", "C#", ".NET" and "Node.js" are one word each. Addresses and masks are no words.
_TOKEN = re.compile(
    r"[A-Za-z]+(?= |$)|(?:https?://|www\.|[\w.+-]{0,64}@|&(?=#?\w{2,8};))\S+|\[[a-z]+\]"
    r"|(?:(?<!\S)\.(?=[A-Z]{2}|net\b))?\w+(?:(?:[-'&]|\.(?=\d|js\b|NET\b|net\b))\w+)*"
    r"(?:\+\+|#(?!\w))?|[^\w ]"
)
_WORD = re.compile(r"\.?\w[-\w'&.+# ]*")
# Amounts and years name no topic, though codes such as 404 and E1042 can.
AMOUNT = re.compile(
    r"(?![1-9](?!00)\d\d$)[-\d.,]+(?:st|nd|rd|th|am|pm|s|m|kg|hr?s?|hours?|mins?|days?)?"
)
_BEFORE_TO = frozenset(("how", "able", "unable", "like", "way", "possible", "where"))


FUNCTION_TAGS = {it: tag for tag, each in LISTS["function_words"].items() for it in each.split()}
PARTICLES = listed_words("particles")
STATES = listed_words("states")
QUALITIES: dict[str, str] = LISTS["qualities"]
PRAISE = listed_words("praise")
BLAME = listed_words("blame")


class Verb(NamedTuple):
    base: str
    participle: str
    gerund: str


class Lexicon(NamedTuple):
    """`nouns` gives each form's singular, and `verbs` each form's tag and its verb.

    `plurals` gives a singular's plurals; one that can be a mass noun is among its own.
    A verb's tag is V for the base form, Z for "-s", G for "-ing", and E for the past forms.
    """

    nouns: dict[str, str]
    plurals: dict[str, list[str]]
    verbs: dict[str, tuple[str, Verb]]
    adjectives: frozenset[str]
    adverbs: frozenset[str]


@cache
def english_lexicon() -> Lexicon:
    rows = defaultdict(list)
    for line in word_forms().splitlines():
        base, word_class, forms = line.split(",", 2)
        if base.islower():
            rows[word_class].append((base, forms))
    nouns = {plural: base for base, forms in rows["noun"] for plural in forms.split("/")}
    verbs: dict[str, tuple[str, Verb]] = {}
    for base, forms in rows["verb"]:
        past, participles, gerunds, present = (each.split("/") for each in forms.split(",")[:4])
        # Of "canceling" and "cancelling", the second is right in more countries.
        usual = partial(max, key=len) if base.endswith("l") else itemgetter(0)
        verb = Verb(base, usual(participles) or usual(past), usual(gerunds))
        for tag, spellings in zip("EEGZ", (past, participles, gerunds, present), strict=True):
            verbs |= dict.fromkeys(spellings, (tag, verb))
        verbs[base] = "V", verb
    adjectives, adverbs = (
        frozenset(",".join(map(",".join, rows[name])).split(",")) for name in ("adj", "adv")
    )
    singulars = (row for row in rows["noun"] if row[1] and nouns.get(row[0], row[0]) == row[0])
    plurals = {base: forms.split("/") for base, forms in singulars}
    nouns |= {base: base for base in plurals}
    return Lexicon(nouns, plurals, verbs, adjectives, adverbs)


class Word(NamedTuple):
    """What a word can be. `tag` is set if the context doesn't matter.

    `lemma` is the same for all of a noun's spellings, and a count noun has a `plural`.
    """

    lemma: str
    tag: str = ""
    noun: bool = False
    adjective: bool = False
    verb_tag: str = ""
    verb: Verb | None = None
    mostly_verb: bool = False
    plural: str = ""


class Tagged(NamedTuple):
    """A text's words as a name would spell them, what each can be, and a tag for each."""

    spellings: list[str]
    words: list[Word]
    tags: str


def tag_texts(texts: Sequence[str], foreign: Container[str] = ()) -> Iterator[Tagged]:
    """`foreign` holds the terms of other languages' stop words."""
    written = _with_particles([_TOKEN.findall(text.replace("’", "'")) for text in texts])
    usage, usual, term = _Usage(written), usual_spellings(written), analyzer("en").term
    word_of = cache(lambda token: Word(token, "-") if term(token) in foreign else usage.word(token))
    for tokens in written:
        words = list(map(word_of, tokens))
        spellings = [usual.get(token.lower(), token.lower()) for token in tokens]
        # Capitals in a row stay, as in "Apple Pay", unless most words have them.
        capitals = [at for at, token in enumerate(tokens) if at and token.istitle()]
        for first, second in pairwise(capitals if 2 * len(capitals) <= len(tokens) else ()):
            if second == first + 1 and tokens[first - 1][-1].isalnum() and tokens[first] != "I":
                spellings[first : second + 1] = tokens[first : second + 1]
        yield Tagged(spellings, words, _tags(words))


def usual_spellings(texts: Iterable[list[str]]) -> dict[str, str]:
    """How each word is mostly capitalised where it starts no sentence, by its lower case."""
    pairs = (pair for tokens in texts for pair in pairwise([".", *tokens]))
    uses = Counter(it for before, it in pairs if it != it.capitalize() or before[-1].isalnum())

    def weight(token: str) -> int:
        # Any word can be shouted, and any name can be typed in lower case.
        is_likelier = token.islower() == all(map(is_english_word, token.lower().split()))
        is_acronym = token.isupper() and len(token) < 5 and uses[token] > 2
        return uses[token] * (6 if is_acronym else 3 if is_likelier else 1)

    return {token.lower(): token for token in sorted(uses, key=weight)}


def _with_particles(texts: list[list[str]]) -> list[list[str]]:
    """Make "top up" or "log in" one word, where the first word is mostly used so."""
    lower = [token.lower() for tokens in texts for token in (*tokens, ".")]
    uses, verbs = Counter(lower), english_lexicon().verbs
    pairs = Counter(pair for pair in pairwise(lower) if pair[1] in PARTICLES and pair[0] in verbs)
    joined = {
        (word, particle)
        for (word, particle), count in pairs.items()
        if word not in FUNCTION_TAGS
        and (particle != "in" or verbs[word][1].base in ("log", "sign", "check", "plug", "opt"))
        and 3 * count > uses[word]
    }
    firsts = {word for word, _ in joined}
    for tokens in texts:
        for at in reversed([at for at, token in enumerate(tokens[:-1]) if token.lower() in firsts]):
            if (tokens[at].lower(), tokens[at + 1].lower()) in joined:
                tokens[at : at + 2] = [" ".join(tokens[at : at + 2])]
    return texts


class _Usage:
    """In which of their word classes a collection uses its words."""

    def __init__(self, texts: list[list[str]]) -> None:
        self._lexicon = english_lexicon()
        # By word and what comes before it: a tag, "a" for the indefinite article, or "" for all.
        self._uses: Counter[tuple[str, str]] = Counter()
        pairs = Counter(pairwise(chain.from_iterable((".", *tokens) for tokens in texts)))
        for (before, token), count in pairs.items():
            word, before = token.lower(), before.lower()
            self._uses[word, ""] += count
            self._uses[word, FUNCTION_TAGS.get(before, "-")] += count
            if before in ("a", "an"):
                self._uses[word, "a"] += count

    def word(self, token: str) -> Word:
        word = token.lower()
        if word in FUNCTION_TAGS and token not in ("US", "IT"):
            return Word(word, FUNCTION_TAGS[word])
        if not _WORD.fullmatch(word):
            return Word(word, ".")
        if AMOUNT.fullmatch(word):
            return Word(word, "#")
        verb_tag, verb = self._lexicon.verbs.get(word, ("", None))
        if verb and verb.base == "get":
            return Word(word, verb_tag, verb=verb)
        if (word in stop_words("en") and word not in FUNCTION_TAGS) or len(word) == 1:
            return Word(word, "-")
        if word in PRAISE or word in BLAME or word in QUALITIES or word.endswith("'s"):
            return Word(word, "L" if word in ("love", "loved", "hate") else "J")
        return self._open_word(word)

    def _open_word(self, word: str) -> Word:
        lexicon = self._lexicon
        first, _, particle = word.partition(" ")
        lemma = re.sub("[- ]", "", lexicon.nouns.get(first, first.removesuffix("s")) + particle)
        verb_tag, verb = lexicon.verbs.get(first, ("", None))
        noun, adjective = first in lexicon.nouns, word in lexicon.adjectives or word in STATES
        if not (noun or adjective or verb):
            is_adverb = word in lexicon.adverbs or word.endswith("ly")
            return Word(lemma, "A" if is_adverb else "N", noun=not is_adverb)
        as_verb, as_noun = self._count(word, "STXY"), self._count(word, "DP")
        if verb and verb_tag == "Z" and not as_noun:
            as_verb += self._count(verb.base, "STXY") + (verb.base in lexicon.adjectives)
        if verb and particle:
            verb = Verb(*(f"{form} {particle}" for form in verb))
        if verb_tag in ("V", "Z") and not adjective:
            noun = noun or bool(particle) or as_noun > 1 + as_verb
        if adjective and self._count(word, "BA") > 0.1 * self._count(word, [""]):
            noun = False
        mostly_verb = verb is not None and (as_verb > as_noun or not noun)
        return Word(lemma, "", noun, adjective, verb_tag, verb, mostly_verb, self._plural(word))

    def _plural(self, word: str) -> str:
        """Nothing for a noun that the collection mostly uses as a mass noun, as "food" is."""
        plurals = self._lexicon.plurals.get(word, [""])
        as_plural = self._uses[plurals[0], ""]
        counted = as_plural and as_plural + self._uses[word, "a"]
        return plurals[0] if word not in plurals or counted > 0.12 * self._uses[word, ""] else ""

    def _count(self, word: str, tags: Iterable[str]) -> int:
        return sum(self._uses[word, tag] for tag in tags)


def _tags(words: list[Word]) -> str:
    """Tag from left to right. Adverbs are passed over when looking back."""
    tags: list[str] = []
    before, awaits_verb = ".", False
    end = Word("", ".")
    for at, (word, after) in enumerate(pairwise([*words, end])):
        tag = word.tag
        if not tag:
            if before == "T" and (tags[at - 2] in "LH" or words[at - 2].lemma in _BEFORE_TO):
                before = "S"
            tag = _open_tag(word, before, after, awaits_verb)
        tags.append(tag)
        before = before if tag == "A" else tag
        # In "does my card work", the verb comes after its subject.
        awaits_verb = tag in "MY" or (awaits_verb and tag in "DJNAX")
    return "".join(tags)


def _open_tag(word: Word, before: str, after: Word, awaits_verb: bool) -> str:
    """The tag of a word that the lexicon leaves open."""
    takes_object = after.tag in ("D", "O")
    modifies = (after.noun or after.adjective) and not (after.mostly_verb and before == "N")
    if word.verb_tag == "G":
        if before in "DJ" or (before == "N" and word.noun and not word.mostly_verb):
            return "J" if word.adjective and modifies else "N"
        return "G"
    if word.verb_tag == "E" and not (word.noun and before in "DJP"):
        return "J" if modifies and before in "DJP.CVG" else "E"
    if word.verb_tag in ("V", "Z") and before not in "DJP#":
        is_base = word.verb_tag == "V"
        if (
            before == "S"
            or takes_object
            or (is_base and before in "XYM" and (word.mostly_verb or not awaits_verb))
            or (is_base and before == "T" and modifies and not word.adjective)
            or (is_base and before == "N" and awaits_verb and not after.mostly_verb)
            or (word.mostly_verb and not word.adjective and (is_base or before in "NO-"))
            or not (word.noun or word.adjective)
        ) and not (before in "VGEZH" and word.noun):
            return word.verb_tag
    if word.adjective and (not word.noun or modifies or before in "BXO.C"):
        return "J"
    return "N"
