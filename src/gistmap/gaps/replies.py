"""What the help desk knows: the articles that staff link, and the answers that they type."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from textwrap import shorten
from urllib.parse import unquote

import numpy as np

from gistmap.gaps.coverage import QUESTION_MARKS
from gistmap.gaps.needs import NeedSpace
from gistmap.numerics import Floats, Ints, group_members, varied
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.default import DefaultIndex
from gistmap.text.cleaning import Cleaner
from gistmap.text.sentences import sentences

# A whole address, or the target of a link in HTML or Markdown.
_LINK = re.compile(r"""(?:https?://|(?<=href=["'])|(?<=\]\())[^\s<>"'|)\]]{1,500}""")
_ADDRESS = re.compile(r"(?:https?://(?:www\.)?([^/?#]*))?([^?#]*)")
_ENDING = re.compile(r"(?:/(?:_?index|readme))?(?:\.(?:html?|mdx?|rst|adoc|txt))?[/.,;:!]*$")
# Help desks put a long number first, and let the words after it change with the title.
_AFTER_NUMBER = re.compile(r"(?<=\d{5})-[^/]*")
_REPLIES_A_THREAD, _MOST_COMPARED, _SHOWN = 2, 300, 3
_FEWEST_CHARACTERS, _MOST_CHARACTERS = 30, 600
_ON_THE_SUBJECT = 0.2


def linked_documents(replies: Sequence[Sequence[str]], corpus: Corpus) -> Ints:
    """A row and a document for each link that names just one, by its URL or else its path.

    Languages and versions change the start of a path, so the longest shared ending decides.
    """
    named, found = defaultdict[str, dict[int, str]](dict), set()
    for document, (doc_id, url) in enumerate(zip(corpus.ids, corpus.urls, strict=True)):
        # A row's number is no path.
        host, endings = _endings(url or re.sub(r"^\d{1,4}$", "", doc_id))
        for ending in endings:
            named[ending][document] = host
    for row, messages in enumerate(replies):
        for host, endings in map(_endings, chain(*map(_LINK.findall, messages))):
            hosts = next((named[each] for each in endings if each in named), {})
            documents = [each for each in hosts if not host or hosts[each] in ("", host)]
            found |= {(row, each) for each in documents if len(documents) == 1}
    return np.array(sorted(found), np.int64).reshape(-1, 2)


def _endings(address: str) -> tuple[str, list[str]]:
    host, path = _ADDRESS.findall(address.lower())[0]
    steps = _AFTER_NUMBER.sub("", _ENDING.sub("", unquote(path))).split("/")
    return host, ["/".join(steps[at:]) for at, step in enumerate(steps) if step]


class Replies:
    """The first replies of each thread, clean and without the questions that staff ask back."""

    def __init__(
        self, replies: Sequence[Sequence[str]], index: DefaultIndex, space: NeedSpace
    ) -> None:
        early = [(row, one) for row, each in enumerate(replies) for one in each[:_REPLIES_A_THREAD]]
        clean = Cleaner(masker=index.cleaner.masker).clean([text for _, text in early])
        told = [_told(clean.texts[text]) if text >= 0 else "" for text in clean.of_row]
        self._rows = np.array([row for (row, _), t in zip(early, told, strict=True) if t], int)
        self._texts, self._index, self._space = list(filter(None, told)), index, space
        self._raw = space.encode_raw(self._texts) if self._texts else space.raw[:0]

    def closeness(self, best: Ints) -> Floats:
        """For each row, its replies' highest cosine with a passage of its `best` document."""
        found, index = np.full(len(best), np.nan), self._index
        for document, own in enumerate(group_members(best[self._rows], len(index.corpus))):
            if index.dense and len(own):
                passages = index.dense.vectors[slice(*index.corpus.firsts[document:][:2])]
                np.fmax.at(found, self._rows[own], (self._raw[own] @ passages.T).max(axis=1))
        return found

    def typical(self, rows: Ints, centroid: Floats) -> list[str]:
        """Of the replies to these rows that are on their subject, those that staff keep giving."""
        own = np.flatnonzero(np.isin(self._rows, rows))[-_MOST_COMPARED:]
        own = own[self._space.centred(self._raw[own]) @ centroid >= _ON_THE_SUBJECT]
        vectors = self._space.centred(self._raw[own])
        chosen = varied(vectors, vectors.sum(axis=0) / max(len(own), 1) + centroid, _SHOWN)
        return list(dict.fromkeys(self._texts[at] for at in own[chosen]))


def _told(reply: str) -> str:
    parts = (reply[start:end] for start, end in sentences(reply))
    told = " ".join(part for part in parts if not part.endswith(QUESTION_MARKS))
    return shorten(told, _MOST_CHARACTERS, placeholder=" …") * (len(told) >= _FEWEST_CHARACTERS)
