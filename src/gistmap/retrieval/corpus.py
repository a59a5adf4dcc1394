"""The documents that a matcher was fitted on, kept as passages, without their placeholders."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import compress
from typing import Any, Self, cast

import numpy as np
import polars as pl

from gistmap.feedback import InputError, count_of, listing, warn
from gistmap.io import DataFrame, Document, Part, read_documents
from gistmap.io.store import Arrays, PackedStrings, pack_strings
from gistmap.numerics import Bools, Ints
from gistmap.text.inputs import Texts, as_texts, refuse_path, series_index
from gistmap.text.splitting import passages, sentences, trimmed
from gistmap.text.words import analyzer, words

Documents = Texts | Mapping[Any, Any] | Iterable[Document]

# So much of a title or heading goes in front of a passage.
_LONGEST_TITLE = 200
_HEADING = re.compile("(?:^|, )“(.*)”, $", re.DOTALL)
_LONGEST = 400
# A chatbot's list of ways to ask one thing is a document in its own right.
_MOST_QUESTIONS = 2
_MOST_NEW_TERMS = 2
# A note to the writer and dummy text take the rest of their line with them.
_NOTE = re.compile(
    r"^[^\w\n]*(?:(?-i:TODO|TBD|FIXME|WIP)\b.*|(?:to-?do:|lorem ipsum).*"
    r"|(?:to-?do|tb[acd]|placeholder|stub|draft)[^\w\n]*$)",
    re.IGNORECASE | re.MULTILINE,
)
# The ways in which a page says that it is unfinished, or brings up its question again.
_STOCK_PHRASE = re.compile(
    r"""敬请期待 | 準備中
    | \b(?:(?:coming|available|added|here)\ soon | under\ construction | work\ in\ progress
    | to\ be\ (?:written|added|determined|completed) | not\ (?:been\ )?written | check\ back
    | stay\ tuned | goes\ here | left\ blank | is\ a\ (?:placeholder|stub|draft)
    | this\ (?:page|article|section|guide)\ (?:will\ \w+|explains|describes|covers)
    | (?:often|frequently|many\ \w+|you\ (?:may|might)(?:\ be)?)\ (?:ask|wonder)\w*
    | demnächst | in\ kürze | próximamente | en\ construc[ct]i[oó]n | bientôt | em\ breve)\b""",
    re.IGNORECASE | re.VERBOSE,
)


def as_documents(documents: Documents, ids: Iterable[Any] | None = None) -> list[Document]:
    """Read strings, a mapping from id to text, a data frame or Documents. `ids` renames them."""
    if hasattr(documents, "columns"):
        documents = read_documents(cast(DataFrame, documents))
    own_ids, given = series_index(documents), documents
    if isinstance(documents, Mapping):
        own_ids, given = list(documents), list(documents.values())
    elif isinstance(documents, Iterable) and not (
        isinstance(documents, str | bytes) or hasattr(documents, "shape")
    ):
        given = list(documents)
    refuse_path(given, "documents", "gistmap.read_documents(path)")
    if isinstance(given, list) and given and all(isinstance(each, Document) for each in given):
        found: list[Document] = given
        own_ids = own_ids or [document.id for document in found]
    else:
        found = [Document("", text) for text in as_texts(given, "documents")]
    names = as_ids(own_ids if ids is None else ids, len(found), "document")
    empty = [name for name, each in zip(names, found, strict=True) if not each.text.strip()]
    if len(empty) == len(found):
        raise InputError("There is nothing to match against: give a document with some text.")
    if empty:
        warn(f"Nothing will match {count_of(len(empty), 'empty document')}: {listing(empty)}.")
    return [replace(document, id=name) for name, document in zip(names, found, strict=True)]


def as_ids(ids: Iterable[Any] | None, count: int, noun: str) -> list[str]:
    """Distinct ids as strings. Without any, number from 1."""
    if ids is None:
        return [str(number) for number in range(1, count + 1)]
    names = [ids] if isinstance(ids, str) else list(map(str, ids))
    if len(names) != count:
        raise InputError(
            f"Got {count_of(len(names), 'id')} for {count_of(count, noun)}. Give one for each."
        )
    if len(set(names)) < count:
        repeated = [name for name, times in Counter(names).items() if times > 1]
        is_index = hasattr(ids, "is_unique") and not hasattr(ids, "iloc")
        remedy = "They come from pandas' index, so reset it" if is_index else "Give each its own"
        raise InputError(f"Several {noun}s share an id: {listing(repeated)}. {remedy}.")
    return names


class Corpus(Sequence[str]):
    """Document `d` is the passages `firsts[d]` to `firsts[d + 1]` − 1, and has at least one.

    A title or URL that a document lacks is "". A passage that is a placeholder, such as "TODO",
    counts as blank in every index, so that it answers nothing.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = {name: array for name, array in arrays.items() if name.startswith("corpus.")}
        self.ids = list(PackedStrings("corpus.ids", arrays))
        self.titles = PackedStrings("corpus.titles", arrays)
        self.urls = PackedStrings("corpus.urls", arrays)
        self.passages = PackedStrings("corpus.passages", arrays)
        self.firsts = arrays["corpus.firsts"]
        self._offsets = arrays["corpus.offsets"]
        self._places = PackedStrings("corpus.places", arrays)
        self._place_numbers = arrays["corpus.place_numbers"]
        self._is_placeholder = arrays["corpus.is_placeholder"]

    @classmethod
    def build(cls, documents: Sequence[Document]) -> Self:
        texts: list[str] = []
        firsts, offsets, place_numbers = [0], [], []
        places = {"": 0}
        for document in documents:
            starts = [part.start for part in document.parts]
            numbers = [0, *(places.setdefault(_place(p), len(places)) for p in document.parts)]
            for start, end in passages(document):
                text = document.text[start:end]
                texts.append(text)
                offsets.append(start)
                # A passage that opens with stacked headings lies under the last of them.
                place_numbers.append(numbers[bisect_right(starts, start + len(text.rstrip()) - 1)])
            firsts.append(len(texts))
        arrays = {
            **pack_strings("ids", (each.id for each in documents)),
            **pack_strings("titles", (each.title or "" for each in documents)),
            **pack_strings("urls", (each.url or "" for each in documents)),
            **pack_strings("passages", texts),
            **pack_strings("places", places),
            "firsts": np.array(firsts, np.int64),
            "offsets": np.array(offsets, np.int64),
            "place_numbers": np.array(place_numbers, np.int32),
            "is_placeholder": np.zeros(len(texts), bool),
        }
        return cls({f"corpus.{name}": each for name, each in arrays.items()})

    def without_placeholders(self, language: str) -> Self:
        """The corpus with its placeholders blanked. Whole pages of them are named in a warning."""
        headings = ["\n".join(each).strip() for each in self.headings()]
        found = find_placeholders(list(self.passages), headings, language)
        corpus = type(self)({**self.arrays, "corpus.is_placeholder": found})
        if names := [*compress(self.ids, np.logical_and.reduceat(found, self.firsts[:-1]))]:
            warn(
                f"Nothing will match {count_of(len(names), 'placeholder page')}, with no more than "
                f"a heading, a question or a note such as “TODO”: {listing(names)}."
            )
        return corpus

    @cached_property
    def owners(self) -> Ints:
        """Each passage's document."""
        return np.repeat(np.arange(len(self)), np.diff(self.firsts))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, key: Any) -> Any:
        """A document's whole text."""
        document = range(len(self))[key]
        if isinstance(document, range):
            return [self[each] for each in document]
        return "".join(self.passages[self.firsts[document] : self.firsts[document + 1]])

    def position(self, doc_id: object) -> int:
        if str(doc_id) not in self._positions:
            raise InputError(f"No document has the id {doc_id!r}. The ids are {listing(self.ids)}.")
        return self._positions[str(doc_id)]

    def title(self, document: int) -> str | None:
        return self.titles[document] or None

    def headings(self) -> list[tuple[str, str]]:
        """Each passage's title and heading. Either may be ""."""
        titles, own = list(map(_short_title, self.titles)), list(map(_heading, self._places))
        columns = self.owners.tolist(), self._place_numbers.tolist(), self._is_placeholder.tolist()
        return [
            ("", "") if is_blank else (titles[document], own[place])
            for document, place, is_blank in zip(*columns, strict=True)
        ]

    @cached_property
    def heading_words(self) -> list[frozenset[str]]:
        """The words of each passage's heading, in lower case."""
        split = cache(lambda heading: frozenset(words(heading.lower())))
        return [split(heading) for _, heading in self.headings()]

    def in_context(self, passage: int) -> str:
        """The passage under its title and heading, unless it opens with them."""
        if self._is_placeholder[passage]:
            return ""
        title, place = self.titles[self.owners[passage]], self._places[self._place_numbers[passage]]
        return _under(self.passages[passage], (_short_title(title), _heading(place)))

    def in_contexts(self) -> list[str]:
        """`in_context` for every passage, in a fraction of the time."""
        found = zip(self.passages, self.headings(), self._is_placeholder.tolist(), strict=True)
        return ["" if is_blank else _under(text, above) for text, above, is_blank in found]

    def cite(self, passage: int) -> dict[str, Any]:
        (text, location), document = self.quote(passage), int(self.owners[passage])
        about = {"doc_id": self.ids[document], "title": self.title(document)}
        return about | {"passage": text, "location": location}

    def quote(self, passage: int | None) -> tuple[str | None, str | None]:
        """A passage without the space around it, and where it stands in its document."""
        if passage is None:
            return None, None
        text = self.passages[passage]
        start, end = trimmed(text, 0, len(text))
        offset = int(self._offsets[passage])
        place = self._places[self._place_numbers[passage]]
        return text[start:end], f"{place}characters {offset + start}-{offset + end}"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.ids)}


