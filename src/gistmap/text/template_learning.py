"""Learn a collection's template from the collection.

Whatever many texts share is a candidate, if those texts go on to say different things. That
leaves out alerts, which differ by a name or a number alone. The parts of a form are known by
coming together. Any other needs a stable position, and no sign of being a subject.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain, pairwise

from gistmap.feedback import count_of, inform
from gistmap.text.heads_and_tails import FEWEST_TEXTS, heads_and_tails, is_phrase, terms_of
from gistmap.text.nonanswers import is_non_answer
from gistmap.text.template import Segment, Template, segments
from gistmap.text.words import is_unspaced, words

_SAMPLE = 1500
_LONGEST_TEXT = 10_000
_MOST_CANDIDATES = 400
_LEAST_SHARE = 0.02
_NEARLY_ALL = 0.9
_SHORT = 30
_MOST_CHOICES = 25
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b")
_STATEMENT = re.compile(r"\b(?:is|are|was|were|not|\w+n['’]t)\b")


def learn_template(distinct: Iterable[str], copies: Mapping[str, int]) -> Template:
    """`distinct` holds the texts in sorted order, and `copies` the number of rows of each."""
    texts = [text for text in distinct if 0 < len(text) <= _LONGEST_TEXT]
    found = {text: segments(text) for text in texts[:: 1 + len(texts) // _SAMPLE]}
    joined = heads_and_tails(list(found.values()))
    sample = _Sample(
        ([part for each in split for part in joined.separated(each)], copies[text])
        for text, split in found.items()
    )
    fixed = frozenset(filter(sample.is_fixed, sample.candidates))
    if not fixed:
        return Template()
    example = max(sorted(fixed), key=lambda key: (len(sample.holders[key]), len(key)))
    inform(
        f"Ignoring {count_of(len(fixed), 'phrase')} that many texts repeat, "
        f"such as {sample.written[example].text[:60]!r}."
    )
    phrases = {key for key in fixed if is_phrase(key) and not sample.written[key].is_label}
    details = sample.details(Template(fixed))
    return Template(fixed, details, fixed & joined.heads, fixed & (joined.tails | phrases))


class _Sample:
    """Texts as segments. Those that differ by names and numbers alone count as one."""

    def __init__(self, texts: Iterable[tuple[list[Segment], int]]) -> None:
        distinct: dict[tuple[str, ...], list[Segment]] = {}
        rows: Counter[tuple[str, ...]] = Counter()
        for text, copies in texts:
            keys = tuple(each.key for each in text)
            distinct.setdefault(keys, text)
            rows[keys] += copies
        self.texts, self.rows = list(distinct.values()), list(rows.values())
        self.written = {each.key: each for text in self.texts for each in text}
        counts = Counter(key for keys in distinct for key in dict.fromkeys(keys) if key)
        least = max(FEWEST_TEXTS, _LEAST_SHARE * len(self.texts))
        self.holders: dict[str, set[int]] = {
            key: set() for key, count in counts.most_common(_MOST_CANDIDATES) if count >= least
        }
        for at, keys in enumerate(distinct):
            for key in self.holders.keys() & keys:
                self.holders[key].add(at)
        self.own = [" ".join(key for key in keys if key not in self.holders) for keys in distinct]
        self.candidates = [key for key in self.holders if self._has_varied_context(key)]

    def is_fixed(self, key: str) -> bool:
        if not self.written[key].is_label and is_non_answer(key):
            return False
        return key in self._form or (self._has_stable_position(key) and not self._is_subject(key))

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
            common = [value for value in holders if len(holders[value]) >= FEWEST_TEXTS]
            return 2 * sum(self._share_a_subject(holders[v], v) for v in common) <= len(common)

        return frozenset(key for key, holders in values.items() if is_detail(key, holders))

    def _has_varied_context(self, key: str) -> bool:
        said = {self._prose[at] for at in self.holders[key]} - {None}
        return len(said) >= max(FEWEST_TEXTS / 2, 0.4 * len(self.holders[key]))

    @cached_property
    def _prose(self) -> list[tuple[str, ...] | None]:
        """Each text's own words, if they make a sentence, less names that no other text has."""
        own = [
            [words(each.key) for each in text if each.key not in self.holders]
            for text in self.texts
        ]
        counts = Counter(word for text in own for word in set(chain(*text)))
        return [
            tuple(word for word in chain(*text) if counts[word] > 1)
            if max(map(len, text), default=0) >= 3
            else None
            for text in own
        ]

    @cached_property
    def _form(self) -> set[str]:
        """What nearly all texts hold, and what is never missing where some heading stands."""

        def goes_with(key: str, other: str) -> bool:
            holders = self.holders[other]
            return key != other and len(holders & self.holders[key]) >= _NEARLY_ALL * len(holders)

        headings = [
            key
            for key in self.candidates
            if self.written[key].text[-1] not in ".!。" and not self._follows_label(key, True)
        ]
        form = {key for key in headings if any(goes_with(key, other) for other in headings)}
        return form | {
            key
            for key in self.candidates
            if self._share(key) >= _NEARLY_ALL or any(goes_with(key, other) for other in form)
        }

    def _has_stable_position(self, key: str) -> bool:
        return self.written[key].is_label or max(self._places(key).values()) >= _NEARLY_ALL

    def _places(self, key: str) -> dict[str, float]:
        """How often the segment opens the writer's words, closes them, or has its own line."""
        places = Counter(first=0, last=0, line=0)
        for at in self.holders[key]:
            text = [e for e in self.texts[at] if e.key == key or e.key not in self.holders]
            line = next(each.line for each in text if each.key == key)
            places["first"] += text[0].key == key
            places["last"] += text[-1].key == key
            places["line"] += all(each.key == key for each in text if each.line == line)
        return {place: count / len(self.holders[key]) for place, count in places.items()}

    def _is_subject(self, key: str) -> bool:
        segment, holders = self.written[key], self.holders[key]
        if self._share_a_subject(holders, key):
            return True
        if segment.is_label:
            return False
        is_short = len(segment.text) < _SHORT
        if self._follows_label(key, on_its_line=not is_short):
            return True
        is_last = self._places(key)["last"] >= _NEARLY_ALL
        is_said = (not is_last and _FIRST_PERSON.search(segment.text)) or (
            is_short and _STATEMENT.search(key)
        )
        if is_said and self._share(key) < 0.5:
            return True
        return (self._stands_alone(key) and (is_short or not is_last)) or self._is_paraphrased(key)

    def _follows_label(self, key: str, on_its_line: bool) -> bool:
        """Whether the segment is mostly the answer to a label, or to a heading above it."""
        answers = sum(
            any(
                each.key == key
                and not each.is_label
                and before.key in self.holders
                and (
                    (before.key.endswith(":") and before.line == each.line)
                    or (not on_its_line and before.key in self._form)
                )
                for before, each in pairwise(self.texts[at])
            )
            for at in self.holders[key]
        )
        return answers > len(self.holders[key]) / 2

    def _stands_alone(self, key: str) -> bool:
        """Whether some rows say nothing else, but for what is far more common."""
        holders = self.holders[key]
        alone = sum(
            self.rows[at]
            for at in holders
            if not self.own[at]
            and all(len(self.holders[each.key]) > 0.8 * len(holders) for each in self.texts[at])
        )
        return alone >= 0.02 * sum(self.rows[at] for at in holders)

    def _is_paraphrased(self, key: str) -> bool:
        """Whether people use the segment's terms together in sentences of their own."""
        terms, holders = terms_of(key), self.holders[key]
        if len(terms) == 1 and any(map(str.isdigit, self.written[key].text)):
            numbered = {each.text for at in holders for each in self.texts[at] if each.key == key}
            # "Ticket 4821" is different each time, and "Error 500" is not.
            return len(numbered) < len(holders) / 2
        return bool(terms) and sum(terms <= own for own in self._own_terms) >= 0.2 * len(holders)

    def _share_a_subject(self, holders: set[int], shared: str) -> bool:
        """Whether the rest of these texts has a term that is far rarer in the other texts."""
        given = terms_of(shared) if shared not in self.holders else set()
        inside = Counter(term for at in holders for term in self._own_terms[at] - given)
        others = len(self.texts) - len(holders)
        return others >= FEWEST_TEXTS and any(
            count / len(holders) - (self._term_counts[term] - count) / others >= 0.4
            for term, count in inside.items()
            if count > FEWEST_TEXTS / 2
        )

    def _share(self, key: str) -> float:
        return len(self.holders[key]) / len(self.texts)

    @cached_property
    def _own_terms(self) -> list[set[str]]:
        return list(map(terms_of, self.own))

    @cached_property
    def _term_counts(self) -> Counter[str]:
        return Counter(term for terms in self._own_terms for term in terms)


def _is_worded(value: str, ordinary: set[str]) -> bool:
    """Whether most of its words are in lower case somewhere, as names and numbers aren't."""
    found = [word.strip(".,!?") for word in value.split()]
    return is_unspaced(value) or 2 * sum(word in ordinary for word in found) > len(found)
