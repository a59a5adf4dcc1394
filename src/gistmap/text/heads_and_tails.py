"""Find the phrases of a template that are run together with the writer's first or last words."""

from collections import Counter, defaultdict

from gistmap.text.template import Segment, Template, joined_phrases
from gistmap.text.words import analyzer

FEWEST_TEXTS = 8
_SAMPLE = 150
# By whether it is a phrase of three words or more, and whether a capital marks its edge.
_LEAST_SHARE = {
    (True, True): 0.06,
    (True, False): 0.5,
    (False, True): 0.4,
    (False, False): 0.9,
}


def heads_and_tails(texts: list[list[Segment]]) -> Template:
    texts = list({tuple(each.key for each in text): text for text in texts}.values())
    whole = Counter(key for text in texts for key in {each.key for each in text})
    sample = texts[:: 1 + len(texts) // _SAMPLE]
    # For each text that holds the phrase, whether the cut looks like the start of a sentence.
    tails: dict[str, list[bool]] = defaultdict(list)
    heads: dict[str, list[bool]] = defaultdict(list)
    for text in sample:
        own = [each.text for each in text if whole[each.key] < FEWEST_TEXTS and not each.is_label]
        if own:
            for at, key in joined_phrases(own[-1])[0]:
                tails[key].append(_starts_sentence(own[-1], at))
            for at, key in joined_phrases(own[0])[1]:
                heads[key].append(_starts_sentence(own[0], at))

    def is_common(key: str, marks: list[bool]) -> bool:
        """The less there is to tell it from a common way to put things, the more texts it takes."""
        is_marked = 2 * sum(marks) > len(marks)
        if whole[key] >= FEWEST_TEXTS:
            return is_marked or is_phrase(key)
        least = _LEAST_SHARE[is_phrase(key), is_marked]
        return len(marks) >= max(FEWEST_TEXTS, least * len(sample))

    def longest(found: dict[str, list[bool]]) -> frozenset[str]:
        counts = {
            k: len(each) for k, each in found.items() if k[:1] not in "*" and is_common(k, each)
        }
        return frozenset(
            key
            for key, count in counts.items()
            if not any(key in other != key and counts[other] > 0.8 * count for other in counts)
        )

    # Questions often open alike, so a head must be more than a word or two, or be marked.
    kept_heads = longest({k: each for k, each in heads.items() if is_phrase(k) or any(each)})
    kept_tails = longest(tails)
    return Template(kept_heads | kept_tails, heads=kept_heads, tails=kept_tails)


def _starts_sentence(text: str, at: int) -> bool:
    """After "my" or "to", a capital starts a name."""
    before = text[:at].split()[-1]
    is_capital = not text[at].islower() and not text.startswith(("I ", "I'"), at)
    return is_capital and before.lower() not in analyzer("en").stop_words


def is_phrase(key: str) -> bool:
    return key.count(" ") >= 2 and len(terms_of(key)) + ("*" in key) >= 2


def terms_of(text: str) -> set[str]:
    # The language is chosen later. Another's stop words are common everywhere, and do no harm.
    return set(analyzer("en").terms(text))
