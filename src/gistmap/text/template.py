"""A collection's template: the headings, labels, tags and footers around what people write.

Whatever many texts share is a candidate, if those texts go on to say different things. That
leaves out alerts, which differ by a name or a number alone. The parts of a form are known by
coming together, and a header or a footer by speaking of the message itself. Any other sentence
may be what many people think, so it stays.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from itertools import chain, groupby, pairwise
from typing import NamedTuple, Self

from gistmap.feedback import count_of, inform
from gistmap.text.nonanswers import is_non_answer
from gistmap.text.splitting import sentence_ends, trimmed
from gistmap.text.words import analyzer, is_unspaced, words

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
_SAMPLE = 1500
_LONGEST_TEXT = 10_000
_MOST_CANDIDATES = 400
_FEWEST_TEXTS = 8
_LEAST_SHARE = 0.02
_MOST_CHOICES = 25
_OF_THE_MESSAGE = re.compile(
    r"""\b(?: (?:sent|submitted|posted|received|created|generated|opened|powered)
            [ ](?:via|from|using|through|by|with|automatically)
        | ^via | (?:web|contact)[ ]form | this[ ](?:e-?mail|message|ticket|form) | ^ticket[ ]\*
        | do[ ]not[ ](?:reply|click) | external[ ](?:sender|e-?mail) | to[ ]unsubscribe
        | (?:agree|consent)[ ]to | rights[ ]reserved | caller | gesendet | envoyé | enviado
    )(?!\w) | 自動送信 | 自动发送""",
    re.IGNORECASE | re.VERBOSE,
)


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
        grouped = groupby(found, lambda each: (each.line, each in kept))
        runs = (list(run) for (_, is_kept), run in grouped if is_kept)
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
        spans = (
            (first, last) for first, last in pairwise([0, start, end, len(text)]) if first < last
        )
        return [
            _segment(text[a:b].rstrip(), segment.line, segment.start + a, False) for a, b in spans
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


def learn_template(distinct: Sequence[str]) -> Template:
    """`distinct` holds the texts in sorted order."""
    texts = [text for text in distinct if 0 < len(text) <= _LONGEST_TEXT]
    found = list(map(segments, texts[:: 1 + len(texts) // _SAMPLE]))
    # A footer runs on from a text that ends without a stop.
    marks = (_OF_THE_MESSAGE.search(text[-1].text) for text in found if text)
    ends = Counter(key_of(mark.string[mark.start() :]) for mark in marks if mark)
    tails = frozenset(key for key in ends if ends[key] >= _FEWEST_TEXTS and key.count(" ") >= 2)
    joined = Template(tails, tails=tails)
    sample = _Sample([part for each in text for part in joined.separated(each)] for text in found)
    if not (fixed := sample.fixed()):
        return Template()
    example = max(sorted(fixed), key=lambda key: (len(sample.holders[key]), len(key)))
    inform(f"Ignoring {count_of(len(fixed), 'phrase')} that many texts repeat: {example[:60]!r}.")
    phrases = {key for key in fixed if key.count(" ") >= 2 and not sample.written[key].is_label}
    return Template(fixed, sample.details(Template(fixed)), tails=frozenset(phrases))


class _Sample:
    """Texts as segments. Those that differ by names and numbers alone count as one."""

    def __init__(self, texts: Iterable[list[Segment]]) -> None:
        distinct = {tuple(each.key for each in text): text for text in texts}
        self.texts = list(distinct.values())
        self.written = {each.key: each for each in chain(*self.texts)}
        holders: dict[str, set[int]] = defaultdict(set)
        for at, keys in enumerate(distinct):
            for key in filter(None, keys):
                holders[key].add(at)
        least = max(_FEWEST_TEXTS, _LEAST_SHARE * len(self.texts))
        common = sorted(holders, key=lambda key: -len(holders[key]))[:_MOST_CANDIDATES]
        self.holders = {key: holders[key] for key in common if len(holders[key]) >= least}
        # What each text says besides, sentence by sentence.
        self._own = [[words(key) for key in keys if key not in self.holders] for keys in distinct]
        # The language is chosen later. Another's stop words are common everywhere, and do no harm.
        self._terms = [set(map(analyzer("en").term, chain(*own))) - {""} for own in self._own]
        self._counts = Counter(chain(*self._terms))

    def fixed(self) -> frozenset[str]:
        candidates = [key for key in self.holders if self._has_varied_context(key)]
        headings = {key for key in candidates if self.written[key].text[-1] not in ".!。"}

        def goes_with(key: str, holders: set[int]) -> bool:
            # A sentence that most people write, such as "Would recommend.", tells them apart.
            least = 0.9 if key in headings else 0.98
            return len(holders & self.holders[key]) >= least * len(holders)

        # A form is what all texts hold, and what is never missing where one of its headings stands.
        form = (k for k in headings if any(goes_with(k, self.holders[it]) for it in headings - {k}))
        groups = [set(range(len(self.texts))), *map(self.holders.__getitem__, form)]
        worded = (key for key in candidates if self.written[key].is_label or not is_non_answer(key))
        return frozenset(
            k for k in worded if any(goes_with(k, g) for g in groups) or self._is_added(k)
        )

    def details(self, template: Template) -> frozenset[str]:
        """The keys of the fields that hold names, numbers, or one of a few choices."""
        every = (word for each in chain(*self.texts) for word in each.text.split())
        ordinary = {word for word in every if word.isalpha() and word == word.lower()}
        values: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for at, text in enumerate(self.texts):
            for key, value in template.fields(text):
                if not is_non_answer(written := " ".join(each.text for each in value)):
                    values[key][written.lower()].add(at)

        def is_detail(holders: dict[str, set[int]]) -> bool:
            total = sum(map(len, holders.values()))
            worded = [each for each in holders if _is_worded(each, ordinary)]
            if len({re.sub(r"\d+", "", each) for each in worded}) > min(_MOST_CHOICES, 0.3 * total):
                return sum(len(holders[each]) for each in worded) < 0.3 * total
            common = [value for value in holders if len(holders[value]) >= _FEWEST_TEXTS]
            return 2 * sum(self._share_a_subject(holders[v], v) for v in common) <= len(common)

        return frozenset(key for key in values if is_detail(values[key]))

    def _has_varied_context(self, key: str) -> bool:
        """Whether its texts hold different sentences too, less the names that no other text has."""
        worded = (at for at in self.holders[key] if any(len(each) >= 3 for each in self._own[at]))
        said = {
            frozenset(term for term in self._terms[at] if self._counts[term] > 1) for at in worded
        }
        return len(said) >= max(_FEWEST_TEXTS / 2, 0.4 * len(self.holders[key]))

    def _is_added(self, key: str) -> bool:
        """Whether it is a tag, a header or a footer. "URGENT" may do without a tag's signs."""
        text = self.written[key].text
        is_tag = self.written[key].is_label or (text.isupper() and text.isalpha())
        is_added = is_tag or _OF_THE_MESSAGE.search(key) is not None
        return is_added and not self._share_a_subject(self.holders[key])

    def _share_a_subject(self, holders: set[int], but: str = "") -> bool:
        """Whether the rest of these texts has a term that is far rarer in the other texts."""
        given = set() if but in self.holders else set(analyzer("en").terms(but))
        inside = Counter(term for at in holders for term in self._terms[at] - given)
        others = len(self.texts) - len(holders)
        common = ((term, count) for term, count in inside.items() if count > _FEWEST_TEXTS / 2)
        leads = (n / len(holders) - (self._counts[term] - n) / others for term, n in common)
        return others >= _FEWEST_TEXTS and any(lead >= 0.4 for lead in leads)


def _is_worded(value: str, ordinary: set[str]) -> bool:
    """Whether most of its words are in lower case somewhere, as names and numbers aren't."""
    found = [word.strip(".,!?") for word in value.split()]
    return is_unspaced(value) or 2 * sum(word in ordinary for word in found) > len(found)
