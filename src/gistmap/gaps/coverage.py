"""The evidence on each unread ticket: what it asks, its matches, and staff's links and replies."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from textwrap import shorten
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from gistmap.gaps.needs import NeedSpace
from gistmap.numerics import ROWS_A_BLOCK, Floats, Ints, blocks, group_members, varied
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.default import DefaultIndex
from gistmap.retrieval.index import Batch, plain_evidence
from gistmap.text.cleaning import Cleaner
from gistmap.text.splitting import sentences
from gistmap.text.words import words

Retrieved = dict[str, NDArray[Any]]

_QUESTION_MARKS = ("?", "？", "؟")
# Versions, times, paths and identifiers. An error code such as E404 is none of these.
_PASTED = re.compile(
    r"^.{41}|\d\.\d|\d:\d\d:|\w_\w|\w[/\\=(]\w+[/\\=().]|\.\w+[(:]\w|^(?=.{8})(\D*\d){3}"
)
_LOG_SHARE = 0.4
_ASKING_WORDS, _SHORTEST_QUESTION = 30, 5
_KEPT_DOCUMENTS, _EVIDENCE = 16, 5
# Neighbours count from this cosine on. In a sample of fixed size, having them means the same for
# any size of inbox.
_NEIGHBOURS, _ALIKE, _SAMPLED_TEXTS = 8, 0.5, 3000
# What neighbours add to a text's own log-odds, as fitted on help centres with articles removed.
_SHARE, _PULL, _BEHIND, _LACK_OF_TOKENS, _LACK_OF_WORDS = 1.3, 0.8, -1.0, -8.0, -2.0
# The odds are calibrated on short questions. Between these many words, they fade to half.
_SHORT, _LONG = 15, 40
# The log-odds that a standard deviation of a further cosine is worth, and the least such deviation.
_CLUE, _LEAST_DEVIATION = 0.4, 0.08
# A whole address, or the target of a link in HTML or Markdown.
_LINK = re.compile(r"""(?:https?://|(?<=href=["'])|(?<=\]\())[^\s<>"'|)\]]{1,500}""")
_ADDRESS = re.compile(r"(?:https?://(?:www\.)?([^/?#]*))?([^?#]*)")
_ENDING = re.compile(r"(?:/(?:_?index|readme))?(?:\.(?:html?|mdx?|rst|adoc|txt))?[/.,;:!]*$")
# Help desks put a long number first, and let the words after it change with the title.
_AFTER_NUMBER = re.compile(r"(?<=\d{5})-[^/]*")
_REPLIES_A_THREAD, _MOST_COMPARED, _SHOWN = 2, 300, 3
_FEWEST_CHARACTERS, _MOST_CHARACTERS = 30, 600
_ON_THE_SUBJECT = 0.2


def asked(prose: str) -> str:
    """A ticket's opening, which is its subject if it has one, and then its questions.

    Other sentences fill what room is left. A short text stays as it is.
    """
    if len(words(prose)) <= _ASKING_WORDS:
        return prose
    first, *rest = parts = list(dict.fromkeys(prose[start:end] for start, end in sentences(prose)))
    # "Any ideas?" asks nothing.
    rest.sort(key=lambda s: not s.endswith(_QUESTION_MARKS) or len(words(s)) < _SHORTEST_QUESTION)
    totals = np.cumsum([len(words(part)) for part in (first, *rest)])
    chosen = {first, *rest[: totals.searchsorted(_ASKING_WORDS)]}
    return "\n".join(part for part in parts if part in chosen)


def without_pasted(text: str, is_quote: bool = False) -> str:
    """Leave out pasted strings, and later lines that are largely such, as a stack trace's are.

    A quote loses only those lines, since a sentence without its date or version would mislead.
    """
    lines, has_pasted = list[str](), False
    for pieces in map(str.split, text.splitlines()):
        kept = [piece for piece in pieces if not (piece.isascii() and _PASTED.search(piece))]
        has_pasted |= kept != pieces
        if not lines or sum(map(len, kept)) >= (1 - _LOG_SHARE) * sum(map(len, pieces)):
            lines.append(" ".join(pieces if is_quote else kept))
    return ("\n".join(lines).strip() or text) if has_pasted else text


def retrieve(index: DefaultIndex, *batches: Batch) -> Retrieved:
    """For each text: its best documents, and what the comparison says of the first."""

    def keep(_: int, compared: Any) -> Retrieved:
        best = compared.best(min(_KEPT_DOCUMENTS, len(index.corpus))).astype(np.int64)
        texts = np.arange(len(best))
        passages = compared.best_passages(texts.repeat(best.shape[1]), best.ravel())
        reasons = compared.reasons(texts, best[:, 0], _EVIDENCE)
        return {"title": 0 * compared.odds, **compared.signals} | {
            "documents": best,
            "scores": np.take_along_axis(compared.scores, best, 1).astype(np.float32),
            # A document with no passage of any merit is shown by its first.
            "passages": np.maximum(passages.reshape(best.shape), index.corpus.firsts[best]),
            "evidence": np.array(["\n".join(plain_evidence(r.pairs)) for r in reasons], object),
            "odds": compared.odds,
        }

    parts = [part for batch in batches if batch.texts for part in index.each(batch, keep)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def with_neighbours(index: DefaultIndex, own: Retrieved, vectors: Floats) -> Floats:
    """Each text's log-odds, with what similar texts add. Call this under `serial_blas`.

    Having neighbours speaks for a text, and they pull it toward their own odds, since one wording
    can miss a document by chance. It speaks against it if their key words lack their like, or if
    their documents score far better for other texts.
    """
    sample = np.sort(np.random.default_rng(index.seed).permutation(len(vectors))[:_SAMPLED_TEXTS])
    firsts, scores, alone = own["documents"][:, 0], own["scores"][:, 0], own["odds"]
    highest = np.zeros(len(index.corpus))
    np.maximum.at(highest, firsts[sample], scores[sample])
    lack = _LACK_OF_TOKENS if index.encoder and index.encoder.has_tokens else _LACK_OF_WORDS
    theirs = _SHARE + _PULL * alone + lack * own["lack"] + _BEHIND * (highest[firsts] - scores)
    count, others, odds = min(_NEIGHBOURS, len(sample)), vectors[sample].T, alone.copy()
    for part in blocks(len(vectors), ROWS_A_BLOCK):
        cosines = vectors[part] @ others
        cosines[np.arange(part.start, part.stop)[:, None] == sample] = 0
        nearest = np.argpartition(-cosines, count - 1)[:, :count]
        weights = np.maximum(np.take_along_axis(cosines, nearest, 1) - _ALIKE, 0) / (1 - _ALIKE)
        each = theirs[sample[nearest]] - _PULL * alone[part, None]
        odds[part] += (weights * each).sum(axis=1) / (1 + weights.sum(axis=1))
    return odds


def with_clues(odds: Floats, texts: list[str], titles: Floats, replies: Floats) -> Floats:
    """No small model judges a long ticket well, so its odds count for less, and other clues more.

    Those are its cosine with the best title, and that of staff's `replies` with its best document.
    """
    longness = np.interp([len(text.split()) for text in texts], [_SHORT, _LONG], [0, 1])
    clues = longness * _standardised(np.where(longness, titles, np.nan)) + _standardised(replies)
    return (1 - longness / 2) * odds + _CLUE * clues


def _standardised(cosines: Floats) -> Floats:
    """Within this inbox, so that a clue reorders tickets but leaves their mean. NaN gives 0."""
    if not len(known := cosines[~np.isnan(cosines)]):
        return np.zeros(len(cosines))
    return np.nan_to_num((cosines - known.mean()) / max(known.std(), _LEAST_DEVIATION))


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
    told = " ".join(part for part in parts if not part.endswith(_QUESTION_MARKS))
    return shorten(told, _MOST_CHARACTERS, placeholder=" …") * (len(told) >= _FEWEST_CHARACTERS)
