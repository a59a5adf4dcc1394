"""A collection's template: the headings, labels, tags and footers around what people write."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple, Self

from gistmap.text.nonanswers import is_non_answer
from gistmap.text.sentences import sentence_ends, trimmed

_APART = re.compile(
    r"""(?P<tag> (?<!\w)(?<!\w[ ])\[[^\[\]]{1,80}+\]:? | (?<=\s)\[[^\[\]]{1,80}+\]$
        | 【[^【】]{1,80}+】 | ^\([^()]{1,80}+\) | \([^()]{1,80}+\)$ | ^(?:@[\w.-]++[ ,:]*+)+ )
    | (?P<label> ^\w[^:：=.!?,，。|\[\]]{0,40}+ (?::(?![\d/\\:])|：)
        | (?:(?<=\s)[A-Z]|(?<=[,;|][ ])[a-z])[\w-]{0,20}+ (?:[ ][a-z][\w-]{0,20}+){0,3} :(?!\S)
        | (?<!\S)[a-z_]{2,20}+= )
    | (?<=\s) (?:[-–—|•·~]{1,3}+|//|\#{2,4}+) (?=\s) | \t | ;(?=[ ][A-Z])""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"\d|@\w|://")
_UNSPACED_NUMBER = re.compile(r"(?<![!-~])[!-~]*+")
_MASKS = re.compile(r"\*(?: \*)+")
_EDGES = "_=~.,;:!?()[]【】\"'“”。！？：-–—"
_LONGEST_KEY = 600
_MOST_JOINED_WORDS = 25
_MOST_DETAIL_WORDS = 3


class Segment(NamedTuple):
    """A sentence, a label or a tag, which stands from `start` to `end` in its line.

    A label's key ends in a colon, a tag's stands in brackets, and that of mentions is "@".
    """

    text: str
    key: str
    line: int
    start: int
    end: int
    is_label: bool


@dataclass(frozen=True)
class Template:
    """The keys of the segments that the template supplies.

    `details` are those that ask for a name, a number or a choice from a list, not for a text.
    `heads` and `tails` may open or close a sentence of the writer's, with no stop between.
    """

    fixed: frozenset[str] = frozenset()
    details: frozenset[str] = frozenset()
    heads: frozenset[str] = frozenset()
    tails: frozenset[str] = frozenset()

    def strip(self, text: str) -> str:
        """What the writer put in. A form left blank gives "", but a lone sentence stays."""
        if not any(map(f"\n{text.lower()}".__contains__, self._cues)):
            return text
        found = [part for each in segments(text) for part in self.separated(each)]
        written = [each for each in found if each.key not in self.fixed]
        if len(written) == len(found) or len(found) == 1:
            return text
        unasked = {
            each
            for key, value in self.fields(found)
            if (len(value) == 1 and is_non_answer(value[0].text))
            or (key in self.details and _is_detail(value))
            for each in value
        }
        kept = {each for each in written if each not in unasked and each.key} or set(written)
        lines = text.split("\n")
        runs = (
            list(run)
            for (_, is_kept), run in groupby(found, lambda each: (each.line, each in kept))
            if is_kept
        )
        return "\n".join(lines[run[0].line][run[0].start : run[-1].end] for run in runs)

    def fields(self, found: Sequence[Segment]) -> Iterator[tuple[str, list[Segment]]]:
        """Each heading's or label's key, with the first line of what is written after it."""
        key, worded = None, (each for each in found if each.key)
        for (is_fixed, _), run in groupby(worded, lambda each: (each.key in self.fixed, each.line)):
            value = list(run)
            if key is not None and not is_fixed:
                yield key, value
            key = value[-1].key if is_fixed and value[-1].key[0] not in "[@" else None

    def separated(self, segment: Segment) -> list[Segment]:
        """The segment, with a head and a tail apart from it."""
        text = segment.text
        is_whole = segment.key in self.fixed or segment.is_label
        if is_whole or not any(map(text.lower().__contains__, self._joined_cues)):
            return [segment]
        cuts = [space.end() for space in re.finditer(r"\s+", text)]
        tails = (at for at in cuts[-_MOST_JOINED_WORDS:] if key_of(text[at:]) in self.tails)
        end = next(tails, len(text))
        heads = (at for at in cuts[:_MOST_JOINED_WORDS] if self.heads and at < end)
        start = max((at for at in heads if key_of(text[:at]) in self.heads), default=0)
        return [
            _segment(text[first:last].rstrip(), segment.line, segment.start + first, False)
            for first, last in pairwise([0, start, end, len(text)])
            if first < last
        ]

    def pack(self) -> dict[str, list[str]]:
        return {name: sorted(keys) for name, keys in asdict(self).items()}

    @classmethod
    def unpack(cls, data: Mapping[str, list[str]]) -> Self:
        return cls(**{name: frozenset(keys) for name, keys in data.items()})

    @cached_property
    def _cues(self) -> set[str]:
        """Something that each fixed segment holds. Most texts without one are spared the rest."""
        cues = {"\n@" if key == "@" else _longest_word(key) for key in self.fixed}
        return cues - {""} | ({*"[(【:：="} if "" in cues else set())

    @cached_property
    def _joined_cues(self) -> set[str]:
        return set(map(_longest_word, self.heads | self.tails))


def segments(text: str) -> list[Segment]:
    lines = enumerate(text.split("\n"))
    return [each for number, line in lines if line for each in _line_segments(line, number)]


@lru_cache(4096)
def key_of(text: str) -> str:
    """The words in lower case, with "*" for each run of names, numbers and addresses."""
    if not text.isascii():
        text = _UNSPACED_NUMBER.sub(lambda run: "*" if _VARIABLE.search(run[0]) else run[0], text)
    found = [word for each in text[:_LONGEST_KEY].split() if (word := each.strip(_EDGES))]
    # In a title or a shout, capitals don't mark names.
    if any(map(str.islower, found)):
        found[1:] = ["*" if word[0].isupper() else word for word in found[1:]]
    if _VARIABLE.search(text):
        found = ["*" if _VARIABLE.search(word) else word for word in found]
    return _MASKS.sub("*", " ".join(found).lower())


@lru_cache(1024)
def _line_segments(line: str, number: int) -> list[Segment]:
    spans, start = [], 0
    for apart in [*_APART.finditer(line), None]:
        end = apart.start() if apart else len(line)
        ends = [start, *sentence_ends(line, start, end), end]
        spans += [(*trimmed(line, *span), False) for span in pairwise(ends)]
        if apart:
            start = apart.end()
            spans += [(*trimmed(line, *apart.span()), True)] if apart.lastgroup else []
    return [_segment(line[a:b], number, a, is_label) for a, b, is_label in spans if a < b]


def _segment(text: str, line: int, start: int, is_label: bool) -> Segment:
    key = key_of(text)
    if is_label:
        key = "@" if text[0] == "@" else f"[{key}]" if text[0] in "[(【" else f"{key}:"
    return Segment(text, key, line, start, start + len(text), is_label)


def _longest_word(key: str) -> str:
    return max(re.split(r"[ *:\[\]]", key), key=len)


def _is_detail(value: list[Segment]) -> bool:
    """Whatever a field asks for, a sentence in it is kept."""
    written = " ".join(each.text for each in value)
    lower = sum(word.isalpha() and word.islower() for word in written.split())
    return lower <= _MOST_DETAIL_WORDS and not written.endswith(("?", "？", "。"))
