"""How a model's authors meant it to read a text: its tokeniser, prompts, length and pooling."""

import json
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer, normalizers
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer

from gistmap.encoders.bert.weights import LONGEST_WINDOW
from gistmap.feedback import InputError, inform
from gistmap.numerics import Floats

# Older BERTs have only their list of word pieces.
TOKENISER_FILES = ("tokenizer.json", "vocab.txt")
SETTINGS_FILES = (
    "tokenizer.json",
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
)
_USUAL_LIMIT = 256
# These models state their prompts in their README only.
_UNDECLARED_PROMPTS = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": ("query: ", "passage: "),
    r"bge-(small|base|large)-en(-v1\.5)?": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}
# Where a model without modules.json may keep its pooling.
USUAL_POOLER = "1_Pooling/config.json"
_FILES = {"Pooling": ["config.json"], "Normalize": [], "StaticEmbedding": [], "Transformer": []}
_FILES_OF_A_LAYER = ["config.json", "model.safetensors"]
_MODES: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda states: states[:, 0],
    # The sum has the mean's direction, with one rounding less.
    "mean": lambda states: np.add.reduce(states, axis=1),
    "lasttoken": lambda states: states[:, -1],
}


def read_settings(path: Path) -> Any:
    """A JSON file's content. An absent file is empty."""
    try:
        return json.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and fetch it again.") from None


def read_prompts(name: str, folder: Path) -> tuple[str, str]:
    """What goes before a query, and before a passage."""
    settings = read_settings(folder / "config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    for pattern, (query, passage) in _UNDECLARED_PROMPTS.items():
        if not prompts and re.fullmatch(pattern, Path(name).name):
            inform(f"Using the prompts that {name} was trained with, such as {query!r}.")
            return query, passage

    def first(*names: str) -> str:
        # sentence-transformers saves "query" and "document" as empty where a model has neither.
        given = (prompts.get(each) for each in (*names, settings.get("default_prompt_name")))
        return next(filter(None, given), "")

    return first("query"), first("document", "passage", "corpus")


def read_token_limit(folder: Path) -> int:
    """The most tokens that one window may hold."""
    config = read_settings(folder / "config.json")
    stated = read_settings(folder / "tokenizer_config.json").get("model_max_length")
    # The default model's export states its design's limit, not the one that its authors set.
    if config.get("_name_or_path") == "sentence-transformers/all-MiniLM-L6-v2":
        stated = min(stated or _USUAL_LIMIT, _USUAL_LIMIT)
    # MPNet, RoBERTa and their relatives number their positions from 2.
    unused = 0 if config.get("model_type") in ("bert", "distilbert") else 2
    positions = config.get("max_position_embeddings", 512 + unused) - unused
    trained = read_settings(folder / "sentence_bert_config.json").get("max_seq_length")
    return int(min(trained or stated or _USUAL_LIMIT, positions, LONGEST_WINDOW))


def read_width(folder: Path) -> int | None:
    """How many of a vector's first numbers are kept, if not all."""
    return read_settings(folder / "config_sentence_transformers.json").get("truncate_dim")


def tokeniser_file(folder: Path) -> Path:
    whole, vocabulary = (folder / file for file in TOKENISER_FILES)
    return whole if whole.is_file() else vocabulary


def load_tokeniser(folder: Path) -> Any:
    """One that neither pads nor truncates, whatever its file says."""
    path = tokeniser_file(folder)
    try:
        tokeniser = Tokenizer.from_file(str(path)) if path.suffix == ".json" else _word_piece(path)
    except InputError:
        raise
    except Exception as error:
        # The library raises Exception itself.
        raise InputError(f"{path} is damaged ({error}). Delete it and fetch it again.") from None
    tokeniser.no_padding()
    tokeniser.no_truncation()
    normalizer = tokeniser.normalizer
    lower = read_settings(folder / "sentence_bert_config.json").get("do_lower_case")
    if lower and not (normalizer and normalizer.normalize_str("A").strip(" ▁") == "a"):
        steps = [normalizers.Lowercase(), *filter(None, [normalizer])]
        tokeniser.normalizer = normalizers.Sequence(steps)
    return tokeniser


def _word_piece(vocabulary: Path) -> Any:
    settings = read_settings(vocabulary.with_name("tokenizer_config.json"))
    design = read_settings(vocabulary.with_name("config.json")).get("model_type")
    kind = settings.get("tokenizer_class", "BertTokenizer").removesuffix("Fast")
    if design not in ("bert", "distilbert") or kind not in ("BertTokenizer", "DistilBertTokenizer"):
        raise InputError(
            f"The encoder in {vocabulary.parent} lacks tokenizer.json. Load it with transformers "
            "and save it again, which writes that file."
        )
    return BertWordPieceTokenizer(
        str(vocabulary),
        lowercase=settings.get("do_lower_case", True),
        strip_accents=settings.get("strip_accents"),
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
    )


class Pooling:
    """The modules that a folder's modules.json lists. Without that file, the mean.

    description: a few words that change with anything here that changes a vector.
    files: what the modules read.
    is_plain: whether it runs here. Anything else is left to sentence-transformers.
    is_static: whether the model has one vector for each token, whatever its context.
    """

    def __init__(self, folder: Path) -> None:
        listed = read_settings(folder / "modules.json")
        paths = [(each["type"].rpartition(".")[2], each.get("path", "")) for each in listed]
        held = [
            Path(at, file) for kind, at in paths for file in _FILES.get(kind, _FILES_OF_A_LAYER)
        ]
        self.files = list(map(Path.as_posix, held))
        pooler = next((f"{path}/config.json" for kind, path in paths if kind == "Pooling"), None)
        config = read_settings(folder / (pooler or USUAL_POOLER))
        # Before version 6, sentence-transformers had a switch for each mode.
        switched = [key for key, is_on in config.items() if "mode_" in key and is_on]
        named = config.get("pooling_mode") or switched or "mean"
        modes = named if isinstance(named, str) else "+".join(named)
        parts = [re.sub("pooling_mode_|_tokens?(?=$|[+])", "", modes)]
        if not config.get("include_prompt", True):
            parts.append("without the prompt")
        for kind, path in paths:
            if kind not in _FILES:
                own = filter(Path.is_file, (folder / path / file for file in _FILES_OF_A_LAYER))
                parts.append(f"{kind} {zlib.crc32(b''.join(map(Path.read_bytes, own))):08x}")
        self.description = ", ".join(parts)
        self.is_plain = self.description in _MODES
        self.is_declared, self.is_named = bool(paths), bool(paths or config)
        self.is_static = any(kind == "StaticEmbedding" for kind, _ in paths)

    def __call__(self, states: Floats) -> Floats:
        """`states` is by text, token and number. The vectors have any length."""
        return _MODES[self.description](states)
