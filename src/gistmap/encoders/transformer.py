"""Run a pretrained encoder, through ONNX Runtime or PyTorch, one vector a text."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gistmap.encoders.bert.weights import is_known
from gistmap.encoders.onnx import CPU, GPU, load_onnxruntime, start_session
from gistmap.encoders.settings import load_tokeniser
from gistmap.encoders.sources import ModelFiles
from gistmap.feedback import InputError, listing
from gistmap.numerics import Floats, Ints, blocks, map_threads, unit_rows

_INPUTS: dict[str, Callable[[Ints], Ints]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}
# A static model takes all the texts' tokens in one row, and where each text starts.
_FLAT_INPUTS: dict[str, Callable[[Ints], Ints]] = {
    "input_ids": np.ravel,
    "offsets": lambda ids: np.arange(0, ids.size, ids.shape[1]),
}
# Each length's last batch is filled up, so larger ones would waste more than they gain.
_BATCH_TOKENS = {"cpu": 256, "cuda": 2048}
_INPUT_TYPES = {"tensor(int32)": np.int32, "tensor(float)": np.float32, "tensor(bool)": np.bool_}
_WORDS_REMEMBERED = 200_000


def start_runtime(files: ModelFiles, device: str) -> "_Bert | _Onnx | _Torch":
    """A runtime takes unpadded rows of token ids, and gives their vectors and tokens' states.

    It `needs_full_batches` if a row's rounding depends on the batch's shape, as with floats, and
    `is_static` if a token's state ignores its context. Such a model takes no special tokens.
    """
    if files.precision in ("int8", "rounded") and is_known(files.settings("config.json")):
        with suppress(LookupError, ValueError):
            return _Bert(files)
    if files.precision == "rounded":
        raise InputError(f"{files.weights} doesn't fit its config.json. Fetch both again.")
    return (_Torch if files.precision == "torch" else _Onnx)(files, device)


def check_gpu() -> None:
    if GPU not in load_onnxruntime().get_available_providers():
        raise InputError(
            "--device cuda needs ONNX Runtime's GPU build and an NVIDIA GPU. Run "
            "`pip uninstall onnxruntime onnxruntime-gpu`, then "
            '`pip install "onnxruntime-gpu[cuda,cudnn]"`, or use --device cpu.'
        )


class _Bert:
    batch_tokens = 320
    needs_full_batches = is_static = False

    def __init__(self, files: ModelFiles) -> None:
        from gistmap.encoders.bert.network import Bert

        self._network = Bert(files.weights, files.settings("config.json"))
        self._pool = files.pooling

    def __call__(self, ids: Ints, prompt_length: int) -> tuple[Floats, Floats]:
        states = self._network(ids)
        return self._pool(states), states


class _Onnx:
    needs_full_batches = True

    def __init__(self, files: ModelFiles, device: str) -> None:
        provider = GPU if device == "cuda" else CPU
        try:
            self._session = start_session(files.weights, provider)
        except Exception as error:
            # ONNX Runtime's errors derive from Exception alone.
            raise InputError(
                f"Couldn't load {files.weights} ({error}). Delete it and fetch it again."
            ) from None
        # ONNX Runtime falls back to the CPU on its own when the GPU doesn't start.
        if provider not in self._session.get_providers():
            raise InputError(
                "No GPU could be started. Check its driver, and add CUDA's libraries with "
                '`pip install "onnxruntime-gpu[cuda,cudnn]"`, or use --device cpu.'
            )
        self._path, pooling = files.weights, files.pooling
        self._types = {each.name: each.type for each in self._session.get_inputs()}
        self._inputs = _FLAT_INPUTS if "offsets" in self._types else _INPUTS
        if unknown := [name for name in self._types if name not in self._inputs]:
            raise InputError(
                f"{files.weights} takes the inputs {listing(unknown)}, which no text encoder does. "
                "Export the model for feature extraction."
            )
        outputs = [each.name for each in self._session.get_outputs()]
        if outputs == ["logits"]:
            raise InputError(
                f"{files.weights} gives logits, not vectors. Choose a sentence encoder, "
                "or export this model for feature extraction."
            )
        states = [name for name in outputs if name in ("last_hidden_state", "token_embeddings")]
        self._outputs = states[:1] or outputs[:1]
        if "sentence_embedding" in outputs and not (pooling.is_declared and states):
            # An export may pool by itself, and then be the only record of how.
            self._outputs = [*states[:1], "sentence_embedding"]
        self._pool = pooling
        self.is_static = pooling.is_static or "offsets" in self._types
        # int8 takes one scale for a whole batch, which would tie a vector to its neighbours.
        self.batch_tokens = 1 if files.precision == "int8" else _BATCH_TOKENS[device]

    def __call__(self, ids: Ints, prompt_length: int) -> tuple[Floats, Floats]:
        outputs = self._run(ids)
        states, vectors = outputs[0], outputs[-1]
        if vectors.ndim == 3:
            return self._pool(states), states
        if self.is_static:
            return vectors, self._run(ids.reshape(-1, 1))[-1].reshape(*ids.shape, -1)
        if states.ndim == 2:
            # The export shows only its pooled vector, which then stands for each token.
            states = np.repeat(vectors[:, None], ids.shape[1], axis=1)
        return vectors, states

    def _run(self, ids: Ints) -> list[Floats]:
        given: dict[str, Any] = {
            name: self._inputs[name](ids).astype(_INPUT_TYPES.get(kind, np.int64))
            for name, kind in self._types.items()
        }
        try:
            outputs = self._session.run(self._outputs, given)
        except Exception as error:
            raise InputError(
                f"Couldn't run {self._path} ({error}). It must take any number of texts and of "
                "tokens, from the tokenizer.json that came with it."
            ) from None
        return [np.asarray(each, np.float32) for each in outputs]


class _Torch:
    needs_full_batches = True

    def __init__(self, files: ModelFiles, device: str) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        try:
            # Given a name, it would ask the hub about each file, though all are at hand.
            self._model: Any = SentenceTransformer(
                str(files.folder), device=device, local_files_only=True
            )
            self._model.float().eval()
        except (OSError, ValueError, TypeError, ImportError) as error:
            raise InputError(f"Couldn't load the encoder {files.name} ({error}).") from None
        self.is_static = files.pooling.is_static
        self.batch_tokens = _BATCH_TOKENS[device]

    def __call__(self, ids: Ints, prompt_length: int) -> tuple[Floats, Floats]:
        import torch

        # Each worker is one thread, as with ONNX, so that rounding ignores the thread count.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                found = self._run(ids, prompt_length)
                vectors = found["sentence_embedding"]
                if self.is_static:
                    alone = self._run(ids.reshape(-1, 1), 0)["sentence_embedding"]
                    found["token_embeddings"] = alone.reshape(*ids.shape, -1)
                return np.asarray(vectors.cpu()), np.asarray(found["token_embeddings"].cpu())
        finally:
            torch.set_num_threads(threads)

    def _run(self, ids: Ints, prompt_length: int) -> Any:
        import torch

        inputs = _FLAT_INPUTS if self.is_static else _INPUTS
        used = inputs.keys() - {"token_type_ids", "position_ids"}
        given = {name: torch.from_numpy(inputs[name](ids)).to(self._model.device) for name in used}
        return self._model(given | {"prompt_length": prompt_length})


class Tokens(NamedTuple):
    """Text i has the tokens from `starts[i]` up to `starts[i + 1]`.

    `spans` holds each token's first character in its text, and the one after its last. Its state
    is `states * scales[:, None]`, with `states` in int8.
    """

    starts: Ints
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


@dataclass(eq=False)
class Transformer:
    """Tokenises, cuts long texts into windows, and batches them by length."""

    files: ModelFiles
    device: str
    threads: int
    limit: int
    width: int | None = None

    def __call__(self, texts: Sequence[str], prompt: str = "") -> Floats:
        """A vector for each text. A long text gets the mean of its windows, by their lengths."""
        windows = [self._windows(*self._ids(prompt, text)) for text in texts]
        return self._run(windows, prompt, keep_states=False)[0]

    def with_tokens(self, texts: Sequence[str], prompt: str = "") -> tuple[Floats, Tokens]:
        """The same vectors, and the tokens' states from the same pass."""
        tokenised = [self._tokenise(prompt, text) for text in texts]
        windows = [self._windows(encoding.ids, own) for encoding, own in tokenised]
        vectors, kept = self._run(windows, prompt, keep_states=True)
        spans = [encoding.offsets[own] for encoding, own in tokenised]
        return vectors, Tokens(
            np.cumsum([0, *map(len, spans)]),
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
        return {each.name: getattr(self, each.name) for each in fields(self)}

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
            return vectors[: len(positions), : self.width]

        done = list(map_threads(lambda batch: run_batch(*batch), batches, self.threads))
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
        if len(ids) <= self.limit:
            return [_Window(ids, own)]
        opening, body, closing = ids[: own.start], ids[own], ids[own.stop :]
        room = self.limit - len(opening) - len(closing)
        if room < 1:
            raise InputError(
                f"The prompt of {self.files.name} fills its limit of {self.limit} tokens. "
                "Correct its settings, or choose another --encoder."
            )
        count = -(-len(body) // room)
        parts = [body[part] for part in blocks(len(body), -(-len(body) // count))]
        return [
            _Window(opening + part + closing, slice(own.start, own.start + len(part)))
            for part in parts
        ]

    @cached_property
    def _runtime(self) -> _Bert | _Onnx | _Torch:
        return start_runtime(self.files, self.device)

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
