"""What both augmenters share: choosing 30% of a text's words, and putting others in their place."""

from collections.abc import Iterable
from random import Random

from gistmap.text.words import Token, tokens

_MOST_CHANGES = 10
_DETERMINERS = {"a", "an", "the", "this", "that", "these", "those", "each", "all", "some", "no"}


class Masking:
    """A text with some words chosen. Its draws depend on nothing but the text and the seed."""

    def __init__(self, text: str, seed: str, *, determiners: bool = True) -> None:
        self.text = text
        self.random = Random(f"{seed} {text}")
        found = tokens(text)
        free = [each for each in found if determiners or each.word.lower() not in _DETERMINERS]
        count = min(-(-3 * len(found) // 10), _MOST_CHANGES, len(free))
        self.chosen: list[Token] = sorted(self.random.sample(free, count), key=lambda t: t.start)

    def gaps(self) -> list[str]:
        """The text before, between and after the chosen words."""
        starts = [0, *(token.end for token in self.chosen)]
        ends = [*(token.start for token in self.chosen), len(self.text)]
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]

    def filled(self, replacements: Iterable[str]) -> str:
        pairs = zip(self.gaps(), [*replacements, ""], strict=True)
        return "".join(gap + replacement for gap, replacement in pairs)
