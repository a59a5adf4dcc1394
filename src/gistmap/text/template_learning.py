"""Learn a collection's template from the collection.

Whatever many texts share is a candidate, if those texts go on to say different things. That
leaves out alerts, which differ by a name or a number alone. The parts of a form are known by
coming together, and a header or a footer by speaking of the message itself. Any other sentence
may be what many people think, so it stays.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise

from gistmap.feedback import count_of, inform
from gistmap.text.nonanswers import is_non_answer
from gistmap.text.template import Segment, Template, joined_phrases, segments
from gistmap.text.words import analyzer, is_unspaced, words

_SAMPLE = 1500
_SAMPLE_FOR_JOINED = 150
_LONGEST_TEXT = 10_000
_MOST_CANDIDATES = 400
_FEWEST_TEXTS = 8
_LEAST_SHARE = 0.02
_NEARLY_ALL = 0.9
_ALL = 0.98
_MOST_CHOICES = 25
_SHORT = 25
_OF_THE_MESSAGE = re.compile(
    r"""\b(?: (?:sent|submitted|posted|received|created|generated|opened|powered)
            [ ](?:via|from|using|through|by|with|automatically)
        | ^via | (?:web|contact)[ ]form | this[ ](?:e-?mail|message|ticket|form) | ^ticket[ ]\*
        | do[ ]not[ ](?:reply|click) | external[ ](?:sender|e-?mail) | to[ ]unsubscribe
        | (?:agree|consent)[ ]to | rights[ ]reserved | caller | gesendet | envoyé | enviado
    )(?!\w) | 自動送信 | 自动发送""",
    re.IGNORECASE | re.VERBOSE,
)


def learn_template(distinct: Sequence[str]) -> Template:
    """`distinct` holds the texts in sorted order."""
    texts = [text for text in distinct if 0 < len(text) <= _LONGEST_TEXT]
    found = list(map(segments, texts[:: 1 + len(texts) // _SAMPLE]))
    joined = _heads_and_tails(found)
    sample = _Sample([part for each in text for part in joined.separated(each)] for text in found)
    fixed = frozenset(filter(sample.is_fixed, sample.candidates))
    if not fixed:
        return Template()
    example = max(sorted(fixed), key=lambda key: (len(sample.holders[key]), len(key)))
    inform(f"Ignoring {count_of(len(fixed), 'phrase')} that many texts repeat: {example[:60]!r}.")
    # A footer runs on from a text that ends without a stop.
    phrases = {key for key in fixed if key.count(" ") >= 2 and not sample.written[key].is_label}
    details = sample.details(Template(fixed))
    return Template(fixed, details, fixed & joined.heads, fixed & (joined.tails | phrases))


def _heads_and_tails(texts: list[list[Segment]]) -> Template:
    """The headers and footers that are run together with the writer's first or last words."""
    sample = [text for text in texts[:: 1 + len(texts) // _SAMPLE_FOR_JOINED] if text]

    def longest(keys: Iterable[str]) -> frozenset[str]:
        found = Counter(filter(_OF_THE_MESSAGE.search, keys))
        common = {key: count for key, count in found.items() if count >= _FEWEST_TEXTS}
        return frozenset(
            key
            for key, count in common.items()
            if not any(key in other != key and common[other] > 0.8 * count for other in common)
        )

    heads = longest(key for text in sample for _, key in joined_phrases(text[0].text)[1])
    ends = (key for text in sample for _, key in joined_phrases(text[-1].text)[0])
    tails = longest(key for key in ends if key[:1] != "*")
    return Template(heads | tails, heads=heads, tails=tails)


class _Sample:
    """Texts as segments. Those that differ by names and numbers alone count as one."""

    def __init__(self, texts: Iterable[list[Segment]]) -> None:
        distinct = {tuple(each.key for each in text): text for text in texts}
        self.texts = list(distinct.values())
        self.written = {each.key: each for text in self.texts for each in text}
        counts = Counter(key for keys in distinct for key in dict.fromkeys(keys) if key)
        least = max(_FEWEST_TEXTS, _LEAST_SHARE * len(self.texts))
        self.holders: dict[str, set[int]] = {
            key: set() for key, count in counts.most_common(_MOST_CANDIDATES) if count >= least
        }
        for at, keys in enumerate(distinct):
            for key in self.holders.keys() & keys:
                self.holders[key].add(at)
        self._own = [[key for key in keys if key not in self.holders] for keys in distinct]
        self.candidates = [key for key in self.holders if self._has_varied_context(key)]

    def is_fixed(self, key: str) -> bool:
        segment = self.written[key]
        if not segment.is_label and is_non_answer(key):
            return False
        # A tag in capitals, such as "URGENT", may do without a label's signs.
        is_tag = segment.is_label or (segment.text.isupper() and segment.text.isalpha())
        is_added = is_tag or _OF_THE_MESSAGE.search(key) is not None
        if key in self._form or self._is_prompt(key):
            return True
        return is_added and not self._share_a_subject(self.holders[key])

    def details(self, template: Template) -> frozenset[str]:
        """The keys of the fields that hold names, numbers, or one of a few choices."""
        ordinary = {
            word
            for text in self.texts
            for each in text
            for word in each.text.split()
            if word.isalpha() and word == word.lower()
        }
        values: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for at, text in enumerate(self.texts):
            for key, value in template.fields(text):
                if not is_non_answer(written := " ".join(each.text for each in value)):
                    values[key][written.lower()].add(at)

        def is_detail(key: str, holders: dict[str, set[int]]) -> bool:
            total = sum(map(len, holders.values()))
            worded = [each for each in holders if _is_worded(each, ordinary)]
            choices = {re.sub(r"\d+", "", each) for each in worded}
            if key not in self._form or len(choices) > min(_MOST_CHOICES, 0.3 * total):
                return sum(len(holders[each]) for each in worded) < 0.3 * total
            common = [value for value in holders if len(holders[value]) >= _FEWEST_TEXTS]
            return 2 * sum(self._share_a_subject(holders[v], v) for v in common) <= len(common)

        return frozenset(key for key, holders in values.items() if is_detail(key, holders))

    def _has_varied_context(self, key: str) -> bool:
        said = {self._prose[at] for at in self.holders[key]} - {None}
        return len(said) >= max(_FEWEST_TEXTS / 2, 0.4 * len(self.holders[key]))

    @cached_property
    def _prose(self) -> list[tuple[str, ...] | None]:
        """Each text's own words, if they make a sentence, less names that no other text has."""
        own = [list(map(words, keys)) for keys in self._own]
        counts = Counter(word for text in own for word in set(chain(*text)))
        return [
            tuple(word for word in chain(*text) if counts[word] > 1)
            if max(map(len, text), default=0) >= 3
            else None
            for text in own
        ]

    @cached_property
    def _form(self) -> set[str]:
        """What all texts hold, and what is never missing where some heading stands."""

        def goes_with(key: str, holders: set[int]) -> bool:
            # A sentence that most people write, such as "Would recommend.", tells them apart.
            least = _NEARLY_ALL if key in headings else _ALL
            return len(holders & self.holders[key]) >= least * len(holders)

        headings = {
            key
            for key in self.candidates
            if self.written[key].text[-1] not in ".!。" and not self._answers_a_label(key)
        }
        form = {
            key
            for key in headings
            if any(goes_with(key, self.holders[other]) for other in headings - {key})
        }
        groups = [set(range(len(self.texts))), *(self.holders[key] for key in form)]
        return form | {key for key in self.candidates if any(goes_with(key, g) for g in groups)}

    def _is_prompt(self, key: str) -> bool:
        """Whether it is a line under a heading that people leave in, and write their own below."""
        prompts = sum(
            any(
                each.key == key and before.key in self._form and after.key not in self._form
                for before, each, after in zip(text, text[1:], text[2:], strict=False)
                if before.line < each.line < after.line
            )
            for text in map(self.texts.__getitem__, self.holders[key])
        )
        return len(key) > _SHORT and prompts >= 0.8 * len(self.holders[key])

    def _answers_a_label(self, key: str) -> bool:
        answers = sum(
            each.key == key and before.key.endswith(":") and before.line == each.line
            for at in self.holders[key]
            for before, each in pairwise(self.texts[at])
            if before.key in self.holders and not each.is_label
        )
        return answers > len(self.holders[key]) / 2

    def _share_a_subject(self, holders: set[int], but: str = "") -> bool:
        """Whether the rest of these texts has a term that is far rarer in the other texts."""
        given = set() if but in self.holders else set(analyzer("en").terms(but))
        inside = Counter(term for at in holders for term in self._own_terms[at] - given)
        others = len(self.texts) - len(holders)
        return others >= _FEWEST_TEXTS and any(
            count / len(holders) - (self._term_counts[term] - count) / others >= 0.4
            for term, count in inside.items()
            if count > _FEWEST_TEXTS / 2
        )

    @cached_property
    def _own_terms(self) -> list[set[str]]:
        # The language is chosen later. Another's stop words are common everywhere, and do no harm.
        return [set(analyzer("en").terms(" ".join(keys))) for keys in self._own]

    @cached_property
    def _term_counts(self) -> Counter[str]:
        return Counter(term for terms in self._own_terms for term in terms)


def _is_worded(value: str, ordinary: set[str]) -> bool:
    """Whether most of its words are in lower case somewhere, as names and numbers aren't."""
    found = [word.strip(".,!?") for word in value.split()]
    return is_unspaced(value) or 2 * sum(word in ordinary for word in found) > len(found)
