"""A pretrained sentence encoder whose vectors depend on nothing but the text."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gistmap.embedding.runtimes import Runtime, start_runtime
from gistmap.embedding.sources import ModelFiles
from gistmap.numerics import Floats, blocks, map_threads, unit_rows

_USUAL_LIMIT = 256


class Transformer:
    """Tokenises, cuts long texts into windows, and batches them by length."""

    def __init__(self, files: ModelFiles, device: str, threads: int) -> None:
        self.files = files
        self._device = device
        self._threads = threads

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A vector for each text. A long text gets the mean of its windows, by their lengths."""
        windows: list[list[int]] = []
        firsts = []
        for text in texts:
            firsts.append(len(windows))
            windows += self._windows(self._token_ids(text))
        lengths = np.array([[len(window)] for window in windows], np.float32)
        return np.add.reduceat(unit_rows(self._run(windows)) * lengths, firsts)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("files", "_device", "_threads")}

    def _run(self, windows: list[list[int]]) -> Floats:
        runtime = self._runtime
        by_length = defaultdict(list)
        for position, window in enumerate(windows):
            by_length[len(window)].append(position)
        batches = [
            (positions[part], height)
            for length, positions in by_length.items()
            for height in [max(1, runtime.batch_tokens // length)]
            for part in blocks(len(positions), height)
        ]

        def run_batch(positions: list[int], height: int) -> Floats:
            # Filling a short batch keeps one shape, and so one rounding, for each length.
            spare = height - len(positions) if runtime.needs_full_batches else 0
            filled = positions + positions[:1] * spare
            return runtime(np.array([windows[each] for each in filled], np.int64))[: len(positions)]

        done = map_threads(lambda batch: run_batch(*batch), batches, self._threads)
        vectors = np.concatenate(list(done))
        return vectors[np.argsort([each for positions, _ in batches for each in positions])]

    def _windows(self, ids: list[int]) -> list[list[int]]:
        if len(ids) <= self._limit:
            return [ids]
        opening, body, closing = ids[:1], ids[1:-1], ids[-1:]
        count = -(-len(body) // (self._limit - 2))
        return [
            opening + body[part] + closing for part in blocks(len(body), -(-len(body) // count))
        ]

    def _token_ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text).ids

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

        # A model's tokenizer.json may pad and truncate. The switches moved in tokenizers 1.0,
        # which transformers doesn't accept yet.
        tokenizer: Any = tokenizers.Tokenizer.from_file(str(self.files.tokenizer))
        if hasattr(tokenizer, "compile"):
            tokenizer.padding = tokenizer.truncation = None
            return tokenizer.compile()
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
