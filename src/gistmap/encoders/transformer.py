"""A pretrained sentence encoder whose vectors depend on nothing but the text."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gistmap.encoders.runtimes import Runtime, start_runtime
from gistmap.encoders.settings import load_tokeniser, read_token_limit
from gistmap.encoders.sources import ModelFiles
from gistmap.feedback import InputError
from gistmap.numerics import Floats, Ints, blocks, map_threads, unit_rows

_WORDS_REMEMBERED = 200_000


class Tokens(NamedTuple):
    """Text i has the tokens from `starts[i]` up to `starts[i + 1]`.

    `spans` holds each token's first character in its text, and the one after its last. Its state
    is `states * scales[:, None]`, with `states` in int8.
    """

    starts: Ints
    ids: Ints
    spans: Ints
    states: Ints
    scales: Floats


def quantise_states(states: Floats) -> tuple[Ints, Floats]:
    """Round to int8, with a scale for each token."""
    scales = np.abs(states).max(axis=-1) / np.float32(127) + np.float32(1e-20)
    return np.rint(states / scales[..., None]).astype(np.int8), scales


class _Window(NamedTuple):
    """`own` is where the text's tokens lie among `ids`, after the prompt and the special tokens."""

    ids: list[int]
    own: slice


class Transformer:
    """Tokenises, cuts long texts into windows, and batches them by length."""

    def __init__(
        self,
        files: ModelFiles,
        device: str,
        threads: int,
        max_tokens: int | None = None,
        width: int | None = None,
    ) -> None:
        self.files = files
        self._device = device
        self._threads = threads
        self._width = width
        self._limit = max_tokens or read_token_limit(files.folder)

    def __call__(self, texts: Sequence[str], prompt: str = "") -> Floats:
        """A vector for each text. A long text gets the mean of its windows, by their lengths."""
        windows = [self._windows(*self._ids(prompt, text)) for text in texts]
        return self._run(windows, prompt, keep_states=False)[0]

    def with_tokens(self, texts: Sequence[str], prompt: str = "") -> tuple[Floats, Tokens]:
        """The same vectors, and the tokens' states from the same pass."""
        tokenised = [self._tokenise(prompt, text) for text in texts]
        windows = [self._windows(encoding.ids, own) for encoding, own in tokenised]
        vectors, kept = self._run(windows, prompt, keep_states=True)
        ids = [each for window in chain(*windows) for each in window.ids[window.own]]
        spans = [encoding.offsets[own] for encoding, own in tokenised]
        return vectors, Tokens(
            np.cumsum([0, *map(len, spans)]),
            np.array(ids, np.int32),
            (np.array(list(chain(*spans)), np.int32).reshape(-1, 2) - len(prompt)).clip(0),
            *map(np.concatenate, zip(*kept, strict=True)),
        )

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's own tokens. Words recur, so a word at a time is much faster."""
        return [list(chain.from_iterable(map(self._word_ids, text.split()))) for text in texts]

    def lone_tokens(self, ids: Ints, prompt: str = "") -> Floats:
        """The vector of each token, as if it were a whole text."""
        opening, closing = self._around(prompt)
        place = slice(len(opening), len(opening) + 1)
        texts = [[_Window([*opening, each, *closing], place)] for each in ids.tolist()]
        return self._run(texts, prompt, keep_states=False)[0]

    def __getstate__(self) -> dict[str, Any]:
        return {k: vars(self)[k] for k in ("files", "_device", "_threads", "_width", "_limit")}

    def _run(
        self, texts: list[list[_Window]], prompt: str, *, keep_states: bool
    ) -> tuple[Floats, list[tuple[Ints, Floats]]]:
        """A vector for each text and, if asked, each window's own states and their scales."""
        runtime, windows = self._runtime, list(chain(*texts))
        prompt_length = self._tokenise("", prompt)[1].stop
        by_length = defaultdict(list)
        for position, window in enumerate(windows):
            by_length[len(window.ids)].append(position)
        batches = [
            (positions[part], height)
            for length, positions in by_length.items()
            for height in [max(1, runtime.batch_tokens // length)]
            for part in blocks(len(positions), height)
        ]
        kept: dict[int, tuple[Ints, Floats]] = {}

        def run_batch(positions: list[int], height: int) -> Floats:
            # Filling a short batch keeps one shape, and so one rounding, for each length.
            spare = height - len(positions) if runtime.needs_full_batches else 0
            filled = positions + positions[:1] * spare
            ids = np.array([windows[each].ids for each in filled], np.int64)
            vectors, states = runtime(ids, prompt_length)
            if keep_states:
                codes, scales = quantise_states(states[: len(positions)])
                for row, each in enumerate(positions):
                    kept[each] = codes[row, windows[each].own], scales[row, windows[each].own]
            return vectors[: len(positions), : self._width]

        done = list(map_threads(lambda batch: run_batch(*batch), batches, self._threads))
        order = np.argsort([each for positions, _ in batches for each in positions])
        vectors = unit_rows(np.concatenate(done)[order])
        lengths = np.array([[len(window.ids)] for window in windows], np.float32)
        firsts = np.cumsum([0, *map(len, texts[:-1])])
        return np.add.reduceat(vectors * lengths, firsts), [kept[each] for each in sorted(kept)]

    def _tokenise(self, prompt: str, text: str) -> tuple[Any, slice]:
        """The tokeniser's encoding, and where the text's own tokens lie in it."""
        encoding = self._tokenizer.encode(
            prompt + text, add_special_tokens=not self._runtime.is_static
        )
        special = encoding.special_tokens_mask
        start = special.index(0) if 0 in special else 0
        stop = start + special.count(0)
        if prompt:
            start += sum(end <= len(prompt) for _, end in encoding.offsets[start:stop])
        return encoding, slice(start, stop)

    def _around(self, prompt: str) -> tuple[list[int], list[int]]:
        """The ids before a text's own, and those after them."""
        encoding, own = self._tokenise(prompt, "a")
        return encoding.ids[: own.start], encoding.ids[own.stop :]

    def _ids(self, prompt: str, text: str) -> tuple[list[int], slice]:
        """The ids that `_tokenise` gives, by the quick way where that is the same."""
        if prompt or self._special_ids is None or not text.isprintable():
            encoding, own = self._tokenise(prompt, text)
            return encoding.ids, own
        (opening, closing), (body,) = self._special_ids, self.token_ids([text])
        return opening + body + closing, slice(len(opening), len(opening) + len(body))

    def _windows(self, ids: list[int], own: slice) -> list[_Window]:
        # Without special tokens a text may have none at all, and the first token stands in.
        ids = ids or [0]
        if len(ids) <= self._limit:
            return [_Window(ids, own)]
        opening, body, closing = ids[: own.start], ids[own], ids[own.stop :]
        room = self._limit - len(opening) - len(closing)
        if room < 1:
            raise InputError(
                f"The prompt of {self.files.name} fills its limit of {self._limit} tokens. "
                "Correct its settings, or choose another --encoder."
            )
        count = -(-len(body) // room)
        parts = [body[part] for part in blocks(len(body), -(-len(body) // count))]
        return [
            _Window(opening + part + closing, slice(own.start, own.start + len(part)))
            for part in parts
        ]

    @cached_property
    def _runtime(self) -> Runtime:
        return start_runtime(self.files, self._device)

    @cached_property
    def _special_ids(self) -> tuple[list[int], list[int]] | None:
        """Those around a text, for a tokeniser that takes each word by itself, like BERT's."""
        steps = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
        is_bert = [type(step).__name__ for step in steps] == ["BertNormalizer", "BertPreTokenizer"]
        return self._around("") if is_bert else None

    @cached_property
    def _word_ids(self) -> Callable[[str], list[int]]:
        encode = self._tokenizer.encode
        # Some tokenisers mark the start of a word by the space before it.
        return lru_cache(_WORDS_REMEMBERED)(
            lambda word: encode(f" {word}", add_special_tokens=False).ids
        )

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokeniser(self.files.folder)
