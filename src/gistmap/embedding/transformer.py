"""A pretrained sentence encoder whose vectors depend on nothing but the text."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gistmap.embedding.runtimes import Runtime, start_runtime
from gistmap.embedding.sources import ModelFiles
from gistmap.embedding.tokens import Tokens, quantise_states
from gistmap.numerics import Floats, Ints, blocks, map_threads, unit_rows

_USUAL_LIMIT = 256


class _Window(NamedTuple):
    """`own` is where the text's tokens lie among `ids`, between the special tokens."""

    ids: list[int]
    own: slice


class Transformer:
    """Tokenises, cuts long texts into windows, and batches them by length."""

    def __init__(self, files: ModelFiles, device: str, threads: int) -> None:
        self.files = files
        self._device = device
        self._threads = threads

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A vector for each text. A long text gets the mean of its windows, by their lengths."""
        windows = [self._windows(self._tokenizer.encode(text)) for text in texts]
        return self._run(windows, keep_states=False)[0]

    def with_tokens(self, texts: Sequence[str]) -> tuple[Floats, Tokens]:
        """The same vectors, and the tokens' states from the same pass."""
        encodings = [self._tokenizer.encode(text) for text in texts]
        windows = [self._windows(encoding) for encoding in encodings]
        vectors, kept = self._run(windows, keep_states=True)
        ids = [each for window in chain(*windows) for each in window.ids[window.own]]
        spans = [encoding.offsets[_own_tokens(encoding)] for encoding in encodings]
        return vectors, Tokens(
            np.cumsum([0, *map(len, spans)]),
            np.array(ids, np.int32),
            np.array(list(chain(*spans)), np.int32).reshape(-1, 2),
            *map(np.concatenate, zip(*kept, strict=True)),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("files", "_device", "_threads")}

    def _run(
        self, texts: list[list[_Window]], *, keep_states: bool
    ) -> tuple[Floats, list[tuple[Ints, Floats]]]:
        """A vector for each text and, if asked, each window's own states and their scales."""
        runtime, windows = self._runtime, list(chain(*texts))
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
            vectors, states = runtime(np.array([windows[each].ids for each in filled], np.int64))
            if keep_states:
                codes, scales = quantise_states(states)
                for row, each in enumerate(positions):
                    kept[each] = codes[row, windows[each].own], scales[row, windows[each].own]
            return vectors[: len(positions)]

        done = map_threads(lambda batch: run_batch(*batch), batches, self._threads)
        order = np.argsort([each for positions, _ in batches for each in positions])
        vectors = unit_rows(np.concatenate(list(done))[order])
        lengths = np.array([[len(window.ids)] for window in windows], np.float32)
        firsts = np.cumsum([0, *map(len, texts[:-1])])
        return np.add.reduceat(vectors * lengths, firsts), [kept[each] for each in sorted(kept)]

    def _windows(self, encoding: Any) -> list[_Window]:
        ids, own = encoding.ids, _own_tokens(encoding)
        if len(ids) <= self._limit:
            return [_Window(ids, own)]
        opening, body, closing = ids[: own.start], ids[own], ids[own.stop :]
        count = -(-len(body) // (self._limit - len(opening) - len(closing)))
        parts = [body[part] for part in blocks(len(body), -(-len(body) // count))]
        return [
            _Window(opening + part + closing, slice(own.start, own.start + len(part)))
            for part in parts
        ]

    @cached_property
    def _limit(self) -> int:
        trained = self.files.settings("sentence_bert_config.json").get("max_seq_length")
        positions = self.files.settings("config.json").get("max_position_embeddings", 512)
        return int(min(trained or _USUAL_LIMIT, positions - 2))

    @cached_property
    def _runtime(self) -> Runtime:
        return start_runtime(self.files, self._device)

    @cached_property
    def _tokenizer(self) -> Any:
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(self.files.tokenizer))
        # A model's tokenizer.json may pad and truncate.
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer


def _own_tokens(encoding: Any) -> slice:
    special = encoding.special_tokens_mask
    start = special.index(0) if 0 in special else 0
    return slice(start, start + special.count(0))
