"""The documents that a matcher was fitted on, kept as passages."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, warn
from gistmap.io import DataFrame, Document, Part, read_documents
from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings, pack_strings
from gistmap.text.inputs import Texts, as_texts, refuse_path, series_index
from gistmap.text.passages import passages
from gistmap.text.sentences import trimmed

Documents = Texts | Mapping[Any, Any] | Iterable[Document]

# So much of a title or heading goes in front of a passage.
_LONGEST_TITLE = 200
_HEADING = re.compile("(?:^|, )“(.*)”, $", re.DOTALL)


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

    A title or URL that a document lacks is "".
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
        return cls(
            {
                **pack_strings("corpus.ids", (each.id for each in documents)),
                **pack_strings("corpus.titles", (each.title or "" for each in documents)),
                **pack_strings("corpus.urls", (each.url or "" for each in documents)),
                **pack_strings("corpus.passages", texts),
                **pack_strings("corpus.places", places),
                "corpus.firsts": np.array(firsts, np.int64),
                "corpus.offsets": np.array(offsets, np.int64),
                "corpus.place_numbers": np.array(place_numbers, np.int32),
            }
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, key: Any) -> Any:
        """A document's whole text."""
        document = range(len(self))[key]
        if isinstance(document, range):
            return [self[each] for each in document]
        return "".join(self.passages[self.firsts[document] : self.firsts[document + 1]])

    def position(self, doc_id: object) -> int:
        try:
            return self._positions[str(doc_id)]
        except KeyError:
            raise InputError(
                f"No document has the id {doc_id!r}. The ids are {listing(self.ids)}."
            ) from None

    def title(self, document: int) -> str | None:
        return self.titles[document] or None

    def headings(self, document: int) -> list[str]:
        """The document's title, and each of its headings under that title."""
        passages = range(*self.firsts[document : document + 2])
        named = ([self._title(document), *self._heading(each)] for each in passages)
        written = [
            self._title(document),
            *(": ".join(dict.fromkeys(filter(None, each))) for each in named),
        ]
        return list(filter(None, dict.fromkeys(written)))

    def in_context(self, passage: int) -> str:
        """The passage under its title and heading, unless it opens with them."""
        text = self.passages[passage].strip()
        document = int(self.firsts.searchsorted(passage, "right")) - 1
        above = dict.fromkeys([self._title(document), *self._heading(passage)])
        opening = text[: 2 * _LONGEST_TITLE].splitlines()
        return "\n".join([*(each for each in above if each and each not in opening), text]).strip()

    def indexed_text(self, passage: int) -> str:
        """The passage as the lexical index has it: a document's first has the title too."""
        is_first = self.firsts[self.firsts.searchsorted(passage)] == passage
        return self.in_context(passage) if is_first else self.passages[passage]

    def indexed_texts(self) -> list[str]:
        texts = list(self.passages)
        for first in self.firsts[:-1].tolist():
            texts[first] = self.in_context(first)
        return texts

    def quote(self, passage: int | None) -> tuple[str | None, str | None]:
        """A passage without the space around it, and where it stands in its document."""
        if passage is None:
            return None, None
        text = self.passages[passage]
        start, end = trimmed(text, 0, len(text))
        offset = int(self._offsets[passage])
        place = self._places[self._place_numbers[passage]]
        return text[start:end], f"{place}characters {offset + start}-{offset + end}"

    def _title(self, document: int) -> str:
        return " ".join(self.titles[document][:_LONGEST_TITLE].split())

    def _heading(self, passage: int) -> list[str]:
        place = self._places[self._place_numbers[passage]]
        return [found[:_LONGEST_TITLE] for found in _HEADING.findall(place)]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.ids)}


def _place(part: Part) -> str:
    page, line = part.page and f"page {part.page}", part.line and f"line {part.line}"
    named = [part.file, part.anchor and f"#{part.anchor}", page, line]
    named.append(part.heading and f"“{part.heading}”")
    return "".join(f"{each}, " for each in named if each)