def document_table(corpus: Corpus, texts: Counter[Any]) -> pl.DataFrame:
    """Every document with its count of texts, from the most needed to those that none needs."""
    titles = pl.Series([title or None for title in corpus.titles], dtype=pl.String)
    columns = {"doc_id": corpus.ids, "title": titles, "texts": [texts[id] for id in corpus.ids]}
    return pl.DataFrame(columns).sort("texts", descending=True, maintain_order=True)


def _short_title(title: str) -> str:
    return " ".join(title[:_LONGEST_TITLE].split())


def _heading(place: str) -> str:
    return "".join(_HEADING.findall(place))[:_LONGEST_TITLE]


def _under(passage: str, above: tuple[str, str]) -> str:
    text = passage.strip()
    opening = text[: 2 * _LONGEST_TITLE].splitlines()
    lines = [each for each in dict.fromkeys(above) if each and each not in opening]
    return "\n".join([*lines, text]).strip()


def _place(part: Part) -> str:
    page, line = part.page and f"page {part.page}", part.line and f"line {part.line}"
    named = [part.file, part.anchor and f"#{part.anchor}", page, line]
    named.append(part.heading and f"“{part.heading}”")
    return "".join(f"{each}, " for each in named if each)


def find_placeholders(passages: Sequence[str], headings: Sequence[str], language: str) -> Bools:
    """Which passages hold nothing but stock phrases, their own heading, or a question.

    Anything else may be an answer, however short: "Yes.", or "You can rent one."
    """
    unfinished, restating = np.zeros((2, len(passages)), bool)
    for at, (passage, heading) in enumerate(zip(passages, headings, strict=True)):
        if len(passage) <= _LONGEST and passage.strip():
            if _NOTE.search(passage) or _STOCK_PHRASE.search(passage):
                unfinished[at] = _says_nothing(passage, heading, language)
            elif heading:
                restating[at] = _says_nothing(passage, heading, language)
    # If most documents are only titles or questions, those are what the texts should match.
    return unfinished | (restating & (restating.mean() <= 0.5))


def _says_nothing(passage: str, heading: str, language: str) -> bool:
    terms, questions = analyzer(language).terms, 0
    text = _NOTE.sub("", passage)
    lines = ["", *(" ".join(words(line)) for line in heading.lower().splitlines())]
    for sentence in (text[start:end] for start, end in sentences(text)):
        # The heading itself, or mere signs.
        if " ".join(words(sentence.lower())) in lines:
            continue
        rest, is_stock = _STOCK_PHRASE.subn("", sentence)
        if sentence.endswith(("?", "？")):
            questions += 1
        elif not is_stock or len(set(terms(rest)).difference(terms(heading))) > _MOST_NEW_TERMS:
            return False
    return questions <= _MOST_QUESTIONS
